"""The native code under Valgrind and the sanitizers, and on ARM, against the NumPy model."""

import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest

import ntru_accel as na
from ntru_accel import kem
from ntru_accel._operations.kem.model import Steps
from ntru_accel._operations.kem.parameters import set_named
from ntru_accel._operations.product import Centre, Product
from ntru_accel._support.paths import NATIVE
from ntru_accel._tools import native
from ntru_accel._tools.programs import Tool, on_path
from support import multiply, require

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


def tool(name):
    return Tool(name, "run .ci/install-system-tools", lambda: on_path(name))


def calls_of(parameters, rng):
    """Yield a name, inputs and the model's outputs. Nine rows leave some vector lanes empty."""
    steps, q = Steps(parameters), parameters.q

    def step(name, *inputs):
        outputs = getattr(steps, name)(*inputs)
        outputs = outputs if isinstance(outputs, tuple) else (outputs,)
        yield name, inputs, outputs
        return outputs

    coins = rng.integers(0, 256, (9, parameters.coins_size), np.uint8)
    f, _, _ = yield from step("sample_keys", coins[:1])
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
    for name, rows, centre in (("product", c[:1], None), ("product_mod3", c, Centre.HALF_NEGATIVE)):
        yield name, (f[0], rows), (multiply(MODEL, Product.checked(f[0], rows, q, centre=centre)),)


@pytest.fixture(scope="module")
def recording():
    """What replay.cpp reads, and what it must write for each call."""
    script, expected, rng = b"", [], np.random.default_rng(8)
    for parameters in map(set_named, kem.PARAMETER_SETS):
        for name, inputs, outputs in calls_of(parameters, rng):
            matrices = [*inputs, *(np.full_like(each, 0xA5) for each in outputs)]
            ring = parameters.n, parameters.bits, parameters.weight
            script += struct.pack("<16s5I", name.encode(), *ring, len(outputs[0]), len(matrices))
            for matrix in map(np.atleast_2d, matrices):
                script += struct.pack("<3I", *matrix.shape, matrix.itemsize) + matrix.tobytes()
            data = b"".join(each.tobytes() for each in (*inputs, *outputs))
            expected.append((f"{name} of {parameters.name}", data))
    return script, expected


@pytest.mark.parametrize("build", BUILDS)
def test_every_step_equals_the_model(build, recording, tmp_path):
    compiler, flags, runner = BUILDS[build]
    require(*map(tool, (compiler, *runner[:1])))
    source, program = Path(__file__).with_name("replay.cpp"), tmp_path / "replay"
    tool(compiler).run([*native.FLAGS, *flags, f"-I{NATIVE}", source, "-o", program], deadline=600)

    script, expected = recording
    outcome = subprocess.run([*runner, program], input=script, capture_output=True, timeout=600)
    assert outcome.returncode == 0, outcome.stderr.decode()
    start, wrong = 0, []
    for call, data in expected:
        if outcome.stdout[start : start + len(data)] != data:
            wrong.append(call)
        start += len(data)
    assert (wrong, len(outcome.stdout)) == ([], start)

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
