"""Files that users bring."""

from __future__ import annotations

import codecs

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


def encoding_of(start: bytes) -> tuple[bytes, str]:
    marks = _BYTE_ORDER_MARKS.items()
    return next(((mark, name) for mark, name in marks if start.startswith(mark)), (b"", "utf-8"))
