"""Reading the logs and reports of Vitis and Vivado.

Area is a dictionary of lut, lut_memory, ff, bram18 and dsp. A report that lacks a figure raises
BuildError, so that a change of format never passes for success. Every repeat in a pattern that
could run past a line's end has a bound, so a search takes time in proportion to the text.
"""

from __future__ import annotations

import contextlib
import re
import struct
from collections.abc import Iterator
from pathlib import Path
from struct import Struct
from typing import IO, Any, NamedTuple

from ...._support.errors import BuildError

_NUMBER = r"-?\d{1,12}(?:\.\d{1,12})?"
_MODULE = re.compile(r"Implementing module '([^']{1,999})'")
_RENAMED = re.compile(r"(?:Renaming function|function name) '([^']{1,9999})' to '([^']{1,999})'")
_STAGE = re.compile(r"stage_(\w{1,99}?)_end")  # NTRU_STAGE puts this in a process's name.
_SOURCE_LINE = re.compile(r"\b(?:dataflow|lib|shell|engines|schemes)[/\\][\w/\\]{1,99}\.hpp:\d+")
_PIPELINED = re.compile(r"Pipelining result ?: Target II = (\d{1,9}|NA), Final II = (\d{1,9}).*")
_PRAGMA = re.compile(r"pragma|directive", re.IGNORECASE)
_REFUSED = re.compile(
    r"ignor|unexpected|unknown|invalid|unsupported|not supported|cannot|not applied", re.IGNORECASE
)
_AMD_HEADERS = "/common/technology/autopilot/"
_QUOTED_PLACES = 3
_UNKNOWN = "unknown"

# From XRT's xclbin.h.
_SECTION_COUNT_AT, _SECTION_COUNT, _SECTION = 448, Struct("<I4x"), Struct("<I20xQ8x")
_CLOCK_COUNT, _CLOCK = Struct("<H"), Struct("<HB133x")
_CLOCKS_SECTION, _DATA_CLOCK = 11, 1
_MOST_ROWS = 0x10000


class MissedInterval(NamedTuple):
    stage: str  # Vitis's name for the module, where that does not tell the stage.
    interval: int | None
    evidence: str

    def __str__(self) -> str:
        return self.evidence if self.stage == _UNKNOWN else f"stage {self.stage}: {self.evidence}"


def missed_intervals(log: str) -> list[MissedInterval]:
    """The loops of a synthesis log that take more clocks a step than was asked."""
    stages: dict[str, str] = {}  # By the name that Vitis has shortened a process's to.
    missed, unspecific, pipelined = [], [], False
    stage = _UNKNOWN
    places: dict[str, None] = {}
    for line in log.splitlines():
        if found := _RENAMED.search(line):
            stages[found[2].replace(".", "_")] = _stage_in(found[1].replace(".", "_"), stages)
        elif found := _MODULE.search(line):
            stage, places = _stage_in(found[1], stages), {}
        elif "II Violation" in line:
            places.update(dict.fromkeys(_SOURCE_LINE.findall(line)))
        elif found := _PIPELINED.search(line):
            pipelined = True
            if found[1] != "NA" and int(found[2]) > int(found[1]):
                lines = [place for place in places if "vitis.hpp" not in place][:_QUOTED_PLACES]
                where = f", at {' and '.join(lines)}" if lines else ""
                missed.append(MissedInterval(stage, int(found[2]), found[0] + where))
        elif "Unable to satisfy pipeline directive" in line:
            missed.append(MissedInterval(stage, None, line))
        elif "constraints were NOT satisfied" in line:
            unspecific.append(MissedInterval(_UNKNOWN, None, line))
    if not pipelined:
        unspecific.append(MissedInterval(_UNKNOWN, None, "the log shows no pipelined loop"))
    return missed or unspecific


def _stage_in(module: str, stages: dict[str, str]) -> str:
    found = _STAGE.search(module)
    return found[1] if found else stages.get(module.partition("_Pipeline_")[0], module)


def ignored_pragmas(log: str) -> list[str]:
    warnings = re.findall(r"^(?:CRITICAL )?WARNING: (.*)", log, re.MULTILINE)
    return [
        line
        for line in dict.fromkeys(warnings)
        if _PRAGMA.search(line) and _REFUSED.search(line)
        if _AMD_HEADERS not in line.replace("\\", "/")
    ]


def hls_version(csynth_xml: str) -> str:
    return _first(r"<ReportVersion>\s*<Version>([^<]{1,99})", csynth_xml, "the release")


def vivado_version(report: str) -> str:
    return _first(r"Tool Version {0,9}: Vivado v\.([\d.]{1,20})", report, "the release")


def hls_period_ns(csynth_xml: str) -> float:
    return float(_first(rf"<EstimatedClockPeriod>({_NUMBER})<", csynth_xml, "the clock period"))


def clock_mhz(hertz: str) -> float:
    return round(float(_first(r"\A\s*([1-9]\d{5,8}(?:\.\d*)?)\s*\Z", hertz, "the clock")) / 1e6, 3)


def hls_area(csynth_xml: str) -> dict[str, Any]:
    """The top's estimate, which comes before those of its modules."""
    used = _first(r"(?s)<AreaEstimates>\s*<Resources>(.{0,999}?)</Res", csynth_xml, "the area")
    tags = {"lut": "LUT", "ff": "FF", "bram18": "BRAM_18K", "dsp": "DSP"}
    area = {key: int(_first(rf"<{tag}>(\d{{1,12}})<", used, tag)) for key, tag in tags.items()}
    return {**area, "lut_memory": None}


def vivado_area(utilization: str) -> dict[str, Any]:
    """From report_utilization. The 7 series has slices where UltraScale has CLBs."""
    sites = "(?:Slice|CLB) LUTs", "LUT as Memory", "(?:Slice|CLB) Registers", "Block RAM Tile"
    cells = (_first(rf"\| +{s}\*? +\| +({_NUMBER}) ", utilization, s) for s in (*sites, "DSPs"))
    return _area(*map(float, cells))


def kernel_area(utilization: str) -> dict[str, Any]:
    """From the linker's report of all compute units, without the platform."""
    names = _first(r"\| Name +\|(.{0,999})\|", utilization, "the table").split("|")
    cells = _first(r"\| +Used Resources +\|(.{0,999})\|", utilization, "Used Resources").split("|")
    row = "".join(f"|{name.strip()}={cell.strip()}" for name, cell in zip(names, cells))  # noqa: B905
    columns = "LUT", "LUTAsMem", "REG", "BRAM", "DSP"
    return _area(*(float(_first(rf"\|{name}=({_NUMBER})", row, name)) for name in columns))


def _area(lut: float, memory: float, ff: float, bram36: float, dsp: float) -> dict[str, Any]:
    area = {"lut": lut, "lut_memory": memory, "ff": ff, "bram18": 2 * bram36, "dsp": dsp}
    return {key: int(used) for key, used in area.items()}


def slacks_ns(timing_summary: str) -> tuple[float, float, float]:
    """The whole design's worst setup, hold and pulse-width slack."""
    pattern = (
        rf"Design Timing Summary[^W]{{0,999}}WNS\(ns\).{{0,999}}\n[- ]+\n((?: +{_NUMBER}){{9}})"
    )
    row = _first(pattern, timing_summary, "the timing summary").split()
    return float(row[0]), float(row[4]), float(row[8])


def kernel_clock_mhz(xclbin: Path) -> int:
    """The linker lowers this clock if it missed timing."""
    damage = struct.error, OverflowError, ValueError, OSError
    with xclbin.open("rb") as file, contextlib.suppress(*damage):
        sections = dict(_table(file, _SECTION_COUNT_AT, _SECTION_COUNT, _SECTION))
        if _CLOCKS_SECTION in sections:
            for mhz, role in _table(file, sections[_CLOCKS_SECTION], _CLOCK_COUNT, _CLOCK):
                if role == _DATA_CLOCK and mhz:
                    return int(mhz)
    raise BuildError("cannot find the kernels' clock in the xclbin")


def _table(file: IO[bytes], start: int, count: Struct, row: Struct) -> Iterator[tuple[int, int]]:
    file.seek(start)
    (rows,) = count.unpack(file.read(count.size))
    return row.iter_unpack(file.read(row.size * min(rows, _MOST_ROWS)))


def _first(pattern: str, text: str, what: str) -> str:
    found = re.search(pattern, text)
    if found is None:
        raise BuildError(f"cannot find {what} in the tools' report")
    return found[1]
