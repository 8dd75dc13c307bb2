"""Input files as people save them: any line ending, a byte-order mark, stray white space."""

from __future__ import annotations

import binascii
import contextlib
import io
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass

from .._files import user_path
from .._support.errors import InvalidInput
from .._support.text import encoding_of

STANDARD_STREAM = "-"

# The longest ciphertext is 4,802 hex digits.
MAX_LINE_CHARACTERS = 1 << 16

# NUL, and the surrogates that stand in for undecodable bytes.
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


@dataclass(slots=True, repr=False)
class Line:
    source: str
    number: int
    text: str

    def error(self, problem: str) -> InvalidInput:
        return InvalidInput(f"{self.place}: {problem}")

    @property
    def place(self) -> str:
        return f"{self.source}, line {self.number}"

    def from_hex(self) -> bytes:
        try:
            return binascii.unhexlify(self.text)
        except ValueError:
            pass  # Only now is it worth looking for white space.
        try:
            return binascii.unhexlify("".join(self.text.split()))
        except ValueError:
            raise self.error("expected pairs of hex digits") from None


def input_file(path: str) -> io.BufferedReader:
    """Open a file, or standard input for "-"."""
    try:
        if path != STANDARD_STREAM:
            return open(user_path(path), "rb")
        os.set_blocking(0, True)  # Otherwise a pause in the input would pass for its end.
        return open(0, "rb", closefd=False)
    except OSError as error:
        raise InvalidInput(f"{input_name(path)}: {error.strerror}") from None


def input_name(path: str) -> str:
    return "standard input" if path == STANDARD_STREAM else path


def lines_of(file: io.BufferedReader, path: str, advice: str = "") -> Iterator[Line]:
    """Give the lines of `input_file(path)` without their endings. `advice` is for other data."""
    with reading(path):
        yield from _lines(file, input_name(path), advice)


@contextlib.contextmanager
def reading(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InvalidInput(f"cannot read {input_name(path)}: {error.strerror}") from None


def _lines(file: io.BufferedReader, source: str, advice: str) -> Iterator[Line]:
    mark, encoding = encoding_of(file.peek(3))
    file.read(len(mark))
    errors = "surrogateescape" if encoding == "utf-8" else "surrogatepass"
    number = 0
    with io.TextIOWrapper(file, encoding, errors) as reader:
        try:
            while text := reader.readline(MAX_LINE_CHARACTERS + 1):
                number += 1
                line = Line(source, number, text.removesuffix("\n"))
                is_plain = text.isascii() and "\0" not in text  # Far quicker than the search.
                if not is_plain and _NOT_TEXT.search(text):
                    raise line.error(f"not UTF-8 text; save it as UTF-8{advice}")
                if len(line.text) > MAX_LINE_CHARACTERS:
                    limit = f"the limit of {MAX_LINE_CHARACTERS} characters"
                    raise line.error(f"longer than {limit}{advice}")
                if not is_plain:  # Files that were joined bring their own byte-order marks.
                    line.text = line.text.removeprefix("\ufeff")
                yield line
        except UnicodeDecodeError:
            raise InvalidInput(f"{source}: its UTF-16 text is cut short") from None


@contextlib.contextmanager
def blaming(source: str) -> Iterator[None]:
    """Put a file's name in front of any complaint about its contents."""
    try:
        yield
    except InvalidInput as error:
        raise InvalidInput(f"{source}: {error}") from None
