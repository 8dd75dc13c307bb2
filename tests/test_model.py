"""The NumPy model against the definition of the product, and the checks on its input."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ntru_accel as na
from ntru_accel._operations.model import centred_mod3
from ntru_accel._operations.product import Centre, Product
from support import random_dense, random_multiplier, random_sparse

MODEL = na.open("numpy")


def cyclic(a, b):
    """NumPy's own linear convolution, folded."""
    n = len(a)
    full = np.append(np.convolve(np.asarray(a, np.int64), np.asarray(b, np.int64)), 0)
    return full[:n] + full[n:]


def coefficients(r, n):
    if isinstance(r, na.ProductForm):
        r1, r2, r3 = (coefficients(factor, n) for factor in r.factors)
        return cyclic(r1, r2) + r3
    return np.bincount(r.plus, minlength=n) - np.bincount(r.minus, minlength=n)


@given(st.integers(1, 70), st.integers(1, 16), st.sampled_from([1, 3]), st.integers(0, 2**32))
def test_every_form_equals_the_definition(n, bits, factors, seed):
    rng, q = np.random.default_rng(seed), 1 << bits
    h, m = rng.integers(-(1 << 20), 1 << 20, (2, n))
    r = random_multiplier(rng, n, rng.integers(0, n + 1, factors))
    expected = (cyclic(coefficients(r, n), h) + m) % q
    np.testing.assert_array_equal(MODEL.convolve(h, r, q, m), expected)
    np.testing.assert_array_equal(MODEL.convolve(h, coefficients(r, n), q, m), expected)
    np.testing.assert_array_equal(MODEL.convolve(h, m, q), cyclic(h, m) % q)


@pytest.mark.parametrize("batched", ["h", "r", "add", "h r", "r add", "h r add"])
@pytest.mark.parametrize("plain", [False, True])
def test_unbatched_operands_serve_the_whole_batch(rng, batched, plain):
    n, batch = 1171, 120  # More than one chunk.
    sizes = {name: batch if name in batched.split() else None for name in ("h", "r", "add")}
    h, add = random_dense(rng, n, sizes["h"]), random_dense(rng, n, sizes["add"])
    r = random_sparse(rng, n, 3, 2, sizes["r"])
    plus, minus = np.broadcast_to(r.plus, (batch, 3)), np.broadcast_to(r.minus, (batch, 2))
    rows = np.array([coefficients(na.Sparse(*row), n) for row in zip(plus, minus, strict=True)])
    if plain:
        r = rows if sizes["r"] else rows[0]
    results = MODEL.convolve(h, r, 2048, add)
    for i in (0, batch - 1):
        expected = cyclic(rows[i], h[i] if sizes["h"] else h) + (add[i] if sizes["add"] else add)
        np.testing.assert_array_equal(results[i], expected % 2048)


def test_a_repeated_index_counts_each_time():
    assert MODEL.convolve([1, 0, 0], na.Sparse([1, 1, 2], [2]), 8).tolist() == [0, 2, 0]


def test_centring_conventions_differ_only_at_half():
    a = np.array([0, 1, 1023, 1024, 1025, 2047], np.uint16)
    assert centred_mod3(a, 2048, Centre.HALF_POSITIVE).tolist() == [0, 1, 0, 1, 0, 2]
    assert centred_mod3(a, 2048, Centre.HALF_NEGATIVE).tolist() == [0, 1, 0, 2, 0, 2]


ONE = na.Sparse([0], [])
H = np.arange(5)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: MODEL.convolve(H, na.Sparse([5], []), 8), "out of range.*limit is 4"),
        (lambda: MODEL.convolve(H, na.ProductForm(ONE, ONE, na.Sparse([], [9])), 8), "limit is 4"),
        (lambda: na.Sparse([-1], []), "plus has an index out of range"),
        (lambda: na.Sparse([], [2**32]), "minus has an index out of range"),
        (lambda: na.Sparse([1.0], []), "integers.*float64"),
        (lambda: na.Sparse([[1], [1, 2]], []), "plus must"),
        (lambda: na.Sparse(3, []), "one or two dimensions"),
        (lambda: na.Sparse([[1], [2]], [[1]]), "plus has 2 rows, minus has 1"),
        (lambda: na.ProductForm(ONE, [1], ONE), "r2 must be a Sparse"),
        (lambda: MODEL.convolve(H, ONE, 12), "power of two.*not 12"),
        (lambda: MODEL.convolve(H, ONE, 1 << 17), "to 65536"),
        (lambda: MODEL.convolve(H, ONE, 8.0), "q must be an integer"),
        (lambda: MODEL.convolve(H / 2, ONE, 8), "h must hold integers"),
        (lambda: MODEL.convolve("abc", ONE, 8), "h must hold integers"),
        (lambda: MODEL.convolve([], ONE, 8), "N must be from 1"),
        (lambda: MODEL.convolve(H, ONE, 8, H[:4]), r"add must have shape \(5,\)"),
        (lambda: MODEL.convolve(H, H[:4], 8), r"r must have shape \(5,\)"),
        (lambda: MODEL.convolve([H, H], ONE, 8, [H]), "h has 2 rows, add has 1"),
    ],
)
@pytest.mark.filterwarnings("ignore:Creating an ndarray from ragged")
def test_bad_input_names_its_cause(attempt, message):
    with pytest.raises(na.InvalidInput, match=message):
        attempt()


def test_operands_keep_their_indices_to_themselves():
    indices = np.array([1234])
    r = na.Sparse(indices, [])
    indices[0] = 7
    assert r.plus.tolist() == [1234]
    assert "1234" not in repr(r) + repr(na.ProductForm(r, r, r))


@pytest.mark.parametrize("dtype", [np.uint16, np.int16])
@pytest.mark.parametrize("target", ["numpy", "emu"])
def test_16_bit_operands_are_not_copied_and_still_count_modulo_q(rng, dtype, target):
    h, m = rng.integers(-(1 << 15), 1 << 15, (2, 3, 40)).astype(dtype)[:, :, ::2]
    r = (rng.integers(-1, 2, 20) + 4096).astype(dtype)
    product = Product.checked(h, r, 2048, m)
    assert all(map(np.shares_memory, product.arrays, (h, m, r)))
    expected = [(cyclic(r, key) + addend) % 2048 for key, addend in zip(h, m, strict=True)]
    with na.open(target) as device:
        assert device.supports(20, 2048, r)
        np.testing.assert_array_equal(device.convolve(h, r, 2048, m), expected)
