"""The sum rule of strongSwan's four product-form sets."""

import dataclasses
import random
from base64 import b64decode

import numpy as np
import pytest

import ntru_accel as na
from foreign_samples import SAMPLES, sha256
from ntru_accel import sves
from ntru_accel._operations.sves.parameters import STRONGSWAN, Suite
from support import decrypt_unchecked, one_attempt

THEIRS = SAMPLES["strongSwan 5.9.8"]
KEY = sves.PrivateKey.from_bytes(b64decode(THEIRS[3]["private"]), dialect="strongswan")


@pytest.mark.parametrize("target", ["cpu", "numpy"])
@pytest.mark.parametrize("sample", THEIRS, ids=lambda sample: sample["set"])
def test_known_answers(sample, target):
    device = na.open(target)
    data, b, message = (b64decode(sample[name]) for name in ("private", "b", "message"))
    key = sves.PrivateKey.from_bytes(data, dialect="strongswan")
    ciphertext = key.public_key().encrypt(message, device=device, rng=lambda _: b)
    assert sha256(ciphertext) == sample["ciphertext_sha256"]
    assert key.decrypt(ciphertext, device=device) == message
    assert key.decrypt_batch([ciphertext] * 20, device=device) == [message] * 20
    with pytest.raises(na.DecryptionFailed, match="dialect strongswan"):
        sves.PrivateKey.from_bytes(data).decrypt(ciphertext, device=device)


def test_an_overlay_that_runs_sves_whole_runs_only_its_products():
    messages, public = [b"", b"two"], KEY.public_key()
    with na.open("emu", "sves-64") as device:
        sent = public.encrypt_batch(messages, device=device, rng=random.Random(1))
        assert sent == public.encrypt_batch(messages, rng=random.Random(1))
        assert KEY.decrypt_batch(sent, device=device) == messages
        assert device.last_run.path == "products"


@pytest.mark.parametrize("count", [1, 64])
def test_a_sum_past_the_limit_is_rejected_and_one_at_it_is_not(count, rng):
    """EES743EP1's limit of 60 is passed in about 0.7% of attempts."""
    suite, h = KEY._suite, KEY.public_key()._h
    bs = rng.integers(0, 256, (2000, 32), np.uint8)
    ciphertexts, passed = one_attempt(suite, h, [b"x"] * len(bs), bs)
    tighter = Suite(
        suite.parameters, dataclasses.replace(STRONGSWAN, sum_limits=(("EES743EP1", 59),))
    )
    at_limit = passed & ~one_attempt(tighter, h, [b"x"] * len(bs), bs)[1]
    assert 3 < (~passed).sum() < 40
    assert at_limit.any()
    for ciphertext in ciphertexts[at_limit]:
        assert KEY.decrypt_batch([ciphertext.tobytes()] * count) == [b"x"] * count
    for ciphertext in ciphertexts[~passed]:
        assert KEY.decrypt_batch([ciphertext.tobytes()] * count, errors="none") == [None] * count
    faults = decrypt_unchecked(suite, h, KEY._secret, ciphertexts[~passed], na.open("numpy"))[1]
    assert set(faults.tolist()) == {1}


def test_the_last_coefficient_cannot_be_altered():
    ciphertext = KEY.public_key().encrypt(b"x")
    altered = [
        (int.from_bytes(ciphertext, "big") ^ 1 << bit).to_bytes(1022, "big") for bit in range(16)
    ]
    assert set(KEY.decrypt_batch(altered, errors="none")) == {None}


def test_its_other_sets_are_the_references():
    key = sves.PrivateKey.generate("EES449EP1", dialect="reference")
    assert key.to_dialect("strongswan").decrypt(key.public_key().encrypt(b"x")) == b"x"


def test_the_dialect_must_be_named_and_must_fit():
    private, public = KEY.to_bytes(), KEY.public_key()
    assert sves.PublicKey.from_bytes(public.to_bytes()).dialect == "reference"
    assert sves.PublicKey.from_bytes(public.to_bytes("pem"), dialect="strongSwan") == public
    assert sves.PrivateKey.from_bytes(private, public).dialect == "strongswan"
    assert (
        sves.PrivateKey.from_bytes(private, public.to_bytes(), dialect="strongswan").public_key()
        == public
    )
    with pytest.raises(na.InvalidInput, match="format of the libntru dialect"):
        sves.PublicKey.from_bytes(public.to_dialect("libntru").to_bytes(), dialect="strongswan")
    sent = sves.encrypt_to([public, public, public.to_bytes()], [b"a", b"b", b"c"], errors="none")
    assert (KEY.decrypt_batch(sent[:2]), sent[2]) == ([b"a", b"b"], None)
