"""The mac engine: results, clocks that ignore the operands, refusals, and its DSPs."""

import re
import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ntru_accel as na
from ntru_accel._flows import verilog
from ntru_accel._flows.area_model import estimate_area
from ntru_accel._flows.floorplan import fits
from ntru_accel._hardware import calls, engine_of, from_table
from ntru_accel._hardware.boards import board_named
from ntru_accel._hardware.engines.products import commands as product_commands
from ntru_accel._operations.product import Centre, Product
from ntru_accel._runtime import backend_of
from ntru_accel._tools.programs import CLANG, YOSYS
from streams import corrupted, exchange, framed, sound_call
from support import multiply, random_dense, random_multiplier, require, steady_clocks

MODEL = na.open("numpy")
SHIPPED = na.Overlay.load("mac-701")
SMALL = from_table(
    "small", {"engine": "mac", "lanes": 12, "bus_bits": 64, "max_n": 127, "coefficient_bits": 14}
)
N, Q, FLOOR = 701, 8192, 701 * 4


@pytest.fixture(scope="module", params=[SHIPPED, SMALL], ids=lambda overlay: overlay.name)
def overlay(request):
    return request.param


def cyclic(a, b, q):
    """From NumPy's linear convolution, so that our own model is not the only witness."""
    linear = np.append(np.convolve(np.int64(a), np.int64(b)), 0)
    return linear.reshape(2, -1).sum(axis=0) % q


def any_multiplier(data, rng, n, q, batch):
    kind = data.draw(st.sampled_from(["dense", "ternary", "sparse", "product form"]))
    if kind == "dense":
        return random_dense(rng, n, batch, q)
    if kind == "ternary":
        return random_dense(rng, n, batch, 3) - 1

    def sparse():  # Indices repeat, and the halves need not both have a batch.
        plus, minus = rng.integers(0, 9, 2)
        return na.Sparse(
            random_dense(rng, plus, batch, n),
            random_dense(rng, minus, rng.choice([batch, None]), n),
        )

    return sparse() if kind == "sparse" else na.ProductForm(sparse(), sparse(), sparse())


@settings(max_examples=150)
@given(data=st.data())
def test_any_product_equals_the_model_whenever_its_words_arrive(overlay, data):
    lanes = overlay.lanes
    edges = st.sampled_from([1, lanes - 1, lanes, lanes + 1, 2 * lanes, overlay.max_n])
    n = data.draw(edges | st.integers(1, 3 * lanes))
    q = 1 << data.draw(st.just(overlay.coefficient_bits) | st.integers(1, overlay.coefficient_bits))
    rng = np.random.default_rng(data.draw(st.integers(0, 2**32)))
    either = st.sampled_from([data.draw(st.integers(1, 4)), None])
    product = Product.checked(
        random_dense(rng, n, data.draw(either), q),
        any_multiplier(data, rng, n, q, data.draw(either)),
        q,
        random_dense(rng, n, data.draw(either), q) if data.draw(st.booleans()) else None,
        triple=data.draw(st.booleans()),
        centre=data.draw(st.sampled_from([None, *Centre])),
    )
    device = na.open("emu", overlay, stalls=data.draw(st.sampled_from([0, 0.8])))
    backend_of(device).transport.added_latency = data.draw(st.sampled_from([0, 16]))
    backend_of(device).transport.halve_depths = data.draw(st.booleans())
    np.testing.assert_array_equal(multiply(device, product), multiply(MODEL, product))


@pytest.mark.parametrize(("n", "q"), [(509, 2048), (677, 2048), (N, Q), (821, 4096), (1229, 4096)])
def test_dense_products_in_the_kem_rings(n, q, rng):
    h, r = random_dense(rng, n, 2, q), random_dense(rng, n, 2, q)
    h[0] = r[0] = q - 1
    expected = [cyclic(a, b, q) for a, b in zip(h, r, strict=True)]
    np.testing.assert_array_equal(na.open("emu", SHIPPED).convolve(h, r, q), expected)


@pytest.mark.parametrize("key_per_operation", [False, True])
def test_each_further_product_takes_exactly_the_floor(rng, key_per_operation):
    device = na.open("emu", SHIPPED)
    clocks = steady_clocks(device, rng, N, (467,), key_per_operation=key_per_operation, q=Q)
    assert clocks == SHIPPED.floor(N, (467,)) == FLOOR


def test_a_single_product_is_within_a_tenth_of_the_floor(rng):
    device = na.open("emu", SHIPPED)
    h, r, add = random_dense(rng, N, 3, Q)
    device.convolve(h, r, Q, add)
    assert device.last_run.cycles == 3042 <= 1.10 * FLOOR


@pytest.mark.parametrize("key_per_operation", [False, True])
def test_the_cycle_model_holds_where_the_bus_is_the_limit_too(overlay, rng, key_per_operation):
    device = na.open("emu", overlay)
    for n in (1, 5, 9, 12, 13, 24, 25, 100):
        clocks = steady_clocks(device, rng, n, (1,), key_per_operation=key_per_operation)
        assert clocks == engine_of(overlay).steady_clocks(n, (1,), 11, key_per_operation), n


def test_neither_clocks_nor_commands_show_anything_of_r(overlay, rng):
    device = na.open("emu", overlay)
    n, batch, q = 101, 3, 1 << overlay.coefficient_bits
    multipliers = [
        np.zeros((batch, n), int),
        np.full((batch, n), -1),
        random_dense(rng, n, batch, 3) - 1,
        random_dense(rng, n, batch, q),
        *(random_multiplier(rng, n, weights, batch) for weights in [(1,), (n,), (4, 5, 6)]),
    ]
    seen = set()
    for r in multipliers:
        product = Product.checked(random_dense(rng, n, None, q), r, q)
        multiply(device, product)
        seen.add((device.last_run.cycles, engine_of(overlay).encode(product).shape))
    assert len(seen) == 1


def run_commands(n, body, products, **finish):
    """Returns the status and the results of hand-made commands for the small overlay."""
    ring = Product.checked(np.zeros(n, int), np.zeros(n, int), Q, **finish)
    words = engine_of(SMALL).words(n)
    call = calls.Call(framed(ring, engine_of(SMALL).slots, body), products * words + 1, 1 << 20)
    results = exchange(na.open("emu", SMALL), call).results
    return calls.status_of(results), results[:-1].reshape(products, words * engine_of(SMALL).slots)[
        :, :n
    ]


def payload(values):
    return product_commands.padded(
        np.uint16(values), engine_of(SMALL).words(len(values)) * engine_of(SMALL).slots
    )


def load_command(operand, values):
    return [
        product_commands.header("load", engine_of(SMALL).slots, operand=operand),
        payload(values),
    ]


def product_command(operand=0):
    header = product_commands.header("product", engine_of(SMALL).slots, operand=operand, entries=1)
    return [header, payload([product_commands.SKIP])]


@pytest.mark.parametrize("n", [1, 4, 12, 13, 40])
def test_commands_act_in_order_however_they_are_mixed(n, rng):
    operands, body, expected = {}, [], []
    for choice in [1, 0, *rng.integers(0, 3, 200)]:
        if choice == 2:
            body += product_command()
            expected.append(cyclic(*operands.values(), Q))
        else:
            operands[choice] = random_dense(rng, n, None, Q)
            body += load_command(int(choice), operands[choice])
    status, results = run_commands(n, body, len(expected))
    assert status == "ok"
    np.testing.assert_array_equal(results, expected)


@pytest.mark.parametrize("loaded", [0, 1])
def test_a_product_needs_both_operands(loaded):
    n, products = 100, 30  # More addends than their channel holds.
    ones = np.ones(n, int)
    body = load_command(loaded, ones) + products * [*product_command(loaded), payload(ones)]
    assert run_commands(n, body, products, add=ones)[0] == "bad_operand"


def test_corrupt_streams_end_in_a_status(overlay, rng):
    device = na.open("emu", overlay)
    call = sound_call(overlay, rng)
    expected = exchange(device, call).results
    for _ in range(500):
        assert calls.status_of(exchange(device, corrupted(call, rng)).results) is not None
    np.testing.assert_array_equal(exchange(device, call).results, expected)


def refusal(overlay, n, q, r):
    with pytest.raises(na.Unsupported) as refused:
        na.open("emu", overlay).convolve(np.zeros(n, int), r, q)
    return str(refused.value)


def file_named_in(message, folder):
    path = folder / "mine.toml"
    path.write_text(re.search("a file with (.*) can$", message)[1].replace(", ", "\n"))
    return na.Overlay.load(path)


@pytest.mark.parametrize("q", [2048, Q])
def test_a_dense_product_is_sent_to_mac_701(q):
    assert refusal("sparse-64", N, q, np.arange(N)).endswith("overlay mac-701 can run this")


def test_the_largest_kem_set_needs_only_the_file_that_its_refusal_names(tmp_path, rng):
    n, q = 1373, 16384
    h, r = random_dense(rng, n, 2, q)
    device = na.open("emu", file_named_in(refusal(SHIPPED, n, q, r), tmp_path))
    np.testing.assert_array_equal(device.convolve(h, r, q), cyclic(h, r, q))
    assert device.last_run.cycles <= 1.10 * n * 8


@pytest.mark.parametrize(
    ("r", "engine"), [(na.Sparse([1], []), "sparse"), (np.arange(2000), "mac")]
)
def test_the_file_in_a_refusal_keeps_the_engine_if_it_can(r, engine, tmp_path):
    named = file_named_in(refusal("sparse-64", 2000, 16384, r), tmp_path)
    assert (named.engine, named.max_n, named.coefficient_bits) == (engine, 2000, 14)


def test_a_ring_beyond_every_engine_is_sent_to_numpy():
    assert refusal(SHIPPED, 4096, Q, np.arange(4096)).endswith("target numpy can")


def test_lanes_are_whole_bus_words():
    with pytest.raises(na.InvalidInput, match="multiple of 8, not 175"):
        from_table("odd", {"engine": "mac", "lanes": 175})


def test_mac_701_leaves_head_room_on_a_pynq_z2():
    assert fits(SHIPPED, estimate_area(SHIPPED, "xc7"), board_named("pynq-z2"))


def test_yosys_packs_each_lanes_multiplier_and_accumulator_into_one_dsp(tmp_path):
    require(CLANG, YOSYS)
    (source,) = (path for path in verilog.build(SMALL) if path.stem == "ntru_lanes_stage")
    shutil.copy(source, tmp_path)
    script = [
        f"read_verilog {source.name}",
        f"synth_xilinx -family xc7 -top {source.stem} -run :coarse",  # As far as the DSPs.
        f"cd {source.stem}",
        f"select -assert-count {SMALL.lanes} t:DSP48E1",
        f"select -assert-count {SMALL.lanes} t:DSP48E1 r:MREG>0 %i r:PREG>0 %i",
        f"select -assert-none t:$mul t:$add %u r:Y_WIDTH>={SMALL.coefficient_bits} %i",
    ]
    YOSYS.run(["-q", "-p", "; ".join(script)], deadline=600, cwd=tmp_path)
