import io
import random
import tracemalloc

import numpy as np
import pytest

import ntru_accel as na
from ntru_accel import sves
from ntru_accel._targets.backend import Backend


@pytest.mark.parametrize("name", sves.PARAMETER_SETS)
def test_every_length_round_trips(name, dialect, key_for, rng):
    key = key_for(name, dialect)
    messages = [rng.bytes(size) for size in range(key.max_message_size + 1)]
    ciphertexts = key.public_key().encrypt_batch(messages, rng=rng)
    assert {len(ciphertext) for ciphertext in ciphertexts} == {key.ciphertext_size}
    assert key.decrypt_batch(ciphertexts) == messages


def test_equal_messages_get_different_ciphertexts(key_for):
    public = key_for("EES443EP1").public_key()
    assert len({*public.encrypt_batch([b"same"] * 20), public.encrypt(b"same")}) == 21


def test_last_run_covers_every_chunk_and_retry(key_for, device, monkeypatch):
    monkeypatch.setattr("ntru_accel.sves._encrypting._RNG_CHUNK", 16)
    monkeypatch.setattr(Backend, "chunk", 16)
    key, source, requests = key_for("EES449EP1"), random.Random(1), []

    def rng(count):
        requests.append(count)
        return source.randbytes(count)

    messages = [b"%d" % i for i in range(50)]
    ciphertexts = key.public_key().encrypt_batch(messages, device=device, rng=rng)
    assert device.last_run.products == len(requests) > len(messages)
    assert key.decrypt_batch(ciphertexts, device=device) == messages
    assert device.last_run.products == 2 * len(messages)


def test_working_memory_does_not_grow_with_the_batch(key_for, monkeypatch):
    monkeypatch.setattr(Backend, "chunk", 32)
    key, model = key_for("EES443EP1"), na.open("numpy")
    ciphertext = key.public_key().encrypt(b"")

    def peak(count):
        tracemalloc.start()
        try:
            key.decrypt_batch([ciphertext] * count, device=model)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(640) < 2 * peak(32)


def test_kinds_of_batch(key_for):
    key = key_for("EES443EP1")
    public = key.public_key()
    assert public.encrypt_batch([]) == key.decrypt_batch([]) == []
    for batch in (
        (bytearray(b"ab"), memoryview(b"cd")),
        iter([b"ab", b"cd"]),
        np.frombuffer(b"abcd", np.uint8).reshape(2, 2),
    ):
        assert key.decrypt_batch(public.encrypt_batch(batch)) == [b"ab", b"cd"]


def test_a_long_message_is_refused_before_any_work(key_for):
    public = key_for("EES743EP1").public_key()
    closed = na.open("numpy")
    closed.close()
    with pytest.raises(na.InvalidInput, match=r"message 600 has 107 bytes.*EES743EP1.* is 106"):
        public.encrypt_batch([b""] * 600 + [bytes(107)], device=closed)


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (lambda key: key.public_key().encrypt("text"), "must be bytes, not str"),
        (lambda key: key.public_key().encrypt(5), "must be bytes, not int"),
        (lambda key: key.public_key().encrypt(np.arange(3)), "must be bytes, not ndarray"),
        (lambda key: key.public_key().encrypt_batch(b"one"), "sequence of bytes, not bytes"),
        (lambda key: key.public_key().encrypt(b"", device="emu"), "ntru_accel.open"),
        (lambda key: key.public_key().encrypt(b"", rng=7), "rng must be"),
        (lambda key: key.decrypt_batch(None), "sequence of bytes, not NoneType"),
        (lambda key: key.decrypt_batch([b"", None]), "ciphertext 1 must be bytes"),
        (lambda key: key.decrypt_batch([], errors="ignore"), "'raise' or 'none'"),
    ],
)
def test_bad_arguments(call, complaint, key_for):
    with pytest.raises(na.InvalidInput, match=complaint):
        call(key_for("EES443EP1"))


def test_a_stuck_rng_is_an_error_not_a_hang(key_for):
    public = key_for("EES449EP1").public_key()
    # With b fixed, some of these messages fail the dm0 test at every attempt.
    with pytest.raises(na.RandomnessError, match="not random"):
        public.encrypt_batch([bytes([i]) for i in range(40)], rng=bytes)
    with pytest.raises(na.RandomnessError, match="not random"):
        sves.PrivateKey.generate("EES449EP1", rng=bytes)
    with pytest.raises(na.RandomnessError, match="0 bytes"):
        public.encrypt(b"", rng=io.BytesIO())
