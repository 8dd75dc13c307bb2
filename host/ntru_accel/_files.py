"""Files that appear whole or not at all."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterator
from typing import BinaryIO

from ._errors import InvalidInput


def is_open_stream(path: str) -> bool:
    """Whether `path` names a descriptor. The shell may be appending to the file behind it."""
    pattern = r"/dev/(stdout|stderr|fd/\d+)|/proc/self/fd/\d+"
    return re.fullmatch(pattern, os.path.abspath(path)) is not None


def write_text(path: str | os.PathLike[str], text: str) -> None:
    """Write UTF-8 to a file, or to a pipe or device."""
    name = os.path.expanduser(path)
    is_special = is_open_stream(name) or (os.path.exists(name) and not os.path.isfile(name))
    try:
        with open(name, "ab") if is_special else whole_file(name, replace=True) as file:
            file.write(text.encode(errors="replace"))
    except OSError as error:
        raise InvalidInput(f"cannot write {name}: {error.strerror or error}") from None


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
