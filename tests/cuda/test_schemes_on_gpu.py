"""Whole operations of both schemes on a GPU, against target cpu and outside vectors."""

import random
import re
import subprocess

import numpy as np
import pytest

import ntru_accel as na
from ntru_accel import kem, sves
from ntru_accel._operations.kem import operations
from ntru_accel._runtime import Call, backend_of
from ntru_accel._targets.cuda import pipeline, schemes

pytestmark = pytest.mark.usefixtures("cupy")

WHOLE_DIALECTS = ["libntru", "reference"]


@pytest.fixture
def gpu():
    with na.open("cuda") as device:
        yield device


@pytest.fixture(scope="module")
def key():
    return sves.PrivateKey.generate("EES743EP1", rng=random.Random(1))


@pytest.fixture(scope="module")
def kem_key():
    return kem.PrivateKey.generate("ntruhrss701", rng=random.Random(1))


def pinned(array):
    import cupyx

    copy = cupyx.empty_like_pinned(array)
    copy[...] = array
    return copy


def placed(cupy, place, array):
    return {"pageable": np.asarray, "pinned": pinned, "gpu": cupy.asarray}[place](array)


def spilling(gpu):
    """Kernels that keep something in local memory. Only `draw_r` wipes that."""
    loaded = backend_of(gpu)._gpus[0]._kernels
    return [
        name
        for program, kernels in loaded.items()
        for name, kernel in zip(program.kernels, kernels, strict=True)
        if kernel.function.local_size_bytes > (name == "draw_r") * candidates_size(program)
    ]


def candidates_size(program):
    draws = re.findall(r"DRAWS=[\d,]*?(\d+) ", " ".join(program.options))
    return sum(2 * int(count) + 15 for count in draws)


def flipped(data, bit):
    return (int.from_bytes(data, "little") ^ 1 << bit).to_bytes(len(data), "little")


@pytest.mark.parametrize("dialect", WHOLE_DIALECTS)
@pytest.mark.parametrize("name", sves.PARAMETER_SETS)
def test_sves_equals_cpu_at_every_length(gpu, rng, name, dialect):
    key = sves.PrivateKey.generate(name, dialect=dialect, rng=rng)
    messages = [rng.bytes(size) for size in range(key.max_message_size + 1)]
    sent, expected = (
        key.public_key().encrypt_batch(messages, device=device, rng=np.random.default_rng(1))
        for device in (gpu, None)
    )
    assert sent == expected
    assert (gpu.last_run.origin, gpu.last_run.path) == ("gpu", "whole")

    last = 8 * key.ciphertext_size - 1
    bad = [flipped(sent[3], bit) for bit in (0, 77, *range(last - 18, last + 1))]
    bad += [sent[0][:-1], sent[0] + b"\0", bytes(len(sent[0])), rng.bytes(len(sent[0]))]
    opened = key.decrypt_batch([*sent[:9], *bad, *sent[9:]], device=gpu, errors="none")
    assert opened == [*messages[:9], *[None] * len(bad), *messages[9:]]
    assert gpu.last_run.path == "whole"
    assert key.decrypt_batch(key.public_key().encrypt_batch(messages, device=gpu)) == messages
    assert not spilling(gpu)


@pytest.mark.parametrize("name", kem.PARAMETER_SETS)
def test_the_kem_equals_cpu(gpu, rng, name):
    key = kem.PrivateKey.generate(name, rng=rng)
    sent, expected = (
        key.public_key().encapsulate_batch(70, device=device, rng=np.random.default_rng(1))
        for device in (gpu, None)
    )
    assert sent == expected
    assert gpu.last_run.path == "whole"
    last = 8 * key.ciphertext_size - 1
    mixed = [
        flipped(ciphertext, last - number * number) if number % 2 else ciphertext
        for number, ciphertext in enumerate(sent.ciphertexts)
    ]
    secrets = key.decapsulate_batch(mixed, device=gpu)
    assert secrets == key.decapsulate_batch(mixed)
    assert [a == b for a, b in zip(secrets, sent.secrets, strict=True)] == [True, False] * 35
    assert not spilling(gpu)


@pytest.mark.parametrize("output", ["array", "device"])
@pytest.mark.parametrize("place", ["pageable", "pinned", "gpu"])
@pytest.mark.parametrize("options", [{}, {"gpus": [0, 0]}], ids=str)
def test_arrays_in_many_chunks(cupy, monkeypatch, rng, kem_key, options, place, output):
    monkeypatch.setattr(pipeline, "_LARGEST_CHUNK", 300_000)
    key = sves.PrivateKey.generate("EES449EP1", rng=rng)  # One attempt in seven fails.
    messages = rng.integers(0, 256, (1001, 33), np.uint8)
    kind = cupy.ndarray if output == "device" else np.ndarray
    with na.open("cuda", **options) as gpu, cupy.cuda.Stream(non_blocking=True):
        how = {"device": gpu, "output": output}
        sent = key.public_key().encrypt_batch(placed(cupy, place, messages), **how)
        assert isinstance(sent, kind)
        sent = cupy.asnumpy(sent).copy()
        assert key.decrypt_batch(sent) == [row.tobytes() for row in messages]

        sent[500, 9] ^= 1
        opened = key.decrypt_batch(placed(cupy, place, sent), errors="none", **how)
        assert all(isinstance(part, kind) for part in (opened.data, opened.lengths, opened.valid))
        valid = np.arange(1001) != 500
        expected = np.pad(messages, [(0, 0), (0, key.max_message_size - 33)]) * valid[:, None]
        np.testing.assert_array_equal(cupy.asnumpy(opened.data), expected)
        assert (opened.valid.tolist(), opened.lengths.tolist()) == (list(valid), list(33 * valid))
        with pytest.raises(na.DecryptionFailed, match="first at position 500"):
            key.decrypt_batch(placed(cupy, place, sent), **how)

        shared = kem_key.public_key().encapsulate_batch(1001, **how)
        ciphertexts, secrets = map(cupy.asnumpy, shared)
        assert len(np.unique(secrets, axis=0)) == 1001
        found = kem_key.decapsulate_batch(placed(cupy, place, ciphertexts), **how)
        assert all(isinstance(part, kind) for part in (*shared, found))
        np.testing.assert_array_equal(cupy.asnumpy(found), secrets)
        np.testing.assert_array_equal(
            kem_key.decapsulate_batch(ciphertexts, output="array"), secrets
        )


def test_odd_cupy_arrays(cupy, gpu, rng, key, kem_key):
    public, host = key.public_key(), rng.integers(0, 256, (40, 50), np.uint8)
    for view in (np.s_[::-1, 3:20], np.s_[:, ::2], np.s_[:0], np.s_[:1], np.s_[:, :0]):
        expected = [row.tobytes() for row in host[view]]
        for source in (None, np.random.default_rng(1)):
            sent = public.encrypt_batch(
                cupy.asarray(host)[view], device=gpu, rng=source, output="device"
            )
            assert key.decrypt_batch(sent, device=gpu) == expected
    assert key.decrypt_batch(sent[:, :-1], device=gpu, errors="none") == [None] * 40
    with pytest.raises(na.InvalidInput, match="must be a uint8 matrix, not int32"):
        public.encrypt_batch(cupy.zeros((2, 2), np.int32), device=gpu)
    with pytest.raises(na.InvalidInput, match="message 0 has 107 bytes"):
        public.encrypt_batch(cupy.zeros((2, 107), np.uint8), device=gpu)
    with pytest.raises(na.InvalidInput, match="ciphertext 0 has 1022 bytes"):
        kem_key.decapsulate_batch(sent, device=gpu)
    with pytest.raises(na.Unsupported, match="only target cuda"):
        key.decrypt_batch(sent)


def test_a_key_for_each_row(cupy, gpu, rng):
    keys = [sves.PrivateKey.generate("EES449EP1", rng=rng) for _ in range(60)]
    publics, messages = [key.public_key() for key in keys], rng.integers(0, 256, (61, 9), np.uint8)
    how = {"device": gpu, "output": "device", "errors": "none"}
    sent = sves.encrypt_to([*publics, b"bad"], cupy.asarray(messages), **how)
    assert sent.valid.tolist() == [True] * 60 + [False]
    for key, row, message in zip(keys, sent.data.get(), messages, strict=False):
        assert key.decrypt(row.tobytes()) == message.tobytes()

    pairs = kem.PrivateKey.generate_batch("ntruhps2048509", 60)
    for extra in ([], [b"bad"]):
        shared = kem.encapsulate_to([pair.public_key() for pair in pairs] + extra, **how)
        assert shared.valid.tolist() == [True] * 60 + [False] * len(extra)
        for pair, row, secret in zip(pairs, *map(cupy.asnumpy, shared), strict=False):
            assert pair.decapsulate(row.tobytes()) == secret.tobytes()


def chacha20(seed, row, size):
    iv = bytes(4) + row.to_bytes(12, "little")
    command = ["openssl", "enc", "-chacha20", "-K", seed.hex(), "-iv", iv.hex()]
    return subprocess.run(command, input=bytes(size), capture_output=True, check=True).stdout


def test_default_coins_are_chacha20_of_a_fresh_seed(gpu, monkeypatch, key):
    kem_key, seeds = kem.PrivateKey.generate("ntruhps2048677"), []
    monkeypatch.setattr(pipeline, "_LARGEST_CHUNK", 7000)
    drawn = schemes.drawn

    def recorded(*arguments):
        seed = drawn(*arguments)
        seeds.append(seed.tobytes())
        return seed

    def replay(seed):
        rows = iter(range(20))
        return lambda size: chacha20(seed, next(rows), size)

    monkeypatch.setattr(schemes, "drawn", recorded)
    sent = kem_key.public_key().encapsulate_batch(20, device=gpu)
    assert sent == kem_key.public_key().encapsulate_batch(20, rng=replay(seeds[0]))
    sealed = key.public_key().encrypt_batch([b"text"] * 3, device=gpu)
    if len(seeds) == 2:  # No attempt failed.
        assert sealed == key.public_key().encrypt_batch([b"text"] * 3, rng=replay(seeds[1]))
    assert len(set(seeds)) == len(seeds)


def test_coins_of_zeros_are_refused(gpu, kem_key):
    parameters, h = kem_key._parameters, kem_key.public_key()._h
    coins = np.ones((9, parameters.coins_size), np.uint8)
    coins[5] = 3
    operation = operations.Encapsulation(count=9, parameters=parameters, h=h, coins=coins)
    with Call(gpu) as scheduler, pytest.raises(na.RandomnessError, match="r of zeros"):
        scheduler.run(operation)


def test_buffers_hold_nothing_after_a_call(cupy, gpu, key, kem_key):
    sent = key.public_key().encrypt_batch([b"secret"] * 99, device=gpu)
    shared = kem_key.public_key().encapsulate_batch(99, device=gpu)
    lane = backend_of(gpu)._pipeline._lanes[0]
    for call in (
        lambda: key.decrypt_batch(sent, device=gpu),
        lambda: kem_key.decapsulate_batch(shared.ciphertexts, device=gpu),
        lambda: key.public_key().encrypt_batch([b"secret"] * 99, device=gpu),
    ):
        call()
        lane.wipe(len(lane.pinned), lane._gpu_size)  # Of what the pools held before.
        call()
        assert not lane.pinned.any()
        assert not cupy.ndarray(lane._gpu_size, np.uint8, lane._memory).any()


def test_pinned_secrets_are_wiped_when_dropped(gpu, kem_key):
    sent = kem_key.public_key().encapsulate_batch(99, output="array")
    secrets = kem_key.decapsulate_batch(pinned(sent.ciphertexts), device=gpu, output="array")
    block, row = secrets.base.base, secrets[3]
    del secrets
    assert row.tobytes() == sent.secrets[3].tobytes()
    del row
    assert not np.frombuffer(block, np.uint8, 99 * 32).any()


def test_a_batch_larger_than_the_memory_left(cupy, rng, key):
    messages, pool = rng.integers(0, 256, (50_000, 32), np.uint8), cupy.cuda.MemoryPool()
    pool.set_limit(size=4 << 20)
    with cupy.cuda.using_allocator(pool.malloc), na.open("cuda") as gpu:
        sent = key.public_key().encrypt_batch(messages, device=gpu, output="array")
        opened = key.decrypt_batch(sent, device=gpu, output="array")
        with pytest.raises(na.DeviceError, match="out of memory"):
            key.decrypt_batch(sent, device=gpu, output="device")
    np.testing.assert_array_equal(opened.data[:, :32], messages)


def test_streams(gpu, key):
    messages = [number.to_bytes(3, "big") for number in range(20_000)]
    sent = key.public_key().encrypt_stream(iter(messages), device=gpu)
    assert list(key.decrypt_stream(sent, device=gpu)) == messages


def test_a_dialect_with_no_kernels_goes_by_products(cupy, gpu, rng):
    key = sves.PrivateKey.generate("EES743EP1", dialect="strongswan", rng=rng)
    messages = cupy.asarray(rng.integers(0, 256, (50, 9), np.uint8))
    sent = key.public_key().encrypt_batch(messages, device=gpu, output="device")
    assert gpu.last_run.path == "products"
    assert (key.decrypt_batch(sent, device=gpu, output="device").data[:, :9] == messages).all()
    assert key.decrypt_batch(sent.get()) == [row.tobytes() for row in messages.get()]
