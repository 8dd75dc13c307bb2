"""Input files as people save them: any line ending, a byte-order mark, stray white space."""

from __future__ import annotations

import base64
import binascii
import codecs
import contextlib
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from .._errors import InvalidInput
from ..kem._parameters import KEY_SIZES
from ..sves._key_formats import layouts_fitting

STANDARD_STREAM = "-"

# The longest ciphertext is 4,802 hex digits, and the longest key 5,966.
MAX_LINE_CHARACTERS = 1 << 16
MAX_KEY_FILE_BYTES = 1 << 16
_MOST_STRAY_BYTES = 32  # After a raw key.

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
# NUL, and the surrogates that stand in for undecodable bytes.
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
_NOT_HEX = re.compile("[^0-9a-fA-F]")
_NOT_BASE64 = re.compile("[^0-9a-zA-Z+/=]")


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
    piped = path == STANDARD_STREAM
    return open(0 if piped else path, "rb", closefd=not piped)


def lines_of(file: io.BufferedReader, path: str) -> Iterator[Line]:
    """Give the lines of `input_file(path)` without their endings."""
    source = "standard input" if path == STANDARD_STREAM else path
    mark, encoding = _encoding_of(file.peek(3))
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
                    raise line.error("not UTF-8 text; save it as UTF-8, or write bytes as hex")
                if len(line.text) > MAX_LINE_CHARACTERS:
                    raise line.error(f"longer than the limit of {MAX_LINE_CHARACTERS} characters")
                if not is_plain:  # Files that were joined bring their own byte-order marks.
                    line.text = line.text.removeprefix("\ufeff")
                yield line
        except UnicodeDecodeError:
            raise InvalidInput(f"{source}: its UTF-16 text is cut short") from None


def _encoding_of(start: bytes) -> tuple[bytes, str]:
    marks = _BYTE_ORDER_MARKS.items()
    return next(((mark, name) for mark, name in marks if start.startswith(mark)), (b"", "utf-8"))


def is_raw_kem_key(data: bytes) -> bool:
    """It has no header, but it is not text: neither UTF-8, nor ASCII after a byte-order mark."""
    is_utf8 = data.decode(errors="ignore").encode() == data
    return len(data) in KEY_SIZES and not is_utf8 and not data[len(codecs.BOM_UTF8) :].isascii()


def key_bytes(path: str, is_raw_key: Callable[[bytes], object] = layouts_fitting) -> bytes:
    """Read a key stored as raw bytes, hex or base64. The key's own parser judges the result."""
    with open(path, "rb") as file:
        data = file.read(MAX_KEY_FILE_BYTES + 1)
    if len(data) > MAX_KEY_FILE_BYTES:
        raise InvalidInput(f"{path}: over the limit of {MAX_KEY_FILE_BYTES} bytes for a key file")
    # A raw key may end in a byte that looks like white space, so its size decides what is stray.
    for stray in range(min(len(data) - len(data.rstrip()), _MOST_STRAY_BYTES) + 1):
        if is_raw_key(raw := data[: len(data) - stray]):
            return raw

    mark, encoding = _encoding_of(data)
    lines = re.split("\r\n?|\n", data[len(mark) :].decode(encoding, "replace"))
    lines = ["".join(line.split()) for line in lines]
    text = "".join(lines)
    if not text:
        raise InvalidInput(f"{path}: the key file is empty")
    if not text.isprintable():
        return data  # Control characters: this is a damaged raw key.
    return _decoded(path, lines)


def _decoded(path: str, lines: list[str]) -> bytes:
    text = "".join(lines)
    # A third of base64's characters are hex digits, so a typing error cannot confuse the two.
    is_hex = len(_NOT_HEX.findall(text)) < len(text) / 4
    form, foreign = ("hex", _NOT_HEX) if is_hex else ("base64", _NOT_BASE64)
    for number, line in enumerate(lines, 1):
        if foreign.search(line):
            raise InvalidInput(f"{path}, line {number}: a character of the key is not {form}")
    try:
        if is_hex:
            return bytes.fromhex(text)
        return base64.b64decode(text + "=" * (-len(text) % 4), validate=True)
    except ValueError:
        raise InvalidInput(
            f"{path}: not a whole key: its {form} has a character too many or too few"
        ) from None


@contextlib.contextmanager
def blaming(source: str) -> Iterator[None]:
    """Put a file's name in front of any complaint about its contents."""
    try:
        yield
    except InvalidInput as error:
        raise InvalidInput(f"{source}: {error}") from None
