"""What a user's path names."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import TypeAlias

from .._support.errors import InvalidInput

PathLike: TypeAlias = "str | os.PathLike[str]"

STANDARD_OUTPUT = "/dev/stdout"

_STANDARD_STREAMS = {"/dev/stdin": 0, STANDARD_OUTPUT: 1, "/dev/stderr": 2}
_MOST_LINKS = 40  # As in Linux.


def user_path(path: PathLike) -> Path:
    """Expand `~`. A `~name` that is no user's stays a file name, as in a shell."""
    try:
        is_name = b"\0" not in os.fsencode(path)
    except TypeError:
        raise InvalidInput(f"a path is text or a Path, not {type(path).__name__}") from None
    except UnicodeEncodeError:
        is_name = False
    if not is_name:
        raise InvalidInput(f"no file can have the name {os.fspath(path)!r}")
    return Path(os.path.expanduser(os.fsdecode(path)))


def descriptor_named(path: PathLike) -> int | None:
    """The open descriptor that a path such as /dev/stdout stands for, even through links."""
    name, listing = os.fspath(path), os.path.realpath("/dev/fd")
    for _ in range(_MOST_LINKS):
        if name in _STANDARD_STREAMS:
            return _STANDARD_STREAMS[name]
        folder, last = os.path.split(name)
        if re.fullmatch("[0-9]{1,9}", last) and os.path.realpath(folder) == listing:
            return int(last)
        if not os.path.islink(name):
            break
        name = os.path.join(folder, os.readlink(name))
    return None


def identity(path: PathLike) -> object:
    """Equal for two paths that lead to one file, whether or not it exists yet."""
    path = user_path(path)
    try:
        status = os.stat(path)
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino
