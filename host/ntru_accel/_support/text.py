"""Bytes as text."""

import codecs
import io

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


def encoding_of(start: bytes) -> tuple[bytes, str]:
    marks = _BYTE_ORDER_MARKS.items()
    return next(((mark, name) for mark, name in marks if start.startswith(mark)), (b"", "utf-8"))


def text_of(data: bytes) -> str:
    """UTF-8, or UTF-16 with its mark, and any line ending. Other bytes become U+FFFD."""
    mark, encoding = encoding_of(data)
    return io.TextIOWrapper(io.BytesIO(data[len(mark) :]), encoding, "replace").read()
