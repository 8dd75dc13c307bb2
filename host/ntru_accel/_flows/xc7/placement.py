"""The placement problem that annealer.cpp solves, from the netlist that nextpnr has packed.

nextpnr's own placer takes the PS7 for a point, hardly counts a LUT's delay, and ends with a greedy
pass. Ours only proposes: nextpnr checks each cell's place before it routes.

A slice has four quarters, each with a LUT and a flip-flop. An *item* is what moves as one: a LUT, a
flip-flop, a LUT with the flip-flop that it feeds, or a *block* that fills a site.
"""

from __future__ import annotations

import enum
import graphlib
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ..._support.errors import BuildError
from ..._tools.cache import cached
from ..._tools.programs import CXX
from .database import Database
from .primitives import HOLD_BUFFER

_NONE = -1
_START, _END = "start", "end"
_QUARTERS = "ABCD"
_LUT, _FLOP, _CARRY = "SLICE_LUTX", "SLICE_FFX", "CARRY4"
_BLOCK_RAM, _PS7 = "RAMB18E1_RAMB18E1", "PS7_PS7"
# The PS7's wires are numbered by row, from these rows of its edge.
_FIRST_ROWS = {"PSS": 0, "PSS1": 40, "PSS2": 80}

# Nanoseconds at the slow corner, with the mean delay of a site's pins. Only their proportions
# matter here, since the finished bits are timed apart.
_LUT_NS, _CARRY_IN_NS, _CARRY_START_NS, _CARRY_OUT_NS = 0.25, 0.12, 0.6, 0.35
_LAUNCH_NS = {_FLOP: 0.55, _LUT: 1.3, _BLOCK_RAM: 2.45, _PS7: 1.6}
_SETUP_NS = {"D": 0.1, "CE": 0.45, "SR": 0.85, _LUT: 0.9, _BLOCK_RAM: 0.7, _PS7: 1.2}
_FAN_OUT_NS = 0.03  # Times the root of the number of loads.


class _Kind(enum.IntEnum):
    """As in annealer.cpp. The first three are also the kinds of site."""

    SLICE = 0
    MEMORY_SLICE = 1
    BLOCK_RAM = 2
    LUT = 3
    FLOP = 4
    LUT_AND_FLOP = 5
    FIXED = 6


class _Site(NamedTuple):
    name: str  # nextpnr's.
    kind: _Kind
    x: int
    y: int
    above: str | None  # Where a carry chain goes on.


@dataclass
class _Item:
    kind: _Kind
    bels: dict[str, str] = field(default_factory=dict)  # By cell. "@" stands for the quarter.
    controls: int = _NONE
    next: int = _NONE
    at: tuple[int, int] = (0, 0)


class Solution(NamedTuple):
    bels: dict[str, str]  # Where each cell goes.
    latest_pins: dict[str, str]  # Of each LUT outside a block, the input that changes last.


def annealer() -> Path:
    source = Path(__file__).with_name("annealer.cpp")

    def compile_into(folder: Path) -> None:
        CXX.run(["-std=c++17", "-O2", source, "-o", folder / "annealer"], deadline=1800)

    return cached("annealer", [source], compile_into, maker=CXX.version()) / "annealer"


class Problem:
    def __init__(self, packed: Mapping[str, Any], database: Database) -> None:
        self._types = {name: cell["type"] for name, cell in packed["cells"].items()}
        self._inputs, self._outputs = _pins(packed, "input"), _pins(packed, "output")
        self._drivers = {net: cell for cell, pins in self._outputs.items() for net in pins.values()}
        self._memories = {
            name for name, cell in packed["cells"].items() if "X_LUT_AS_DRAM" in cell["attributes"]
        }
        self._sites = list(_sites(database))
        self._items: list[_Item] = []
        self._item_of: dict[str, int] = {}  # By cell, or by the PS7's pin.
        self._control_sets: dict[tuple[int | None, ...], int] = {}
        self._add_carry_chains()
        self._add_memories()
        self._add_logic()
        self._add_ps7(_ps7_pins(database))
        self._sources = {net: item for _, _, net, item in self._ends(self._outputs)}
        self._loads = [end for end in self._ends(self._inputs) if end[2] in self._sources]
        # A wire takes a net to an item.
        self._wires = list(dict.fromkeys((net, item) for _, _, net, item in self._loads))

    def text(self) -> str:
        """Four lists, each after its length: sites, items, wires and timing arcs."""
        numbers = {site.name: number for number, site in enumerate(self._sites)}
        sites = [(s.kind, s.x, s.y, numbers.get(s.above or "", _NONE)) for s in self._sites]
        items = [(item.kind, item.controls, item.next, *item.at) for item in self._items]
        lines: list[str] = []
        for rows in (sites, items, *self._wires_and_arcs()):
            lines += [str(len(rows)), *(" ".join(f"{each:.7g}" for each in row) for row in rows)]
        return "\n".join(lines) + "\n"

    def read(self, text: str) -> Solution:
        """An empty text leaves every cell to nextpnr."""
        if not text:
            return Solution({}, {})
        lines = text.splitlines()
        places = [map(int, line.split()) for line in lines[: len(self._items)]]
        times = dict(zip(self._wires, map(float, lines[len(self._items) :]), strict=True))
        solution = Solution({}, {})
        for number, (item, (site, quarter)) in enumerate(zip(self._items, places, strict=True)):
            for cell, bel in item.bels.items():
                place = bel.replace("@", _QUARTERS[quarter])
                solution.bels[cell] = f"{self._sites[site].name}.{place}"
                if bel == "@6LUT" and not cell.startswith(HOLD_BUFFER):
                    pins = self._inputs[cell].items()
                    timed = [(times[net, number], p) for p, net in pins if (net, number) in times]
                    solution.latest_pins.update((cell, pin) for _, pin in sorted(timed)[-1:])
        return solution

    def _cells(self, kind: str) -> list[str]:
        """Those that are in no item yet."""
        return [c for c, its in self._types.items() if its == kind and c not in self._item_of]

    def _new(self, kind: _Kind) -> int:
        self._items.append(_Item(kind))
        return len(self._items) - 1

    def _join(self, item: int, cell: str, bel: str) -> None:
        self._items[item].bels[cell] = bel
        self._item_of[cell] = item
        if self._types[cell] == _FLOP:
            self._items[item].controls = self._controls(cell)

    def _controls(self, flop: str) -> int:
        nets = tuple(map(self._inputs[flop].get, ("CK", "CE", "SR")))
        return self._control_sets.setdefault(nets, len(self._control_sets))

    def _add_carry_chains(self) -> None:
        """The packer has given each input of a CARRY4 a LUT that feeds nothing else."""
        flops = {self._inputs[flop].get("D"): flop for flop in self._cells(_FLOP)}
        carries = self._cells(_CARRY)
        for carry in carries:
            item = self._new(_Kind.SLICE)
            self._join(item, carry, "CARRY4")
            for bit, quarter in enumerate(_QUARTERS):
                for pin, bel in ((f"S{bit}", "6LUT"), (f"DI{bit}", "5LUT")):
                    if pin in self._inputs[carry]:
                        self._join(item, self._drivers[self._inputs[carry][pin]], quarter + bel)
                flop = flops.get(self._outputs[carry].get(f"O{bit}", _NONE))
                if flop and self._items[item].controls in (_NONE, self._controls(flop)):
                    self._join(item, flop, f"{quarter}FF")
        for carry in carries:
            below = self._drivers.get(self._inputs[carry].get("CIN", _NONE), "")
            if self._types.get(below) == _CARRY:
                self._items[self._item_of[below]].next = self._item_of[carry]

    def _add_memories(self) -> None:
        slices: dict[str, int] = defaultdict(lambda: self._new(_Kind.MEMORY_SLICE))
        for cell in sorted(self._memories):  # Named MEMORY/DPR<quarter>, then _<half> if 32 deep.
            memory, _, part = cell.rpartition("/DPR")
            bel = _QUARTERS[int(part[0])] + ("5LUT" if part[1:] == "_0" else "6LUT")
            self._join(slices[memory], cell, bel)
        for cell in self._cells(_BLOCK_RAM):
            self._join(self._new(_Kind.BLOCK_RAM), cell, "RAMB18E1")

    def _add_logic(self) -> None:
        for flop in self._cells(_FLOP):
            lut = self._drivers.get(self._inputs[flop].get("D", _NONE), "")
            is_free = self._types.get(lut) == _LUT and lut not in self._item_of
            item = self._new(_Kind.LUT_AND_FLOP if is_free else _Kind.FLOP)
            self._join(item, flop, "@FF")
            if is_free:
                self._join(item, lut, "@6LUT")
        for lut in self._cells(_LUT):
            self._join(self._new(_Kind.LUT), lut, "@6LUT")

    def _add_ps7(self, places: Mapping[str, tuple[int, int]]) -> None:
        for cell in self._cells(_PS7):
            for pin in [p for p in (*self._inputs[cell], *self._outputs[cell]) if p in places]:
                self._item_of[pin] = self._new(_Kind.FIXED)
                self._items[-1].at = places[pin]

    def _ends(self, pins: Mapping[str, Mapping[str, int]]) -> Iterator[tuple[str, str, int, int]]:
        """The cell, pin, net and item of each. Constants and the clock's buffer are in no item."""
        for cell, nets in pins.items():
            for pin, net in nets.items():
                item = self._item_of.get(pin if self._types[cell] == _PS7 else cell)
                if item is not None:
                    yield cell, pin, net, item

    def _wires_and_arcs(self) -> tuple[list[tuple[float, ...]], list[tuple[float, ...]]]:
        sources, pairs = self._sources, self._wires
        fan_out = Counter(net for net, _ in pairs)
        numbers = {pair: number for number, pair in enumerate(pairs)}
        # The tree that reaches n loads is about this share of the n straight wires.
        wires = [(sources[n], item, min(1, 1.4 / math.sqrt(fan_out[n]))) for n, item in pairs]

        arcs: dict[object, list[tuple[object, int, float]]] = defaultdict(list)  # By their ends.
        for cell, _, net, _ in self._ends(self._outputs):
            kind = self._types[cell]
            if kind not in (_LUT, _CARRY) or cell in self._memories:
                arcs[net].append((_START, _NONE, _LAUNCH_NS[kind]))
        for cell, pin, net, item in self._loads:
            is_inside = pin == "CIN" or (sources[net] == item and re.fullmatch(r"D|S\d|DI\d", pin))
            wire = _NONE if is_inside else numbers[net, item]
            load = 0 if is_inside else _FAN_OUT_NS * math.sqrt(fan_out[net])
            for end, delay in self._reached(cell, pin):
                arcs[end].append((net, wire, load + delay))
        earlier = {end: [start for start, _, _ in into] for end, into in arcs.items()}
        try:
            order = list(graphlib.TopologicalSorter(earlier).static_order())
        except graphlib.CycleError:
            raise BuildError("the design has a loop of logic with no register in it") from None
        nodes = {node: number for number, node in enumerate(dict.fromkeys([_START, _END, *order]))}
        timed = [(nodes[a], nodes[b], wire, ns) for b in order for a, wire, ns in arcs.get(b, ())]
        return [*wires], [*timed]

    def _reached(self, cell: str, pin: str) -> Iterator[tuple[object, float]]:
        """The nets that a cell's input leads to, or the end of a path, and how long that takes."""
        kind, outputs = self._types[cell], self._outputs[cell]
        if kind == _CARRY:
            first = pin[-1] if pin[-1].isdigit() else "0"
            delay = _CARRY_IN_NS if pin == "CIN" else _CARRY_START_NS
            for output, net in outputs.items():
                if output[-1] >= first:
                    yield net, delay + _CARRY_OUT_NS * output.startswith("O")
        elif kind == _LUT and pin.startswith("A"):
            yield from ((net, _LUT_NS) for net in outputs.values())
        else:
            yield _END, _SETUP_NS.get(pin if kind == _FLOP else kind, 0)


def _pins(packed: Mapping[str, Any], direction: str) -> dict[str, dict[str, int]]:
    """The net on each connected pin of each cell."""
    return {
        name: {
            pin: nets[0]
            for pin, nets in cell["connections"].items()
            if nets and cell["port_directions"][pin] == direction
        }
        for name, cell in packed["cells"].items()
    }


def _position(tile: str) -> tuple[int, int]:
    """The column and row of its switch box."""
    x, y = re.findall(r"\d+", tile)[-2:]
    return int(x), int(y)


def _sites(database: Database) -> Iterator[_Site]:
    for name, tile in database.tiles.items():
        (x, y), column, row = _position(name), tile.x, tile.y
        for half in (0, 1):
            if tile.kind.startswith("CLB"):
                is_memory = tile.kind.startswith("CLBLM") and half == 0
                here, above = (f"X{column}Y{row - up}/SLICE_X{half}Y0" for up in (0, 1))
                yield _Site(here, _Kind.MEMORY_SLICE if is_memory else _Kind.SLICE, x, y, above)
            elif tile.kind in ("BRAM_L", "BRAM_R"):  # Five rows high.
                here = f"X{column}Y{row}/RAMB18_X0Y{half}"
                yield _Site(here, _Kind.BLOCK_RAM, x, y + 1 + 2 * half, None)


def _ps7_pins(database: Database) -> dict[str, tuple[int, int]]:
    """Where each pin meets the fabric."""
    x, bottom = min(_position(tile.name) for tile in database.tiles_by_kind["INT_INTERFACE_PSS_L"])
    places = {}
    for pip in database.read_json("tile_type_PSS2.json")["pips"].values():
        pin, wire = sorted((pip["src_wire"], pip["dst_wire"]))
        row = re.fullmatch(r"(PSS\d?)_(?:IMUX_B|LOGIC_OUTS)\d+_(\d+)", wire)
        if row and pin.startswith("PS7_"):
            places[pin.removeprefix("PS7_")] = x, bottom + _FIRST_ROWS[row[1]] + int(row[2])
    return places
