"""NIST's known answers, regenerated from their seeds.

digests.json holds SHA-256 values of what the NTRU team's reference code gives: each set's whole
.rsp file (the same as in Bouncy Castle's bc-test-data), that file cut after its first record, and
four damaged ciphertexts with their secrets.
"""

import hashlib
import json
import os
from pathlib import Path

import pytest

import ntru_accel as na
from nist_kat import file_digest, record_from, seeds
from ntru_accel import kem

DIGESTS = json.loads(Path(__file__).with_name("digests.json").read_text())


@pytest.fixture(params=["numpy", "cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    try:
        device = na.open(request.param)
    except na.MissingTool as error:
        if request.param != "cuda" or os.environ.get("NTRU_ACCEL_REQUIRE_GPU"):
            raise
        pytest.skip(str(error))
    with device:
        yield device


def test_records_have_the_published_digests(name, device):
    count, which = (1, "first record") if device.target == "numpy" else (100, "100 records")
    records = [record_from(name, seed, device) for seed in seeds(count)]
    assert file_digest(name, records) == DIGESTS[name][which]


def test_damaged_ciphertexts_give_the_reference_codes_secrets(name, device):
    record = record_from(name, seeds(1)[0], None)
    good, size = record["ct"], len(record["ct"])
    damaged = [
        bytes([good[0] ^ 1]) + good[1:],
        good[:-1] + bytes([good[-1] ^ 0x80]),
        bytes(size),
        b"\xff" * size,
    ]
    key = kem.PrivateKey.from_bytes(record["sk"], name)
    secrets = key.decapsulate_batch([*damaged, good] * 4, device=device)
    assert secrets == [*secrets[:4], record["ss"]] * 4
    pairs = b"".join(
        ciphertext + secret for ciphertext, secret in zip(damaged, secrets[:4], strict=True)
    )
    assert hashlib.sha256(pairs).hexdigest() == DIGESTS[name]["damaged"]
