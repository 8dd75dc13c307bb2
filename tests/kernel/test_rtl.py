"""Every shipped overlay as Verilog against the same C++ run natively: words and clocks."""

import numpy as np
import pytest

import ntru_accel as na
from ntru_accel._flows import verilog
from ntru_accel._hardware import calls, shipped_overlays, with_settings
from ntru_accel._operations.product import Centre, Product
from ntru_accel._tools.programs import CLANG, VERILATOR
from streams import corrupted, exchange, sound_call
from support import multiply, random_dense, random_multiplier, require

MODEL = na.open("numpy")
# Those that take products. tests/kem/test_whole_operations.py has the others.
OVERLAYS = [name for name, overlay in shipped_overlays().items() if overlay.engine != "kem"]


@pytest.fixture(autouse=True)
def _tools():
    require(CLANG, VERILATOR)


def ragged_shapes(overlay):
    if overlay.engine == "rotor":
        return [(overlay.n, (weight,)) for weight in (72, 0, 1, overlay.n)]
    lanes = overlay.lanes
    return [
        (1, (1,)),
        (lanes - 3, (2, 3, 1)),
        (lanes, (0,)),
        (lanes + 1, (5, 0, 4)),
        (3 * lanes + 1, (0, 0, 0)),
        (743, (22, 22, 30)),
        (1499, (7,)),
    ]


def ragged_products(overlay, rng):
    for index, (n, weights) in enumerate(ragged_shapes(overlay)):
        q = (1 << overlay.coefficient_bits, 256, 2)[index % 3]
        r = random_multiplier(rng, n, weights, 4)
        keys = random_dense(rng, n, 4, q)
        yield Product.checked(keys[0], r, q, random_dense(rng, n, 4, q))
        yield Product.checked(keys, r, q)
        yield Product.checked(keys, r, q, keys, triple=True, centre=list(Centre)[index % 2])
        if overlay.engine == "mac":
            yield Product.checked(keys, random_dense(rng, n, None, q), q)


@pytest.mark.parametrize("stalls", [0, 0.5])
@pytest.mark.parametrize("name", OVERLAYS)
def test_model_emu_and_rtl_agree(name, stalls, rng):
    emu, rtl = (na.open(target, name, stalls=stalls, seed=7) for target in ("emu", "rtl"))
    for product in ragged_products(emu.overlay, rng):
        expected = multiply(MODEL, product)
        np.testing.assert_array_equal(multiply(emu, product), expected)
        np.testing.assert_array_equal(multiply(rtl, product), expected)
        assert rtl.last_run.cycles == emu.last_run.cycles
    assert rtl.last_run.origin == "rtl"


@pytest.mark.parametrize("name", OVERLAYS)
def test_corrupt_streams_end_alike(name, rng):
    emu, rtl = (na.open(target, name) for target in ("emu", "rtl"))
    call = sound_call(emu.overlay, rng, *ragged_shapes(emu.overlay)[1])
    for damaged in [*(corrupted(call, rng) for _ in range(100)), call]:
        native, lowered = exchange(emu, damaged), exchange(rtl, damaged)
        assert calls.status_of(lowered.results) == calls.status_of(native.results)
        assert lowered.cycles == native.cycles
    np.testing.assert_array_equal(lowered.results, native.results)


def test_the_reduction_that_no_shipped_overlay_has_keeps_the_lowerings_rules():
    overlay = with_settings(na.Overlay.load("rotor-251-s4"), n=16, mod3="folding")
    assert "ntru_finisher_stage.v" in [path.name for path in verilog.build(overlay)]
