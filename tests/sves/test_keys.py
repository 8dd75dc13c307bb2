import contextlib
import pickle
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ntru_accel as na
from ntru_accel import sves
from ntru_accel._operations.sves import key_pairs
from ntru_accel._operations.sves.key_formats import Layout, private_layout
from support import KEY_DIALECTS

# One of each way to store F: blocks or trits, blocks or indices, and product form.
SAMPLE_SETS = ["EES401EP1", "EES659EP1", "EES443EP1"]


@pytest.mark.parametrize("name", sves.PARAMETER_SETS)
def test_export_and_import(name, dialect, key_for):
    key = key_for(name, dialect)
    private_bytes, public_bytes = key.to_bytes(), key.public_key().to_bytes()
    assert (len(private_bytes), len(public_bytes)) == (key.private_key_size, key.public_key_size)
    assert sves.PublicKey.from_bytes(public_bytes, name.lower()) == key.public_key()
    loaded = sves.PrivateKey.from_bytes(private_bytes, public_bytes)
    assert (loaded.parameter_set, loaded.dialect) == (name, dialect)
    assert loaded.to_bytes() == private_bytes


@pytest.mark.parametrize("name", SAMPLE_SETS)
def test_keys_convert_but_ciphertexts_do_not(name, dialect, key_for, rng):
    key = key_for(name, dialect)
    (other,) = set(KEY_DIALECTS) - {dialect}
    public = key.public_key().to_dialect(other)
    converted = sves.PrivateKey.from_bytes(key.to_dialect(other).to_bytes(), public.to_bytes())
    ciphertext = public.encrypt(b"hello", rng=rng)
    assert converted.decrypt(ciphertext) == b"hello"
    assert key.decrypt_batch([ciphertext], errors="none") == [None]
    assert converted.to_dialect(dialect).to_bytes() == key.to_bytes()


@pytest.mark.parametrize(("dialect", "g_at_one"), [("libntru", 0), ("reference", 1)])
def test_g_has_the_dialects_weights(dialect, g_at_one, key_for):
    """f(1) = 1, so h(1) = 3 g(1)."""
    assert int(key_for("EES443EP1", dialect).public_key()._h.sum()) % 2048 == 3 * g_at_one


def test_generation_follows_the_rng():
    def generate(rng):
        return sves.PrivateKey.generate("EES443EP1", rng=rng).to_bytes()

    assert generate(na.HmacDrbg(bytes(32))) == generate(na.HmacDrbg(bytes(32)))
    assert generate(None) != generate(None)


def test_generation_draws_again_when_f_has_no_inverse(monkeypatch, key_for):
    first_choice, invert, refusals = key_for("EES443EP1"), key_pairs.invert, [None]
    monkeypatch.setattr(
        key_pairs, "invert", lambda f, q: refusals.pop() if refusals else invert(f, q)
    )
    key = sves.PrivateKey.generate(
        "EES443EP1", device=na.open("numpy"), rng=random.Random("EES443EP1")
    )
    assert key.to_bytes() != first_choice.to_bytes()
    assert key.decrypt(key.public_key().encrypt(b"hello")) == b"hello"


def test_the_set_is_inferred_only_where_the_bytes_tell_it(key_for):
    def load(*which, named=None):
        return sves.PublicKey.from_bytes(key_for(*which).public_key().to_bytes(), named)

    assert load("EES743EP1").parameter_set == "EES743EP1"
    assert load("EES401EP2", "reference").parameter_set == "EES401EP2"
    with pytest.raises(na.InvalidInput, match="EES401EP1 or EES401EP2: name its"):
        load("EES401EP2")
    with pytest.raises(na.InvalidInput, match="is for EES743EP1, not EES443EP1"):
        load("EES743EP1", named="EES443EP1")


def test_only_a_reference_private_key_stands_alone(key_for):
    key = key_for("EES443EP1", "reference")
    assert sves.PrivateKey.from_bytes(key.to_bytes()).public_key() == key.public_key()
    with pytest.raises(na.InvalidInput, match="without its public key"):
        sves.PrivateKey.from_bytes(key_for("EES443EP1").to_bytes())


@pytest.mark.parametrize(
    ("name", "tag", "form"), [("EES401EP1", b"\xff", "indices"), ("EES659EP1", b"\xfe", "trits")]
)
def test_reference_tags_that_force_the_other_form(name, tag, form, key_for):
    key = key_for(name, "reference")
    forced = Layout(key._suite, tag + key.to_bytes()[1:5], True, form)
    data = forced.encode(key.public_key()._h, key._secret)
    assert sves.PrivateKey.from_bytes(data).to_bytes() == key.to_bytes()


def test_mismatched_pairs(dialect, key_for, rng):
    key = key_for("EES401EP1", dialect)
    (other,) = set(KEY_DIALECTS) - {dialect}
    for public in (
        sves.PrivateKey.generate("EES401EP1", dialect=dialect, rng=rng).public_key(),
        key_for("EES401EP2", dialect).public_key(),
        key.public_key().to_dialect(other),
    ):
        with pytest.raises(na.InvalidInput, match="do not match"):
            sves.PrivateKey.from_bytes(key.to_bytes(), public)


@pytest.mark.parametrize("name", SAMPLE_SETS)
def test_wrong_sizes_and_kinds(name, dialect, key_for):
    key = key_for(name, dialect)
    private, public = key.to_bytes(), key.public_key().to_bytes()
    for data in (public[:-1], public + b"\0"):
        with pytest.raises(na.InvalidInput, match=f"has {len(data)} bytes; expected {len(public)}"):
            sves.PublicKey.from_bytes(data, name)
    for size in range(len(private)):
        with pytest.raises(na.InvalidInput, match=f"{size} bytes"):
            sves.PrivateKey.from_bytes(private[:size], public)
    with pytest.raises(na.InvalidInput, match="this is a private key"):
        sves.PublicKey.from_bytes(private)
    with pytest.raises(na.InvalidInput, match="this is a public key"):
        sves.PrivateKey.from_bytes(public, private)


@pytest.mark.parametrize("name", SAMPLE_SETS)
def test_every_bit_of_a_private_key_matters(name, dialect, key_for):
    """All of the header, counts, F and padding, and the ends of h where the key holds it."""
    key = key_for(name, dialect)
    data = key.to_bytes()
    for place in {*range(8), *range(private_layout(key._suite).secret_offset - 2, len(data))}:
        for bit in range(8):
            damaged = bytearray(data)
            damaged[place] ^= 1 << bit
            with pytest.raises(na.InvalidInput):
                sves.PrivateKey.from_bytes(damaged, key.public_key())


@pytest.mark.parametrize(
    ("first_plus", "complaint"),
    [(lambda secret: 659, "limit of 658"), (lambda secret: secret.minus[0], "repeated")],
)
def test_bad_indices(first_plus, complaint, dialect, key_for):
    key = key_for("EES659EP1", dialect)
    secret = key._secret
    damaged = na.Sparse(np.r_[first_plus(secret), secret.plus[1:]], secret.minus)
    data = private_layout(key._suite).encode(key.public_key()._h, damaged)
    with pytest.raises(na.InvalidInput, match=complaint):
        sves.PrivateKey.from_bytes(data, key.public_key())


def test_public_key_padding(dialect, key_for):
    data = key_for("EES443EP1", dialect).public_key().to_bytes()
    with pytest.raises(na.InvalidInput, match="padding"):
        sves.PublicKey.from_bytes(data[:-1] + b"\xff")


@given(st.data(), st.sampled_from(SAMPLE_SETS), st.sampled_from(KEY_DIALECTS))
def test_parsers_raise_only_our_error(key_for, data, name, which_dialect):
    key = key_for(name, which_dialect)
    original = key.to_bytes()
    patch = data.draw(st.binary(min_size=1, max_size=40))
    end = len(original) - data.draw(st.integers(0, len(original) - len(patch)))
    patched = original[: end - len(patch)] + patch + original[end:]
    with contextlib.suppress(na.InvalidInput):
        assert sves.PrivateKey.from_bytes(patched, key.public_key()).to_bytes() == patched


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (lambda: sves.PrivateKey.generate("EES999"), "unknown parameter set 'EES999'.*EES743EP1"),
        (lambda: sves.PrivateKey.generate(b"secret"), "must be a name, not bytes$"),
        (lambda: sves.PrivateKey.generate("EES743EP1", dialect="bc"), "libntru, reference"),
        (lambda: sves.PublicKey.from_bytes("0191"), "must be bytes, not str"),
        (lambda: sves.PublicKey(b""), "from_bytes"),
    ],
)
def test_bad_arguments(call, complaint):
    with pytest.raises(na.InvalidInput, match=complaint):
        call()


def test_reprs_hold_no_key_material(key_for):
    key = key_for("EES443EP1")
    assert repr(key) == "<sves.PrivateKey EES443EP1 (libntru)>"
    assert repr(key.public_key()) == "<sves.PublicKey EES443EP1 (libntru)>"


def test_keys_travel_to_other_processes(dialect, key_for):
    key = key_for("EES443EP1", dialect)
    copied = pickle.loads(pickle.dumps(key))
    assert {copied.public_key()} == {key.public_key()}
    assert copied.to_bytes() == key.to_bytes()
