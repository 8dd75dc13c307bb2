"""Whole SVES calls below the scheme: stalls, exhaustion, corrupt streams and constant clocks."""

import dataclasses
import random

import numpy as np
import pytest

import ntru_accel as na
from ntru_accel import sves
from ntru_accel._hardware import calls, engine_of
from ntru_accel._hardware.engine import modelled
from ntru_accel._hardware.engines.sves import SvesEngine, timing
from ntru_accel._operations.packed import Packed
from ntru_accel._operations.sves.chances import index_draws, mask_bytes
from ntru_accel._operations.sves.operations import Encryption
from ntru_accel._operations.sves.parameters import LIBNTRU, SETS, Suite, set_named
from ntru_accel._runtime import backend_of
from ntru_accel._tools.programs import CLANG, VERILATOR
from streams import corrupted, exchange, whole_operations
from support import KEY_DIALECTS, require

OVERLAYS = ["sves-64", "sves-z2"]
KINDS = {"encrypt": (False, False), "encrypt_to": (False, True), "decrypt": (True, False)}


def key_for(name, dialect="libntru"):
    return sves.PrivateKey.generate(name, dialect=dialect, rng=random.Random(name))


def batch_of(device, key, lengths, kind, rng):
    decrypting, key_each = KINDS[kind]
    return whole_operations(device.overlay, key, lengths, decrypting, rng, key_each=key_each)


def run(device, batch):
    """Each operation's result slots as they leave the chip, which failed, and the clocks."""
    reply = exchange(device, batch.call(slice(None)))
    calls.check_status(reply.results)
    slots = reply.results.ravel()[: batch.count * batch.result_slots].reshape(batch.count, -1)
    flag = -device.overlay.values
    return slots[:, :flag].copy(), (slots[:, flag] != 0).tolist(), reply.cycles


@pytest.fixture(scope="module", params=OVERLAYS)
def device(request):
    return na.open("emu", request.param)


@pytest.mark.parametrize("dialect", KEY_DIALECTS)
@pytest.mark.parametrize("kind", KINDS)
def test_steady_clocks_for_ees743ep1(device, rng, kind, dialect):
    key = key_for("EES743EP1", dialect)
    small, large = (
        run(device, batch_of(device, key, [32] * count, kind, rng))[2] for count in (24, 60)
    )
    assert (large - small) / 36 == {"sves-64": 910, "sves-z2": 326}[device.overlay.name]


@pytest.mark.parametrize(("kind", "clocks"), [("encrypt", 2316), ("decrypt", 3265)])
def test_the_clocks_of_one_operation_for_ees443ep1(rng, kind, clocks):
    device = na.open("emu", "sves-64")
    assert run(device, batch_of(device, key_for("EES443EP1"), [32], kind, rng))[2] == clocks


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", ["EES743EP1", "EES677EP1", "EES1499EP1"])
def test_results_do_not_depend_on_arrival_times_or_depths(device, rng, name, kind):
    key = key_for(name)
    batch = batch_of(device, key, rng.integers(0, key.max_message_size + 1, 10), kind, rng)
    expected, failed, _ = run(device, batch)
    rough = na.open("emu", device.overlay, stalls=0.9, seed=int(rng.integers(1000)))
    backend_of(rough).transport.added_latency, backend_of(rough).transport.halve_depths = 16, True
    results, rough_failed, _ = run(rough, batch)
    np.testing.assert_array_equal(results, expected)
    assert rough_failed == failed == [False] * 10


# With these lengths the seed's rest takes one block or two, after no whole block, one or two.
@pytest.mark.parametrize("dialect", KEY_DIALECTS)
@pytest.mark.parametrize("name", ["EES443EP1", "EES677EP1"])
def test_decryption_clocks_depend_on_no_key_length_or_verdict(device, rng, name, dialect):
    count, cycles = 16, set()
    for seed, length in enumerate([0, 5, 22, 30, 49, None]):
        key = sves.PrivateKey.generate(name, dialect=dialect, rng=random.Random(seed))
        batch = whole_operations(device.overlay, key, [length or 0] * count, True, rng)
        if length is None:
            noise = batch._operation.ciphertexts.data
            noise[:] = rng.integers(0, 256, noise.shape, np.uint8)
        results, failed, clocks = run(device, batch)
        assert failed == [length is None] * count
        assert results.any() == bool(length)
        cycles.add(clocks)
    assert len(cycles) == 1


@pytest.mark.parametrize("kind", ["encrypt", "encrypt_to"])
@pytest.mark.parametrize("name", ["EES443EP1", "EES677EP1"])
def test_encryption_clocks_depend_on_no_message_b_or_key(device, rng, name, kind):
    batches = [batch_of(device, key_for(name), [22] * 16, kind, rng) for _ in range(4)]
    assert len({run(device, batch)[2] for batch in batches}) == 1


@pytest.mark.parametrize(
    ("name", "initial"), [("EES743EP1", 1), ("EES677EP1", 3), ("EES887EP1", 2)]
)
def test_a_refill_goes_on_top_of_the_bits_left(device, rng, name, initial):
    """With so few initial digests, every operation needs many refills."""
    suite = Suite(dataclasses.replace(set_named(name), index_blocks=initial), LIBNTRU)
    messages = Packed.of([rng.bytes(length) for length in (0, 9, 60)], suite.max_message_size)
    bs = rng.integers(0, 256, (3, suite.b_size), np.uint8)
    h = key_for(name).public_key()._h
    operation = Encryption(count=3, suite=suite, h=h, messages=messages, bs=bs)
    results, _, _ = run(device, engine_of(device.overlay).batch(operation))
    (expected, _), _ = modelled(operation)
    np.testing.assert_array_equal(results.view(np.uint8)[:, : suite.ciphertext_size], expected)


@pytest.mark.parametrize("decrypting", [False, True])
@pytest.mark.parametrize("setting", ["index_blocks", "mask_blocks"])
def test_running_out_of_digests_fails_the_operation(device, rng, setting, decrypting):
    batch = whole_operations(device.overlay, key_for("EES743EP1"), [5] * 3, decrypting, rng)
    batch.settings[setting] = 2
    assert run(device, batch)[1] == [True] * 3


@pytest.mark.parametrize("parameters", SETS, ids=lambda each: each.name)
def test_the_digests_that_the_host_asks_for_never_run_out(parameters):
    size = timing.HASHES[parameters.hash_name].digest_bytes
    draws = 8 * size * timing.index_blocks(parameters) // parameters.c
    assert index_draws(parameters, 2**-129) <= draws
    assert mask_bytes(parameters, 2**-129) <= size * timing.mask_blocks(parameters)
    assert 1 << parameters.c < 16 * parameters.n  # The sampler's quotient has four bits.


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("command", 0x108),
        ("set_n", 255),
        ("set_n", 1500),
        ("set_n", 444),
        ("set_n", 769),  # For a product form.
        ("d1", 0),
        ("d2", 1),
        ("d3", 0),
        ("d3", 33),
        ("b_bytes", 33),
        ("h_bytes", 7),
        ("is_reference", 2),
        ("is_sha1", 1),
        ("key_each", 1),  # In decryption.
    ],
)
def test_bad_settings_are_refused(device, rng, setting, value):
    batch = whole_operations(device.overlay, key_for("EES443EP1"), [5], True, rng)
    batch.settings[setting] = value
    assert calls.status_of(exchange(device, batch.call(slice(1))).results) == "bad_ring"


@pytest.mark.parametrize("kind", KINDS)
def test_no_setting_can_hang_a_call(device, rng, kind):
    batch = batch_of(device, key_for("EES443EP1"), [5], kind, rng)
    sound = batch.call(slice(1))
    for slot in range(1, len(batch.settings)):
        for value in (0, 1, 2, 16, 0xFFFF):
            commands = sound.commands.copy()
            commands.flat[slot] = value
            call = calls.Call(calls.seal(commands), sound.result_words, 10 * sound.clock_bound)
            assert calls.status_of(exchange(device, call).results) is not None


@pytest.mark.parametrize("ram", ["block", "lut"])
@pytest.mark.parametrize("bus_bits", [64, 128, 256, 512])
@pytest.mark.parametrize("max_n", [256, 743, 1499, 2040])
def test_the_engines_have_the_pages_that_the_dispatcher_uses(max_n, bus_bits, ram):
    layout = SvesEngine(lanes=32, max_n=max_n, bus_bits=bus_bits, ram=ram).layout
    assert layout.pages(min(max_n, 768)) == 5
    assert layout.pages(max_n) >= 2


def test_the_last_word_must_be_an_end(device, rng):
    call = whole_operations(device.overlay, key_for("EES443EP1"), [5], False, rng).call(slice(1))
    call.commands[-1, 0] = 0x55
    calls.seal(call.commands)
    assert calls.status_of(exchange(device, call).results) == "bad_checksum"


def damaged_calls(device, rng, count):
    for kind, dialect in zip(KINDS, ["reference", "libntru", "libntru"], strict=True):
        call = batch_of(device, key_for("EES443EP1", dialect), [5, 9], kind, rng).call(slice(2))
        for _ in range(count):
            yield corrupted(call, rng)
            commands = call.commands.copy()
            slot = rng.integers(1, len(SvesEngine.wire.enums["setting"]))
            commands.flat[slot] ^= 1 << rng.integers(11)
            yield calls.Call(calls.seal(commands), call.result_words, 10 * call.clock_bound)
        yield call


def test_corrupt_streams_end_in_a_status(device, rng):
    statuses = [
        calls.status_of(exchange(device, call).results) for call in damaged_calls(device, rng, 60)
    ]
    assert None not in statuses
    assert statuses[-1] == "ok"
    expected = {"bad_ring", "bad_entry", "truncated", "trailing_words", "bad_checksum"}
    assert expected <= set(statuses)


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_rtl_gives_the_same_words_and_clocks(overlay, rng):
    require(CLANG, VERILATOR)
    emu, rtl = (na.open(target, overlay, stalls=0.3) for target in ("emu", "rtl"))
    for call in damaged_calls(emu, rng, 4):
        native, lowered = exchange(emu, call), exchange(rtl, call)
        np.testing.assert_array_equal(lowered.results, native.results)
        assert lowered.cycles == native.cycles
