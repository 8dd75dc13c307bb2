"""The native code without Python: under sanitizers, on ARM, and with its branches traced."""

import functools
import hashlib
import platform
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

from native_cases import Key, all_cases
from ntru_accel import _native
from ntru_accel._flows.cache import cached
from ntru_accel._flows.tools import CXX, Tool, on_path
from ntru_accel._paths import NATIVE
from ntru_accel.sves._parameters import Suite, dialect_named, set_named
from support import require

HERE = Path(__file__).parent
THIS_PROCESSOR = _native.best_instructions()[1]
SANITIZE = ("-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all")


def tool(name, package):
    return Tool(name, f"apt install {package}", lambda: on_path(name))


def cross(triple):
    return tool(f"{triple}-g++", f"g++-{triple}")


def qemu(machine):
    return tool(f"qemu-{machine}", "qemu-user")


EMULATED = {
    "host": (CXX, THIS_PROCESSOR, qemu(platform.machine().removesuffix("v7l"))),
    "arm64": (cross("aarch64-linux-gnu"), (), qemu("aarch64")),
    "arm32 with NEON": (cross("arm-linux-gnueabihf"), ("-mfpu=neon",), qemu("arm")),
    "arm32 without": (cross("arm-linux-gnueabihf"), (), qemu("arm")),
}


@functools.cache
def program(compiler, *flags):
    require(compiler)
    flags = (*_native.FLAGS, *flags, "-Wall", "-Wextra", "-Werror", "-Wno-psabi")

    def build(folder):
        arguments = [*flags, f"-I{NATIVE}", HERE / "replay.cpp", "-o", folder / "replay"]
        compiler.run(arguments, deadline=600)

    sources = sorted([*NATIVE.glob("*.hpp"), *HERE.glob("*.?pp")])
    return cached("replay", [*sources, *flags, compiler.version()], build) / "replay"


def emulated(name, *options):
    compiler, flags, emulator = EMULATED[name]
    require(emulator)
    return [*emulator.command(), "-cpu", "max", *options, program(compiler, *flags, "-static")]


def replay(command, cases):
    outcome = subprocess.run(command, input=b"".join(cases), capture_output=True, timeout=600)
    assert (outcome.returncode, outcome.stdout) == (0, b"%d\n" % len(cases)), (
        outcome.stderr.decode()
    )


def test_clean_under_sanitizers_and_fuzzing():
    replay([program(CXX, *THIS_PROCESSOR, *SANITIZE)], all_cases(fuzz_rounds=150))


def test_the_program_notices_a_wrong_byte():
    first = all_cases(fuzz_rounds=150)[0]
    with pytest.raises(AssertionError, match="case 0: wrong product"):
        replay([program(CXX, *THIS_PROCESSOR, *SANITIZE)], [first[:-1] + bytes([first[-1] ^ 1])])


@pytest.mark.parametrize("name", list(EMULATED)[1:])
def test_on_arm(name):
    replay(emulated(name), all_cases(fuzz_rounds=3))


@pytest.mark.parametrize(
    ("name", "suite"),
    [
        ("host", "EES401EP1 libntru"),
        ("host", "EES443EP1 reference"),
        ("arm64", "EES443EP1 libntru"),
        ("arm32 with NEON", "EES401EP2 reference"),
    ],
)
def test_decryption_takes_the_same_branches_for_any_key_and_ciphertext(name, suite, tmp_path, rng):
    parameters, dialect = suite.split()
    keys = [Key(Suite(set_named(parameters), dialect_named(dialect)), rng) for _ in range(2)]
    shortest, longest = (keys[0].encryption([size] * 4)[1][0] for size in (0, 49))
    ciphertexts = [shortest, longest, *keys[0].damaged(longest)[:2]]
    cases = [keys[0].decryption(x[np.newaxis]) for x in ciphertexts]
    cases.append(keys[1].decryption(shortest[np.newaxis]))

    def trace(case):
        """The address of every block of instructions that ran, in order."""
        replay(emulated(name, "-d", "exec,nochain", "-D", tmp_path / "log"), [case])
        addresses = re.findall(rb"\[\w+/(\w+)/", (tmp_path / "log").read_bytes())
        assert len(addresses) > 10_000
        return len(addresses), hashlib.sha256(b"".join(addresses)).digest()

    assert len(set(map(trace, cases))) == 1
