"""The sparse engine on `emu`: results, clocks, and independence from arrival times."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ntru_accel as na
from ntru_accel import sves
from ntru_accel._hardware import calls, engine_of, from_table
from ntru_accel._hardware.engines.products import commands
from ntru_accel._operations.product import Centre, Product
from ntru_accel._operations.sves.parameters import set_named
from ntru_accel._runtime import backend_of
from streams import exchange, framed
from support import SHAPES, multiply, random_dense, random_multiplier, steady_clocks

MODEL = na.open("numpy")
UNUSUAL = {
    "narrowest": {"lanes": 4, "bus_bits": 64, "taps": 4, "max_n": 64, "coefficient_bits": 16},
    "spread": {"lanes": 24, "ram": "lut", "max_n": 1000},
    "uneven": {"lanes": 48, "bus_bits": 256, "taps": 2, "max_n": 255, "coefficient_bits": 7},
}


@pytest.fixture(scope="module", params=["sparse-16", "sparse-64", "sparse-256x2", *UNUSUAL])
def overlay(request):
    if request.param in UNUSUAL:
        return from_table(request.param, {"engine": "sparse", **UNUSUAL[request.param]})
    return na.Overlay.load(request.param)


def page_limits(overlay):
    """Each largest N for some count of pages."""
    pages, top = engine_of(overlay).layout.pages, overlay.max_n
    return [n for n in range(1, top) if pages(n) != pages(n + 1)] + [top]


def draw_product(data, overlay):
    lanes = overlay.lanes
    edges = [1, 2, lanes - 1, lanes, lanes + 1, 2 * lanes + 1, *page_limits(overlay)]
    n = min(overlay.max_n, data.draw(st.sampled_from(edges) | st.integers(1, overlay.max_n)))
    q = 1 << data.draw(st.integers(1, overlay.coefficient_bits))
    weight = st.integers(0, min(n, 20))
    weights = data.draw(st.tuples(weight) | st.tuples(weight, weight, weight))
    batch = data.draw(st.integers(1, 8))
    rng = np.random.default_rng(data.draw(st.integers(0, 2**32)))
    either = st.sampled_from([batch, None])
    return Product.checked(
        random_dense(rng, n, data.draw(either), q),
        random_multiplier(rng, n, weights, data.draw(either)),
        q,
        random_dense(rng, n, data.draw(either), q) if data.draw(st.booleans()) else None,
        triple=data.draw(st.booleans()),
        centre=data.draw(st.sampled_from([None, *Centre])),
    )


@settings(max_examples=150)
@given(data=st.data())
def test_any_product_equals_the_model(overlay, data):
    """Inputs are always ready here, which is when RAM distances are shortest."""
    product = draw_product(data, overlay)
    np.testing.assert_array_equal(
        multiply(na.open("emu", overlay), product), multiply(MODEL, product)
    )


@settings(max_examples=40)
@given(data=st.data())
def test_results_do_not_depend_on_arrival_times(overlay, data):
    stalls, seed = data.draw(st.sampled_from([0, 0.3, 0.9])), data.draw(st.integers(0, 1000))
    device = na.open("emu", overlay, stalls=stalls, seed=seed)
    backend_of(device).transport.added_latency = data.draw(st.sampled_from([1, 16]))
    backend_of(device).transport.halve_depths = data.draw(st.booleans())
    product = draw_product(data, overlay)
    np.testing.assert_array_equal(multiply(device, product), multiply(MODEL, product))


def test_the_longest_lists_fit(overlay, rng):
    n, q = overlay.max_n, 1 << overlay.coefficient_bits
    longest = 1 << n.bit_length()

    def factor(weight):
        return na.Sparse(*rng.integers(0, n, (2, 2, weight // 2)))

    h = random_dense(rng, n, 2, q)
    r = na.ProductForm(factor(longest), factor(longest - 2), factor(2))
    np.testing.assert_array_equal(
        na.open("emu", overlay).convolve(h, r, q), MODEL.convolve(h, r, q)
    )


@pytest.mark.parametrize("centre", Centre)
def test_every_residue_is_centred_like_the_model(overlay, centre):
    device = na.open("emu", overlay)
    for bits in range(1, overlay.coefficient_bits + 1):
        residues = np.resize(np.arange(1 << bits), (max(1, (1 << bits) // 64), 64))
        product = Product.checked(residues, na.Sparse([0], []), 1 << bits, centre=centre)
        np.testing.assert_array_equal(multiply(device, product), multiply(MODEL, product))


@pytest.mark.parametrize("key_per_operation", [False, True])
@pytest.mark.parametrize("name", sves.PARAMETER_SETS)
def test_sparse_64_loses_only_an_intermediates_extra_block(rng, name, key_per_operation):
    device, parameters = na.open("emu", "sparse-64"), set_named(name)
    n, weights = parameters.n, [2 * d for d in parameters.d]
    extra = weights[0] if len(weights) == 3 else 0
    measured = steady_clocks(device, rng, n, weights, key_per_operation=key_per_operation)
    assert measured == sum(weights) * -(-n // 64) + extra


@pytest.mark.parametrize(("key_per_operation", "clocks"), [(False, 580), (True, 594)])
def test_three_pages_interleave_only_under_one_key(rng, key_per_operation, clocks):
    device, shape = na.open("emu", "sparse-64"), SHAPES["1171 (5,5,5)"]
    assert steady_clocks(device, rng, *shape, key_per_operation=key_per_operation) == clocks


def test_the_host_and_the_kernel_count_pages_alike(overlay):
    device, engine = na.open("emu", overlay), engine_of(overlay)

    def status(n, operand, intermediate, load_first):
        def load(number):
            ones = np.ones(engine.words(n) * engine.slots + engine.lanes, np.uint16)
            return [commands.header("load", engine.slots, operand=number), ones]

        factor = [
            commands.header("factor", engine.slots, intermediate=intermediate, entries=engine.taps),
            np.zeros(engine.slots, np.uint16),
        ]
        body = load(0) + (load(operand) + factor if load_first else factor + load(operand))
        ring = Product.checked(np.zeros(n, int), na.Sparse([], []), 2)
        call = calls.Call(framed(ring, engine.slots, body), 1, 100_000)
        return calls.status_of(exchange(device, call).results)

    sizes = {min(limit + more, overlay.max_n) for limit in page_limits(overlay) for more in (0, 1)}
    for n, operand, intermediate, order in itertools.product(sizes, range(3), range(2), range(2)):
        fits = operand + intermediate + 2 <= engine.layout.pages(n)
        assert status(n, operand, intermediate, order) == ("ok" if fits else "bad_operand")


@pytest.mark.parametrize(("shape", "clocks"), [("EES743EP1", 122), ("1171 (5,5,5)", 95)])
def test_sparse_256x2_clocks(rng, shape, clocks):
    device = na.open("emu", "sparse-256x2")
    assert steady_clocks(device, rng, *SHAPES[shape], key_per_operation=False) == clocks


def test_clocks_never_depend_on_values(overlay, rng):
    device = na.open("emu", overlay)
    n, q = overlay.max_n, 1 << overlay.coefficient_bits
    choices = [np.zeros((4, 9), int), np.full((4, 9), n - 1), *rng.integers(0, n, (3, 4, 9))]
    cycles = set()
    for signs, indices in enumerate(choices):
        factor = na.Sparse(indices[:, :signs], indices[:, signs:])
        device.convolve(random_dense(rng, n, 4, q), na.ProductForm(factor, factor, factor), q)
        cycles.add(device.last_run.cycles)
    assert len(cycles) == 1
