import dataclasses
import functools
import io

import numpy as np
import pytest

import ntru_accel as na
from ntru_accel import textbook
from ntru_accel._operations.inverse import invert
from ntru_accel._operations.model import multiply
from ntru_accel._operations.textbook_sets import SETS
from ntru_accel._runtime import Call
from ntru_accel._targets.reference import ModelBackend
from ntru_accel.textbook import _scheme
from ntru_accel.textbook._sampling import sample


@functools.cache
def key_for(name, form=None):
    return textbook.PrivateKey.generate(name, form=form, rng=np.random.default_rng(1))


def times(a, b):
    """The cyclic product over the integers, from NumPy's own convolution."""
    full = np.append(np.convolve(np.asarray(a, np.int64), np.asarray(b, np.int64)), 0)
    return full.reshape(2, -1).sum(axis=0)


def centred(a, q):
    return (np.asarray(a, np.int64) + (q - 1) // 2) % q - (q - 1) // 2


def counts(a):
    return np.count_nonzero(a == 1), np.count_nonzero(a == -1)


class Narrow(ModelBackend):
    """The model, with no q above 128."""

    def refusal(self, product):
        return "q is too large" if product.q > 128 else None


def test_the_worked_example_of_the_ntru_tutorial():
    f, g = na.Sparse([1, 2, 6, 9], [0, 4, 10]), na.Sparse([2, 3, 5], [0, 8, 10])
    pair = _scheme.key_pair(11, 32, "ternary", f, g)
    assert (pair.f_p % 3).tolist() == [1, 2, 0, 2, 2, 1, 0, 2, 1, 2, 0]
    assert pair.h.tolist() == [8, 25, 22, 20, 12, 24, 15, 19, 12, 19, 16]
    e = np.array([14, 11, 26, 24, 14, 16, 30, 7, 25, 6, 19])
    with Call(na.open("numpy")) as scheduler:
        m = _scheme.decrypt(pair, e, scheduler)
    assert m.tolist() == [-1, 0, 0, 1, -1, 0, 0, 0, -1, 1, 1]


@pytest.mark.parametrize("form", textbook.KEY_FORMS)
@pytest.mark.parametrize(
    ("name", "n", "q", "df", "dg"),
    [
        ("NTRU167", 167, 128, 60, 20),
        ("NTRU251", 251, 128, 36, 36),
        ("NTRU347", 347, 128, 36, 36),
        ("NTRU401", 401, 2048, 113, 133),
        ("NTRU503", 503, 256, 215, 72),
        ("NTRU1171", 1171, 2048, 106, 390),
    ],
)
def test_keys_have_their_sets_shape(name, n, q, df, dg, form):
    key = key_for(name, form)
    assert (key.parameter_set, key.n, key.q, key.form) == (name, n, q, form)
    if form == "ternary":
        assert counts(key.f) == (df + 1, df)
    else:
        assert counts((key.f - np.eye(1, n)) / 3) == (df, df)
    g = centred(times(key.f, key.public_key().h), q) / 3
    assert counts(g) == (dg, dg)
    assert np.count_nonzero(g) == 2 * dg


@pytest.mark.parametrize("form", textbook.KEY_FORMS)
@pytest.mark.parametrize("name", textbook.PARAMETER_SETS)
def test_a_block_fails_exactly_when_a_coefficient_wraps(name, form, rng):
    key = key_for(name, form)
    m = rng.integers(-1, 2, (40, key.n))
    e = key.public_key().encrypt(m, rng=rng)
    correct = (key.decrypt(e, errors="ignore") == m).all(axis=1)
    for block, ciphertext, is_correct in zip(m, e, correct, strict=True):
        noise = centred(times(key.f, ciphertext - block), key.q)  # 3 r*g, unless that wraps
        a = noise + times(key.f, block)
        assert is_correct == (not (noise % 3).any() and (centred(a, key.q) == a).all())
    assert correct.mean() < 0.3 if form == "1+3F" and key.q <= 256 else correct.mean() > 0.9


@pytest.mark.parametrize(
    ("name", "weights"),
    [
        ("NTRU167", (18, 18)),
        ("NTRU251", (36, 36)),
        ("NTRU347", (36, 36)),
        ("NTRU401", (51, 50)),
        ("NTRU503", (55, 55)),
        ("NTRU1171", (106, 106)),
    ],
)
def test_every_block_gets_a_fresh_r_of_the_sets_weight(name, weights):
    public = key_for(name).public_key()
    n, q = public.n, public.q
    e = public.encrypt(np.zeros((1100, n), int), rng=na.HmacDrbg(bytes(32)))
    assert len(np.unique(e, axis=0)) == 1100
    # h(1) = 0, so h has no inverse. Adding a constant to it gives one, which yields r + a constant.
    shifted = na.open("cpu").convolve(invert(public.h + np.uint16(1), q), e, q).astype(int)
    constant = np.bincount(shifted[0]).argmax()
    assert {counts(r) for r in centred(shifted - constant, q)} == {weights}


def test_the_product_form_set_differs_only_in_the_shape_of_f_and_r():
    plain, product = SETS["NTRU1171"], SETS["NTRU1171-product"]
    assert product == dataclasses.replace(plain, name=product.name, df=(5,) * 3, r=((5, 5),) * 3)


def test_each_ternary_polynomial_is_equally_likely(rng):
    r = sample(5, ((2, 1),), rng.bytes, 30_000)
    coefficients = multiply(r, np.eye(1, 5, dtype=np.uint16)[0])
    frequencies = np.unique(coefficients, axis=0, return_counts=True)[1]
    assert len(frequencies) == 30
    assert ((frequencies - 1000) ** 2 / 1000).sum() < 58.3  # Chi-squared, 29 degrees, p = 0.001.


@pytest.mark.parametrize("form", textbook.KEY_FORMS)
@pytest.mark.parametrize(
    ("overlay", "name"),
    [
        *((f"rotor-251-s{shift}", "NTRU251") for shift in (1, 4, 8)),
        *(("sparse-64", name) for name in textbook.PARAMETER_SETS),
    ],
)
def test_overlays_equal_the_model(overlay, name, form, rng):
    key = key_for(name, form)
    m = rng.integers(-1, 2, (4, key.n))
    with na.open("emu", overlay) as device:
        e = key.public_key().encrypt(m, device=device, rng=np.random.default_rng(2))
        assert device.last_run.products == 4
        np.testing.assert_array_equal(e, key.public_key().encrypt(m, rng=np.random.default_rng(2)))
        raw = functools.partial(key.decrypt, e, errors="ignore")
        np.testing.assert_array_equal(raw(device=device), raw())
        assert device.last_run.products == (8 if form == "ternary" else 4)


@pytest.mark.parametrize(("weight", "passes"), [(1, 1), (62, 1), (63, 2), (124, 2), (251, 5)])
def test_f_p_is_split_so_that_even_the_largest_sums_are_exact(weight, passes, rng):
    f_p = (np.arange(251) < weight).astype(np.int8)
    a = np.array(
        [np.ones(251), -np.ones(251), *rng.choice([-1, 0, 1], (8, 251), p=[0.98, 0, 0.02])]
    )
    device = na.Device(Narrow())
    with Call(device) as scheduler:
        product = _scheme._multiply_mod3(f_p, a.astype(np.int8), scheduler)
    np.testing.assert_array_equal(product, [centred(times(f_p, row), 3) for row in a])
    assert device.last_run.products == passes * len(a)


@pytest.mark.parametrize("shape", [(401,), (0, 401), (1, 401)])
@pytest.mark.parametrize("target", ["numpy", "emu"])
def test_results_have_the_shape_of_the_blocks(shape, target, rng):
    key, m = key_for("NTRU401"), rng.integers(-1, 2, shape)
    with na.open(target) as device:
        result = key.decrypt(key.public_key().encrypt(m, device=device), device=device)
    assert result.shape == shape
    np.testing.assert_array_equal(result, m)


def test_names_are_read_in_any_case_and_keys_say_that_they_are_unsafe():
    key = key_for("ntru1171-PRODUCT", "1 + 3f")
    assert repr(key) == "<textbook.PrivateKey NTRU1171-product, unpadded and unsafe>"
    forms = [key_for(name).form for name in textbook.PARAMETER_SETS]
    assert forms == ["ternary"] * 5 + ["1+3F"] * 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda key: key.generate("EES743EP1"), "'EES743EP1'; choose from NTRU167, "),
        (lambda key: key.generate(251), "not int"),
        (lambda key: key.generate("NTRU251", form="f_p"), r"choose from ternary, 1\+3F"),
        (lambda key: type(key)(), "generate"),
        (lambda key: key.public_key().encrypt(b"text"), "use ntru_accel.sves"),
        (lambda key: key.public_key().encrypt([0] * 250), r"shape \(251,\)"),
        (lambda key: key.public_key().encrypt([2] * 251), "from -1 to 1"),
        (lambda key: key.public_key().encrypt([0.0] * 251), "integers"),
        (lambda key: key.decrypt([128] * 251), "from 0 to 127"),
        (lambda key: key.decrypt([-1] * 251), "from 0 to 127"),
        (lambda key: key.decrypt([0] * 251, errors="none"), "'raise' or 'ignore', not 'none'"),
        (lambda key: key.decrypt([0] * 251, device="emu"), "ntru_accel.open"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(na.InvalidInput, match=message):
        call(key_for("NTRU251"))


@pytest.mark.parametrize("source", [bytes, io.BytesIO(b"short")])
def test_a_stuck_or_dry_source_is_refused(source):
    with pytest.raises(na.RandomnessError):
        key_for("NTRU251").public_key().encrypt([0] * 251, rng=source)


def test_an_overlay_of_another_size_names_one_that_fits():
    with na.open("emu", "rotor-251-s1") as device, pytest.raises(na.Unsupported, match="sparse-16"):
        key_for("NTRU167").decrypt([0] * 167, device=device)
