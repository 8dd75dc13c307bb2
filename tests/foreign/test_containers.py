"""DER, PEM and certificates."""

import contextlib
import random
import subprocess
import sys
from base64 import b64decode

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from hypothesis import given
from hypothesis import strategies as st

import ntru_accel as na
from foreign_samples import SAMPLES, sha256
from ntru_accel import kem, sves
from ntru_accel._support import der
from ntru_accel._support.containers import pem_of

THEIRS = SAMPLES["Bouncy Castle 1.87"]
CERTIFICATE, PKCS8 = b64decode(THEIRS["certificate"]), b64decode(THEIRS["pkcs8"])
PRIVATE = kem.PrivateKey.from_bytes(PKCS8)
PUBLIC = PRIVATE.public_key()
SVES_CERTIFICATE = SAMPLES["reference library"]["certificate"].encode()
SVES_PUBLIC = sves.PublicKey.from_bytes(SVES_CERTIFICATE)
READERS = [
    (kem.PublicKey.from_bytes, PUBLIC.to_bytes("der")),
    (kem.PublicKey.from_bytes, CERTIFICATE),
    (kem.PrivateKey.from_bytes, PKCS8),
    (sves.PublicKey.from_bytes, SVES_PUBLIC.to_bytes("der")),
]


def test_bouncy_castles_bytes():
    assert kem.PublicKey.from_bytes(CERTIFICATE) == PUBLIC
    assert PRIVATE.to_bytes(format="der") == PKCS8
    assert sha256(PUBLIC.to_bytes(format="der")) == THEIRS["spki_sha256"]
    older = SAMPLES["Bouncy Castle 1.72"]
    key = kem.PublicKey.from_bytes(b64decode(older["spki"]))
    assert sha256(key.to_bytes()) == older["raw_sha256"]


def test_the_reference_librarys_bytes():
    theirs = SAMPLES["reference library"]
    assert sha256(SVES_PUBLIC.to_bytes()) == theirs["raw_sha256"]
    assert sha256(SVES_PUBLIC.to_bytes("der")) == theirs["spki_sha256"]
    for name in sves.PARAMETER_SETS:
        public = sves.PrivateKey.generate(name, dialect="reference").public_key()
        assert der.key_info(public.to_bytes("der")).parameter == theirs["oids"][name]
        assert sves.PublicKey.from_bytes(public.to_bytes("pem")) == public


def test_sves_writes_only_what_a_library_reads():
    key = sves.PrivateKey.generate("EES443EP1")
    with pytest.raises(na.InvalidInput, match=r"libntru has no PEM.*to_dialect"):
        key.public_key().to_bytes("pem")
    with pytest.raises(na.InvalidInput, match="store it raw"):
        key.to_dialect("reference").to_bytes("der")
    with pytest.raises(na.InvalidInput, match="raw, der, pem"):
        PUBLIC.to_bytes("hex")


AS_SAVED = {
    "CRLF": lambda pem: pem.replace(b"\n", b"\r\n"),
    "CR": lambda pem: pem.replace(b"\n", b"\r"),
    "BOM": lambda pem: pem.decode().encode("utf-8-sig"),
    "UTF-16": lambda pem: pem.decode().encode("utf-16"),
    "text around": lambda pem: "0 clé\n-------\n".encode("latin-1") + pem + b"Regards\n",
    "indented": lambda pem: pem.replace(b"\n", b" \n    "),
    "one line": lambda pem: pem.replace(b"\n", b""),
    "twice": lambda pem: pem + pem,
    "after another block": lambda pem: pem_of("EC PARAMETERS", b"\x05\x00") + pem,
    "a raw public key's size": lambda pem: pem.rjust(2401, b"#"),
    "a shorter one's size": lambda pem: pem.rjust(1138, b"\xe9"),
    "a raw private key's size": lambda pem: pem.rjust(2366, b"#"),
}


@pytest.mark.parametrize("saved", AS_SAVED.values(), ids=AS_SAVED)
@pytest.mark.parametrize("key", [PUBLIC, PRIVATE, SVES_PUBLIC], ids=repr)
def test_pem_as_people_save_it(key, saved):
    assert type(key).from_bytes(saved(key.to_bytes("pem"))).to_bytes() == key.to_bytes()


def test_a_file_of_several_keys():
    pair = PRIVATE.to_bytes("pem") + pem_of("CERTIFICATE", CERTIFICATE)
    assert kem.PublicKey.from_bytes(pair) == kem.PrivateKey.from_bytes(pair).public_key() == PUBLIC
    other = kem.PrivateKey.generate("ntruhrss701").public_key().to_bytes("pem")
    with pytest.raises(na.InvalidInput, match="2 different public keys"):
        kem.PublicKey.from_bytes(pair + other)


@pytest.mark.parametrize("key", [PUBLIC, PRIVATE, SVES_PUBLIC], ids=repr)
def test_pem_as_a_str(key):
    assert (
        type(key).from_bytes("\ufeff" + key.to_bytes("pem").decode()).to_bytes() == key.to_bytes()
    )
    with pytest.raises(na.InvalidInput, match="must be bytes, not str"):
        type(key).from_bytes(key.to_bytes().hex())


def test_no_other_key_stands_in_for_a_damaged_one():
    pem = PUBLIC.to_bytes("pem")
    other = kem.PrivateKey.generate("ntruhrss701")
    shortened = pem_of("PUBLIC KEY", PUBLIC.to_bytes("der")[:-1])
    for damaged in (pem[:200] + b"!" + pem[200:], pem[:300] + b"\n", shortened):
        with pytest.raises(na.InvalidInput, match=r"damaged|cut short"):
            kem.PublicKey.from_bytes(damaged + other.public_key().to_bytes("pem"))
        private = kem.PrivateKey.from_bytes(damaged + other.to_bytes("pem"))
        assert private.to_bytes() == other.to_bytes()
    spki = serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
    signer = ed25519.Ed25519PrivateKey.generate().public_key().public_bytes(*spki)
    for above in (signer, b"Copy from -----BEGIN PUBLIC KEY----- on:\n"):
        assert kem.PublicKey.from_bytes(above + pem) == PUBLIC


def test_a_certificate_with_the_size_of_a_raw_key():
    """The signature, which is not checked, grows until the whole has ntruhps2048677's 930 bytes."""
    signed, algorithm, _ = der._fields(CERTIFICATE)
    body = signed + algorithm
    body += bytes([3, 924 - len(body)]) + bytes(924 - len(body))
    certificate = b"\x30\x82" + len(body).to_bytes(2, "big") + body
    assert len(certificate) == 930
    assert kem.PublicKey.from_bytes(certificate) == PUBLIC
    for data in (certificate, PUBLIC.to_bytes("pem").rjust(1138, b"#"), CERTIFICATE):
        with pytest.raises(na.InvalidInput, match="public key 0"):
            kem.encapsulate_to([data])
    with pytest.raises(na.InvalidInput, match="public key 0 is DER or PEM"):
        sves.encrypt_to([SVES_CERTIFICATE], [b""])


def test_a_raw_key_that_begins_like_der_is_still_raw():
    raw = b"\x30\x82" + (699 - 4).to_bytes(2, "big") + PUBLIC.to_bytes()[4:]
    assert kem.PublicKey.from_bytes(raw).to_bytes() == raw


@pytest.mark.parametrize("reader", [kem.PublicKey, kem.PrivateKey, sves.PublicKey, sves.PrivateKey])
@pytest.mark.parametrize("encoding", [serialization.Encoding.DER, serialization.Encoding.PEM])
def test_openssls_keys_are_named(reader, encoding):
    for key in (ec.generate_private_key(ec.SECP256R1()), ed25519.Ed25519PrivateKey.generate()):
        pkcs8 = encoding, serialization.PrivateFormat.PKCS8
        spki = encoding, serialization.PublicFormat.SubjectPublicKeyInfo
        for data, what in {
            key.private_bytes(*pkcs8, serialization.BestAvailableEncryption(b"x")): "encrypted",
            key.private_bytes(*pkcs8, serialization.NoEncryption()): "private key for elliptic",
            key.public_key().public_bytes(*spki): "public key for elliptic",
        }.items():
            with pytest.raises(na.InvalidInput, match=what):
                reader.from_bytes(data)


@pytest.mark.parametrize(
    ("reader", "data", "complaint"),
    [
        (kem.PublicKey, PKCS8, "this is a private key: `ntru-accel pubkey`"),
        (kem.PrivateKey, CERTIFICATE, "this is a public key"),
        (sves.PublicKey, CERTIFICATE, "of the KEM.*ntru-accel seal"),
        (kem.PublicKey, SVES_CERTIFICATE, "of NTRUEncrypt.*ntru-accel encrypt"),
        (kem.PublicKey, PUBLIC.to_bytes("pem")[:-30], "cut short"),
        (kem.PublicKey, PUBLIC.to_bytes("pem").replace(b"\nM", b"\n> M"), "not whole base64"),
        (kem.PublicKey, CERTIFICATE + b"junk", "4 bytes follow"),
        (kem.PublicKey, b"-----BEGIN A-----" * 4000, "limit of 65536"),
        (kem.PrivateKey, pem_of("OPENSSH PRIVATE KEY", b"x"), "OPENSSH PRIVATE KEY"),
        (
            kem.PublicKey,
            der.KeyInfo("public", "1.3.6.1.4.1.22554.5.7.2.2", None, bytes(1158)).encoded(),
            "NTRU Prime",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_say_what_it_is(reader, data, complaint):
    with pytest.raises(na.InvalidInput, match=complaint):
        reader.from_bytes(data)


def test_der_that_is_cut_anywhere_is_refused():
    """ntruhps4096821 has no spare bits, so any 1,230 bytes could pass for its raw key."""
    longer = kem.PrivateKey.generate("ntruhps4096821", rng=random.Random(1)).public_key()
    for read, data in [*READERS, (kem.PublicKey.from_bytes, longer.to_bytes("der"))]:
        for size in range(len(data)):
            with pytest.raises(na.InvalidInput):
                read(data[:size])


@given(st.sampled_from(READERS), st.integers(0, 200), st.integers(0, 9), st.binary(max_size=9))
def test_altered_der_gives_a_key_or_our_own_error(reader, place, count, patch):
    read, data = reader
    altered = data[:place] + patch + data[place + count :]
    for each in (altered, pem_of("PUBLIC KEY", altered)):
        with contextlib.suppress(na.InvalidInput):
            read(each)


def test_no_byte_of_the_structure_can_change_the_key_unnoticed():
    for place in range(30):
        for value in (0, 0x7F, 0x80, 0x84, 0x88, 0xFF):
            altered = PKCS8[:place] + bytes([value]) + PKCS8[place + 1 :]
            try:
                assert kem.PrivateKey.from_bytes(altered).to_bytes() == PRIVATE.to_bytes()
            except na.InvalidInput as error:
                caught = error
                assert altered != PKCS8
    assert caught.__context__ is None  # pyasn1's errors may quote the key.


def test_raw_keys_load_neither_library():
    program = """
import sys
from ntru_accel import kem, sves
key = kem.PrivateKey.generate("ntruhrss701")
kem.PublicKey.from_bytes(kem.PrivateKey.from_bytes(key.to_bytes()).public_key().to_bytes())
assert not {"pyasn1", "cryptography"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=600)
