"""NIST's known answers, regenerated from their seeds.

digests.json holds SHA-256 values of what the NTRU team's reference code gives: each set's whole
.rsp file (the same as in Bouncy Castle's bc-test-data), that file cut after its first record, and
four damaged ciphertexts with their secrets.
"""

import os

import pytest

import ntru_accel as na
from kem_cases import DIGESTS, check_damaged_record
from nist_kat import file_digest, record_from, seeds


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
    check_damaged_record(name, device)
