"""Bytes that libntru and the reference library produced."""

import hashlib
import json
from pathlib import Path

import numpy as np
import pytest

from ntru_accel import sves
from ntru_accel.sves._key_formats import public_layout
from ntru_accel.sves._parameters import Suite, dialect_named, set_named
from support import ROOT


def recorded_sets():
    """The few kept here, and the same for all 18 sets where those lie beside the checkout."""
    folders = {"kept": Path(__file__).parent, "full": ROOT.parent / "shared" / "vectors"}
    for label, folder in folders.items():
        for dialect in sves.DIALECTS:
            path = folder / f"sves_{dialect}.json"
            if label == "full" and not path.exists():
                yield pytest.param(dialect, None, marks=pytest.mark.skip("no full vector set"))
                continue
            for recorded in json.loads(path.read_bytes())["sets"]:
                yield pytest.param(dialect, recorded, id=f"{label}-{dialect}-{recorded['name']}")


def replaying(draws):
    def rng(count):
        assert count == len(draws[0])
        return draws.pop(0)

    return rng


@pytest.mark.parametrize(("dialect", "recorded"), list(recorded_sets()))
def test_recorded_vectors(dialect, recorded, device):
    check_recorded(dialect, recorded, device)


def check_recorded(dialect, recorded, device):
    public_bytes, private_bytes = map(
        bytes.fromhex, (recorded["public_key"], recorded["private_key"])
    )
    public = sves.PublicKey.from_bytes(public_bytes, recorded["name"])
    private = sves.PrivateKey.from_bytes(private_bytes, public)
    assert (public.dialect, public.max_message_size) == (dialect, recorded["max_message_length"])
    assert (public.to_bytes(), private.to_bytes()) == (public_bytes, private_bytes)

    messages = [bytes.fromhex(case["message"]) for case in recorded["cases"]]
    ciphertexts = [bytes.fromhex(case["ciphertext"]) for case in recorded["cases"]]
    tries = [[bytes.fromhex(b) for b in case["b_tries"]] for case in recorded["cases"]]
    assert private.decrypt_batch(ciphertexts, device=device) == messages

    for message, ciphertext, bs in zip(messages, ciphertexts, tries, strict=True):
        assert public.encrypt(message, device=device, rng=replaying(list(bs))) == ciphertext
        assert device.last_run.products == len(bs)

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
    key = sves.PublicKey.from_bytes(layout.encode((3 * i * i + 7 * i + 1) % 2048), "EES401EP1")
    ciphertext = key.encrypt(b"abc", rng=replaying([bytes(range(14))]))
    assert hashlib.sha256(ciphertext).hexdigest() == digest
