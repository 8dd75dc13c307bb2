"""Between Yosys and nextpnr: what nextpnr would write wrongly is refused, and hold is mended."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ..._support.errors import Unsupported

HOLD_BUFFER = "$hold$"  # How their names start.

_SAFE = re.compile(r"LUT[1-6]|INV|CARRY4|FD[RS]E|RAM32M|RAM64M|RAMB18E1|BUFG|PS7")
# nextpnr writes each of these without a warning.
_FAULTS = {
    "DSP48E1": "leaves some of its mode pins open",
    "RAMB36E1": "leaves out one of its width settings",
    "SRL16E": "writes its contents wrongly",
    "SRLC32E": "writes its contents wrongly",
}
_FAULTY_SETTINGS = (
    (r"RAM\d+M", r"INIT_[A-D]", "contents, which nextpnr loses"),
    (r"RAM\d+M", r"IS_WCLK_INVERTED", "an inverted write clock, which nextpnr is not known to set"),
    (r"RAMB18E1", r"DO[AB]_REG", "an output register, whose clock nextpnr inverts"),
    (r"RAMB18E1", r"(INIT|SRVAL)_[AB]", "an output value, which nextpnr writes as 0"),
)


def check(module: Mapping[str, Any]) -> None:
    for name, cell in module["cells"].items():
        for fault in _faults(cell):
            raise Unsupported(f"the open flow cannot build {cell['type']} {name}: {fault}")


def _faults(cell: Mapping[str, Any]) -> Iterator[str]:
    kind = cell["type"]
    if kind in _FAULTS:
        yield f"nextpnr {_FAULTS[kind]}"
    if not _SAFE.fullmatch(kind):
        yield "nextpnr is not known to write this primitive rightly"
    nets = [nets[0] for pin, nets in cell["connections"].items() if re.fullmatch(r"I\d", pin)]
    if kind.startswith("LUT") and len(set(nets)) < len(nets):
        yield "it has one net on two pins, for which nextpnr writes a wrong truth table"
    for kinds, keys, fault in _FAULTY_SETTINGS:
        values = (value for key, value in cell["parameters"].items() if re.fullmatch(keys, key))
        if re.fullmatch(kinds, kind) and any("1" in str(value) for value in values):
            yield f"it has {fault}"


def with_hold_buffers(module: Mapping[str, Any]) -> dict[str, Any]:
    """A block RAM holds its data longer than a flip-flop next door does, so a LUT goes between.

    nextpnr reports hold violations, but mends none.
    """
    cells, names = dict(module["cells"]), dict(module["netnames"])
    early = {cell["connections"]["Q"][0] for cell in cells.values() if cell["type"][:2] == "FD"}
    last = max(net for name in names.values() for net in name["bits"] if isinstance(net, int))
    late: dict[int, int] = {}
    for name, cell in module["cells"].items():
        if cell["type"] == "RAMB18E1":
            data = {
                pin: [late.setdefault(n, last + 1 + len(late)) if n in early else n for n in nets]
                for pin, nets in cell["connections"].items()
                if pin.startswith("DI")
            }
            cells[name] = {**cell, "connections": {**cell["connections"], **data}}
    for source, delayed in late.items():
        cells[f"{HOLD_BUFFER}{source}"] = {
            "type": "LUT1",
            "parameters": {"INIT": "10"},
            "attributes": {},
            "port_directions": {"I0": "input", "O": "output"},
            "connections": {"I0": [source], "O": [delayed]},
        }
        names[f"$held${source}"] = {"bits": [delayed], "attributes": {}}
    return {**module, "cells": cells, "netnames": names}
