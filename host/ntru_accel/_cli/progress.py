"""A progress bar on standard error, once reading a file has taken a while."""

from __future__ import annotations

import contextlib
import os
import stat
from collections.abc import Iterator
from typing import BinaryIO, TypeVar

_Item = TypeVar("_Item")

_DELAY_SECONDS = 1.0
_LINES_AN_UPDATE = 256


@contextlib.contextmanager
def with_bar(lines: Iterator[_Item], file: BinaryIO) -> Iterator[Iterator[_Item]]:
    """Follow the place in a regular file, and count the lines of anything else."""
    from tqdm import tqdm

    status = os.fstat(file.fileno())
    size = status.st_size if stat.S_ISREG(status.st_mode) else None
    unit = "B" if size else " lines"
    with tqdm(total=size, unit=unit, unit_scale=True, delay=_DELAY_SECONDS, leave=False) as bar:

        def counted() -> Iterator[_Item]:
            for number, line in enumerate(lines):
                if number % _LINES_AN_UPDATE == 0:
                    bar.update((file.tell() if size else number) - bar.n)
                yield line

        yield counted()
