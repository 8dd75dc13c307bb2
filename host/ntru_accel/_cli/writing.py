"""Output files that appear whole or not at all."""

from __future__ import annotations

import contextlib
import os
import stat
from collections.abc import Iterator
from typing import BinaryIO

from .._errors import InvalidInput
from ..sves._key_formats import layouts_fitting
from .reading import STANDARD_STREAM, key_bytes


def output(path: str) -> contextlib.AbstractContextManager[BinaryIO]:
    """Open a command's output: standard output for "-", a pipe or device, or a whole file."""
    if path == STANDARD_STREAM:
        return open(1, "wb", closefd=False)
    if not os.path.exists(path):
        return whole_file(path, replace=True)
    if not os.path.isfile(path):
        return open(path, "wb")
    if _holds_key(path):
        raise InvalidInput(f"{path} holds a key, which the output would overwrite")
    return whole_file(path, replace=True, mode=stat.S_IMODE(os.stat(path).st_mode))


@contextlib.contextmanager
def whole_file(path: str, *, replace: bool, mode: int | None = None) -> Iterator[BinaryIO]:
    """Write to a scratch file, which takes the name `path` only if the block ends normally.

    From its first moment the file has at most the permissions `mode`; None leaves it to the umask.
    """
    destination = os.path.realpath(path) if replace else path
    scratch = os.path.join(os.path.dirname(destination), f".ntru-accel-{os.urandom(6).hex()}")
    try:
        with open(_create(scratch, 0o666 if mode is None else mode), "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if not replace:
            # Claim the name, or fail if it is taken. A hard link would do both steps at once,
            # but a board's FAT-formatted card has none.
            os.close(_create(destination, 0o600))
        os.replace(scratch, destination)
    except OSError as error:
        if error.filename == scratch:
            error.filename = path
        raise
    finally:
        with contextlib.suppress(OSError):
            os.unlink(scratch)


def _create(path: str, mode: int) -> int:
    return os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)


def _holds_key(path: str) -> bool:
    try:
        return bool(layouts_fitting(key_bytes(path)))
    except InvalidInput:
        return False
