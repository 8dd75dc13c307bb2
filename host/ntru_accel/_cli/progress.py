"""A progress bar on standard error, once the work on a file has taken a while."""

from __future__ import annotations

import contextlib
import os
import stat
from collections import deque
from collections.abc import Iterator
from typing import BinaryIO

from .reading import Line
from .writing import WriteLine

_DELAY_SECONDS = 1.0
_LINES_AN_UPDATE = 256


@contextlib.contextmanager
def with_bar(
    file: BinaryIO, lines: Iterator[Line], write_line: WriteLine
) -> Iterator[tuple[Iterator[Line], WriteLine]]:
    """Show how far into a regular file the results have got, or else count them."""
    from tqdm import tqdm

    status = os.fstat(file.fileno())
    size = status.st_size if stat.S_ISREG(status.st_mode) else None
    places: deque[int] = deque()  # Lines are read thousands ahead of their results.
    written = 0

    def marked() -> Iterator[Line]:
        for line in lines:
            if line.number % _LINES_AN_UPDATE == 0:
                places.append(file.tell() if size else line.number)
            yield line

    def write_and_advance(result: bytes) -> None:
        nonlocal written
        write_line(result)
        written += 1
        if written % _LINES_AN_UPDATE == 0:
            bar.update(places.popleft() - bar.n)

    unit = "B" if size else " lines"
    with tqdm(total=size, unit=unit, unit_scale=True, delay=_DELAY_SECONDS, leave=False) as bar:
        yield marked(), write_and_advance
