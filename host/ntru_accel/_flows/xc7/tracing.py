"""A netlist as it grows backwards from the PS7's inputs. The models of sites add to it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from .database import Tile
from .delays import Arc, TimingGraph
from .netlist import Gate, Netlist, Refused
from .routing import BUFFERED_CLOCK, Routing
from .wiring import NONE


@dataclass
class Rebuilt(Netlist):
    """What the PS7's inputs depend on. The counts are of all that the bits configure."""

    timing: TimingGraph = field(default_factory=TimingGraph)
    lut_sites: int = 0
    slices: int = 0


class Tracer:
    """`output` gives the signal of a site's output. It may trace nothing itself, but must put
    that off with `later`, so that the depth of the logic is not the depth of Python's stack.
    """

    def __init__(self, routing: Routing, output: Callable[[int], Arc]) -> None:
        self.routing, self.netlist = routing, Rebuilt()
        self._output = output
        self._outputs: dict[int, Arc] = {0: Arc(0), 1: Arc(1)}
        self._work: list[Callable[[], None]] = []
        self.later = self._work.append

    def finish(self) -> Rebuilt:
        while self._work:
            self._work.pop()()
        self.netlist.sort_gates()
        self.netlist.timing.wire_ns = self.routing.delays()
        return self.netlist

    def arc(self, tile: Tile, wire: str, ns: float = 0.0) -> Arc:
        node = self.routing.wiring.node(tile, wire)
        source = self.routing.source(node)
        if source == NONE:
            raise Refused(f"nothing drives {tile.name}.{wire}")
        if source == BUFFERED_CLOCK:
            raise Refused(f"{tile.name}.{wire}: no model of the clock as data")
        if source not in self._outputs:
            self._outputs[source] = self._output(source)
        output = self._outputs[source]
        return Arc(output.signal, node, output.ns + ns)

    def clock(self, tile: Tile, wire: str) -> int:
        """The node of a clock pin."""
        node = self.routing.wiring.node(tile, wire)
        if self.routing.source(node) != BUFFERED_CLOCK:
            raise Refused(f"{tile.name}.{wire} does not have FCLK0 through a clock buffer")
        return node

    def gate(
        self, output: int, table: int, arcs: Sequence[Arc], place: str, lut_ram: int | None = None
    ) -> None:
        inputs = tuple([arc.signal for arc in arcs])
        self.netlist.gates.append(Gate(output, table, inputs, place, lut_ram))
        self.netlist.timing.arcs[output] = list(arcs)
