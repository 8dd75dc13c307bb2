"""How to tell a sweep file. No output replaces one, since the code that it measured may be gone."""

from __future__ import annotations

import codecs
from pathlib import Path

FORMAT_KEY = "ntru_accel_sweep"
MAX_LINE_BYTES = 1 << 16


def holds_sweep(path: Path) -> bool:
    with path.open("rb") as file:
        return f'"{FORMAT_KEY}":'.encode() in as_ascii(file.read(MAX_LINE_BYTES))


def as_ascii(data: bytes) -> bytes:
    # Records are ASCII. Without its zero bytes, so is UTF-16, and lines added to it later.
    for mark in (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        data = data.removeprefix(mark)
    return data.translate(None, b"\0") if b"\0" in data else data
