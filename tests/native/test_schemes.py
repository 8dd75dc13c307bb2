"""SVES in native code, through the public interface, against the model."""

import dataclasses
import itertools
import random

import numpy as np
import pytest

import ntru_accel as na
from ntru_accel import sves
from ntru_accel._operations.sves import key_pairs
from ntru_accel._operations.sves.native import NativeSteps, description
from ntru_accel._operations.sves.parameters import LIBNTRU, SETS, Suite
from ntru_accel._targets.backend import Backend
from support import products_only

MODEL = na.open("numpy")


@pytest.mark.parametrize("dialect", sves.DIALECTS)
@pytest.mark.parametrize("name", sves.PARAMETER_SETS)
def test_equal_bytes(name, dialect, rng):
    def generate(device=None):
        source = random.Random(name)
        key = sves.PrivateKey.generate(name, dialect=dialect, device=device, rng=source)
        return key, (key.to_bytes(), key.public_key().to_bytes(), source.random())

    def outcome(device):
        source = random.Random(1)
        ciphertexts = key.public_key().encrypt_batch(messages, device=device, rng=source)
        attempts = device.last_run.products
        damaged = [ciphertexts[0][:-1], rng.bytes(key.ciphertext_size)]
        decrypted = key.decrypt_batch(ciphertexts + damaged, device=device, errors="none")
        assert decrypted == [*messages, None, None]
        return ciphertexts, attempts, source.random()

    key, made = generate()
    messages = [rng.bytes(size) for size in range(key.max_message_size + 1)]
    devices = na.open("cpu"), na.open("cpu", allow_variable_time=True), products_only()
    assert list(map(outcome, devices)) == [outcome(MODEL)] * 3
    assert generate(MODEL)[1] == made


@pytest.mark.parametrize("name", ["EES401EP1", "EES401EP2"])
@pytest.mark.parametrize("tied", [{0}, {1}, {0, 1, 3}, {2, 3, 4}])
def test_labels_that_tie_are_drawn_again_as_by_the_model(name, tied):
    def generate(device):
        source, requests = random.Random(0), itertools.count()

        def draw(size):
            labels = source.randbytes(size)
            return labels[:4] + labels[:-4] if next(requests) in tied else labels

        key = sves.PrivateKey.generate(name, device=device, rng=draw)
        return key.to_bytes(), key.public_key(), next(requests)

    assert generate(None) == generate(MODEL)


def test_an_f_with_no_inverse_is_drawn_again_as_by_the_model():
    toy = Suite(dataclasses.replace(SETS[0], n=31, d=(5,), dg=9, db=8), LIBNTRU)
    states = set()
    for seed in range(40):
        sources = random.Random(seed), random.Random(seed)
        (_, h), (_, expected) = (
            key_pairs.generate(toy, source.randbytes, code)
            for source, code in zip(sources, (NativeSteps(toy), None), strict=True)
        )
        assert (h.tolist(), sources[0].getstate()) == (expected.tolist(), sources[1].getstate())
        states.add(sources[0].getstate()[1][-1])
    assert len(states) > 1  # Some needed more labels than others.


def test_an_rng_is_asked_in_the_same_order_whatever_the_threads_and_chunks(monkeypatch):
    public = sves.PrivateKey.generate("EES449EP1", rng=random.Random(0)).public_key()
    messages = [b"%d" % i for i in range(1100)]
    source = random.Random(1)
    expected = [
        ciphertext
        for start in (0, 512, 1024)
        for ciphertext in public.encrypt_batch(messages[start:][:512], device=MODEL, rng=source)
    ]
    monkeypatch.setattr(Backend, "chunk", 100)
    device = na.open("cpu", threads=3)
    assert public.encrypt_batch(messages, device=device, rng=random.Random(1)) == expected
    assert list(public.encrypt_stream(messages, device=device, rng=random.Random(1))) == expected


def test_matrices_of_any_layout_and_width(rng):
    key = sves.PrivateKey.generate("EES443EP1", rng=rng)
    public, block = key.public_key(), rng.integers(0, 256, (6, 130), np.uint8)
    block[:, -1] = 0
    for matrix in (block[:, :0], block[::-2, 1::2], block[:, 65:].copy("F"), block[:0]):
        messages = [row.tobytes() for row in matrix]
        ciphertexts = np.frombuffer(b"".join(public.encrypt_batch(matrix)), np.uint8)
        ciphertexts = ciphertexts.reshape(len(matrix), key.ciphertext_size)
        assert key.decrypt_batch(ciphertexts) == messages
        assert list(key.decrypt_stream(np.asfortranarray(ciphertexts)[::-1])) == messages[::-1]
        for wrong in (ciphertexts[:, :-1], np.pad(ciphertexts, ((0, 0), (0, 1)))):
            assert key.decrypt_batch(wrong, errors="none") == [None] * len(matrix)
    with pytest.raises(na.InvalidInput, match="message 0 has 66 bytes"):
        public.encrypt_batch(block[:, :66])
    with pytest.raises(na.InvalidInput, match="must be uint8, not int64"):
        public.encrypt_batch(block.astype(np.int64))


@pytest.mark.parametrize("parameters", SETS, ids=lambda parameters: parameters.name)
def test_the_fixed_hash_blocks_all_but_never_run_out(parameters):
    def shortfall(chances, tries):
        waiting = np.eye(1, len(chances))[0]  # Entry i: the chance of exactly i successes.
        for _ in range(tries):
            waiting = waiting * (1 - chances) + np.append(0, (waiting * chances)[:-1])
        return waiting.sum()

    described, n, c = description(Suite(parameters, LIBNTRU)), parameters.n, parameters.c
    unused = n - np.concatenate([np.arange(2 * d) for d in parameters.d])
    mask_bytes = described.mask_blocks * described.hash.size
    indices = shortfall(unused * (2**c // n) / 2**c, described.index_draws)
    assert 0 < indices + shortfall(np.full(-(-n // 5), 243 / 256), mask_bytes) < 2**-128
    assert mask_bytes - -(-n // 5) < 256  # The distance that a ByteCompactor can carry.


@pytest.mark.parametrize(
    ("name", "field", "scant"),
    [
        ("EES401EP1", "index_draws", 340),
        ("EES743EP1", "index_draws", 75),
        ("EES743EP1", "mask_blocks", 5),
    ],
)
def test_running_out_of_blocks_is_a_retry_or_a_rejection(name, field, scant, rng, monkeypatch):
    key = sves.PrivateKey.generate(name, rng=rng)
    messages = [b"%d" % number for number in range(200)]
    made_with_plenty = key.public_key().encrypt_batch(messages, rng=rng)
    monkeypatch.setattr(description(key._suite), field, scant)

    opened = key.decrypt_batch(made_with_plenty, errors="none")
    assert all(got in (None, sent) for got, sent in zip(opened, messages, strict=True))
    assert 0 < opened.count(None) < len(messages)
    ciphertexts = key.public_key().encrypt_batch(messages, rng=rng)
    assert key.decrypt_batch(ciphertexts, device=MODEL) == messages
