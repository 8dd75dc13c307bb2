"""Boards: those in boards.toml, and users' own. docs/own-board.md explains each key."""

from __future__ import annotations

import dataclasses
import functools
import math
import os
import re
import reprlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from .._files import user_path
from .._support.errors import InvalidInput
from .._support.integers import is_integer
from .._support.names import checked_name
from .._support.tables import html_table
from . import toml_files

FORMAT = 1
MAX_UNITS = 32

# By kind and family: what its ports are called, and an example. All these texts go into scripts.
_PORTS = {
    ("zynq", "xc7"): (r"S_AXI_HP[0-3]", "S_AXI_HP0"),
    ("zynq", "xcup"): (r"S_AXI_HP[0-3]_FPD", "S_AXI_HP0_FPD"),
    ("alveo", "xcup"): (r"[A-Z]+\[[0-9]{1,2}(:[0-9]{1,2})?\]", "DDR[0]"),
}
PART = r"xc[a-z0-9]{2,30}(-[A-Za-z0-9]{1,10}){1,4}"
# A unit has two masters. The open flow's wrapper has no arbiter, one SmartConnect reaches the
# registers of 16 units, and Vitis joins up to 15 masters to a bank (UG1700).
_MOST_UNITS_PER_PORT = {("zynq", "xc7"): 1, ("zynq", "xcup"): 4, ("alveo", "xcup"): 7}
_MOST_SLRS = 4


class Area(NamedTuple):
    lut: int
    ff: int
    bram18: int
    dsp: int


class Slr(NamedTuple):
    """What the platform leaves of one die of a large chip."""

    capacity: Area
    ports: tuple[str, ...] = ()  # Those that its units may use. With none, they may use any.


@dataclass(frozen=True, kw_only=True)
class Board:
    """A board or card. Each key of its file is an attribute. Get one from `Board.load`."""

    name: str
    kind: str  # "zynq" runs a .bit through PYNQ, "alveo" an .xclbin through XRT.
    family: str  # "xc7" or "xcup"
    part: str
    platform: str  # Vivado's board part without its version, or the Vitis platform.
    shell: str | None = None  # What `xbmgmt program --shell` must load after every boot.
    clock_mhz: float  # What a build asks for by default.
    capacity: Area
    slrs: tuple[Slr, ...] = ()
    usable_share: float = 0.8  # Of each resource. The rest is for routing and memory controllers.
    ports: tuple[str, ...]  # HP ports or memory banks, in the order in which units take them.
    units_per_port: int = 1
    port_bits: int  # As the fabric sees a port. Reads and writes each have this width.
    port_limit_gb_per_s: float = math.inf  # Where the memory behind a port is slower than that.
    memory_gb_per_s: float  # All ports together.
    pcie_gb_per_s: float | None = None  # Each way. None where the host shares the memory.

    def __post_init__(self) -> None:
        checked_name(self.name)
        if self.kind not in ("zynq", "alveo"):
            raise _wrong("kind", "zynq or alveo", self.kind)
        if self.family not in ("xc7", "xcup") or (self.kind, self.family) not in _PORTS:
            raise _wrong("family", "xcup, or xc7 for a Zynq-7000", self.family)
        # A data sheet's ordering code, such as XC7Z020-1CLG400C, has the grade first.
        if not _matches(PART, self.part) or re.search(r"-\dl?[a-z]{3,4}\d{3}", self.part, re.I):
            raise _wrong("part", "as Vivado names it, such as xc7z020clg400-1", self.part)
        if self.part.startswith("xc7") != (self.family == "xc7"):
            raise InvalidInput(f"part {self.part} is not of family {self.family}")
        self._check_platform()
        self._check_figures()
        ports = _checked_ports(self.ports, *_PORTS[self.kind, self.family])
        object.__setattr__(self, "ports", ports)
        object.__setattr__(self, "capacity", _checked_area(self.capacity, "capacity"))
        object.__setattr__(self, "slrs", self._checked_slrs())

    @staticmethod
    def load(board: str | os.PathLike[str] | Board) -> Board:
        """Return a shipped board by its name, or read a TOML file."""
        if isinstance(board, Board):
            return board
        if not isinstance(board, str | os.PathLike):
            raise InvalidInput(f"a board is a name or a path, not {type(board).__name__}")
        if isinstance(board, str) and board.lower() in boards():
            return boards()[board.lower()]
        return toml_files.read(user_path(board), "board", boards, _from_file)

    def replace(self, **keys: Any) -> Board:
        """Return the board that differs in these keys, as a file with `like` gives it."""
        changes = _plain(keys)
        toml_files.check_keys(changes, _KEYS, "a board")
        board = {key: getattr(self, key) for key in _KEYS}
        if "ports" in changes:
            ports = _checked_ports(changes["ports"], ".+", self.ports[0])
            board["slrs"] = [Slr(a, tuple(p for p in own if p in ports)) for a, own in self.slrs]
        if "capacity" in changes:
            board["slrs"] = ()
            if isinstance(given := changes["capacity"], Mapping):
                is_same_chip = chip_of(str(changes.get("part", self.part))) == chip_of(self.part)
                kept = self.capacity._asdict() if is_same_chip else {}
                changes["capacity"] = {**kept, **toml_files.with_plain_keys(given)}
        result = Board(**{**board, **changes})
        if "capacity" not in changes and chip_of(result.part) != chip_of(self.part):
            raise InvalidInput(
                f"capacity is missing: {self.name}'s is for {chip_of(self.part)}, and this board "
                f"has {chip_of(result.part)}"
            )
        return result

    @property
    def max_units(self) -> int:
        """The most compute units that its ports serve."""
        return min(MAX_UNITS, len(self.ports) * self.units_per_port)

    @property
    def suffixes(self) -> tuple[str, ...]:
        """Of the files that a build makes, the bitstream first."""
        return (".bit", ".hwh") if self.kind == "zynq" else (".xclbin",)

    def _repr_html_(self) -> str:
        rows = {key: getattr(self, key) for key in ("kind", "part", "platform", "clock_mhz")}
        rows |= {**self.capacity._asdict(), "SLRs": len(self.slrs) or None}
        rows |= {"ports": ", ".join(self.ports), "most compute units": self.max_units}
        return html_table(f"Board {self.name}", rows)

    def _check_platform(self) -> None:
        if self.kind == "zynq" and not _matches(r"[\w.*-]+(:[\w.*-]+){2}", self.platform):
            wanted = "Vivado's board part without its version, such as tul.com.tw:pynq-z2:part0"
            raise _wrong("platform", wanted, self.platform)
        if not _matches(r"[^-\s\x00-\x1f][^\x00-\x1f]{0,999}", self.platform):
            raise _wrong("platform", "a Vitis platform's name or its .xpfm file", self.platform)
        if self.shell is not None and not _matches(r"[\w./-]+", self.shell):
            raise _wrong("shell", "the path of a partition.xsabin", self.shell)

    def _check_figures(self) -> None:
        rate = 0.001, 100_000
        ranges = {"clock_mhz": (1, 1000), "usable_share": (0.01, 1), "memory_gb_per_s": rate}
        if self.port_limit_gb_per_s != math.inf:
            ranges["port_limit_gb_per_s"] = rate
        if self.pcie_gb_per_s is not None:
            ranges["pcie_gb_per_s"] = rate
        for key, (least, most) in ranges.items():
            value = getattr(self, key)
            if not ((is_integer(value) or isinstance(value, float)) and least <= value <= most):
                raise _wrong(key, f"a bare number from {least:g} to {most:g}", value)
        most = _MOST_UNITS_PER_PORT[self.kind, self.family]
        if type(self.units_per_port) is not int or not 1 <= self.units_per_port <= most:
            wanted = "1 on a Zynq-7000" if most == 1 else f"a whole number from 1 to {most}"
            raise _wrong("units_per_port", wanted, self.units_per_port)
        widest = 64 if self.family == "xc7" else 128 if self.kind == "zynq" else 512
        widths = [bits for bits in (32, 64, 128, 256, 512) if bits <= widest]
        if type(self.port_bits) is not int or self.port_bits not in widths:
            raise _wrong("port_bits", f"one of {', '.join(map(str, widths))}", self.port_bits)

    def _checked_slrs(self) -> tuple[Slr, ...]:
        if not isinstance(self.slrs, list | tuple) or len(self.slrs) > _MOST_SLRS:
            raise _wrong("slrs", f"a list of up to {_MOST_SLRS} tables", self.slrs)
        if self.slrs and self.kind != "alveo":
            raise InvalidInput("slrs is only for kind alveo")
        slrs = []
        for number, slr in enumerate(self.slrs):
            if isinstance(slr, Mapping):
                area = toml_files.with_plain_keys(slr)
                toml_files.check_keys(area, (*Area._fields, "ports"), f"SLR{number}")
                ports = area.pop("ports", ())
            else:
                area, ports = slr if isinstance(slr, Slr) else (slr, ())
            capacity = _checked_area(area, f"SLR{number}")
            ports = _checked_ports(ports, *_PORTS[self.kind, self.family]) if ports else ()
            if foreign := [port for port in ports if port not in self.ports]:
                raise InvalidInput(f"SLR{number} has {foreign[0]}, which is not among ports")
            slrs.append(Slr(capacity, ports))
        return tuple(slrs)


_KEYS = tuple(field.name for field in dataclasses.fields(Board))


@functools.cache
def boards() -> Mapping[str, Board]:
    tables = toml_files.table_in(Path(__file__).with_name("boards.toml").read_bytes())
    shipped: dict[str, Board] = {}
    for name, table in tables.items():
        like = table.pop("like", None)
        shipped[name] = (shipped[like].replace if like else Board)(name=name, **table)
    return shipped


def board_named(name: str) -> Board:
    return boards()[name.lower()]


def chip_of(part: str) -> str:
    """A part without its package and grade. Vivado drops the 7 series' "xc" in a .hwh."""
    name = part.lower().removeprefix("xc").partition("-")[0]
    return "xc" + re.sub(r"(?<=\d)(s?)[a-z]{2,3}\d{3,4}$", r"\1", name[:32])


def _from_file(stem: str, table: dict[str, Any]) -> Board:
    """The keys stand alone, or in one table that has the board's name, as in boards.toml."""
    values = toml_files.with_plain_keys(table)
    toml_files.check_format(values, FORMAT)
    names = [key for key in table if isinstance(table[key], dict)]
    if values and len(names) == len(values) and "capacity" not in values:
        if len(names) > 1:
            raise InvalidInput(f"it holds {len(names)} boards: give each a file of its own")
        stem = stem if names[0].lower() == "board" else names[0]
        values = toml_files.with_plain_keys(table[names[0]])
        toml_files.check_format(values, FORMAT)
    toml_files.check_keys(values, ("format", "like", *_KEYS), "a board")
    values = {"name": stem, **_plain(values)}
    if (like := values.pop("like", None)) is not None:
        if not isinstance(like, str) or like not in boards():
            hint = toml_files.nearest(str(like), boards())
            raise InvalidInput(f"{_wrong('like', 'one of ' + ', '.join(boards()), like)}{hint}")
        return boards()[like].replace(**values)
    needed = [f.name for f in dataclasses.fields(Board) if f.default is dataclasses.MISSING]
    if missing := [key for key in needed if key not in values]:
        raise InvalidInput(
            f"{', '.join(missing)} {'are' if missing[1:] else 'is'} missing: give every key, or "
            'start from a shipped board with a line such as like = "pynq-z2"'
        )
    return Board(**values)


def _plain(table: Mapping[str, Any]) -> dict[str, Any]:
    """Letter case counts only in a name, a path and a part's speed grade."""
    values = toml_files.with_plain_keys(table)
    for key, value in values.items():
        if isinstance(value, str):
            values[key] = (
                value.strip().lower() if key in ("kind", "family", "like") else value.strip()
            )
    if isinstance(part := values.get("part"), str):
        values["part"] = re.sub(r"-\dlv?\b", lambda grade: grade[0].upper(), part.lower())
    return values


def _checked_area(given: object, key: str) -> Area:
    amounts = given._asdict() if isinstance(given, Area) else given
    if not isinstance(amounts, Mapping):
        raise _wrong(
            key, "a table, as { lut = 53200, ff = 106400, bram18 = 280, dsp = 220 }", given
        )
    amounts = toml_files.with_plain_keys(amounts)
    if misplaced := [each for each in amounts if each in _KEYS]:
        raise InvalidInput(f"{misplaced[0]} has fallen into {key}: move it above that table")
    toml_files.check_keys(amounts, Area._fields, key)
    for resource in Area._fields:
        if resource not in amounts:
            raise InvalidInput(f"{resource} is missing from {key}")
        if not is_integer(amounts[resource]) or not 1 <= amounts[resource] <= 10**9:
            raise _wrong(f"{resource} in {key}", "a bare whole number from 1", amounts[resource])
    return Area(*(int(amounts[resource]) for resource in Area._fields))


def _checked_ports(given: object, pattern: str, example: str) -> tuple[str, ...]:
    listed = [given] if isinstance(given, str) else given
    if isinstance(listed, list | tuple) and all(isinstance(port, str) for port in listed):
        ports = tuple(port.strip().upper() for port in listed)
        if 0 < len(ports) == len(set(ports)) and all(_matches(pattern, port) for port in ports):
            return ports
    raise _wrong("ports", f'a list of different names, such as ["{example}"]', given)


def _matches(pattern: str, value: object) -> bool:
    return isinstance(value, str) and re.fullmatch(pattern, value, re.ASCII) is not None


def _wrong(key: str, wanted: str, value: object) -> InvalidInput:
    return InvalidInput(f"{key} must be {wanted}, not {reprlib.repr(value)}")
