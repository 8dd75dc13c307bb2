"""A command's output."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator
from typing import BinaryIO, TypeAlias

from .._files import Output, user_path
from .._files.paths import STANDARD_OUTPUT, identity
from .._support.errors import Error, InvalidInput
from .reading import STANDARD_STREAM

WriteLine: TypeAlias = Callable[[bytes], None]

_LINES_A_WRITE = 256


def output(path: str, *, secret: bool = False) -> Output:
    """A command's output, which is standard output for "-"."""
    if path == STANDARD_STREAM:
        return Output(STANDARD_OUTPUT, replace=True)
    return Output(path, replace=True, secret=secret)


def is_same_file(path: str | os.PathLike[str], written: Output) -> bool:
    """Whether an output leads to the regular file `path`, under whatever name."""
    return os.path.isfile(user_path(path)) and identity(path) == identity(written.path)


def spare_input(path: str | os.PathLike[str], outputs: Iterable[Output]) -> None:
    for each in outputs:
        if is_same_file(path, each):
            raise InvalidInput(f"{each.name} is also read by this command: name another file")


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
