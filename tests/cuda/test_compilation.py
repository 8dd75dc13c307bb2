"""Every kernel compiles, with no GPU, and keeps its polynomials in registers."""

import re

import pytest
from benchmarks import rsa

from ntru_accel._support.paths import CUDA
from ntru_accel._targets.cuda.kernels import MAX_N, Variant, source
from support import unavailable

VARIANTS = [
    (Variant("sparse", 1171, 3, False, False, False), 90),
    (Variant("sparse", MAX_N, 1, True, True, False), 75),
    (Variant("naive", 401, 1, False, False, False), 90),
    (Variant("naive", 1, 0, True, True, False), 75),
    (Variant("tensor", 1171, 1, False, False, False), 90),
    (Variant("tensor", 509, 0, True, True, True), 80),
]


def assembler_report(file, options, capability):
    try:
        from cuda.bindings import nvrtc

        status, program = nvrtc.nvrtcCreateProgram(source(file).encode(), file.encode(), 0, [], [])
    except (ImportError, RuntimeError) as error:
        unavailable(f"no NVRTC ({error}): pip install '.[test]'")
    flags = ["-std=c++17", f"-arch=sm_{capability}", "--ptxas-options=-v", "--no-cache", *options]
    (status,) = nvrtc.nvrtcCompileProgram(program, len(flags), [flag.encode() for flag in flags])
    log = b" " * nvrtc.nvrtcGetProgramLogSize(program)[1]
    nvrtc.nvrtcGetProgramLog(program, log)
    nvrtc.nvrtcDestroyProgram(program)
    assert status == nvrtc.nvrtcResult.NVRTC_SUCCESS, log.decode()
    assert b"warning" not in log, log.decode()
    return log.decode()


@pytest.mark.parametrize(("variant", "capability"), VARIANTS, ids=str)
def test_ntru_kernels_use_no_local_memory(variant, capability):
    report = assembler_report(f"{variant.kernel}.cu", variant.options, capability)
    assert re.findall(r"(\d+) bytes stack frame", report) == ["0"], report


def test_the_rsa_kernel_compiles():
    report = assembler_report("rsa.cu", [f"-DRSA_BITS={rsa.SIZES[0]}"], 90)
    assert "entry function 'exponentiate'" in report


def test_no_kernel_is_left_out():
    compiled = {"rsa", *(variant.kernel for variant, _ in VARIANTS)}
    assert {path.stem for path in CUDA.glob("*.cu")} == compiled
