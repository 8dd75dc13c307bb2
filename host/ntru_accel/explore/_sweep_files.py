"""Sweep files: a record on each line, only ever appended to."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from .._files import user_path
from .._files.sweeps import FORMAT_KEY, MAX_LINE_BYTES, as_ascii
from .._support.errors import InvalidInput
from .._tools.system import is_write_protected
from ._fingerprints import Fingerprints
from ._records import LaterFormat, Measurements, Record, parse

SHIPPED = Path(__file__).with_name("measured.jsonl")

MAX_BYTES = 1 << 26
MAX_LINES = 250_000  # More than the points that fit into MAX_BYTES.
MAX_DAMAGED_BYTES = 1 << 20

_OPENING = f'{{"{FORMAT_KEY}"'.encode()
_LINES_NAMED = 3


@dataclass
class _Contents:
    records: list[Record] = field(default_factory=list)
    skipped: list[tuple[int, str]] = field(default_factory=list)  # Each line's number, and why.
    intact: int = 0  # Lines of any format.
    foreign: int = 0  # Lines that bear no trace of a record.
    starts_foreign: bool = False


def checked_path(file: object) -> Path:
    if not isinstance(file, str | os.PathLike):
        raise InvalidInput(f"a sweep file is a path, not {type(file).__name__}")
    return user_path(file).absolute()


def shipped(now: Fingerprints) -> Measurements:
    return Measurements(read(SHIPPED), now)


def read(path: Path, *, missing_ok: bool = True) -> list[Record]:
    """Every intact record, with one warning for all other lines."""
    contents = _contents_of(path, missing_ok)
    if skipped := contents.skipped:
        named = [f"line {number} {why}" for number, why in skipped[:_LINES_NAMED]]
        named += ["..."] * (len(skipped) > _LINES_NAMED)
        count = "a point" if len(skipped) == 1 else f"{len(skipped):,} lines"
        warnings.warn(f"{path}: skipped {count}: {', '.join(named)}", stacklevel=3)
    return contents.records


def check_appendable(path: Path) -> None:
    """The refusals of `append`, ahead of a long measurement."""
    contents = _contents_of(path, missing_ok=True)
    if contents.starts_foreign and contents.foreign > contents.intact:
        raise InvalidInput(
            f"{path} is not a sweep file, though it holds some points: name another file"
        )
    append(path, "")


def append(path: Path, line: str) -> None:
    """Add a whole line, or leave the file as it was."""
    try:
        if path.exists() and is_write_protected(path):
            raise InvalidInput(f"cannot write sweep file {path}: it is write-protected")
        with path.open("a+b", buffering=0) as file:
            size = file.seek(0, os.SEEK_END)
            if size + (len(line) + 1 if line else MAX_LINE_BYTES) > MAX_BYTES:
                raise InvalidInput(f"sweep file {path} is full, at {size:,} bytes: name another")
            file.seek(max(0, size - 1))
            was_cut_short = line and file.read(1) not in (b"", b"\n")
            data = ("\n" + line if was_cut_short else line).encode()
            written = 0
            try:
                while written < len(data):
                    written += file.write(data[written:])
            except OSError:
                if written and file.tell() == os.fstat(file.fileno()).st_size:
                    file.truncate(file.tell() - written)  # Unless another sweep has added a line.
                raise
            os.fsync(file.fileno())
    except OSError as error:
        raise InvalidInput(f"cannot write sweep file {path}: {error.strerror}") from None


def _contents_of(path: Path, missing_ok: bool) -> _Contents:
    data = _bytes_of(path, missing_ok)
    contents, damaged_bytes = _Contents(), 0
    for number, line in _lines(path, as_ascii(data)):
        try:
            record = parse(line)
        except LaterFormat as later:
            contents.intact += 1
            contents.skipped.append((number, str(later)))
            continue
        if record is not None:
            contents.intact += 1
            contents.records.append(record)
            continue
        if _is_foreign(line):
            contents.foreign += 1
            contents.starts_foreign |= not (contents.intact or contents.skipped)
        contents.skipped.append((number, "is damaged"))
        damaged_bytes += len(line)
        if damaged_bytes > MAX_DAMAGED_BYTES:
            raise _not_a_sweep_file(
                path, f"by line {number:,}, over {MAX_DAMAGED_BYTES >> 20} MiB of it are no points"
            )
    if not contents.intact and (contents.foreign or (b"\0" in data and not contents.skipped)):
        raise _not_a_sweep_file(path, "none of its lines is a measured point in JSON")
    return contents


def _bytes_of(path: Path, missing_ok: bool) -> bytes:
    try:
        # A pipe could keep us waiting for ever.
        if path.exists() and not path.is_file() and str(path) != os.devnull:
            raise _not_a_sweep_file(path, "it is a folder, a pipe or a device")
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            if size > MAX_BYTES:
                raise _not_a_sweep_file(path, f"it has over {MAX_BYTES >> 20} MiB")
            return file.read(size)
    except OSError as error:
        if missing_ok and isinstance(error, FileNotFoundError):
            return b""
        raise InvalidInput(f"cannot read sweep file {path}: {error.strerror}") from None


def _lines(path: Path, text: bytes) -> Iterator[tuple[int, bytes]]:
    """Those that are not blank, with their numbers."""
    if max(map(text.count, (b"\n", b"\r", _OPENING))) > MAX_LINES:
        raise _not_a_sweep_file(path, f"it has over {MAX_LINES:,} lines")
    for number, line in enumerate(text.splitlines(), 1):
        # Damage to a line ending must not cost the point after it.
        first, *others = line.split(_OPENING)
        for piece in (first, *(_OPENING + other for other in others)):
            if stripped := piece.strip():
                yield number, stripped


def _is_foreign(line: bytes) -> bool:
    """Damage leaves at least one end of a record."""
    has_start = _OPENING.startswith(line[: len(_OPENING)])
    return not has_start and not all(key in line for key in (b'"verilog":', b'"crc32":'))


def _not_a_sweep_file(path: Path, reason: str) -> InvalidInput:
    return InvalidInput(f"{path} is not a sweep file: {reason}")
