"""Standard output and error, in whatever state the command finds them."""

from __future__ import annotations

import contextlib
import errno
import io
import os
import sys
from collections.abc import Iterator
from typing import TextIO

from .._support.errors import InvalidInput

_LONGEST_LINE = 1000


def report(text: str) -> None:
    """Print on standard error. If that fails too, the exit status is all that is left to say."""
    if sys.stderr is not None:
        try:
            print(f"ntru-accel: {text}", file=sys.stderr, flush=True)
        except OSError:
            _silence(sys.stderr)


def one_line(text: str) -> str:
    """For text that quotes a user's names and values, which may be of any kind and length."""
    if len(text) > _LONGEST_LINE:
        text = f"{text[: _LONGEST_LINE // 2]} ... {text[-_LONGEST_LINE // 2 :]}"
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


@contextlib.contextmanager
def guarded_streams() -> Iterator[None]:
    """Make every failure of `print` an error that names standard output."""
    _occupy_closed_descriptors()
    output = _StandardOutput(sys.stdout)
    with (
        contextlib.redirect_stdout(output),
        contextlib.redirect_stderr(sys.stderr or io.StringIO()),
    ):
        try:
            yield
        except BaseException:
            with contextlib.suppress(InvalidInput):  # The first failure is the one to tell.
                output.flush()
            raise
        output.flush()


def _occupy_closed_descriptors() -> None:
    """The next file to be opened would take the number, and with it the stream's data."""
    # Each is opened the wrong way round, so that using it still fails.
    for descriptor, flags in enumerate((os.O_WRONLY, os.O_RDONLY, os.O_RDONLY)):
        try:
            os.fstat(descriptor)
        except OSError:
            os.set_inheritable(os.open(os.devnull, flags), True)


class _StandardOutput(io.TextIOBase):
    def __init__(self, stream: TextIO | None) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        with self._named_failures():
            if self._stream is None:
                raise OSError(errno.EBADF, "it is closed")
            try:
                self._stream.write(text)
            except UnicodeEncodeError:
                encoding = self._stream.encoding
                self._stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
        return len(text)

    def flush(self) -> None:
        if self._stream is not None:
            with self._named_failures():
                self._stream.flush()

    def close(self) -> None:
        """The stream is not ours to close."""

    def isatty(self) -> bool:
        return self._stream is not None and self._stream.isatty()

    @contextlib.contextmanager
    def _named_failures(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if self._stream is not None:
                _silence(self._stream)
            raise InvalidInput(f"cannot write standard output: {error.strerror}") from error


def _silence(stream: TextIO) -> None:
    """Python flushes the stream again at exit, and would report the same failure a second time."""
    with contextlib.suppress(OSError), open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())
