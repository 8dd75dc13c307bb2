"""Older keys, those of other schemes, and other spellings of the sets."""

import random
from base64 import b64decode

import pytest

import ntru_accel as na
from foreign_samples import SAMPLES
from ntru_accel import kem, sves
from ntru_accel._workloads.workload import Workload


@pytest.mark.parametrize("target", ["cpu", "numpy"])
@pytest.mark.parametrize("sample", SAMPLES["libntru 0.4.1"], ids=lambda sample: sample["set"])
def test_libntru_0_4(sample, target):
    device = na.open(target)
    old, new, public, message, ciphertext = map(b64decode, list(sample.values())[:5])
    for data in (old, new):
        key = sves.PrivateKey.from_bytes(data, public, device=device)
        assert (key.decrypt(ciphertext), key.to_bytes()) == (message, new)

    stranger = sves.PrivateKey.generate(sample["set"], rng=random.Random(0)).public_key()
    with pytest.raises(na.InvalidInput, match="not a pair"):
        sves.PrivateKey.from_bytes(old, stranger, device=device)
    for bit in range(8 * len(old) - 16, 8 * len(old)):
        damaged = bytearray(old)
        damaged[bit // 8] ^= 1 << bit % 8
        with pytest.raises(na.InvalidInput, match="corrupt"):
            sves.PrivateKey.from_bytes(damaged, public, device=device)


@pytest.mark.parametrize("scheme", [sves, kem])
def test_net_sf_ntru_is_named(scheme):
    for kind, reader in (("public", scheme.PublicKey), ("private", scheme.PrivateKey)):
        for data in SAMPLES["net.sf.ntru 1.2"][kind]:
            with pytest.raises(na.InvalidInput, match=rf"{kind} key of .* net\.sf\.ntru"):
                reader.from_bytes(b64decode(data))


@pytest.mark.parametrize("scheme", [sves, kem])
@pytest.mark.parametrize(
    ("name", "sizes"),
    [("ML-KEM-768", (1184, 2400)), ("sntrup761", (1158, 1763)), ("sntrup1277", (2067, 3059))],
)
def test_other_schemes_are_named(scheme, name, sizes, rng):
    for reader, size in zip((scheme.PublicKey, scheme.PrivateKey), sizes, strict=True):
        with pytest.raises(na.InvalidInput, match=name):
            reader.from_bytes(rng.bytes(size))


def test_keys_that_share_a_size_with_another_schemes():
    like_sntrup = sves.PrivateKey.generate("EES1499EP1", dialect="reference").public_key()
    assert sves.PublicKey.from_bytes(like_sntrup.to_bytes()).public_key_size == 2067
    like_the_kems = sves.PrivateKey.generate("EES677EP1").public_key().to_bytes()
    with pytest.raises(na.InvalidInput, match="public key of NTRUEncrypt"):
        kem.PrivateKey.from_bytes(like_the_kems)


@pytest.mark.parametrize(
    ("scheme", "given", "meant"),
    [
        (kem, "NTRU-HPS-2048-509", "ntruhps2048509"),
        (kem, "NTRU-HRSS-701", "ntruhrss701"),
        (kem, "OQS_KEM_alg_ntru_hps40961229", "ntruhps40961229"),
        (sves, "NTRU_EES743EP1", "EES743EP1"),
    ],
)
def test_spellings(scheme, given, meant):
    assert scheme.PrivateKey.generate(given).parameter_set == Workload.named(given).name == meant
