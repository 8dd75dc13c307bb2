"""What libntru and the reference library produced, for every set in both dialects."""

import base64
import hashlib
import json
from pathlib import Path

import numpy as np
import pytest

from ntru_accel import sves
from ntru_accel._operations.model import centred_mod3
from ntru_accel._operations.sves.key_formats import public_layout
from ntru_accel._operations.sves.parameters import Q, Suite, dialect_named, set_named
from support import KEY_DIALECTS


def recorded_sets():
    for dialect in KEY_DIALECTS:
        path = Path(__file__).with_name(f"sves_{dialect}.json")
        for recorded in json.loads(path.read_bytes())["sets"]:
            yield pytest.param(dialect, recorded, id=f"{dialect}-{recorded['name']}")


every_pair = pytest.mark.parametrize(("dialect", "recorded"), list(recorded_sets()))


def replaying(draws):
    def rng(count):
        assert count == len(draws[0])
        return draws.pop(0)

    return rng


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def key_in(recorded):
    """A reference private key holds its public key, so only a digest of that is kept."""
    private_bytes = base64.b64decode(recorded["private_key"])
    public_bytes = base64.b64decode(recorded["public_key"]) if "public_key" in recorded else None
    key = sves.PrivateKey.from_bytes(private_bytes, public_bytes)
    assert key.to_bytes() == private_bytes
    digest = sha256(public_bytes) if public_bytes else recorded["public_key_sha256"]
    assert sha256(key.public_key().to_bytes()) == digest
    return key


def test_every_set_is_recorded_in_every_dialect():
    pairs = [(each.values[0], each.values[1]["name"]) for each in recorded_sets()]
    assert sorted(pairs) == sorted((d, name) for d in KEY_DIALECTS for name in sves.PARAMETER_SETS)


@every_pair
def test_our_table_equals_theirs(dialect, recorded):
    """For most sets no message that anyone could find shows dm0, or the mask's first blocks."""
    ours = set_named(recorded["name"])
    constants = {**vars(ours), "q": Q, "d": list(ours.d), "oid": ours.oid.hex()}
    assert {key: constants[key] for key in recorded["constants"]} == recorded["constants"]


@every_pair
def test_our_g_has_the_surplus_of_theirs(dialect, recorded, key_for):
    """f(1) = 1, so the coefficients of h sum to three times that surplus."""
    ours, theirs = (
        key.public_key()._h.sum() % Q
        for key in (key_for(recorded["name"], dialect), key_in(recorded))
    )
    assert ours == theirs


@pytest.mark.parametrize(("dialect", "half"), [("libntru", 1024), ("reference", -1024)])
def test_half_of_q_is_centred_as_in_their_source(dialect, half):
    """No valid ciphertext reaches q/2. libntru wraps above it, and the reference from it on."""
    trits = centred_mod3(np.array([1023, 1024, 1025]), Q, dialect_named(dialect).centre)
    assert trits.tolist() == [1023 % 3, half % 3, -1023 % 3]


@every_pair
def test_recorded_vectors(dialect, recorded, device):
    check_recorded(dialect, recorded, device)


def check_recorded(dialect, recorded, device):
    private = key_in(recorded)
    public = sves.PublicKey.from_bytes(private.public_key().to_bytes(), recorded["name"])
    assert (public.dialect, public.max_message_size) == (dialect, recorded["max_message_length"])

    messages = [bytes.fromhex(case["message"]) for case in recorded["cases"]]
    tries = [[bytes.fromhex(b) for b in case["b_tries"]] for case in recorded["cases"]]
    ciphertexts = []
    for message, bs, case in zip(messages, tries, recorded["cases"], strict=True):
        ciphertexts.append(public.encrypt(message, device=device, rng=replaying(list(bs))))
        assert sha256(ciphertexts[-1]) == case["ciphertext_sha256"]
        assert device.last_run.products == len(bs)
    assert private.decrypt_batch(ciphertexts, device=device) == messages

    # A batch makes every first attempt, then every second one.
    in_rounds = [bs[i] for i in range(max(map(len, tries))) for bs in tries if i < len(bs)]
    assert public.encrypt_batch(messages, device=device, rng=replaying(in_rounds)) == ciphertexts


@pytest.mark.parametrize(
    ("dialect", "digest"),
    [
        ("libntru", "2cf1a4edba352d4ff527309ed9c6e0af98daa1758039489500c1e110e01a7422"),
        ("reference", "f4abb611738c303e1c5b835c5c006ea2c065e36b059c2e45f7ee05037586bacc"),
    ],
)
def test_worked_example(dialect, digest):
    i = np.arange(401)
    layout = public_layout(Suite(set_named("EES401EP1"), dialect_named(dialect)))
    made_up = layout.encode((3 * i * i + 7 * i + 1) % 2048)
    key = sves.PublicKey.from_bytes(made_up, "EES401EP1", allow_corrupt=True)
    ciphertext = key.encrypt(b"abc", rng=replaying([bytes(range(14))]))
    assert sha256(ciphertext) == digest
