"""The cells of a netlist that nextpnr has packed, and the paths through them.

The annealer and the router both time a design by these, each with its own idea of the wires.
"""

from __future__ import annotations

import graphlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..._support.errors import BuildError
from ..._tools.cache import cached
from ..._tools.programs import CXX

NONE = -1
LUT, FLOP, CARRY = "SLICE_LUTX", "SLICE_FFX", "CARRY4"
BLOCK_RAM, PS7 = "RAMB18E1_RAMB18E1", "PS7_PS7"

_START, _END = "start", "end"

# Nanoseconds at the slow corner, with the delays of a site's pins other than a LUT's inputs. Only
# their proportions matter here, since the finished bits are timed apart.
_LUT_NS, _CARRY_IN_NS, _CARRY_START_NS, _CARRY_OUT_NS = 0.124, 0.12, 0.55, 0.2
_LAUNCH_NS = {FLOP: 0.55, LUT: 1.3, BLOCK_RAM: 2.45, PS7: 1.6}
_SETUP_NS = {"D": 0.1, "CE": 0.45, "SR": 0.85, LUT: 0.7, BLOCK_RAM: 0.7, PS7: 1.2}


class Load(NamedTuple):
    """How a net reaches a cell's input: by that wire of the problem, if any, and `ns` more."""

    cell: str
    pin: str
    wire: int
    ns: float = 0.0


def solver(name: str) -> Path:
    """The program in NAME.cpp."""
    source = Path(__file__).with_name(f"{name}.cpp")

    def compile_into(folder: Path) -> None:
        CXX.run(["-std=c++17", "-O2", source, "-o", folder / name], deadline=1800)

    sources = [source, *sorted(source.parent.glob("*.hpp"))]
    return cached(name, sources, compile_into, maker=CXX.version()) / name


def listed(rows: Sequence[Iterable[float]]) -> list[str]:
    """The lines of a list in a solver's problem."""
    return [str(len(rows)), *(" ".join(f"{each:.7g}" for each in row) for row in rows)]


class PackedCells:
    def __init__(self, module: Mapping[str, Any]) -> None:
        cells = module["cells"]
        self.types: dict[str, str] = {name: cell["type"] for name, cell in cells.items()}
        self.inputs, self.outputs = _pins(cells, "input"), _pins(cells, "output")
        self.drivers = {net: cell for cell, pins in self.outputs.items() for net in pins.values()}
        self.memories = {name for name in cells if "X_LUT_AS_DRAM" in cells[name]["attributes"]}

    def arcs(self, loads: Iterable[Load]) -> list[tuple[int, int, int, float]]:
        """As problem.hpp reads them."""
        arcs: dict[object, list[tuple[object, int, float]]] = defaultdict(list)  # By their ends.
        for net, cell in self.drivers.items():
            kind = self.types[cell]
            if kind in _LAUNCH_NS and (kind != LUT or cell in self.memories):
                arcs[net].append((_START, NONE, _LAUNCH_NS[kind]))
        for cell, pin, wire, ns in loads:
            for end, delay in self._reached(cell, pin):
                arcs[end].append((self.inputs[cell][pin], wire, ns + delay))
        earlier = {end: [start for start, _, _ in into] for end, into in arcs.items()}
        try:
            order = list(graphlib.TopologicalSorter(earlier).static_order())
        except graphlib.CycleError:
            raise BuildError("the design has a loop of logic with no register in it") from None
        nodes = {node: number for number, node in enumerate(dict.fromkeys([_START, _END, *order]))}
        return [(nodes[a], nodes[b], wire, ns) for b in order for a, wire, ns in arcs.get(b, ())]

    def is_lut_input(self, cell: str, pin: str) -> bool:
        return self.types[cell] == LUT and pin.startswith("A")

    def _reached(self, cell: str, pin: str) -> Iterator[tuple[object, float]]:
        """The nets that a cell's input leads to, or the end of a path, and how long that takes."""
        kind, outputs = self.types[cell], self.outputs[cell]
        if kind == CARRY:
            first = pin[-1] if pin[-1].isdigit() else "0"
            delay = _CARRY_IN_NS if pin == "CIN" else _CARRY_START_NS
            for output, net in outputs.items():
                if output[-1] >= first:
                    yield net, delay + _CARRY_OUT_NS * output.startswith("O")
        elif self.is_lut_input(cell, pin):
            yield from ((net, _LUT_NS) for net in outputs.values())
        else:
            yield _END, _SETUP_NS.get(pin if kind == FLOP else kind, 0)


def _pins(cells: Mapping[str, Any], direction: str) -> dict[str, dict[str, int]]:
    """The net on each connected pin of each cell."""
    return {
        name: {
            pin: nets[0]
            for pin, nets in cell["connections"].items()
            if nets and cell["port_directions"][pin] == direction
        }
        for name, cell in cells.items()
    }
