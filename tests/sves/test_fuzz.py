"""Mutated keys and ciphertexts are read exactly, or refused with our own error."""

import contextlib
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


@pytest.mark.filterwarnings("ignore:the public key looks corrupt")
@pytest.mark.parametrize("name", ["EES401EP1", "EES659EP1", "EES443EP1"])
def test_mutations(name, dialect, key_for):
    key, source = key_for(name, dialect), random.Random(name)
    public, secret_bytes = key.public_key(), key.to_bytes()
    valid = public.encrypt(b"message", rng=source)
    for _ in range(300):
        with contextlib.suppress(na.InvalidInput):
            data = mutated(public.to_bytes(), source)
            read = sves.PublicKey.from_bytes(data, name)
            assert read.to_bytes() == data
            assert len(read.encrypt(b"", rng=source)) == key.ciphertext_size
        with contextlib.suppress(na.InvalidInput):
            read = sves.PrivateKey.from_bytes(mutated(secret_bytes, source), public)
            assert read.decrypt(valid) == b"message"

    ciphertexts = [mutated(valid, source) for _ in range(2000)]
    expected = [b"message" if ciphertext == valid else None for ciphertext in ciphertexts]
    assert key.decrypt_batch(ciphertexts, errors="none") == expected
