"""A progress bar on standard error, once the work on a file has taken a while."""

from __future__ import annotations

import contextlib
import os
import stat
import sys
from collections import deque
from collections.abc import Iterator
from typing import Any, BinaryIO, TypeVar

from .writing import WriteLine

_Item = TypeVar("_Item")

_DELAY_SECONDS = 1.0
_LINES_AN_UPDATE = 256


@contextlib.contextmanager
def with_bar(
    file: BinaryIO, items: Iterator[_Item], write_line: WriteLine
) -> Iterator[tuple[Iterator[_Item], WriteLine]]:
    """Show how far into a regular file the results have got, or else count them."""
    size = _size_of(file)
    places: deque[int] = deque()  # Lines are read thousands ahead of their results.
    written = 0

    def marked() -> Iterator[_Item]:
        for number, item in enumerate(items, 1):
            if number % _LINES_AN_UPDATE == 0:
                places.append(file.tell() if size else number)
            yield item

    def write_and_advance(result: bytes) -> None:
        nonlocal written
        write_line(result)
        written += 1
        if written % _LINES_AN_UPDATE == 0:
            bar.update(places.popleft() - bar.n)

    with _bar(size, "B" if size else " lines") as bar:
        yield marked(), write_and_advance


def is_bar_wanted(*files: BinaryIO) -> bool:
    """A bar needs a terminal that none of the files uses."""
    return sys.stderr is not None and sys.stderr.isatty() and not any(f.isatty() for f in files)


@contextlib.contextmanager
def followed(file: BinaryIO) -> Iterator[Any]:
    """The same file, with a bar that follows its reads."""
    from tqdm.utils import CallbackIOWrapper

    with _bar(_size_of(file), "B") as bar:
        yield CallbackIOWrapper(bar.update, file, "read")


def _size_of(file: BinaryIO) -> int | None:
    status = os.fstat(file.fileno())
    return status.st_size if stat.S_ISREG(status.st_mode) else None


def _bar(total: int | None, unit: str) -> Any:
    from tqdm import tqdm

    return tqdm(total=total, unit=unit, unit_scale=True, delay=_DELAY_SECONDS, leave=False)
