"""The rotor on `emu`: results, clocks, and which of its modes hide the secret."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ntru_accel as na
from ntru_accel import sves
from ntru_accel._hardware import calls, engine_of, from_table, with_settings
from ntru_accel._hardware.engines.products.commands import Columns
from ntru_accel._operations.product import Centre, Product
from ntru_accel._runtime import backend_of
from streams import corrupted, exchange, sound_call
from support import multiply, random_dense, random_sparse

MODEL = na.open("numpy")
UNUSUAL = {
    "padded": {"n": 251, "shift": 3, "padded": True, "mod3": "folding", "coefficient_bits": 16},
    "one word": {"n": 17, "shift": 17, "padded": True, "bus_bits": 512},
    "one group": {"n": 16, "datapath": "filter", "coefficient_bits": 2},
    "short group": {"n": 33, "datapath": "filter", "bus_bits": 64, "coefficient_bits": 16},
}


def load(name):
    if name in UNUSUAL:
        return from_table(name, {"engine": "rotor", **UNUSUAL[name]})
    return na.Overlay.load(name)


@pytest.fixture(scope="module", params=["rotor-251-s1", "rotor-251-s8", "rotor-509", *UNUSUAL])
def overlay(request):
    return load(request.param)


def further_clocks(device, h, r, q=128):
    """The clocks that the second half of a batch adds, for each of its operations."""
    half = r.batch // 2
    m = np.ones(h.shape[-1], int)
    device.convolve(h[:half] if h.ndim == 2 else h, na.Sparse(r.plus[:half], r.minus[:half]), q, m)
    first = device.last_run.cycles
    np.testing.assert_array_equal(device.convolve(h, r, q, m), MODEL.convolve(h, r, q, m))
    return (device.last_run.cycles - first) / half


@settings(max_examples=100)
@given(data=st.data())
def test_any_product_equals_the_model_whenever_its_words_arrive(overlay, data):
    n, batch = overlay.n, data.draw(st.integers(1, 5))
    q = 1 << data.draw(st.integers(1, overlay.coefficient_bits))
    rng = np.random.default_rng(data.draw(st.integers(0, 2**32)))
    either = st.sampled_from([batch, None])
    if data.draw(st.booleans()):
        r = rng.integers(-1, 2, (batch, n)) * (rng.random((batch, n)) < rng.random((batch, 1)))
    else:
        weight = data.draw(st.sampled_from([0, 1, n]) | st.integers(0, n))
        plus = data.draw(st.integers(0, weight))
        r = random_sparse(rng, n, plus, weight - plus, data.draw(either))
    product = Product.checked(
        random_dense(rng, n, data.draw(either), q),
        r,
        q,
        random_dense(rng, n, data.draw(either), q) if data.draw(st.booleans()) else None,
        triple=data.draw(st.booleans()),
        centre=data.draw(st.sampled_from([None, *Centre])),
    )
    device = na.open("emu", overlay, stalls=data.draw(st.sampled_from([0, 0.8])))
    backend_of(device).transport.added_latency = data.draw(st.sampled_from([0, 16]))
    backend_of(device).transport.halve_depths = data.draw(st.booleans())
    np.testing.assert_array_equal(multiply(device, product), multiply(MODEL, product))


@pytest.mark.parametrize("centre", Centre)
def test_folding_reduces_every_residue(centre):
    residues = np.resize(np.arange(1 << 16), (262, 251))
    product = Product.checked(residues, na.Sparse([0], []), 1 << 16, centre=centre)
    device = na.open("emu", load("padded"))
    np.testing.assert_array_equal(multiply(device, product), multiply(MODEL, product))


@pytest.mark.parametrize(("shift", "t_conv", "with_io"), [(4, 96.4, 115.4), (8, 76.85, 95.8)])
def test_the_shifter_takes_the_papers_clocks(rng, shift, t_conv, with_io):
    device = na.open("emu", f"rotor-251-s{shift}")
    r = random_sparse(rng, 251, 36, 36, 2000)
    measured = further_clocks(device, random_dense(rng, 251), r)

    positions = np.sort(np.hstack([r.plus, r.minus])[1000:])
    gaps = np.diff(positions, prepend=-1)
    assert measured == np.ceil(gaps / shift).sum() / 1000
    assert measured == pytest.approx(t_conv, rel=0.01)
    assert device.last_run.cycles / 2000 <= with_io


@pytest.mark.parametrize(
    ("name", "weight", "keys", "clocks"),
    [
        ("rotor-251-s1", 72, None, 251),
        ("rotor-251-s1", 72, 8, 251 + 32),
        ("rotor-509", 254, None, 509 + 15),
        ("rotor-509", 508, 8, 509 + 15),
        ("short group", 32, 8, 33 + 15),
        ("padded", 72, None, 72 + (251 - 72) // 3),
    ],
)
def test_constant_time_clocks(rng, name, weight, keys, clocks):
    device = na.open("emu", load(name))
    n = device.overlay.n
    r = random_sparse(rng, n, weight // 2, weight // 2, 8)
    assert further_clocks(device, random_dense(rng, n, keys), r) == clocks


@pytest.mark.parametrize("keys", [None, 40])
@pytest.mark.parametrize("share", [0, 0.05, 0.3, 0.99])
def test_only_an_unpadded_shifter_shows_the_positions(overlay, rng, share, keys):
    device = na.open("emu", overlay)
    n = overlay.n
    weight = max(1, int(share * n))
    lowest = np.arange(weight)
    layouts = [
        lowest,
        n - 1 - lowest,
        lowest * (n // weight),
        random_sparse(rng, n, weight, 0, 40).plus,
    ]
    cycles = set()
    for layout in layouts:
        r = na.Sparse(np.broadcast_to(layout, (40, weight)), [])
        device.convolve(random_dense(rng, n, keys), r, 4, np.ones(n, int))
        cycles.add(device.last_run.cycles)
    if overlay.constant_time:
        assert len(cycles) == 1
    elif share < 0.5:
        assert len(cycles) > 1


def test_corrupt_streams_end_in_a_status(overlay, rng):
    device = na.open("emu", overlay)
    call = sound_call(overlay, rng, overlay.n, (9,))
    expected = exchange(device, call).results
    for _ in range(300):
        assert calls.status_of(exchange(device, corrupted(call, rng)).results) is not None
    np.testing.assert_array_equal(exchange(device, call).results, expected)


@pytest.mark.parametrize("missing", [0, 1])
def test_a_filter_needs_both_operands(rng, missing):
    device = na.open("emu", load("short group"))
    engine = engine_of(device.overlay)
    product = Product.checked(random_dense(rng, 33), na.Sparse([1], []), 2048)
    writer, present = engine.writer(product), 1 - missing
    body = [writer.header("load", operand=present), *writer.operand(product.h)]
    body += [writer.header("product", operand=present, entries=1), *engine.payload()]
    call = calls.Call(writer.frame([Columns(1, body)]), engine.result_words(product) + 1, 1000)
    assert calls.status_of(exchange(device, call).results) == "bad_operand"


@pytest.mark.parametrize("setting", [{"shift": 2}, {"padded": True}, {"bus_bits": 256}])
def test_a_filter_refuses_what_only_a_ring_has(setting):
    with pytest.raises(na.InvalidInput, match='datapath = "ring"'):
        with_settings(load("rotor-509"), **setting)


ONE = na.Sparse([1], [])


@pytest.mark.parametrize(
    ("n", "r", "message"),
    [
        (250, ONE, "only N = 251"),
        (251, na.ProductForm(ONE, ONE, ONE), "not a product form"),
        (251, na.Sparse([[1], [2]], [2]), "no index may be repeated"),
    ],
)
def test_what_it_cannot_run_goes_to_the_sparse_engine(n, r, message):
    with pytest.raises(na.Unsupported, match=f"{message}.*overlay sparse-16 can"):
        na.open("emu", "rotor-251-s1").convolve(np.zeros(n, int), r, 128)


def test_sves_runs_on_a_shifter_only_if_the_caller_opts_in():
    shifter = from_table("shifter", {"engine": "rotor", "n": 401, "shift": 2})
    private = sves.PrivateKey.generate("EES401EP1", rng=np.random.default_rng(1))
    ciphertext = private.public_key().encrypt(b"secret")
    with na.open("emu", shifter) as device:
        with pytest.raises(na.Unsupported, match=r"allow_variable_time"):
            private.decrypt(ciphertext, device=device)
        with pytest.raises(na.Unsupported, match=r"padded = true"):
            private.public_key().encrypt(b"secret", device=device)
    with na.open("emu", shifter, allow_variable_time=True) as device:
        assert private.decrypt(ciphertext, device=device) == b"secret"
