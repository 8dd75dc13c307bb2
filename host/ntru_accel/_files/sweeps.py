"""How to tell a sweep file. No output replaces one, since the code that it measured may be gone."""

from __future__ import annotations

from pathlib import Path

from .._support.text import encoding_of

FORMAT_KEY = "ntru_accel_sweep"
MAX_LINE_BYTES = 1 << 16


def holds_sweep(path: Path) -> bool:
    with path.open("rb") as file:
        return f'"{FORMAT_KEY}":'.encode() in as_ascii(file.read(MAX_LINE_BYTES))


def as_ascii(data: bytes) -> bytes:
    # Records are ASCII. Without its zero bytes, so is UTF-16, and lines added to it later.
    return data.removeprefix(encoding_of(data)[0]).replace(b"\0", b"")
