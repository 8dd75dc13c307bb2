"""The routing problem that router.cpp solves, from the netlist that nextpnr has placed.

nextpnr's own router is slow on nets with many loads, does not count the delay from a net's source
to where a branch leaves it, and takes a LUT's pins to be alike. Ours routes all but the clock.
It cannot alter a design's logic unnoticed, since the proof reads the finished bits.

A *connection* takes a net to one of several wires in a site, of which any will do.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from .packed_cells import Load, PackedCells, listed
from .primitives import HOLD_BUFFER

_LUT_PIN_NS = {"1": 0.53, "2": 0.51, "3": 0.36, "4": 0.3, "5": 0.12, "6": 0.02}  # Project X-Ray's.
_CLOCK_BUFFER = "BUFGCTRL"
_CONSTANTS = {"PSEUDO_GND": "GND_WIRE", "PSEUDO_VCC": "VCC_WIRE"}


class Problem:
    """`wires` has nextpnr's name for the wire at each pin of each cell."""

    def __init__(self, placed: Mapping[str, Any], wires: Mapping[str, Mapping[str, str]]) -> None:
        self._placed, self._wires, self._cells = placed, wires, PackedCells(placed)
        cells = self._cells
        self._bels = {
            name: cell["attributes"]["NEXTPNR_BEL"] for name, cell in placed["cells"].items()
        }
        self._taken_bels = set(self._bels.values())
        self._sources = {
            net: _CONSTANTS.get(cells.types[cell]) or wires[cell][pin]
            for cell, pins in cells.outputs.items()
            for pin, net in pins.items()
            if cells.types[cell] != _CLOCK_BUFFER
        }
        # The cells and pins of each connection, by its net and wire. Two LUTs may share a pin.
        nets: dict[int, dict[str, list[tuple[str, str]]]] = defaultdict(lambda: defaultdict(list))
        for cell, pins in cells.inputs.items():
            for pin, net in pins.items():
                if net in self._sources and cells.types[cell] != _CLOCK_BUFFER:
                    nets[net][wires[cell][pin]].append((cell, pin))
        self._nets = dict(sorted(nets.items(), key=lambda net: -len(net[1])))
        self._connections = [ends for net in self._nets.values() for ends in net.values()]

    def text(self) -> str:
        """The nets, each with its source and its connections, and then the timing arcs."""
        lines = [str(len(self._nets))]
        for net, connections in self._nets.items():
            lines.append(f"{self._sources[net]} {len(connections)}")
            for ends in connections.values():
                choices = self._choices(*ends[0])
                lines.append(" ".join([str(len(choices)), *(f"{w} {ns}" for w, ns in choices)]))
        loads = (Load(*end, wire) for wire, ends in enumerate(self._connections) for end in ends)
        return "\n".join([*lines, *listed(self._cells.arcs(loads)), ""])

    def routed(self, solution: str) -> dict[str, Any]:
        """The netlist with its routes, and with each LUT's inputs on the pins that they reach."""
        lines = solution.splitlines()
        routes = dict(zip(self._nets, lines[: len(self._nets)], strict=True))
        moves: dict[str, dict[str, str]] = defaultdict(dict)
        for ends, taken in zip(self._connections, lines[len(self._nets) :], strict=True):
            for cell, pin in ends:
                if self._cells.is_lut_input(cell, pin):
                    moves[cell][pin] = "A" + self._choices(*ends[0])[int(taken)][0][-1]
        cells = {name: _moved(self._placed["cells"][name], pins) for name, pins in moves.items()}
        names = {
            name: net | {"attributes": net["attributes"] | {"ROUTING": routes[net["bits"][0]]}}
            for name, net in self._placed["netnames"].items()
            if net["bits"][0] in routes
        }
        return {
            **self._placed,
            "cells": self._placed["cells"] | cells,
            "netnames": self._placed["netnames"] | names,
        }

    def _choices(self, cell: str, pin: str) -> list[tuple[str, float]]:
        """The wires that would do for a pin, and the delay of each."""
        wire = self._wires[cell][pin]
        if not self._cells.is_lut_input(cell, pin):
            return [(wire, 0)]
        is_split = f"{self._bels[cell][:-4]}5LUT" in self._taken_bels  # Then pin 6 is held high.
        if cell in self._cells.memories or (is_split and pin == "A6"):
            numbers = pin[1]
        else:
            numbers = "1234" if cell.startswith(HOLD_BUFFER) else "12345" if is_split else "123456"
        return [(wire[:-1] + number, _LUT_PIN_NS[number]) for number in numbers]


def _moved(lut: Mapping[str, Any], pins: Mapping[str, str]) -> dict[str, Any]:
    # nextpnr makes the truth table from these attributes, which name each pin's logical input.
    names = {**pins, **{f"X_ORIG_PORT_{old}": f"X_ORIG_PORT_{new}" for old, new in pins.items()}}
    return {
        **lut,
        **{
            table: {key: value for key, value in lut[table].items() if key not in names}
            | {new: lut[table][old] for old, new in names.items() if old in lut[table]}
            for table in ("connections", "port_directions", "attributes")
        },
    }
