"""Files that users bring."""

from __future__ import annotations

import io
import os
import time

from .._support.errors import InvalidInput
from .paths import PathLike, user_path

WRITER_SECONDS = 1.0
"""How long a named pipe may stay without a writer."""
READ_SECONDS = 120.0
"""How long a pipe or terminal may take over a small file, as when gpg asks for a passphrase."""
_POLL_SECONDS = 0.02


def read_small_file(path: PathLike, limit: int, what: str) -> bytes:
    """Read `what`, such as "a key file", refusing over `limit` bytes and a pipe that stays silent.

    A file that cannot be opened raises OSError.
    """
    is_pipe = user_path(path).is_fifo()
    data = b""
    start = time.monotonic()
    with io.FileIO(os.path.expanduser(path), opener=_open_at_once) as file:
        while len(data) <= limit:
            more = file.read(limit + 1 - len(data))
            waited = time.monotonic() - start
            if more is None and waited < READ_SECONDS:
                time.sleep(_POLL_SECONDS)
            elif more is None:
                raise InvalidInput(f"{path}: {what} did not arrive in {READ_SECONDS:g} seconds")
            elif more:
                data += more
            elif data or not is_pipe:
                return data
            elif waited < WRITER_SECONDS:
                time.sleep(_POLL_SECONDS)
            else:
                raise InvalidInput(f"{path}: nothing wrote to this pipe")
    raise InvalidInput(f"{path}: larger than the limit of {limit} bytes for {what}")


def _open_at_once(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NONBLOCK | os.O_NOCTTY)
