"""Where the clocks of a long batch go, and which stages set its pace (origin: emu)."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass

from .._hardware import Overlay, engine_of
from .._hardware.calls import Call
from .._operations.operation import Operation
from .._support.threads import Threads
from .._targets.probe import Counts, Probe

BUS = "bus"
"""The name under which the host's end of the streams stands among the stages."""

# A prime, so that the pauses do not fall in step with a stage's own rhythm.
_PAUSE_PERIOD = 17
_TURN = 6  # Operations in which the sparse engine uses all its buffers.
# The operations that are counted, and the least and most clocks that they may take. The first
# fills the deepest FIFOs. The second is run once for each stage, and only its pace is read.
_LONG = 96, 1 << 15, 1 << 19
_SHORT = 24, 1 << 13, 1 << 15


@dataclass(frozen=True)
class Shares:
    busy: float
    starved: float
    blocked: float
    sensitivity: float


@dataclass(frozen=True)
class Fifo:
    name: str
    writer: str
    reader: str
    depth: int
    mean: float  # Words held.
    peak: int
    full: float  # The share of clocks.
    words: float  # Written, for each operation.


@dataclass(frozen=True)
class Pace:
    clocks: float  # For each operation.
    stages: dict[str, Shares]
    fifos: tuple[Fifo, ...]  # The fullest first.


def measure(overlay: Overlay, batch: Callable[[int], Operation], about: float) -> Pace:
    """`batch` makes so many operations, each of which takes `about` so many clocks."""
    probe = Probe(overlay)
    stages, channels = probe.netlist["stages"], probe.netlist["channels"]
    counted = _operations(about, *_LONG)
    counts = probe.counts(*_middle_third(overlay, batch(3 * counted)))
    *sensitivities, of_bus = _sensitivities(
        probe, *_middle_third(overlay, batch(3 * _operations(about, *_SHORT)))
    )
    shares = {
        stage["name"]: _shares(counts, int(spent["busy"]), int(spent["blocked"]), sensitivity)
        for stage, spent, sensitivity in zip(stages, counts.stages, sensitivities, strict=True)
    }
    fifos = [
        Fifo(
            name=channel["name"],
            writer=channel["writer"] or BUS,
            reader=channel["reader"] or BUS,
            depth=channel["depth"],
            mean=int(held["fill"]) / counts.clocks,
            peak=int(held["peak"]),
            full=int(held["full"]) / counts.clocks,
            words=int(held["words"]) / counted,
        )
        for channel, held in zip(channels, counts.channels, strict=True)
    ]
    # The host always has a command to send, so the bus is never starved.
    words = round(counted * max(fifo.words for fifo in fifos if BUS in (fifo.writer, fifo.reader)))
    words = min(words, counts.clocks)
    shares = {BUS: _shares(counts, words, counts.clocks - words, of_bus), **shares}
    fifos.sort(key=lambda fifo: fifo.mean / fifo.depth, reverse=True)
    return Pace(counts.clocks / counted, shares, tuple(fifos))


def _operations(clocks_each: float, wanted: int, least_clocks: int, most_clocks: int) -> int:
    count = min(max(wanted, least_clocks / clocks_each), most_clocks / clocks_each)
    return _TURN * max(1, round(count / _TURN))


def _middle_third(overlay: Overlay, operation: Operation) -> tuple[Call, range]:
    """One call, and the result words that come after it has filled and before it drains."""
    call = engine_of(overlay).batch(operation).call(slice(0, operation.count))
    words = call.result_words - 1  # The last is the status.
    return call, range(words // 3, 2 * words // 3)


def _sensitivities(probe: Probe, call: Call, window: range) -> list[float]:
    """For each stage and then the bus: how much of a slowdown there the whole batch feels."""
    unhindered = probe.clocks(call, window)

    def sensitivity(index: int) -> float:
        added = probe.clocks(call, window, index, _PAUSE_PERIOD) / unhindered - 1
        return round(min(1.0, max(0.0, added * (_PAUSE_PERIOD - 1))), 2)

    with Threads(os.cpu_count()) as threads:
        return list(threads.map(sensitivity, range(len(probe.netlist["stages"]) + 1)))


def _shares(counts: Counts, busy: int, blocked: int, sensitivity: float) -> Shares:
    total = counts.clocks
    return Shares(busy / total, (total - busy - blocked) / total, blocked / total, sensitivity)
