"""Delays inside sites, in nanoseconds, and the graph of them that a bitstream's logic makes.

The figures are the slow corner's maxima in Project X-Ray's timings/*.sdf, for whichever of SLICEL
and SLICEM is slower. Arcs of one kind share the figure of the slowest. Limits at a flip-flop are
counted from the clock at the slice's pin, which takes up to 0.156 more to reach the flip-flop.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple


class Limits(NamedTuple):
    setup: float
    hold: float


LUT6, LUT5 = 0.124, 0.157
TO_OUTPUT_MUX, LAST_CARRY_TO_MUX = 0.21, 0.336
WIDE_MUX_DATA, WIDE_MUX_SELECT = 0.24, 0.31
# A CARRY4 is four stages in a row, whose sums come close to its arcs from end to end.
CARRY_START, CARRY_THROUGH, CARRY_SELECT, CARRY_GENERATE = 0.48, 0.03, 0.45, 0.46
CARRY_TO_SUM, SELECT_TO_SUM = (0.23, 0.30, 0.19, 0.23), 0.26

FLIP_FLOP_OUTPUT = 0.518
LOGIC_TO_FLIP_FLOP, BYPASS_TO_FLIP_FLOP = 0.11, 0.22
FLIP_FLOP_DATA = Limits(-0.16, 0.42)
FLIP_FLOP_ENABLE = Limits(0.19, 0.0)
FLIP_FLOP_RESET = Limits(0.524, 0.0)  # The database has none. This is a guess.

LUT_RAM_OUTPUT = 1.19  # From a write.
LUT_RAM_SHARED_DATA = 0.4  # From another LUT's data pin.
LUT_RAM_ENABLE, LUT_RAM_DATA = Limits(0.654, 0.01), Limits(0.461, 0.192)
LUT_RAM_ADDRESS = (
    *(Limits(0.066, 0.538), Limits(0.068, 0.572), Limits(0.147, 0.46)),
    *(Limits(0.208, 0.411), Limits(0.245, 0.314), Limits(0.362, 0.244)),
)

RAM_OUTPUT = 2.454
RAM_PINS = {  # By how a pin's name starts.
    "ADDR": Limits(0.566, 0.36),
    "DI": Limits(0.737, 0.667),
    "EN": Limits(0.443, 0.227),
    "RST": Limits(0.359, 0.453),
    "WE": Limits(0.532, 0.197),
}
RAM_DATA_IF_READ_FIRST = Limits(0.241, 0.405)

PS_OUTPUT, PS_INPUT = 1.51, Limits(1.04, 0.004)

LEAST_SHARE = 0.8
"""The slow corner's least delays as a share of its most, for switches, LUTs and flip-flops."""


class Arc(NamedTuple):
    """A signal on its way: through the fabric to `node`, if any, and then `ns` inside a site."""

    signal: int
    node: int | None = None
    ns: float = 0.0

    def later(self, ns: float) -> Arc:
        return Arc(self.signal, self.node, self.ns + ns)


class Launch(NamedTuple):
    signal: int
    place: str
    clock_node: int
    ns: float


class Capture(NamedTuple):
    arc: Arc
    place: str
    pin: str
    clock_node: int
    limits: Limits


@dataclass
class TimingGraph:
    launches: list[Launch] = field(default_factory=list)
    arcs: dict[int, list[Arc]] = field(default_factory=dict)  # By a gate's output.
    captures: list[Capture] = field(default_factory=list)
    wire_ns: dict[int | None, float] = field(default_factory=dict)  # To each node from its source.
