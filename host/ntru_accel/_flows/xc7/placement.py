"""The placement problem that annealer.cpp solves, from the netlist that nextpnr has packed.

nextpnr's own placer takes the PS7 for a point, hardly counts a LUT's delay, and ends with a greedy
pass. Ours only proposes: nextpnr checks each cell's place before it routes.

A slice has four quarters, each with a LUT and a flip-flop. An *item* is what moves as one: a LUT, a
flip-flop, a LUT with the flip-flop that it feeds, or a *block* that fills a site.
"""

from __future__ import annotations

import enum
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..._support.errors import BuildError
from .database import Database
from .packed_cells import BLOCK_RAM, CARRY, FLOP, LUT, NONE, PS7, Load, PackedCells, listed

_QUARTERS = "ABCD"
# The PS7's wires are numbered by row, from these rows of its edge.
_FIRST_ROWS = {"PSS": 0, "PSS1": 40, "PSS2": 80}

_LUT_PIN_NS = 0.13  # The mean, for inputs that are in a hurry.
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
    controls: int = NONE
    next: int = NONE
    at: tuple[int, int] = (0, 0)


class Problem:
    def __init__(self, packed: Mapping[str, Any], database: Database) -> None:
        self._packed = cells = PackedCells(packed)
        self._types, self._drivers = cells.types, cells.drivers
        self._inputs, self._outputs = cells.inputs, cells.outputs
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
        sites = [(s.kind, s.x, s.y, numbers.get(s.above or "", NONE)) for s in self._sites]
        items = [(item.kind, item.controls, item.next, *item.at) for item in self._items]
        lists = [listed(sites), listed(items), *map(listed, self._wires_and_arcs())]
        return "".join(f"{line}\n" for lines in lists for line in lines)

    def read(self, text: str) -> dict[str, str]:
        """Where each cell goes. The text is empty if the items do not fit."""
        if not text:  # nextpnr's own placer then fails too, or searches for hours.
            raise BuildError(
                f"the design is too dense for the open flow: it needs at least {self._slices():,} "
                f"of {sum(site.kind != _Kind.BLOCK_RAM for site in self._sites):,} slices, as this "
                "flow uses half of their flip-flops. Take fewer lanes or units, or --flow vivado"
            )
        places = [tuple(map(int, line.split())) for line in text.splitlines()]
        return {
            cell: f"{self._sites[site].name}.{bel.replace('@', _QUARTERS[quarter])}"
            for item, (site, quarter) in zip(self._items, places, strict=True)
            for cell, bel in item.bels.items()
        }

    def _slices(self) -> int:
        """The fewest that hold the items. A slice's flip-flops share their controls."""
        kinds = Counter(item.kind for item in self._items)
        flops = Counter(
            item.controls for item in self._items if item.kind in (_Kind.FLOP, _Kind.LUT_AND_FLOP)
        )
        for_flops = sum(math.ceil(count / len(_QUARTERS)) for count in flops.values())
        for_luts = math.ceil((kinds[_Kind.LUT] + kinds[_Kind.LUT_AND_FLOP]) / len(_QUARTERS))
        return kinds[_Kind.SLICE] + kinds[_Kind.MEMORY_SLICE] + max(for_flops, for_luts)

    def _cells(self, kind: str) -> list[str]:
        """Those that are in no item yet."""
        return [c for c, its in self._types.items() if its == kind and c not in self._item_of]

    def _new(self, kind: _Kind) -> int:
        self._items.append(_Item(kind))
        return len(self._items) - 1

    def _join(self, item: int, cell: str, bel: str) -> None:
        self._items[item].bels[cell] = bel
        self._item_of[cell] = item
        if self._types[cell] == FLOP:
            self._items[item].controls = self._controls(cell)

    def _controls(self, flop: str) -> int:
        nets = tuple(map(self._inputs[flop].get, ("CK", "CE", "SR")))
        return self._control_sets.setdefault(nets, len(self._control_sets))

    def _add_carry_chains(self) -> None:
        """The packer has given each input of a CARRY4 a LUT that feeds nothing else."""
        flops = {self._inputs[flop].get("D"): flop for flop in self._cells(FLOP)}
        carries = self._cells(CARRY)
        for carry in carries:
            item = self._new(_Kind.SLICE)
            self._join(item, carry, "CARRY4")
            for bit, quarter in enumerate(_QUARTERS):
                for pin, bel in ((f"S{bit}", "6LUT"), (f"DI{bit}", "5LUT")):
                    if pin in self._inputs[carry]:
                        self._join(item, self._drivers[self._inputs[carry][pin]], quarter + bel)
                flop = flops.get(self._outputs[carry].get(f"O{bit}", NONE))
                if flop and self._items[item].controls in (NONE, self._controls(flop)):
                    self._join(item, flop, f"{quarter}FF")
        for carry in carries:
            below = self._drivers.get(self._inputs[carry].get("CIN", NONE), "")
            if self._types.get(below) == CARRY:
                self._items[self._item_of[below]].next = self._item_of[carry]

    def _add_memories(self) -> None:
        slices: dict[str, int] = defaultdict(lambda: self._new(_Kind.MEMORY_SLICE))
        for cell in sorted(
            self._packed.memories
        ):  # Named MEMORY/DPR<quarter>, then _<half> if 32 deep.
            memory, _, part = cell.rpartition("/DPR")
            bel = _QUARTERS[int(part[0])] + ("5LUT" if part[1:] == "_0" else "6LUT")
            self._join(slices[memory], cell, bel)
        for cell in self._cells(BLOCK_RAM):
            self._join(self._new(_Kind.BLOCK_RAM), cell, "RAMB18E1")

    def _add_logic(self) -> None:
        for flop in self._cells(FLOP):
            lut = self._drivers.get(self._inputs[flop].get("D", NONE), "")
            is_free = self._types.get(lut) == LUT and lut not in self._item_of
            item = self._new(_Kind.LUT_AND_FLOP if is_free else _Kind.FLOP)
            self._join(item, flop, "@FF")
            if is_free:
                self._join(item, lut, "@6LUT")
        for lut in self._cells(LUT):
            self._join(self._new(_Kind.LUT), lut, "@6LUT")

    def _add_ps7(self, places: Mapping[str, tuple[int, int]]) -> None:
        for cell in self._cells(PS7):
            for pin in [p for p in (*self._inputs[cell], *self._outputs[cell]) if p in places]:
                self._item_of[pin] = self._new(_Kind.FIXED)
                self._items[-1].at = places[pin]

    def _ends(self, pins: Mapping[str, Mapping[str, int]]) -> Iterator[tuple[str, str, int, int]]:
        """The cell, pin, net and item of each. Constants and the clock's buffer are in no item."""
        for cell, nets in pins.items():
            for pin, net in nets.items():
                item = self._item_of.get(pin if self._types[cell] == PS7 else cell)
                if item is not None:
                    yield cell, pin, net, item

    def _wires_and_arcs(self) -> tuple[list[tuple[float, ...]], list[tuple[float, ...]]]:
        sources, pairs = self._sources, self._wires
        fan_out = Counter(net for net, _ in pairs)
        numbers = {pair: number for number, pair in enumerate(pairs)}
        # The tree that reaches n loads is about this share of the n straight wires.
        wires = [(sources[n], item, min(1, 1.4 / math.sqrt(fan_out[n]))) for n, item in pairs]

        loads = []
        for cell, pin, net, item in self._loads:
            if pin == "CIN" or (sources[net] == item and re.fullmatch(r"D|S\d|DI\d", pin)):
                loads.append(Load(cell, pin, NONE))
            else:
                ns = _FAN_OUT_NS * math.sqrt(fan_out[net])
                ns += _LUT_PIN_NS * self._packed.is_lut_input(cell, pin)
                loads.append(Load(cell, pin, numbers[net, item], ns))
        return [*wires], [*self._packed.arcs(loads)]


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
