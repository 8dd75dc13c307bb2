"""A command's output."""

from __future__ import annotations

import contextlib
import os
import stat
from collections.abc import Callable, Iterator
from typing import BinaryIO, TypeAlias

from .._errors import Error, InvalidInput
from .._files import is_open_stream, whole_file
from ..kem._parameters import KEY_SIZES
from ..sves._key_formats import layouts_fitting
from .reading import STANDARD_STREAM, is_raw_kem_key, key_bytes

WriteLine: TypeAlias = Callable[[bytes], None]

_LINES_A_WRITE = 256


def output(path: str, *, private: bool = False) -> contextlib.AbstractContextManager[BinaryIO]:
    """Open a command's output: standard output for "-", a pipe or device, or a whole file.

    A `private` file is for its owner alone.
    """
    if path == STANDARD_STREAM:
        return open(1, "wb", closefd=False)
    if not os.path.exists(path):
        return whole_file(path, replace=True, mode=0o600 if private else None)
    if not os.path.isfile(path):
        return open(path, "wb")
    if is_open_stream(path):
        return open(path, "ab")
    spare_keys(path)
    mode = stat.S_IMODE(os.stat(path).st_mode)
    return whole_file(path, replace=True, mode=mode & 0o600 if private else mode)


def spare_keys(*outputs: str | os.PathLike[str] | None) -> None:
    """Refuse any output that would replace a key."""
    for path in (os.path.expanduser(output) for output in outputs if output is not None):
        if os.path.isfile(path) and not is_open_stream(path) and _holds_key(path):
            raise InvalidInput(f"{path} holds a key, which the output would overwrite")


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


def _holds_key(path: str) -> bool:
    with contextlib.suppress(InvalidInput):
        if layouts_fitting(key_bytes(path)):
            return True
    with contextlib.suppress(InvalidInput):
        data = key_bytes(path, is_raw_kem_key)
        if len(data) in KEY_SIZES:
            # As text, a KEM's public key cannot be told from a line of ciphertext.
            is_raw = os.path.getsize(path) < len(data) * 4 // 3
            return is_raw or KEY_SIZES[len(data)][0] == "private"
    return False
