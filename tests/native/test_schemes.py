"""SVES in native code, through the public interface, against the model."""

import random

import numpy as np
import pytest

import ntru_accel as na
from ntru_accel import sves
from ntru_accel._devices.model import ModelDevice
from ntru_accel.sves import _batches
from ntru_accel.sves._native_code import _described
from ntru_accel.sves._parameters import LIBNTRU, SETS, Suite

MODEL = na.open("numpy")


class ProductsOnly(ModelDevice):
    """Like a GPU or an overlay, it gets the products, and native code does the rest."""

    _is_reference = False


@pytest.mark.parametrize("dialect", sves.DIALECTS)
@pytest.mark.parametrize("name", sves.PARAMETER_SETS)
def test_equal_bytes(name, dialect, rng, monkeypatch):
    def generate():
        source = random.Random(name)
        key = sves.PrivateKey.generate(name, dialect=dialect, rng=source)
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
    assert outcome(na.open("cpu")) == outcome(ProductsOnly()) == outcome(MODEL)
    monkeypatch.setenv("NTRU_ACCEL_NATIVE", "off")
    assert generate()[1] == made


def test_each_device_gets_its_back_end(monkeypatch):
    public = sves.PrivateKey.generate("EES443EP1").public_key()

    def back_end(device):
        return type(_batches.back_end_for(public._suite, public._h, device)).__name__

    assert list(map(back_end, (MODEL, na.open("cpu"), ProductsOnly()))) == [
        "Model",
        "Whole",
        "Staged",
    ]
    monkeypatch.setenv("NTRU_ACCEL_NATIVE", "off")
    assert back_end(ProductsOnly()) == "Model"


def test_an_rng_is_asked_in_the_same_order_whatever_the_threads_and_chunks(monkeypatch):
    public = sves.PrivateKey.generate("EES449EP1", rng=random.Random(0)).public_key()
    messages = [b"%d" % i for i in range(1100)]
    source = random.Random(1)
    expected = [
        ciphertext
        for start in (0, 512, 1024)
        for ciphertext in public.encrypt_batch(messages[start:][:512], device=MODEL, rng=source)
    ]
    monkeypatch.setattr(na.Device, "_chunk", 100)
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
def test_decryption_all_but_never_hashes_more_than_its_fixed_blocks(parameters):
    def shortfall(chances, tries):
        waiting = np.eye(1, len(chances))[0]  # Entry i: the chance of exactly i successes.
        for _ in range(tries):
            waiting = waiting * (1 - chances) + np.append(0, (waiting * chances)[:-1])
        return waiting.sum()

    described, n, c = _described(Suite(parameters, LIBNTRU)), parameters.n, parameters.c
    index_bytes, mask_bytes = (blocks * described.hash.size for blocks in described.decryption)
    unused = n - np.concatenate([np.arange(2 * d) for d in parameters.d])
    assert shortfall(unused * (2**c // n) / 2**c, 8 * index_bytes // c) < 2**-80
    assert shortfall(np.full(-(-n // 5), 243 / 256), mask_bytes) < 2**-80
