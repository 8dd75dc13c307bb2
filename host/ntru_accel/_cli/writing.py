"""A command's output."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import BinaryIO, TypeAlias

from .._errors import Error
from .._files import whole_file
from .._files.paths import STANDARD_OUTPUT
from .reading import STANDARD_STREAM

WriteLine: TypeAlias = Callable[[bytes], None]

_LINES_A_WRITE = 256


def output(path: str, *, private: bool = False) -> contextlib.AbstractContextManager[BinaryIO]:
    """Open a command's output, which is standard output for "-"."""
    return whole_file(
        STANDARD_OUTPUT if path == STANDARD_STREAM else path, replace=True, secret=private
    )


@contextlib.contextmanager
def line_writer(file: BinaryIO) -> Iterator[WriteLine]:
    """Gather lines into large writes. Those before one of our errors are still written."""
    lines: list[bytes] = []

    def flush() -> None:
        data = b"\n".join([*lines, b""])
        lines.clear()
        file.write(data)

    def write_line(line: bytes) -> None:
        lines.append(line)
        if len(lines) == _LINES_A_WRITE:
            flush()

    try:
        yield write_line
    except Error:
        flush()
        raise
    flush()
    file.flush()  # So that a failure comes before any other output takes its name.
