"""The native code under Valgrind and the sanitizers, and on ARM, against the NumPy model."""

import functools
import re
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

import ntru_accel as na
from kem_cases import decapsulation
from ntru_accel import kem
from ntru_accel._operations.kem import filter_keys
from ntru_accel._operations.kem.model import Steps
from ntru_accel._operations.kem.operations import Decapsulation, Encapsulation, KeyGeneration
from ntru_accel._operations.kem.parameters import set_named
from ntru_accel._operations.operation import Host
from ntru_accel._runtime import Call
from ntru_accel._support.paths import NATIVE
from ntru_accel._tools import native
from ntru_accel._tools.programs import Tool, on_path
from support import require

MODEL = na.open("numpy")
HERE = native.best_instructions()[1]
SANITIZERS = ["-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
VALGRIND = ["valgrind", "-q", "--error-exitcode=1"]
# The compiler, its further flags, and what runs the program.
BUILDS = {
    "constant-time": ("g++", HERE, VALGRIND),
    "constant-time, portable": ("g++", [], VALGRIND),
    "constant-time, clang": ("clang++", HERE, VALGRIND),
    "sanitizers": ("g++", [*HERE, *SANITIZERS], []),
    "arm64": ("aarch64-linux-gnu-g++", ["-static"], ["qemu-aarch64"]),
    "arm32": ("arm-linux-gnueabihf-g++", ["-static", "-mfpu=neon"], ["qemu-arm"]),
}
NEON = {"arm64": r"v\d+\.(?:16b|8h|4s|2d)", "arm32": r"q\d"}
HOT = {
    "lanes::leaf<": "v?mla",
    "DenseProduct::Leaves::multiply<": "v?mla",
    "keccak::permute<": "v?bic",
    "ChaCha20::next_group": "v?eor",
    "ntru::kem::": "[sv]min",  # The sort, wherever it was inlined.
}


def tool(name):
    return Tool(name, "run .ci/install-system-tools", lambda: on_path(name))


def steps_of(parameters, rng):
    """Yield a name, inputs and the model's outputs. Nine rows leave some vector lanes empty."""
    steps = Steps(parameters)

    def step(name, *inputs):
        outputs = getattr(steps, name)(*inputs)
        outputs = outputs if isinstance(outputs, tuple) else (outputs,)
        yield name, inputs, outputs
        return outputs

    coins = rng.integers(0, 256, (9, parameters.coins_size), np.uint8)
    yield from step("sample_keys", coins[:1])
    r, lifted, _ = yield from step("sample_messages", coins)
    (packed,) = yield from step("pack3", r)
    yield from step("unpack3", packed)
    dense = rng.integers(0, 1 << 16, r.shape, np.uint16)
    yield from step("invert_mod2", dense[:1])
    (ciphertexts,) = yield from step("packq", dense)
    (c,) = yield from step("unpackq", ciphertexts)
    m = (lifted.view(np.int16) % 3).astype(np.uint16)
    yield from step("remove_messages", c, m)
    blinding = np.vstack([r[:5], dense[5:]])
    yield from step("choose_secrets", blinding, m, ciphertexts, coins[0, :32])


def modelled(kind, parameters, count, **operands):
    with Call(MODEL) as scheduler:
        return scheduler.run(kind(parameters=parameters, count=count, **operands))


def batches_of(parameters, rng):
    """31 rows fill all the lanes of a group, and then leave one empty."""
    keys, size = 31 if parameters.n == 509 else 3, parameters.coins_size
    coins = rng.integers(0, 256, (keys, size + 32), np.uint8)
    h, f, fp, hq, s = modelled(KeyGeneration, parameters, keys, coins=coins)
    yield "generate", (coins[:, :size],), (h, f, fp, hq)
    for rows, count in ((slice(None), keys), (0, 31)):  # A key for each row, and then one for all.
        coins = rng.integers(0, 256, (count, size), np.uint8)
        sent = modelled(Encapsulation, parameters, count, h=h[rows], coins=coins)
        yield "encapsulate", (coins, Steps(parameters).packq(h)[rows]), sent
        ciphertexts = sent[0].copy()
        ciphertexts[::2, 5] ^= 4
        key = {"f": f[rows], "fp": fp[rows], "hq": hq[rows], "s": s[rows]}
        opened = modelled(
            Decapsulation, parameters, count, h=h[rows], ciphertexts=ciphertexts, **key
        )
        yield "decapsulate", (ciphertexts, *key.values()), opened


def stretched(seed, size, has_avx2):
    """By OpenSSL, with the cipher and in the order of coins.hpp."""
    if has_avx2 and "aes" in native.processor_fact("flags").split():
        counters = b"".join(number.to_bytes(16, "little") for number in range(size // 16 + 1))
        data = Cipher(algorithms.AES(seed.tobytes()), modes.ECB()).encryptor().update(counters)
    else:
        cipher = Cipher(algorithms.ChaCha20(seed.tobytes(), bytes(16)), None)
        words = np.frombuffer(cipher.encryptor().update(bytes(size + -size % 512)), np.uint32)
        data = words.reshape(-1, 8 if has_avx2 else 4, 16).transpose(0, 2, 1).tobytes()
    return np.frombuffer(data, np.uint8)[np.newaxis, :size]


def single_calls_of(parameters, rng, has_avx2):
    seed, steps = rng.integers(0, 256, 32, np.uint8).view(Seed), Steps(parameters)
    coins = stretched(seed, parameters.coins_size + 32, has_avx2)
    yield "stretch", (seed,), (coins,)
    h, f, fp, hq, s = modelled(KeyGeneration, parameters, 1, coins=coins)
    public, whole = steps.packq(h), np.hstack([f, fp, hq, s.copy().view(np.uint16)])
    yield "generate_one", (seed,), (public, whole)
    private = np.hstack([steps.pack3(f), steps.pack3(fp), steps.packq(hq), s])
    yield "write_private", (f, fp, hq, s), (private,)
    yield "read_private", (private,), (public, whole)
    ciphertext, secret = modelled(Encapsulation, parameters, 1, h=h, coins=coins[:, :-32])
    yield "encapsulate_one", (public, seed), (ciphertext, secret)
    yield "decapsulate_one", (f, fp, hq, s, ciphertext), (secret,)

    # A group's coins end in the seed of the next.
    group, size = 16 if has_avx2 else 8, parameters.coins_size
    first = stretched(seed, group * size + 32, has_avx2)
    coins = np.hstack([first[:, :-32], stretched(first[0, -32:], 2 * size, has_avx2)])
    sent = modelled(Encapsulation, parameters, group + 2, h=h[0], coins=coins.reshape(-1, size))
    yield "by_seed", (seed, public), sent


class Seed(np.ndarray):
    """An input that the call must wipe."""


def recorded(calls_of, *arguments):
    """For each call: its name, what replay.cpp reads, and what it must write."""
    rng = np.random.default_rng(8)
    for parameters in map(set_named, kem.PARAMETER_SETS):
        for name, inputs, outputs in calls_of(parameters, rng, *arguments):
            matrices = [*inputs, *(np.full_like(each, 0xA5) for each in outputs)]
            ring = parameters.n, parameters.bits, parameters.weight
            script = struct.pack("<16s5I", name.encode(), *ring, len(outputs[0]), len(matrices))
            for matrix in map(np.atleast_2d, matrices):
                script += struct.pack("<3I", *matrix.shape, matrix.itemsize) + matrix.tobytes()
            after = [x * 0 if isinstance(x, Seed) else x for x in (*inputs, *outputs)]
            yield (
                f"{name} of {parameters.name}",
                script,
                b"".join(x.tobytes() for x in after) + b"\0",
            )


@functools.cache
def recording(*arguments):
    return list(recorded(*arguments))


def check_neon(objdump, program, register):
    """Each hot function has its typical instruction, on whole vector registers."""
    listing = subprocess.check_output([objdump, "-dC", program], text=True, timeout=600)
    functions = [text.partition("\n") for text in listing.split("\n\n")]
    for name, instruction in HOT.items():
        pattern = re.compile(rf"\t(?:{instruction})\S*\t{register}")
        assert any(pattern.search(body) for head, _, body in functions if name in head), name


@pytest.mark.parametrize("build", BUILDS)
def test_every_call_equals_the_model(build, tmp_path):
    compiler, flags, runner = BUILDS[build]
    require(*map(tool, (compiler, *runner[:1])))
    source, program = Path(__file__).with_name("replay.cpp"), tmp_path / "replay"
    tool(compiler).run([*native.FLAGS, *flags, f"-I{NATIVE}", source, "-o", program], deadline=600)

    calls = recording(steps_of) + recording(batches_of)
    calls += recording(single_calls_of, "-mavx2" in flags)
    script = b"".join(script for _, script, _ in calls)
    outcome = subprocess.run([*runner, program], input=script, capture_output=True, timeout=600)
    assert outcome.returncode == 0, outcome.stderr.decode()
    start, wrong = 0, []
    for call, _, data in calls:
        if outcome.stdout[start : start + len(data)] != data:
            wrong.append(call)
        start += len(data)
    assert (wrong, len(outcome.stdout)) == ([], start)

    if build in NEON:
        check_neon(compiler.replace("g++", "objdump"), program, NEON[build])
    if runner == VALGRIND:
        control = struct.pack("<16s8IB", b"leaky", 0, 0, 0, 1, 1, 1, 1, 1, 7)
        outcome = subprocess.run([*runner, program], input=control, capture_output=True, timeout=60)
        assert outcome.returncode == 1
        assert b"depends on uninitialised" in outcome.stderr


@pytest.mark.parametrize("choice", ["", "portable"], ids=["best", "portable"])
def test_dense_batches_with_one_h_for_every_leaf_and_tail(choice, monkeypatch, rng):
    monkeypatch.setenv("NTRU_ACCEL_NATIVE", choice)
    device = na.open("cpu")
    # Each q leaves other bits to spare, and so gets other splits. Short batches have their own.
    sizes = [(n, 1 + n % 35, 1 << 16 - n % 7) for n in (*range(127, 330, 2), *range(330, 1600, 59))]
    for n, count, q in [*sizes, (4096, 8, 2048)]:
        h, r, add = (rng.integers(0, 1 << 16, shape) for shape in (n, (count, n), (count, n)))
        circulant = h[(np.arange(n) - np.arange(n)[:, None]) % n].astype(float)
        expected = ((r @ circulant).astype(np.int64) + add) % q  # Exact: sums stay below 2^45.
        np.testing.assert_array_equal(device.convolve(h, r, q, add), expected)


@pytest.mark.parametrize("build", BUILDS)
def test_an_overlays_key_equals_the_model(build, key_of, tmp_path):
    compiler, flags, runner = BUILDS[build]
    require(*map(tool, (compiler, *runner[:1])))
    source, program = Path(__file__).with_name("filter_keys.cpp"), tmp_path / "derive"
    tool(compiler).run([*native.FLAGS, *flags, f"-I{NATIVE}", source, "-o", program], deadline=600)
    for name in ("ntruhps2048509", "ntruhrss701"):
        each = decapsulation([key_of(name)], [b""])
        command = [*runner, program, str(each.parameters.n), str(int(each.parameters.is_hrss))]
        parts = np.array([each.h, each.f, each.fp, each.hq]).tobytes()
        outcome = subprocess.run(command, input=parts, capture_output=True, timeout=60)
        assert outcome.returncode == 0, outcome.stderr.decode()
        assert outcome.stdout == filter_keys.derive(each, Host.NUMPY).tobytes()
    if build == "constant-time":
        outcome = subprocess.run([*command, "leaky"], input=parts, capture_output=True, timeout=60)
        assert b"depends on uninitialised" in outcome.stderr
