"""Target cpu against the model."""

import numpy as np
import pytest

import ntru_accel as na
from ntru_accel._operations.product import Centre, Product
from ntru_accel._targets import cpu
from support import multiply, random_dense, random_multiplier

MODEL = na.open("numpy")


@pytest.fixture(params=["", "portable"], ids=["best", "portable"])
def device(request, monkeypatch):
    monkeypatch.setenv("NTRU_ACCEL_NATIVE", request.param)
    return na.open("cpu")


def assert_equals_model(device, product):
    np.testing.assert_array_equal(multiply(device, product), multiply(MODEL, product), strict=True)


def test_every_size_of_tile_and_tail(device, rng):
    for n in [*range(1, 260), 401, 1171, 1499]:
        h, add = random_dense(rng, n, 2, 1 << 16), random_dense(rng, n, 2, 1 << 16)
        weight = min(n, 9)
        for r in (
            random_multiplier(rng, n, [weight], 2),
            random_multiplier(rng, n, [weight] * 3, 2),
            random_dense(rng, n, 2, 1 << 16),
        ):
            assert_equals_model(device, Product.checked(h, r, 1 << 16, add))


@pytest.mark.parametrize("centre", [None, *Centre])
@pytest.mark.parametrize("bits", [1, 2, 8, 11, 15, 16])
def test_every_residue_is_tripled_and_centred(device, bits, centre):
    every = np.arange(1 << 16)
    r = na.Sparse([0, 65535], [7])
    for h, triple in ((0 * every, False), (every, True)):
        assert_equals_model(
            device, Product.checked(h, r, 1 << bits, every, triple=triple, centre=centre)
        )


def test_shared_strided_unaligned_and_empty_operands(device, rng):
    wide = random_dense(rng, 202, 6, 1 << 16).astype(np.uint16)
    unaligned = np.frombuffer(rng.bytes(607), np.uint16, offset=1).reshape(3, 101)
    views = [wide[:3, ::2], wide[::-2, :101], wide[0, 100::-1], wide[:3, :101].copy("F"), unaligned]
    small = [na.Sparse([], []), na.Sparse([5, 5], [[1], [2], [100]]), na.Sparse([[]] * 3, [4])]
    for h in views:
        for r in (*views, *small):
            for add in (None, *views):
                assert_equals_model(device, Product.checked(h, r, 2048, add))
    assert device.convolve(wide[:0], small[0], 2048).shape == (0, 202)


@pytest.mark.parametrize("threads", [1, 3])
def test_a_batch_split_over_calls_and_threads(threads, rng, monkeypatch):
    monkeypatch.setattr(cpu, "_CALL_ADDITIONS", 50_000)
    r = random_multiplier(rng, 101, [6, 6, 4], 95)
    device = na.open("cpu", threads=threads)
    assert_equals_model(device, Product.checked(random_dense(rng, 101, 95), r, 2048))
    run = device.last_run
    assert (run.origin, run.products, run.cycles) == ("cpu", 95, None)


@pytest.mark.parametrize("threads", [0, -1, 1.5, "2", True, 10**6])
def test_a_bad_thread_count(threads):
    with pytest.raises(na.InvalidInput, match=r"threads must be (from 1|an integer)"):
        na.open("cpu", threads=threads)
