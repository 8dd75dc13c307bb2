"""Reading the logs and reports of Vitis and Vivado.

Area is a dictionary of lut, lut_memory, ff, bram18 and dsp. A report that lacks a figure raises
Failure, so that a change of format never passes for success.
"""

from __future__ import annotations

import contextlib
import re
import struct
from collections.abc import Iterator
from struct import Struct
from typing import Any

from .runner import Failure

_PIPELINED = re.compile(r"Pipelining result ?: Target II = (\w+), Final II = (\d+).*")
_NOT_PIPELINED = re.compile(r"Unable to satisfy pipeline directive|constraints were NOT satisfied")
_PRAGMA = re.compile(r"pragma|directive", re.IGNORECASE)
_REFUSED = re.compile(
    r"ignor|unexpected|unknown|invalid|unsupported|not supported|cannot|not applied", re.IGNORECASE
)
_AMD_HEADERS = "/common/technology/autopilot/"

# From XRT's xclbin.h.
_SECTION_COUNT_AT, _SECTION_COUNT, _SECTION = 448, Struct("<I4x"), Struct("<I20xQ8x")
_CLOCK_COUNT, _CLOCK = Struct("<h"), Struct("<HB133x")
_CLOCKS_SECTION, _DATA_CLOCK = 11, 1


def missed_intervals(log: str) -> list[str]:
    """The lines of a synthesis log that show a loop taking more clocks a step than was asked."""
    results = list(_PIPELINED.finditer(log))
    missed = [found[0] for found in results if found[1].isdigit() and int(found[2]) > int(found[1])]
    missed = missed or [line for line in log.splitlines() if _NOT_PIPELINED.search(line)]
    return missed if missed or results else ["the log shows no pipelined loop"]


def ignored_pragmas(log: str) -> list[str]:
    warnings = re.findall(r"^(?:CRITICAL )?WARNING: (.*)", log, re.MULTILINE)
    return [
        line
        for line in dict.fromkeys(warnings)
        if _PRAGMA.search(line) and _REFUSED.search(line) and _AMD_HEADERS not in line
    ]


def hls_version(csynth_xml: str) -> str:
    return _first(r"<ReportVersion>\s*<Version>([^<]+)", csynth_xml, "the release")


def hls_period_ns(csynth_xml: str) -> float:
    return float(_first(r"<EstimatedClockPeriod>([\d.]+)<", csynth_xml, "the clock period"))


def hls_area(csynth_xml: str) -> dict[str, Any]:
    """The top's estimate, which comes before those of its modules."""
    used = _first(r"(?s)<AreaEstimates>\s*<Resources>(.*?)</Resources>", csynth_xml, "the area")
    tags = {"lut": "LUT", "ff": "FF", "bram18": "BRAM_18K", "dsp": "DSP"}
    area = {key: int(_first(rf"<{tag}>(\d+)<", used, tag)) for key, tag in tags.items()}
    return {**area, "lut_memory": None}


def vivado_area(utilization: str) -> dict[str, Any]:
    """From report_utilization. The 7 series has slices where UltraScale has CLBs."""

    def used(site: str) -> float:
        return float(_first(rf"\| +{site}\*? +\| +([\d.]+) ", utilization, site))

    return {
        "lut": int(used("(?:Slice|CLB) LUTs")),
        "lut_memory": int(used("LUT as Memory")),
        "ff": int(used("(?:Slice|CLB) Registers")),
        "bram18": int(2 * used("Block RAM Tile")),
        "dsp": int(used("DSPs")),
    }


def kernel_area(utilization: str) -> dict[str, Any]:
    """From the linker's report of all compute units, without the platform."""
    names = _first(r"\| Name +\|(.*)\|", utilization, "the table").split("|")
    cells = _first(r"\| +Used Resources +\|(.*)\|", utilization, "Used Resources").split("|")
    row = "".join(f"|{name.strip()}={cell.strip()}" for name, cell in zip(names, cells))  # noqa: B905

    def used(name: str) -> float:
        return float(_first(rf"\|{name}=([\d.]+)", row, name))

    return {
        "lut": int(used("LUT")),
        "lut_memory": int(used("LUTAsMem")),
        "ff": int(used("REG")),
        "bram18": int(2 * used("BRAM")),
        "dsp": int(used("DSP")),
    }


def slacks_ns(timing_summary: str) -> tuple[float, float, float]:
    """The whole design's worst setup, hold and pulse-width slack."""
    pattern = r"Design Timing Summary[^W]*WNS\(ns\).*\n[- ]+\n((?: +-?[\d.]+){9})"
    row = _first(pattern, timing_summary, "the timing summary").split()
    return float(row[0]), float(row[4]), float(row[8])


def kernel_clock_mhz(xclbin: bytes) -> int:
    """The linker lowers this clock if it missed timing."""
    with contextlib.suppress(struct.error):
        for kind, start in _table(xclbin, _SECTION_COUNT_AT, _SECTION_COUNT, _SECTION):
            if kind == _CLOCKS_SECTION:
                for mhz, role in _table(xclbin, start, _CLOCK_COUNT, _CLOCK):
                    if role == _DATA_CLOCK:
                        return int(mhz)
    raise Failure("cannot find the kernels' clock in the xclbin")


def _table(data: bytes, start: int, count: Struct, row: Struct) -> Iterator[tuple[int, ...]]:
    (rows,) = count.unpack_from(data, start)
    return (row.unpack_from(data, start + count.size + at * row.size) for at in range(rows))


def _first(pattern: str, text: str, what: str) -> str:
    found = re.search(pattern, text)
    if found is None:
        raise Failure(f"cannot find {what} in the tools' report")
    return found[1]
