"""Streams, and chunks that are worked side by side."""

import itertools
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import ntru_accel as na
from ntru_accel._operations.sves import native as sves_native
from ntru_accel._runtime import backend_of
from ntru_accel._targets.backend import Backend
from support import ProductsOnly

MESSAGES = [b"%d" % i for i in range(100)]


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(Backend, "chunk", 8)
    monkeypatch.setattr(Backend, "threads", 3)


@pytest.fixture
def key(key_for):
    return key_for("EES449EP1")


def test_one_stream_feeds_another(key, device):
    sealed = key.public_key().encrypt_stream(iter(MESSAGES), device=device)
    assert list(key.decrypt_stream(sealed, device=device)) == MESSAGES
    assert list(key.decrypt_stream(key.public_key().encrypt_stream([]))) == []


def test_an_endless_stream_reads_only_a_little_ahead(key, device, monkeypatch):
    monkeypatch.setattr(backend_of(device), "chunk", 8)
    numbers = itertools.count()
    stream = key.public_key().encrypt_stream((b"%d" % i for i in numbers), device=device)
    assert key.decrypt_batch(itertools.islice(stream, 100)) == MESSAGES
    stream.close()
    assert next(numbers) <= 100 + 6 * 8


def test_last_run_covers_a_whole_stream_and_nothing_else(key, device):
    ciphertexts = key.public_key().encrypt_batch(MESSAGES)
    key.decrypt_batch(ciphertexts, device=device)
    cycles = device.last_run.cycles
    for _ in key.decrypt_stream(ciphertexts, device=device):
        device.convolve([1, 2, 3], na.Sparse([1], []), 8)
        assert device.last_run.products == 1
    assert (device.last_run.products, device.last_run.cycles) == (200, cycles)


def failing_source():
    yield from MESSAGES[:43]
    raise OSError("the disk is gone")


@pytest.mark.parametrize(
    ("messages", "error", "complaint"),
    [
        (lambda: [*MESSAGES[:43], bytes(68), b""], na.InvalidInput, "message 43 has 68 bytes"),
        (lambda: [*MESSAGES[:43], "text", b""], na.InvalidInput, "message 43 must be bytes"),
        (failing_source, OSError, "disk is gone"),
    ],
)
def test_all_before_a_bad_message_is_delivered(messages, error, complaint, key, device):
    ciphertexts = []
    with pytest.raises(error, match=complaint):
        ciphertexts.extend(key.public_key().encrypt_stream(messages(), device=device))
    assert key.decrypt_batch(ciphertexts) == MESSAGES[:43]


def test_a_rejection_in_a_stream(key):
    ciphertexts, messages = key.public_key().encrypt_batch(MESSAGES), []
    ciphertexts[43] = b""
    with pytest.raises(na.DecryptionFailed, match="position 43") as caught:
        messages.extend(key.decrypt_stream(ciphertexts))
    assert (messages, caught.value.positions) == (MESSAGES[:43], [43])
    assert list(key.decrypt_stream(ciphertexts, errors="none")) == [*messages, None, *MESSAGES[44:]]


def test_bad_arguments_raise_before_the_first_item_is_asked_for(key):
    with pytest.raises(na.InvalidInput, match="sequence of bytes"):
        key.public_key().encrypt_stream(b"one")
    with pytest.raises(na.InvalidInput, match="'raise' or 'none'"):
        key.decrypt_stream([], errors="ignore")


def test_a_closed_device_gives_no_results(key):
    with na.open("cpu") as device:
        pass
    with pytest.raises(na.DeviceError, match="closed"):
        key.public_key().encrypt_batch(MESSAGES, device=device)


def test_a_generator_may_refill_one_buffer(key):
    def refilled():
        buffer = bytearray()
        for message in MESSAGES:
            buffer[:] = message
            yield buffer

    for encrypt in (key.public_key().encrypt_batch, key.public_key().encrypt_stream):
        assert key.decrypt_batch(encrypt(refilled())) == MESSAGES


def test_the_host_works_while_the_device_does(key, monkeypatch):
    on_device, on_host, stage = threading.Event(), threading.Event(), sves_native.NativeSteps._stage
    caller, started = threading.current_thread(), itertools.count()

    def watched(*arguments, **arrays):
        if next(started) == 1:
            assert on_device.wait(60)
            on_host.set()
        stage(*arguments, **arrays)

    class Waiting(ProductsOnly):
        def execute(self, product, cost):
            assert threading.current_thread() is caller
            on_device.set()
            assert on_host.wait(60)
            return super().execute(product, cost)

    ciphertexts = key.public_key().encrypt_batch(MESSAGES)
    monkeypatch.setattr(sves_native.NativeSteps, "_stage", watched)
    assert key.decrypt_batch(ciphertexts, device=na.Device(Waiting())) == MESSAGES


def test_no_b_is_used_twice_across_threads_and_retries(key, monkeypatch):
    used, stage, device = [], sves_native.NativeSteps._stage, na.open("cpu")

    def watched(*arguments, **arrays):
        used.extend([row.tobytes() for row in arrays["bs"]])
        stage(*arguments, **arrays)

    def encrypt(_):
        key.public_key().encrypt_batch([b"same"] * 200, device=device)
        return device.last_run.products

    monkeypatch.setattr(sves_native.NativeSteps, "_stage", watched)
    with ThreadPoolExecutor(3) as pool:
        attempts = sum(pool.map(encrypt, range(3)))
    assert len(set(used)) == attempts > 600


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_draws_its_own_randomness_and_leaves_streams_alone(key):
    public = key.public_key()
    stream = public.encrypt_stream(itertools.repeat(b"same"))
    ours = [next(stream), *public.encrypt_batch([b"same"] * 20)]
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            with pytest.raises(na.Unsupported, match="forked"):
                next(stream)
            os.write(writing, b"".join(public.encrypt_batch([b"same"] * 20)))
        finally:
            os._exit(0)
    os.close(writing)
    ours += [*public.encrypt_batch([b"same"] * 20), *itertools.islice(stream, 100)]
    with open(reading, "rb") as pipe:
        theirs = pipe.read()
    os.waitpid(child, 0)
    assert len(theirs) == 20 * key.ciphertext_size
    assert not any(ciphertext in theirs for ciphertext in ours)
