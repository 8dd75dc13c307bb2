"""The native code without Python: under Valgrind and sanitizers, on ARM, and traced."""

import functools
import hashlib
import platform
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

from native_cases import CONSTANT_TIME, SPARSE, Key, all_cases, suites
from ntru_accel._operations.sves.native import _SIGNATURES
from ntru_accel._operations.sves.parameters import Suite, dialect_named, set_named
from ntru_accel._support.paths import NATIVE
from ntru_accel._tools import native
from ntru_accel._tools.cache import cached
from ntru_accel._tools.programs import CXX, Tool, on_path
from support import require

HERE = Path(__file__).parent
THIS_PROCESSOR = native.best_instructions()[1]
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
def program(compiler, *flags, library=NATIVE / "sves.cpp"):
    require(compiler)
    flags = (*native.FLAGS, *flags, "-Wall", "-Wextra", "-Werror", "-Wno-psabi")

    def build(folder):
        arguments = [*flags, f"-I{NATIVE}", HERE / "replay.cpp", library, "-o", folder / "replay"]
        compiler.run(arguments, deadline=600)

    sources = sorted([*NATIVE.glob("*.hpp"), *HERE.glob("*.?pp")])
    return cached("replay", [*sources, library, *flags, compiler.version()], build) / "replay"


def emulated(name, *options):
    compiler, flags, emulator = EMULATED[name]
    require(emulator)
    return [*emulator.command(), "-cpu", "max", *options, program(compiler, *flags, "-static")]


def replay(command, cases):
    outcome = subprocess.run(command, input=b"".join(cases), capture_output=True, timeout=600)
    assert (outcome.returncode, outcome.stdout) == (0, b"%d\n" % len(cases)), (
        outcome.stderr.decode()
    )


@pytest.fixture(params=["best", "portable", "clang"])
def under_valgrind(request, monkeypatch):
    """With the very library that target cpu loads, or with clang's, which makes other choices."""
    valgrind = tool("valgrind", "valgrind")
    require(valgrind)
    command = [*valgrind.command(), "-q", "--error-exitcode=1"]
    if request.param == "clang":
        return [*command, program(tool("clang++", "clang"), *THIS_PROCESSOR)]
    monkeypatch.setenv("NTRU_ACCEL_NATIVE", "" if request.param == "best" else "portable")
    library = native.library("sves", _SIGNATURES).path
    replayer = program(CXX, "-O1", f"-Wl,-rpath,{library.parent}", library=library)
    return [*command, replayer]


@functools.cache
def constant_time_cases():
    return list(suites(np.random.default_rng(7), 0, CONSTANT_TIME))


def test_no_branch_or_address_of_sves_depends_on_a_secret(under_valgrind):
    replay(under_valgrind, constant_time_cases())


def test_valgrind_notices_the_sparse_products(under_valgrind, rng):
    key = Key(Suite(set_named("EES443EP1"), dialect_named("libntru")), rng, SPARSE)
    encryption, valid = key.encryption([5] * 4)
    for leaky in (encryption, key.decryption(valid[:1])):
        with pytest.raises(AssertionError, match="Use of uninitialised value"):
            replay(under_valgrind, [leaky])


def test_clean_under_sanitizers_and_fuzzing():
    replay([program(CXX, *THIS_PROCESSOR, *SANITIZE)], all_cases(fuzz_rounds=150))


def test_the_program_notices_a_wrong_byte():
    first = all_cases(fuzz_rounds=150)[0]
    with pytest.raises(AssertionError, match="case 0: wrong product"):
        replay([program(CXX, *THIS_PROCESSOR, *SANITIZE)], [first[:-1] + bytes([first[-1] ^ 1])])


@pytest.mark.parametrize("name", list(EMULATED)[1:])
def test_on_arm(name):
    replay(emulated(name), all_cases(fuzz_rounds=3))


# A function for each kind of work: both products, hashing, sampling and packing.
VECTORISED = ("lanes::leaf<", "DenseProduct::Leaves::multiply<", "sha1<true, unsigned int __vector",
              "LaneIndices::|blinding_indices", "LaneMasks::generate", "::pack_runs<")  # fmt: skip


@pytest.mark.parametrize("name", list(EMULATED)[1:])
def test_the_compiler_uses_neon_just_where_there_is_some(name):
    compiler, flags, _ = EMULATED[name]
    objdump = tool(compiler.name.replace("g++", "objdump"), "binutils-multiarch")
    require(objdump)
    listing = objdump.run(["-dC", program(compiler, *flags, "-static")], deadline=300)
    functions = re.findall(r"^\w+ <(.*ntru::.*)>:\n((?:.+\n)+)", listing, re.MULTILINE)
    shares = {}
    for part in VECTORISED:
        code = "".join(body for title, body in functions if re.search(part, title))
        vectors = re.findall(
            r"\t(?:\w+\t(?:q\d|\{?v\d)|v\w+(?:\.\w+)?\t(?:q\d|\{d\d+-d\d+\}, \[))", code
        )
        shares[part] = round(len(vectors) / max(1, code.count("\n")), 2)
    assert max(shares.values()) == 0 if name == "arm32 without" else min(shares.values()) > 0.15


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
    keys = [
        Key(Suite(set_named(parameters), dialect_named(dialect)), rng, CONSTANT_TIME)
        for _ in range(2)
    ]
    shortest, longest = (keys[0].encryption([size] * 4)[1][0] for size in (0, 49))
    ciphertexts = [shortest, longest, *keys[0].damaged(longest)[:2]]
    rows = 1 if name == "host" else 4  # On ARM, so many go in lanes. Valgrind covers the host's.
    cases = [keys[0].decryption(np.tile(x, (rows, 1))) for x in ciphertexts]
    cases.append(keys[1].decryption(np.tile(shortest, (rows, 1))))

    def trace(case):
        """The address of every block of instructions that ran, in order."""
        replay(emulated(name, "-d", "exec,nochain", "-D", tmp_path / "log"), [case])
        addresses = re.findall(rb"\[\w+/(\w+)/", (tmp_path / "log").read_bytes())
        assert len(addresses) > 10_000
        return len(addresses), hashlib.sha256(b"".join(addresses)).digest()

    assert len(set(map(trace, cases))) == 1
