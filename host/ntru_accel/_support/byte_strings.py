"""Byte strings as arguments."""

from __future__ import annotations

import contextlib
from typing import Any, TypeAlias

from .errors import InvalidInput

BytesLike: TypeAlias = "bytes | bytearray | memoryview"


def checked_bytes(value: Any, name: str) -> bytes:
    """Return the contents of a flat buffer of bytes, such as a bytearray or a uint8 vector."""
    if type(value) is bytes:
        return value
    # Not bytes(value), which would turn the number 5 into five zeros.
    with contextlib.suppress(TypeError, ValueError), memoryview(value) as view:
        if view.ndim == 1 and view.itemsize == 1:
            return view.tobytes()
    raise InvalidInput(f"{name} must be bytes, not {type(value).__name__}")
