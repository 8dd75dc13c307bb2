"""Ciphertexts that fail each check, and what the caller sees of them."""

import pickle

import numpy as np
import pytest

import ntru_accel as na
from ntru_accel._operations.packed import Packed
from ntru_accel._operations.packing import octets
from ntru_accel._operations.sves import model
from ntru_accel._operations.sves.expansion import masks
from support import decrypt_unchecked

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


def failed_checks(key, ciphertext, device):
    suite, h = key._suite, key.public_key()._h
    _, (faults,) = decrypt_unchecked(suite, h, key._secret, [ciphertext], device)
    return [fault.name for fault in model.Fault if faults & fault]


@pytest.fixture
def key(key_for, dialect):
    """The set in which the dm0 test fails most often."""
    return key_for("EES449EP1", dialect)


def test_the_forger_without_a_fault_is_honest(key, rng):
    assert key.decrypt(forge(key, None, rng)) == MESSAGE


@pytest.mark.parametrize("fault", FAULTS)
def test_each_check_alone_rejects(key, fault, device, rng):
    forged = forge(key, fault, rng)
    cut_to_size = forged.ljust(key.ciphertext_size, b"\0")[: key.ciphertext_size]
    assert failed_checks(key, cut_to_size, device) == (
        [] if fault in ("short", "long") else [fault]
    )

    before, after = key.public_key().encrypt_batch([b"before", b""], rng=rng)
    messages = key.decrypt_batch([before, forged, after], device=device, errors="none")
    assert messages == [b"before", None, b""]


def test_all_rejections_look_alike_and_cost_the_same(key, device, rng):
    key.decrypt(forge(key, None, rng), device=device)
    honest_cost = device.last_run.products, device.last_run.cycles
    garbage = [b"", bytes(key.ciphertext_size), b"\xff" * key.ciphertext_size, rng.bytes(10_000)]
    appearances = set()
    for ciphertext in [forge(key, fault, rng) for fault in FAULTS] + garbage:
        with pytest.raises(na.DecryptionFailed) as caught:
            key.decrypt(ciphertext, device=device)
        error, raised_at = caught.value, caught.traceback[-1].lineno
        appearances.add((repr(error), repr(vars(error)), error.__context__, raised_at))
        assert (device.last_run.products, device.last_run.cycles) == honest_cost
    assert len(appearances) == 1


def test_the_exception_carries_results_but_does_not_show_them(key, rng):
    good = key.public_key().encrypt(MESSAGE, rng=rng)
    with pytest.raises(na.DecryptionFailed, match=r"2 of 3 .* position 0") as caught:
        key.decrypt_batch([forge(key, "E", rng), good, b""])
    for error in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert (error.positions, error.messages) == ([0, 2], [None, MESSAGE, None])
        assert "attack" not in f"{error} {error!r}"


@pytest.mark.parametrize("name", ["EES401EP1", "EES443EP1"])
def test_no_flipped_bit_is_accepted(name, dialect, key_for, rng):
    key = key_for(name, dialect)
    bits = np.unpackbits(np.frombuffer(key.public_key().encrypt(MESSAGE, rng=rng), np.uint8))
    places = [*range(0, len(bits) - 32, 13), *range(len(bits) - 32, len(bits))]
    flipped = [np.packbits(bits ^ (np.arange(len(bits)) == place)) for place in places]
    assert set(key.decrypt_batch(flipped, errors="none")) == {None}
