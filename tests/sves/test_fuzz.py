"""Mutated keys and ciphertexts are read exactly, or refused with our own error."""

import contextlib
import functools
import random

import pytest

import ntru_accel as na
from ntru_accel import sves


def mutated(data, source):
    data = bytearray(data)
    for _ in range(source.choice([1, 1, 2, 5])):
        # Headers and tails are where the parsers decide most.
        at = source.choice([source.randrange(12), source.randrange(len(data) + 1), len(data) - 1])
        size = source.choice([1, 1, 2, 9])
        flipped = bytes(byte ^ 1 << source.randrange(8) for byte in data[at : at + size])
        data[at : at + size] = source.choice(
            [flipped, flipped, bytes(size), b"\xff" * size, b"", source.randbytes(size + 1)]
        )
    return bytes(data)


def read_among(mutants, from_bytes):
    """Those that are accepted, with their keys. Some must be, and some must not."""
    accepted = []
    for data in mutants:
        with contextlib.suppress(na.InvalidInput):
            accepted.append((data, from_bytes(data)))
    assert 0 < len(accepted) < len(mutants)
    return accepted


each_set = pytest.mark.parametrize("name", ["EES401EP1", "EES659EP1", "EES443EP1"])


@each_set
def test_public_keys(name, dialect, key_for):
    key, source = key_for(name, dialect).public_key(), random.Random(name)
    mutants = [mutated(key.to_bytes(), source) for _ in range(300)]
    mutants = [data for data in mutants if data != key.to_bytes()]
    # The check of h would refuse nearly all, and so hide what the parser does with them.
    from_bytes = functools.partial(
        sves.PublicKey.from_bytes, parameter_set=name, allow_corrupt=True
    )
    for data, read in read_among(mutants, from_bytes):
        assert read.to_bytes() == data
        assert len(read.encrypt(b"", rng=source)) == key.ciphertext_size


@each_set
def test_private_keys(name, dialect, key_for):
    key, source = key_for(name, dialect), random.Random(name)
    public = key.public_key()
    valid = public.encrypt(b"message", rng=source)
    # Hardly any mutant is still a key, so the original is among them.
    mutants = [key.to_bytes(), *(mutated(key.to_bytes(), source) for _ in range(300))]
    for _, read in read_among(mutants, lambda data: sves.PrivateKey.from_bytes(data, public)):
        assert read.decrypt(valid) == b"message"


@each_set
def test_ciphertexts(name, dialect, key_for):
    key, source = key_for(name, dialect), random.Random(name)
    valid = key.public_key().encrypt(b"message", rng=source)
    ciphertexts = [valid, *(mutated(valid, source) for _ in range(2000))]
    expected = [b"message" if ciphertext == valid else None for ciphertext in ciphertexts]
    assert key.decrypt_batch(ciphertexts, errors="none") == expected
