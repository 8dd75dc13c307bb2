"""Ciphertexts as people save them: raw, or in hex or base64, on one line each or wrapped.

Their size is known, so every form is read strictly. What has another size is passed on as it is,
for the command to refuse.
"""

from __future__ import annotations

import base64
import binascii
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from .._operations.kem.parameters import SEALED_MAGIC
from .._support.errors import InvalidInput
from .reading import Line, input_name, lines_of, reading

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_RAW_AT_ONCE = 256
_WIDEST_WRAP = 256  # Longer lines are ciphertexts of some other size.
_HEX = re.compile("[0-9a-fA-F]*")
_BASE64 = re.compile("[0-9a-zA-Z+/]*={0,2}")


@dataclass(slots=True, repr=False)
class Ciphertext:
    source: str
    unit: str
    number: int
    size: int
    data: bytes

    @property
    def place(self) -> str:
        return f"{self.source}, {self.unit} {self.number}"


def ciphertexts_of(file: io.BufferedReader, path: str, size: int) -> Iterator[Ciphertext]:
    source = input_name(path)
    with reading(path):
        start = file.read(size)
        if start.startswith(SEALED_MAGIC):
            raise InvalidInput(f"{source}: this is a sealed file: use `ntru-accel unseal`")
        rest = file if len(start) == size else io.BytesIO()  # A terminal ends only once.
        whole: io.BufferedReader = io.BufferedReader(_Rejoined(start, rest))
        # Half of a raw ciphertext's bytes have their top bit set, and none of hex or base64.
        if sum(byte >> 7 for byte in start) > max(len(start), 16) // 4:
            yield from _from_raw(whole, source, size)
        else:
            yield from _from_text(lines_of(whole, path), size)


def _from_raw(file: io.BufferedReader, source: str, size: int) -> Iterator[Ciphertext]:
    done = 0
    while block := file.read(_RAW_AT_ONCE * size):
        count, rest = divmod(len(block), size)
        # An editor may add a line ending. One after each ciphertext would shift all but the first.
        is_shifted = count > 1 and block[size] in b"\r\n"
        if rest and (block[-rest:] not in (b"\n", b"\r\n") or is_shifted):
            raise InvalidInput(
                f"{source}: not hex or base64, and as raw ciphertexts of {size} bytes, its "
                f"{done * size + len(block)} bytes leave {rest} over"
            )
        for start in range(0, count * size, size):
            done += 1
            yield Ciphertext(source, "ciphertext", done, size, block[start : start + size])


def _from_text(lines: Iterator[Line], size: int) -> Iterator[Ciphertext]:
    block: _Block | None = None
    for line in lines:
        if block is None and len(line.text) == 2 * size and (data := _plain_hex(line.text)):
            yield Ciphertext(line.source, "line", line.number, size, data)
            continue
        text = "".join(line.text.split())
        if _HEX.fullmatch(digits := text.replace(":", "")):
            text = digits
        if not (text.strip("=") if block is None else text):
            continue
        if block is not None and not block.takes(text):
            yield from block.ciphertexts()
            block = None
        if not _BASE64.fullmatch(text):
            raise line.error("expected a ciphertext in hex or base64")
        block = block or _Block(line, size)
        block.add(text)
        if block.is_whole:
            yield from block.ciphertexts()
            block = None
    if block is not None:
        yield from block.ciphertexts()


def _plain_hex(text: str) -> bytes | None:
    try:
        return binascii.unhexlify(text)
    except ValueError:
        return None


class _Block:
    """Lines up to the first that ends with the end of a ciphertext."""

    def __init__(self, first: Line, size: int) -> None:
        self._first, self._size = first, size
        self._texts: list[str] = []
        self._digits = 0
        self._is_hex = self._is_even = True

    def add(self, text: str) -> None:
        self._texts.append(text)
        self._digits += len(text.rstrip("="))
        self._is_hex &= _HEX.fullmatch(text) is not None
        self._is_even &= len(text) == len(self._texts[0]) <= _WIDEST_WRAP

    @property
    def is_whole(self) -> bool:
        count, spare_bits = divmod(self._digits * (4 if self._is_hex else 6), 8 * self._size)
        if spare_bits and self._is_even and not self._texts[-1].endswith("="):
            return False  # After a full line, those bits may begin the next ciphertext.
        return count > 0 and spare_bits < (1 if self._is_hex else 6)

    def takes(self, text: str) -> bool:
        """A line may run on into the next ciphertext only where one tool has wrapped them all."""
        if self._texts[-1].endswith("="):
            return False
        if self._is_even and len(text) <= len(self._texts[0]):
            return True
        bits = 4 if self._is_hex and _HEX.fullmatch(text) else 6
        return (self._digits + len(text.rstrip("="))) * bits < 8 * self._size + 6

    def ciphertexts(self) -> Iterator[Ciphertext]:
        first, text = self._first, "".join(self._texts).rstrip("=")
        try:
            if self._is_hex:
                data = bytes.fromhex(text)
            else:
                data = base64.b64decode(text + "=" * (-len(text) % 4), validate=True)
        except ValueError:
            form = "hex" if self._is_hex else "base64"
            raise first.error(f"its {form} has a character too many or too few") from None
        size = self._size if self.is_whole else len(data)
        for start in range(0, len(data), size):
            # One byte more shows that it is too long, and thousands of these are kept.
            piece = data[start : start + min(size, self._size + 1)]
            yield Ciphertext(first.source, "line", first.number, size, piece)


class _Rejoined(io.RawIOBase):
    """A file whose start has been read already. A pipe cannot be rewound."""

    def __init__(self, start: bytes, rest: io.BufferedIOBase) -> None:
        self._start, self._rest = io.BytesIO(start), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: WriteableBuffer, /) -> int:
        return self._start.readinto(buffer) or self._rest.readinto1(buffer)
