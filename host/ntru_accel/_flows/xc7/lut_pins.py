"""A LUT's pins differ by half a nanosecond, and nextpnr takes them all to be alike.

Its router may swap pins 1 to 5, or pass a signal through a spare LUT, so it is told what those
cost. It leaves pin 6, the fastest, as it finds it. Neither change can alter a design's logic
unnoticed, since the proof reads the finished bits.
"""

from __future__ import annotations

import struct
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..._tools.cache import cached

# Project X-Ray's, at the slow corner.
_PIN_PICOSECONDS = (530, 510, 360, 300, 120, 20)
_LUT_PICOSECONDS = 124

# nextpnr's chip file is records of 32-bit words. A list is an offset from itself, and a length.
_MAGIC_AND_VERSION = (0x00CA7CA7, 6)
_TILE_TYPES_AT, _SPEED_GRADES_AT = 28, 68  # In the root record.
_TILE_TYPE_BYTES, _PIPS_AT = 40, 20
_PIP_BYTES, _PIP_KIND_AT, _PIP_CLASS_AT, _PIP_DETAILS_AT = 24, 12, 16, 20
_CLASSES_AT, _CLASS_BYTES = 4, 52  # In a speed grade.
_SWAP, _PASS_THROUGH = 4, 5  # Kinds of pip.


def chip_with_pin_delays(chip: Path) -> Path:
    """A copy of nextpnr's chip file. One of a later version stays as it is."""

    def write_into(folder: Path) -> None:
        (folder / chip.name).write_bytes(_with_pin_delays(bytearray(chip.read_bytes())))

    return cached("xc7-chip", [chip, Path(__file__)], write_into) / chip.name


def _with_pin_delays(data: bytearray) -> bytearray:
    def word(at: int) -> int:
        return int.from_bytes(data[at : at + 4], "little", signed=True)

    def records(at: int, size: int) -> range:
        return range(at + word(at), at + word(at) + size * word(at + 4), size)

    root = word(0)
    if (word(root), word(root + 4)) != _MAGIC_AND_VERSION:
        return data
    # The classes of delay move to the file's end, where twelve more can follow them.
    list_at = root + _SPEED_GRADES_AT + word(root + _SPEED_GRADES_AT) + _CLASSES_AT
    classes = records(list_at, _CLASS_BYTES)
    delays = [extra + pin for extra in (0, _LUT_PICOSECONDS) for pin in _PIN_PICOSECONDS]
    data += bytes(-len(data) % 4)
    struct.pack_into("<2i", data, list_at, len(data) - list_at, len(classes) + len(delays))
    data += data[classes.start : classes.stop]
    for delay in delays:  # Its least and most at either corner. The least stays that of no pin.
        data += struct.pack("<4i", *2 * (min(_PIN_PICOSECONDS), delay)).ljust(_CLASS_BYTES, b"\0")

    for tile_type in records(root + _TILE_TYPES_AT, _TILE_TYPE_BYTES):
        for pip in records(tile_type + _PIPS_AT, _PIP_BYTES):
            kind = word(pip + _PIP_KIND_AT)
            if kind in (_SWAP, _PASS_THROUGH):
                setting = word(pip + _PIP_DETAILS_AT + word(pip + _PIP_DETAILS_AT) + 8)
                number = setting >> 4 & 15 if kind == _SWAP else 6 + (setting >> 1 & 7)
                struct.pack_into("<i", data, pip + _PIP_CLASS_AT, len(classes) + number)
    return data


def on_fastest_pins(placed: Mapping[str, Any], latest: Mapping[str, str]) -> dict[str, Any]:
    """`latest` names, for each LUT that has its site to itself, the pin that changes last."""
    cells = dict(placed["cells"])
    for name, pin in latest.items():
        cell = cells[name]
        swap = {pin: "A6", "A6": pin}
        # nextpnr makes the truth table from these attributes, which name each pin's logical input.
        swap |= {f"X_ORIG_PORT_{old}": f"X_ORIG_PORT_{new}" for old, new in swap.items()}
        cells[name] = cell | {
            table: {swap.get(key, key): value for key, value in cell[table].items()}
            for table in ("connections", "port_directions", "attributes")
        }
    return {**placed, "cells": cells}
