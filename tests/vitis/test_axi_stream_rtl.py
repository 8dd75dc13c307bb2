"""The AXI-Stream RTL top in Verilator: packets in a row, under the protocol's handshake rules."""

import ctypes
from pathlib import Path

import numpy as np
import pytest

import ntru_accel as na
from ntru_accel._flows import verilator, verilog
from ntru_accel._flows.vectors import bench_cases
from ntru_accel._hardware import calls, engine_of
from ntru_accel._tools.programs import CLANG, VERILATOR
from streams import corrupted, exchange, sound_call
from support import require

OVERLAY = na.Overlay.load("sparse-16")
WORD_BYTES = 16
MOST_CLOCKS = 400_000


class Channel(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_uint8 * WORD_BYTES),
        ("keep", ctypes.c_uint16),
        *((name, ctypes.c_bool) for name in ("last", "valid", "ready")),
    )


class Bench:
    """A source and a sink that keep the rules themselves, and demand them of the top."""

    def __init__(self, library, rng):
        self.library, self.rng = library, rng
        self.device = ctypes.c_void_p(library.open_device())
        self.source, self.sink = Channel(keep=0xFFFF), Channel()
        self.reset()

    def tick(self, resetting=False):
        channels = ctypes.byref(self.source), ctypes.byref(self.sink)
        self.library.tick(self.device, resetting, *channels)

    def reset(self):
        self.source.valid = False
        self.tick(resetting=True)
        assert not self.sink.valid
        self.tick()
        assert not self.sink.valid

    def run(self, packets, gaps=0.0, stalls=0.0, *, waits_for_valid=False, stop_after=None):
        """Return the answers. `gaps` and `stalls` are the chances of idling in a clock."""
        beats = [(word, at == len(each) - 1) for each in packets for at, word in enumerate(each)]
        source, sink = self.source, self.sink
        answers, words, sent, offered = [], [], 0, None
        for self.clocks in range(stop_after or MOST_CLOCKS):
            if not source.valid:
                source.valid = sent < len(beats) and self.rng.random() >= gaps
                # Without valid, the other pins may hold anything.
                word, source.last = beats[sent] if source.valid else (beats[0][0] ^ 0xFFFF, True)
                source.data[:] = word.tobytes()
            sink.ready = self.rng.random() >= stalls and not (waits_for_valid and offered is None)
            self.tick()

            if source.valid and source.ready:
                source.valid, sent = False, sent + 1
            beat = (bytes(sink.data), sink.keep, sink.last) if sink.valid else None
            assert offered in (None, beat), "a word changed or was withdrawn before it was taken"
            offered = None if sink.ready else beat
            if beat and sink.ready:
                assert sink.keep == 0xFFFF
                words.append(np.frombuffer(beat[0], np.uint16))
                if sink.last:
                    answers.append(np.array(words))
                    words = []
            if len(answers) == len(packets):
                break
        assert stop_after or (sent, len(answers)) == (len(beats), len(packets))
        return answers


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    require(CLANG, VERILATOR)
    top = tmp_path_factory.mktemp("top") / f"{verilog.AXI_STREAM_TOP}.v"
    top.write_text(verilog.axi_stream_top(OVERLAY))
    pins = Path(__file__).with_name("axi_stream_pins.cpp")
    sources = [*verilog.build(OVERLAY), top]
    loaded = ctypes.CDLL(verilator.build_files(sources, top=verilog.AXI_STREAM_TOP, bench=pins))
    loaded.open_device.restype = ctypes.c_void_p
    return loaded


@pytest.fixture
def bench(library, rng):
    opened = Bench(library, rng)
    yield opened
    library.close_device(opened.device)


def packet(commands, result_words):
    count = np.frombuffer(result_words.to_bytes(WORD_BYTES, "little"), np.uint16)
    return np.vstack([count, commands])


@pytest.mark.parametrize(
    ("gaps", "stalls", "waits_for_valid"),
    [(0, 0, False), (0.5, 0.5, False), (0, 0.95, False), (0.9, 0, False), (0, 0, True)],
)
def test_packets_in_a_row_give_the_models_results(bench, gaps, stalls, waits_for_valid):
    cases = bench_cases(OVERLAY)
    packets = [packet(case.commands, len(case.results)) for case in cases]
    answers = bench.run(packets, gaps, stalls, waits_for_valid=waits_for_valid)
    for case, answer in zip(cases, answers, strict=True):
        np.testing.assert_array_equal(answer & case.masks, case.results)


def test_every_damaged_packet_gets_one_answer_with_the_emulators_status(bench, rng):
    emu = na.open("emu", OVERLAY)
    sound = sound_call(OVERLAY, rng)
    sent = [
        *(corrupted(sound, rng) for _ in range(40)),
        calls.identify_call(engine_of(OVERLAY).slots),
        sound,
    ]
    answers = bench.run([packet(call.commands, call.result_words) for call in sent], 0.3, 0.3)
    for call, answer in zip(sent, answers, strict=True):
        assert len(answer) == call.result_words
        assert calls.status_of(answer) == calls.status_of(exchange(emu, call).results)
    np.testing.assert_array_equal(answers[-1], exchange(emu, sound).results)


def test_a_packet_that_asks_for_nothing_gets_a_status(bench, rng):
    commands = sound_call(OVERLAY, rng).commands
    answers = bench.run([packet(commands[:0], 0), packet(commands, 0)])
    found = [(len(answer), calls.status_of(answer)) for answer in answers]
    assert found == [(1, "truncated"), (1, "wrong_result_count")]


def test_a_reset_in_mid_packet_leaves_nothing_behind(bench, rng):
    call = sound_call(OVERLAY, rng)
    request = packet(call.commands, call.result_words)
    (wanted,) = bench.run([request])
    for clocks in range(5, bench.clocks + 50, 13):
        bench.run([request], stalls=1, stop_after=clocks)
        bench.reset()
        np.testing.assert_array_equal(bench.run([request])[0], wanted)


def test_the_adapters_add_a_few_clocks_a_packet_and_none_a_word(bench, rng):
    call = sound_call(OVERLAY, rng, 743, (22, 22, 30))
    bench.run([packet(call.commands, call.result_words)] * 4)
    core = exchange(na.open("emu", OVERLAY), call).cycles
    assert abs(bench.clocks / 4 - core) <= 4
