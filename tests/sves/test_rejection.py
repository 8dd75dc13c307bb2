"""Ciphertexts that fail each check, and what the caller sees of them."""

import pickle

import numpy as np
import pytest

import ntru_accel as na
from forgeries import FAULTS, MESSAGE, forge
from ntru_accel._operations.sves import model
from support import decrypt_unchecked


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
