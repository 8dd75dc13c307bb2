"""The boards in boards.toml."""

from __future__ import annotations

import functools
import math
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from .._support.errors import InvalidInput

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib


class Area(NamedTuple):
    lut: int
    ff: int
    bram18: int
    dsp: int


@dataclass(frozen=True, kw_only=True)
class Board:
    name: str
    kind: str  # "zynq" runs a .bit through PYNQ, "alveo" an .xclbin through XRT.
    family: str  # "xc7" or "xcup"
    part: str
    platform: str  # Vivado's board part without its version, or the Vitis platform.
    shell: str | None = None  # What `xbmgmt program --shell` must load after every boot.
    clock_mhz: int  # What a build asks for by default.
    capacity: Area
    ports: tuple[str, ...]  # HP ports or memory banks. Unit i has ports[i] to itself.
    port_bits: int  # As the fabric sees a port. Reads and writes each have this width.
    port_limit_gb_per_s: float = math.inf  # Where the memory behind a port is slower than that.
    memory_gb_per_s: float  # All ports together.
    pcie_gb_per_s: float | None = None  # Each way. None where the host shares the memory.

    @property
    def suffixes(self) -> tuple[str, ...]:
        """Of the files that a build makes, the bitstream first."""
        return (".bit", ".hwh") if self.kind == "zynq" else (".xclbin",)


@functools.cache
def boards() -> Mapping[str, Board]:
    tables = tomllib.loads(Path(__file__).with_name("boards.toml").read_text(encoding="utf-8"))
    for table in tables.values():
        table.update(capacity=Area(**table["capacity"]), ports=tuple(table["ports"]))
    return {name: Board(name=name, **table) for name, table in tables.items()}


def board_named(name: str) -> Board:
    try:
        return boards()[name.lower()]
    except KeyError:
        raise InvalidInput(f"no board {name!r}: name one of {', '.join(boards())}") from None
