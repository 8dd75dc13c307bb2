"""What has been measured of one design, and the line of JSON that keeps it."""

from __future__ import annotations

import dataclasses
import json
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from .._files.sweeps import FORMAT_KEY, MAX_LINE_BYTES
from .._hardware import Overlay, engine_of, from_table
from .._hardware.boards import Area
from .._hardware.engine import Engine
from .._support.errors import InvalidInput
from ._fingerprints import Fingerprints

FORMAT = 1
MAX_BRACKETS = 64  # A line has 7, and one more for each family. This also bounds its nesting.

KERNEL, LOWERING = "the kernel", "the lowering"
SCRIPT, YOSYS_VERSION = "the synthesis script", "Yosys's version"

_LARGEST_FIGURE = 10**12


class RetiredDesign:
    """A stored design that this release does not accept. Each of its keys is an attribute."""

    constant_time = False  # Nothing is left that could vouch for it.

    def __init__(self, settings: Mapping[str, Any], reason: str) -> None:
        self._stored, self._reason = dict(settings), reason
        # Its share of a board follows from these.
        self.bus_bits = int(_figure(settings.get("bus_bits", Engine.bus_bits), 1))
        self.compute_units = int(_figure(settings.get("compute_units", 1), 1))
        keys = (f"{key}{value}" for key, value in settings.items() if key != "engine")
        self.name = "-".join([settings["engine"], *keys])

    def __getattr__(self, key: str) -> Any:
        try:
            return vars(self)["_stored"][key]
        except KeyError:
            raise AttributeError(f"a retired design has no {key!r}") from None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, RetiredDesign) and self._stored == other._stored

    def __hash__(self) -> int:
        return hash(frozenset(self._stored.items()))

    def __repr__(self) -> str:
        return f"<Retired design {self.name!r}>"


def settings_of(core: Overlay | RetiredDesign) -> dict[str, Any]:
    return dict(core._stored) if isinstance(core, RetiredDesign) else engine_of(core).settings()


@dataclass(frozen=True, kw_only=True)
class Record:
    """One compute unit. Lines that lack the fields with defaults are valid too."""

    core: Overlay | RetiredDesign
    clocks: Mapping[str, float]  # In RTL, by the workload's label.
    latencies: Mapping[str, float] = field(default_factory=dict)  # Likewise, of one operation.
    areas: Mapping[str, Area]  # From Yosys, by family.
    held_out: bool = False  # From the area model's fit.
    board: str = ""  # Of the sweep that measured it.
    clock_mhz: float = 0

    verilog: str  # A digest of what was simulated and synthesised.
    # `Fingerprints` at the time.
    source: str
    lowering: str = ""
    scripts: Mapping[str, str] = field(default_factory=dict)  # By family.
    yosys_version: str = ""
    tools: Mapping[str, str] = field(
        default_factory=dict
    )  # The versions of those that count clocks.

    def stamped(self, now: Fingerprints) -> Record:
        """With the claim that today's code gives these figures."""
        assert isinstance(self.core, Overlay)
        return dataclasses.replace(
            self,
            source=now.kernel(self.core),
            lowering=now.lowering,
            scripts={family: now.script(family) for family in self.areas},
            yosys_version=now.yosys,
        )

    def changes(self, now: Fingerprints) -> list[str]:
        """What has changed since. Code of which the line has no fingerprint counts as changed."""
        if not isinstance(self.core, Overlay):
            return [KERNEL]
        changed = {
            KERNEL: self.source != now.kernel(self.core),
            LOWERING: self.lowering != now.lowering,
            SCRIPT: any(self.scripts.get(f) != now.script(f) for f in self.areas),
            YOSYS_VERSION: bool(self.areas) and self.yosys_version != now.yosys,
        }
        return [what for what, has_changed in changed.items() if has_changed]

    def updated_by(self, later: Record) -> Record:
        return dataclasses.replace(
            later,
            clocks={**self.clocks, **later.clocks},
            latencies={**self.latencies, **later.latencies},
            tools={**self.tools, **later.tools},
            areas={**self.areas, **later.areas},
            scripts={**self.scripts, **later.scripts},
        )

    def line(self) -> str:
        fields = {
            FORMAT_KEY: FORMAT,
            "design": settings_of(self.core),
            "source": self.source,
            "lowering": self.lowering,
            "verilog": self.verilog,
            "scripts": self.scripts,
            "yosys_version": self.yosys_version,
            "held_out": self.held_out,
            **({"board": self.board, "clock_mhz": self.clock_mhz} if self.board else {}),
            "yosys": {family: area._asdict() for family, area in self.areas.items()},
            "rtl": {label: round(clocks, 3) for label, clocks in self.clocks.items()},
            "latency": self.latencies,
            "tools": self.tools,
        }
        return json.dumps({**fields, "crc32": _checksum(fields)}) + "\n"


class Measurements:
    """Stored records, sorted into those that still hold and those that are set aside."""

    def __init__(self, records: Iterable[Record], now: Fingerprints) -> None:
        self.current: dict[Overlay, Record] = {}
        self.outdated: list[Record] = []
        self._changes: dict[str, None] = {}
        for record in records:
            if changes := record.changes(now):
                self.outdated.append(record)
                self._changes |= dict.fromkeys(changes)
            else:
                self.add(record)

    def add(self, record: Record) -> None:
        assert isinstance(record.core, Overlay)
        self.current[record.core] = self.current.get(record.core, record).updated_by(record)

    def notice(self, whose: str) -> str:
        count, (*others, last) = len(self.outdated), self._changes
        changes = f"{', '.join(others)} or {last}" if others else last
        points = "1 outdated point" if count == 1 else f"{count:,} outdated points"
        return f"Set aside {points} of {whose}: {changes} has changed since."


class LaterFormat(Exception):
    """An intact line that a later release wrote."""


def parse(line: bytes) -> Record | None:
    """None if the line is damaged, or is none of ours."""
    line = line[:MAX_LINE_BYTES]
    if FORMAT_KEY.encode() not in line or line.count(b"{") + line.count(b"[") > MAX_BRACKETS:
        return None
    try:
        fields = json.JSONDecoder().raw_decode(line.decode("ascii", errors="replace"))[0]
        if fields.pop("crc32") != _checksum(fields):
            return None
        if fields[FORMAT_KEY] != FORMAT:
            raise LaterFormat(f"has format {fields[FORMAT_KEY]:d}; this release reads {FORMAT}")
        return Record(
            core=_design(fields["design"]),
            clocks={label: _figure(clocks, 0.001) for label, clocks in fields["rtl"].items()},
            latencies={k: _figure(clocks, 1) for k, clocks in fields.get("latency", {}).items()},
            tools={tool: str(version) for tool, version in fields.get("tools", {}).items()},
            areas={
                family: Area(*(int(_figure(area[resource], 0)) for resource in Area._fields))
                for family, area in fields["yosys"].items()
            },
            held_out=bool(fields["held_out"]),
            clock_mhz=_figure(fields.get("clock_mhz", 0), 0),
            verilog=str(fields["verilog"]),
            source=str(fields["source"]),
            scripts=dict(fields.get("scripts", {})),
            **{key: str(fields.get(key, "")) for key in ("board", "lowering", "yosys_version")},
        )
    except (ValueError, KeyError, TypeError, AttributeError):
        return None


def _design(table: dict[str, Any]) -> Overlay | RetiredDesign:
    # JSON tools may write 16 as 16.0.
    settings = {k: int(_figure(v, 0)) if type(v) is float else v for k, v in table.items()}
    if not all(isinstance(value, str | int) for value in settings.values()):
        raise TypeError
    try:
        return from_table("measured", settings)
    except InvalidInput as error:
        return RetiredDesign(settings, str(error))


def _figure(value: float, least: float) -> float:
    if not least <= value <= _LARGEST_FIGURE:
        raise ValueError
    return float(value)


def _checksum(fields: Any) -> str:
    # Through float, since JSON tools write 950.0 as 950.
    numbers_alike = json.loads(json.dumps(fields), parse_int=float)
    return f"{zlib.crc32(json.dumps(numbers_alike, sort_keys=True).encode()):08x}"
