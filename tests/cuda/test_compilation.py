"""Every kernel compiles, with no GPU, and keeps its polynomials in registers."""

import re

import pytest
from benchmarks import rsa

from ntru_accel._operations.kem import parameters as kem
from ntru_accel._operations.sves.parameters import LIBNTRU, REFERENCE, Suite, set_named
from ntru_accel._support.paths import CUDA
from ntru_accel._targets.cuda import schemes
from ntru_accel._targets.cuda.jobs import FLAGS, source
from ntru_accel._targets.cuda.products import MAX_N, program
from support import unavailable

PROGRAMS = [
    (program("sparse", 1171, 3, addend="int8"), 90),
    (program("sparse", MAX_N, 1, key_per_operation=True, centred=True), 75),
    (program("naive", 401, 3, secret_indices=True), 90),
    (program("naive", 1, 0, key_per_operation=True, centred=True), 75),
    (program("tensor", 1171, 1, short_lists=True, secret_indices=True), 90),
    (program("tensor", 509, 0, key_per_operation=True, centred=True), 80),
    (schemes.program("encrypt", Suite(set_named("EES743EP1"), LIBNTRU)), 90),
    (schemes.program("decrypt", Suite(set_named("EES401EP1"), REFERENCE)), 80),
    (schemes.program("encapsulate", kem.set_named("ntruhps2048677")), 80),
    (schemes.program("decapsulate", kem.set_named("ntruhrss701")), 90),
]


def assembler_report(file, options, capability):
    try:
        from cuda.bindings import nvrtc

        status, program = nvrtc.nvrtcCreateProgram(source(file).encode(), file.encode(), 0, [], [])
    except (ImportError, RuntimeError) as error:
        unavailable(f"no NVRTC ({error}): pip install -e '.[test]'")
    flags = [*FLAGS, f"-arch=sm_{capability}", "--ptxas-options=-v", "--no-cache", *options]
    (status,) = nvrtc.nvrtcCompileProgram(program, len(flags), [flag.encode() for flag in flags])
    log = b" " * nvrtc.nvrtcGetProgramLogSize(program)[1]
    nvrtc.nvrtcGetProgramLog(program, log)
    nvrtc.nvrtcDestroyProgram(program)
    assert status == nvrtc.nvrtcResult.NVRTC_SUCCESS, log.decode()
    assert b"warning" not in log, log.decode()
    return log.decode()


@pytest.mark.parametrize(
    ("chosen", "capability"), PROGRAMS, ids=[each.file for each, _ in PROGRAMS]
)
def test_no_register_spills_into_memory_that_we_do_not_wipe(chosen, capability):
    report = assembler_report(chosen.file, chosen.options, capability)
    pattern = r"properties for (\w+)\n.*?(\d+) bytes stack frame, (\d+) bytes spill"
    found = {name: (int(stack), int(spilt)) for name, stack, spilt in re.findall(pattern, report)}
    assert found.keys() == set(chosen.kernels)
    for name, (stack, spilt) in found.items():
        assert spilt == 0, report
        assert stack == 0 or name == "draw_r", report  # It wipes its candidates.


def test_the_rsa_kernel_compiles():
    report = assembler_report("rsa.cu", [f"-DRSA_BITS={rsa.SIZES[0]}"], 90)
    assert "entry function 'exponentiate'" in report


def test_no_kernel_is_left_out():
    compiled = {"rsa.cu", *(each.file for each, _ in PROGRAMS)}
    assert {path.name for path in CUDA.glob("*.cu")} == compiled
