"""SVES ciphertexts that each fail one check alone."""

import numpy as np

import ntru_accel as na
from ntru_accel._operations.packed import Packed
from ntru_accel._operations.packing import octets
from ntru_accel._operations.sves import model
from ntru_accel._operations.sves.expansion import masks

MESSAGE = b"attack at dawn"
FAULTS = ["A", "B", "C", "D", "E", "F", "G", "short", "long"]


def attempt(key, fault, rng):
    """Encrypt with one step done wrong. Also say whether the dm0 test passed."""
    suite, h = key._suite, key.public_key()._h
    # An overlong length is cut to the limit, so only a full message then fails nothing else.
    message = rng.bytes(key.max_message_size) if fault == "C" else MESSAGE
    b = rng.bytes(suite.b_size)
    seed_b = rng.bytes(suite.b_size) if fault == "E" else b
    messages = Packed.of([message], suite.max_message_size)
    r, _ = model.Steps(suite).draw(h, messages, octets(seed_b)[np.newaxis])
    blinded = na.open("numpy").convolve(h, r, 2048)

    plain = model.padded(suite, messages, octets(b)[np.newaxis])
    if fault == "C":
        plain[0, suite.b_size] += 1
    if fault == "D":
        plain[0, suite.b_size + 1 + len(message)] = 1
    t = model.message_trits(suite, plain)
    if fault == "B":
        t[0, -3:-1] = 2  # The value 8, whose low three bits still read as padding.
    if fault == "F":
        t[0, -1] = 1

    masked = (t + masks(suite, blinded)) % 3
    ciphertext = model.ciphertext_bytes(suite, blinded, masked)[0]
    if fault == "G":
        ciphertext[-1] |= 0x80 if key.dialect == "libntru" else 0x01
    return ciphertext.tobytes(), model.is_balanced(suite, masked)[0]


def forge(key, fault, rng):
    while True:
        ciphertext, balanced = attempt(key, fault, rng)
        if balanced == (fault != "A") and (fault != "short" or ciphertext[-1] == 0):
            return {"short": ciphertext[:-1], "long": ciphertext + b"\0"}.get(fault, ciphertext)
