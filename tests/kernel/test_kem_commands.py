"""The KEM overlay below the driver: malformed calls, and what one call leaves for the next."""

import hashlib
from collections import Counter

import numpy as np
import pytest

import ntru_accel as na
from ntru_accel._flows import emulator
from ntru_accel._hardware import calls, engine_of
from ntru_accel._hardware.engines.kem import area
from ntru_accel._runtime import backend_of
from ntru_accel._tools.programs import CLANG, VERILATOR
from streams import corrupted, example_calls, exchange
from support import require

OVERLAY = na.Overlay.load("kem-677")
ENGINE = engine_of(OVERLAY)
END = ENGINE.wire.header("end", 4)


def header(opcode="decapsulate", **fields):
    return ENGINE.wire.header(opcode, 4, **{"set_n": 677, "records": 2, **fields})


def sealed(rows, result_words=9):
    return calls.Call(calls.seal(np.vstack(rows)), result_words, 50_000)


def test_each_fault_has_its_status():
    body = example_calls(OVERLAY)[1].commands[1:-1]
    flipped = sealed([header(), body, END])
    flipped.commands[100, 1] ^= 4
    cases = [
        ("ok", sealed([header(), body, END])),
        ("ok", sealed([header(records=0), END], 1)),
        ("bad_opcode", sealed([header("end"), body, END])),
        ("bad_opcode", sealed([header(records=0), header(), body, END])),
        ("bad_opcode", sealed([header(), body, header(records=0), END])),
        ("bad_ring", sealed([header(set_n=701), body, END])),
        ("truncated", sealed([header(), body])),
        ("truncated", sealed([header(records=4095), body, END])),
        ("truncated", sealed([header(key_each=1), body, END])),
        ("truncated", sealed([header("encapsulate"), body[:200]])),
        ("truncated", calls.Call(body[:0], 9, 1000)),
        ("trailing_words", sealed([header(), body, END, END])),
        ("bad_checksum", flipped),
        ("wrong_result_count", sealed([header(), body, END], 8)),
        ("wrong_result_count", sealed([header(), body, END], 10)),
    ]
    with na.open("emu", OVERLAY) as device:
        found = [calls.status_of(exchange(device, call).results) for _, call in cases]
    assert found == [status for status, _ in cases]


@pytest.mark.parametrize("name", ["kem-701", "kem-677"])
def test_damaged_calls_end_alike_whatever_the_memories_held(name, rng):
    """The RTL's RAMs and FIFOs start full of noise, which stands for another user's key."""
    require(CLANG, VERILATOR)
    emu, rtl = na.open("emu", name), na.open("rtl", name, seed=9)
    for sound in example_calls(emu.overlay):
        for call in (corrupted(sound, rng) for _ in range(12)):
            native, lowered = exchange(emu, call), exchange(rtl, call)
            np.testing.assert_array_equal(lowered.results, native.results)
            assert lowered.cycles == native.cycles
            assert calls.status_of(native.results) is not None


def test_a_call_that_sends_no_key_finds_only_zeros():
    without_key = calls.Call(header(records=1)[np.newaxis], 5, 50_000)
    with na.open("emu", OVERLAY, overlap=True, seed=2) as device:
        replies = backend_of(device).transport.exchange([example_calls(OVERLAY)[1], without_key])
        *_, words = (reply.results.copy() for reply in replies)
    assert calls.status_of(words) == "truncated"
    assert words[:-1].tobytes() == hashlib.sha3_256(bytes(32 + 930)).digest()


@pytest.mark.parametrize("name", ["kem-701", "kem-677"])
def test_the_area_model_has_the_graphs_deep_channels(name):
    overlay = na.Overlay.load(name)
    depths = [each["depth"] for each in emulator.netlist(overlay)["channels"]]
    counted = [rows for rows, _ in area.channels(engine_of(overlay).parameters)]
    assert Counter(counted) == Counter(depth for depth in depths if depth > 32)
