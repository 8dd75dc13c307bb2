"""Sweep files: measurements as JSON lines, each with a checksum, and only ever appended to."""

from __future__ import annotations

import codecs
import dataclasses
import functools
import json
import os
import re
import warnings
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._boards import Area
from .._errors import InvalidInput
from .._flows.cache import digest
from .._flows.design import design_header, kernel_sources
from .._overlay import Overlay
from .._overlay.files import from_table
from .._paths import HLS

SHIPPED = Path(__file__).with_name("measured.jsonl")

_FORMAT_KEY, _FORMAT = "ntru_accel_sweep", 1
_OPENING = '{"' + _FORMAT_KEY
_MAX_FILE_BYTES = 1 << 26
_MAX_LINE_CHARACTERS = 1 << 16
_DIGEST_CHARACTERS = 16

# Strings come first, since one may hold what looks like a comment.
_TOKEN_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\\n])*")|//[^\n]*|/\*.*?\*/|(\w+|\S)', re.DOTALL)


@dataclass(frozen=True)
class Record:
    """What has been measured of one compute unit."""

    core: Overlay
    source: str  # `fingerprint` at the time
    verilog: str  # `code_digest` of what was simulated and synthesised
    clocks: Mapping[str, float]  # in RTL, by `Workload._label`
    areas: Mapping[str, Area]  # from Yosys, by family
    held_out: bool = False  # from the area model's fit

    def updated_by(self, later: Record) -> Record:
        clocks, areas = {**self.clocks, **later.clocks}, {**self.areas, **later.areas}
        return dataclasses.replace(later, clocks=clocks, areas=areas)

    def line(self) -> str:
        fields = {
            _FORMAT_KEY: _FORMAT,
            "design": self.core._settings(),
            "source": self.source,
            "verilog": self.verilog,
            "held_out": self.held_out,
            "yosys": {family: area._asdict() for family, area in self.areas.items()},
            "rtl": {label: round(clocks, 3) for label, clocks in self.clocks.items()},
        }
        return json.dumps({**fields, "crc32": _checksum(fields)}) + "\n"


def code_digest(texts: Iterable[str]) -> str:
    """Of C++ or Verilog, without its comments and white space."""
    return digest(map(_tokens, texts))[:_DIGEST_CHARACTERS]


@functools.lru_cache(maxsize=256)
def _tokens(text: str) -> str:
    return " ".join(filter(None, map("".join, _TOKEN_OR_COMMENT.findall(text))))


def fingerprint(core: Overlay) -> str:
    """Changes with the source that this design point is made from."""
    sources = [*kernel_sources(core), HLS / "rtl" / "fifo.v"]
    return code_digest([design_header(core), *(path.read_text("utf-8") for path in sources)])


def merged(records: Iterable[Record]) -> dict[Overlay, Record]:
    """One record a core, from those that still describe the kernel source."""
    result: dict[Overlay, Record] = {}
    for record in records:
        if record.source == fingerprint(record.core):
            result[record.core] = result.get(record.core, record).updated_by(record)
    return result


def read(path: Path) -> list[Record]:
    """Every intact record, with a warning for each other. A missing file has none."""
    records = []
    for number, line in enumerate(_text_of(path).split("\n"), 1):
        # Damage to a line ending must not cost the point after it.
        for piece in re.split(f"(?={re.escape(_OPENING)})", line):
            try:
                if piece.strip():
                    records.append(_parse(piece))
            except InvalidInput as error:
                warnings.warn(f"{path}, line {number}: skipped a point: {error}", stacklevel=2)
    return records


def append(path: Path, text: str) -> None:
    try:
        with path.open("a+b") as file:
            file.seek(max(0, file.tell() - 1))
            if text and file.read(1) not in (b"", b"\n"):  # A write was cut short.
                text = "\n" + text
            file.write(text.encode())
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise InvalidInput(f"cannot write sweep file {path}: {error.strerror}") from None


def _text_of(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_FILE_BYTES + 1)
    except FileNotFoundError:
        return ""
    except (OSError, ValueError) as error:
        raise InvalidInput(f"cannot read sweep file {path}: {error}") from None
    if len(data) > _MAX_FILE_BYTES:
        raise InvalidInput(f"{path} has over {_MAX_FILE_BYTES} bytes, so it is not a sweep file")
    # Records are ASCII. Without its zero bytes, so is UTF-16, and lines added to it later.
    for mark in (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        data = data.removeprefix(mark)
    text = re.sub("\r\n?", "\n", data.replace(b"\0", b"").decode("ascii", errors="replace"))
    # Appending would spoil a file of another kind. Damage leaves one end of a record.
    if (
        _FORMAT_KEY not in text
        and '"crc32": ' not in text
        and not _OPENING.startswith(text.strip())
    ):
        raise InvalidInput(f"{path} is not a sweep file, which has a JSON line for each point")
    return text


def _parse(text: str) -> Record:
    try:
        fields = json.JSONDecoder().raw_decode(text.strip()[:_MAX_LINE_CHARACTERS])[0]
        if fields.pop("crc32") != _checksum(fields):
            raise InvalidInput("it is damaged")
        if fields[_FORMAT_KEY] != _FORMAT:
            raise InvalidInput(f"it has format {fields[_FORMAT_KEY]}; this release reads {_FORMAT}")
        return Record(
            core=from_table("measured", fields["design"]),
            source=fields["source"],
            verilog=fields["verilog"],
            clocks={label: float(clocks) for label, clocks in fields["rtl"].items()},
            areas={family: Area(**area) for family, area in fields["yosys"].items()},
            held_out=fields["held_out"],
        )
    except InvalidInput:
        raise
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise InvalidInput("it is damaged") from None


def _checksum(fields: Any) -> str:
    # Through float, since JSON tools write 950.0 as 950.
    numbers_alike = json.loads(json.dumps(fields), parse_int=float)
    return f"{zlib.crc32(json.dumps(numbers_alike, sort_keys=True).encode()):08x}"
