"""Setup and hold of the logic in a bitstream, with the delays that nextpnr leaves out.

Setup takes the slow corner's longest delays, and hold its shortest. The clock's own route to each
end is counted. There is no jitter, and no fast corner, for which the database has no limits.
Pins of the PS7 outside its AXI ports are taken to be asynchronous.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from .delays import LEAST_SHARE, Arc, Capture
from .netlist import Refused
from .tracing import Rebuilt

_PATHS = 10


class Step(NamedTuple):
    place: str
    name: str  # Of the signal that leaves it, if known. For a path's last step, the pin.
    wire_ns: float  # Through the fabric, from the step before.
    ns: float  # From the clock's edge at the path's start.


class Path(NamedTuple):
    ns: float  # For setup, the period that the path needs. For hold, its slack.
    steps: tuple[Step, ...]


@dataclass(frozen=True)
class Timing:
    setup_paths: tuple[Path, ...]  # The worst first, no two from the same start.
    hold_paths: tuple[Path, ...]
    hold_violations: int

    @property
    def period_ns(self) -> float:
        return self.setup_paths[0].ns

    @property
    def mhz(self) -> float:
        return 1000 / self.period_ns

    @property
    def hold_slack_ns(self) -> float:
        return self.hold_paths[0].ns

    def report(self) -> str:
        lines = [
            f"Setup allows {self.mhz:.1f} MHz. The least hold slack is "
            f"{self.hold_slack_ns:+.3f} ns, and {self.hold_violations} pins miss hold."
        ]
        for title, paths in (("Period", self.setup_paths), ("Hold slack", self.hold_paths[:3])):
            for path in paths:
                lines += ["", f"{title} {path.ns:.3f} ns", "     at   wire  place"]
                lines += [
                    f"{step.ns:7.2f}{step.wire_ns:7.2f}  {step.place:22}{step.name}".rstrip()
                    for step in path.steps
                ]
        return "\n".join(lines) + "\n"


def analyse(netlist: Rebuilt, names: Mapping[int, str] | None = None) -> Timing:
    """`names` are those of signals, which the proof returns."""
    late, early = _Arrivals(netlist, 1.0), _Arrivals(netlist, -LEAST_SHARE)
    periods, slacks = [], []
    for capture in netlist.timing.captures:
        if capture.arc.signal in late.times:
            clock = netlist.timing.wire_ns[capture.clock_node]
            periods.append((late.at(capture.arc) - clock + capture.limits.setup, capture))
            slacks.append((-early.at(capture.arc) - clock - capture.limits.hold, capture))
    if not periods:
        raise Refused("the design has no path from one register to another")
    periods.sort(key=lambda end: -end[0])
    slacks.sort(key=lambda end: end[0])
    return Timing(
        late.worst(periods, names or {}),
        early.worst(slacks, names or {}),
        hold_violations=sum(slack < 0 for slack, _ in slacks),
    )


class _Arrivals:
    """When each signal last changes. With a negative `scale`, minus when it first does."""

    def __init__(self, netlist: Rebuilt, scale: float) -> None:
        graph = netlist.timing
        self._scale, self._sign, self._wire_ns = scale, 1 if scale > 0 else -1, graph.wire_ns
        self._launches = {launch.signal: launch for launch in graph.launches}
        self._places = {each.signal: each.place for each in graph.launches}
        self._causes: dict[int, Arc] = {}
        self.times = {
            launch.signal: self._sign * graph.wire_ns[launch.clock_node] + scale * launch.ns
            for launch in graph.launches
        }
        for gate in netlist.gates:
            self._places[gate.output] = gate.place
            for arc in graph.arcs.get(gate.output, ()):
                if arc.signal in self.times:
                    time = self.at(arc)
                    if gate.output not in self.times or time > self.times[gate.output]:
                        self.times[gate.output], self._causes[gate.output] = time, arc

    def at(self, arc: Arc) -> float:
        return self.times[arc.signal] + self._scale * (self._wire_ns[arc.node] + arc.ns)

    def worst(
        self, ends: list[tuple[float, Capture]], names: Mapping[int, str]
    ) -> tuple[Path, ...]:
        paths: dict[int, Path] = {}
        for ns, capture in ends:
            arcs = [capture.arc]
            while arcs[-1].signal in self._causes:
                arcs.append(self._causes[arcs[-1].signal])
            if arcs[-1].signal not in paths:
                paths[arcs[-1].signal] = Path(ns, self._steps(arcs[::-1], capture, names))
            if len(paths) == _PATHS:
                break
        return tuple(paths.values())

    def _steps(self, arcs: list[Arc], end: Capture, names: Mapping[int, str]) -> tuple[Step, ...]:
        edge = self._wire_ns[self._launches[arcs[0].signal].clock_node]
        stops = [(self._places[s], names.get(s, ""), self.times[s]) for s, _, _ in arcs]
        stops.append((end.place, f"pin {end.pin}", self.at(end.arc)))
        wires = [0.0, *(abs(self._scale) * self._wire_ns[arc.node] for arc in arcs)]
        return tuple(
            Step(place, name, wire, self._sign * time - edge)
            for (place, name, time), wire in zip(stops, wires, strict=True)
        )
