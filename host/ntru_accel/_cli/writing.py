"""A command's output."""

from __future__ import annotations

import contextlib
import os
import stat
from typing import BinaryIO

from .._errors import InvalidInput
from .._files import is_open_stream, whole_file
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
    if is_open_stream(path):
        return open(path, "ab")
    if _holds_key(path):
        raise InvalidInput(f"{path} holds a key, which the output would overwrite")
    return whole_file(path, replace=True, mode=stat.S_IMODE(os.stat(path).st_mode))


def _holds_key(path: str) -> bool:
    try:
        return bool(layouts_fitting(key_bytes(path)))
    except InvalidInput:
        return False
