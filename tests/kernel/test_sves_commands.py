"""Whole SVES calls below the scheme: stalls, exhaustion, corrupt streams and constant clocks."""

import random

import numpy as np
import pytest

import ntru_accel as na
from ntru_accel import sves
from ntru_accel._hardware import calls
from ntru_accel._hardware.engines.sves import SvesEngine, timing
from ntru_accel._operations.sves.chances import index_draws
from ntru_accel._operations.sves.parameters import SETS
from ntru_accel._runtime import backend_of
from ntru_accel._tools.programs import CLANG, VERILATOR
from streams import corrupted, exchange, whole_operations
from support import require

OVERLAY = "sves-64"


def key_for(name):
    return sves.PrivateKey.generate(name, rng=random.Random(name))


def run(device, batch):
    """Each operation's result slots as they leave the chip, which failed, and the clocks."""
    reply = exchange(device, batch.call(slice(None)))
    calls.check_status(reply.results)
    slots = reply.results.ravel()[: batch.count * batch.result_slots].reshape(batch.count, -1)
    return slots[:, :-1].copy(), (slots[:, -1] != 0).tolist(), reply.cycles


@pytest.fixture(scope="module")
def device():
    return na.open("emu", OVERLAY)


@pytest.mark.parametrize(("decrypting", "clocks"), [(False, 930), (True, 1036)])
def test_steady_clocks_for_ees743ep1(device, rng, decrypting, clocks):
    key = key_for("EES743EP1")
    small, large = (
        run(device, whole_operations(device.overlay, key, [32] * count, decrypting, rng))[2]
        for count in (20, 60)
    )
    assert (large - small) / 40 == clocks


@pytest.mark.parametrize(("decrypting", "clocks"), [(False, 3213), (True, 5343)])
def test_the_clocks_of_one_operation_for_ees443ep1(device, rng, decrypting, clocks):
    batch = whole_operations(device.overlay, key_for("EES443EP1"), [32], decrypting, rng)
    assert run(device, batch)[2] == clocks


@pytest.mark.parametrize("decrypting", [False, True])
@pytest.mark.parametrize("name", ["EES443EP1", "EES677EP1", "EES1499EP1"])
def test_results_do_not_depend_on_arrival_times_or_depths(device, rng, name, decrypting):
    key = key_for(name)
    lengths = rng.integers(0, key.max_message_size + 1, 10)
    batch = whole_operations(device.overlay, key, lengths, decrypting, rng)
    expected, failed, _ = run(device, batch)
    rough = na.open("emu", OVERLAY, stalls=0.9, seed=int(rng.integers(1000)))
    backend_of(rough).transport.added_latency, backend_of(rough).transport.halve_depths = 16, True
    results, rough_failed, _ = run(rough, batch)
    np.testing.assert_array_equal(results, expected)
    assert rough_failed == failed == [False] * 10


@pytest.mark.parametrize("name", ["EES443EP1", "EES677EP1"])
def test_decryption_clocks_depend_on_no_key_length_or_verdict(device, rng, name):
    count, cycles = 24, set()
    for seed, length in enumerate([0, 18, 30, 64, None]):
        key = sves.PrivateKey.generate(name, rng=random.Random(seed))
        batch = whole_operations(device.overlay, key, [length or 0] * count, True, rng)
        if length is None:
            batch.records = rng.integers(0, 256, batch.records.shape, np.uint8)
        results, failed, clocks = run(device, batch)
        assert failed == [length is None] * count
        assert results.any() == bool(length)
        cycles.add(clocks)
    assert len(cycles) == 1


@pytest.mark.parametrize("decrypting", [False, True])
@pytest.mark.parametrize("setting", ["index_blocks", "mask_blocks"])
def test_running_out_of_digests_fails_the_operation(device, rng, setting, decrypting):
    batch = whole_operations(device.overlay, key_for("EES743EP1"), [5] * 3, decrypting, rng)
    batch.settings[setting] = 2
    assert run(device, batch)[1] == [True] * 3


@pytest.mark.parametrize(
    "parameters", [each for each in SETS if each.hash_name == "sha256"], ids=lambda each: each.name
)
def test_the_digests_that_the_host_asks_for_never_run_out(parameters):
    blocks = timing.index_blocks(parameters)
    assert index_draws(parameters, 2**-103) <= 256 * blocks // parameters.c
    assert 1 << parameters.c < 16 * parameters.n  # The sampler's quotient has four bits.


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("command", 0x108),
        ("set_n", 255),
        ("set_n", 1500),
        ("d1", 0),
        ("d3", 0),
        ("d3", 190),
        ("b_bytes", 33),
    ],
)
def test_bad_settings_are_refused(device, rng, setting, value):
    batch = whole_operations(device.overlay, key_for("EES443EP1"), [5], True, rng)
    batch.settings[setting] = value
    assert calls.status_of(exchange(device, batch.call(slice(1))).results) == "bad_ring"


def test_the_last_word_must_be_an_end(device, rng):
    call = whole_operations(device.overlay, key_for("EES443EP1"), [5], False, rng).call(slice(1))
    call.commands[-1, 0] = 0x55
    calls.seal(call.commands)
    assert calls.status_of(exchange(device, call).results) == "bad_checksum"


def damaged_calls(overlay, rng, count):
    for decrypting in (False, True):
        call = whole_operations(overlay, key_for("EES443EP1"), [5, 9], decrypting, rng).call(
            slice(2)
        )
        for _ in range(count):
            yield corrupted(call, rng)
            commands = call.commands.copy()
            slot = rng.integers(1, len(SvesEngine.wire.enums["setting"]))
            commands.flat[slot] ^= 1 << rng.integers(11)
            yield calls.Call(calls.seal(commands), call.result_words, 10 * call.clock_bound)
        yield call


def test_corrupt_streams_end_in_a_status(device, rng):
    statuses = [
        calls.status_of(exchange(device, call).results)
        for call in damaged_calls(device.overlay, rng, 100)
    ]
    assert None not in statuses
    assert statuses[-1] == "ok"
    expected = {"bad_ring", "bad_entry", "truncated", "trailing_words", "bad_checksum"}
    assert expected <= set(statuses)


def test_rtl_gives_the_same_words_and_clocks(rng):
    require(CLANG, VERILATOR)
    emu, rtl = (na.open(target, OVERLAY, stalls=0.3) for target in ("emu", "rtl"))
    for call in damaged_calls(emu.overlay, rng, 8):
        native, lowered = exchange(emu, call), exchange(rtl, call)
        np.testing.assert_array_equal(lowered.results, native.results)
        assert lowered.cycles == native.cycles
