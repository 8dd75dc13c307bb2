"""Polynomials as columns of narrow fields, as docs/wire-format.md lays them out.

NumPy stands in where there is no compiler. It is slower than a copy, so the driver then leaves the
fields at 16 bits, and only ratings, bench vectors and `encode` come to it.
"""

from __future__ import annotations

import ctypes
from collections.abc import Iterator

import numpy as np

from ...._operations.operands import Residues
from ...._operations.operation import Host
from ...._support.wiping import secret_array, secret_like
from ...._tools import native
from ...._tools.native import Library, Rows, reading, writing
from ...calls import Words
from ...counting import ceil_div
from ...protocol import SLOT_BITS

_SIZE = ctypes.c_size_t
_SIGNATURES: native.Signatures = {
    "pack": (_SIZE, _SIZE, _SIZE, _SIZE, Rows, Rows),
    "unpack": (_SIZE, _SIZE, _SIZE, Rows, Rows),
    "are_small": (_SIZE, _SIZE, Rows),
}


def library() -> Library | None:
    return Host.NATIVE_OR_NUMPY.native(native.library, "columns", _SIGNATURES)


def word_count(length: int, slots: int, width: int) -> int:
    return ceil_div(ceil_div(length, slots) * width, SLOT_BITS)


class Fields:
    """A block of a command that is packed only as it is written into its place.

    Each row of `polynomials` continues periodically up to `length`, and zeros fill the rest.
    """

    ndim = 2

    def __init__(self, polynomials: Residues, length: int, slots: int, width: int) -> None:
        self.polynomials, self.length, self.slots, self.width = polynomials, length, slots, width
        self.shape = len(polynomials), slots * word_count(length, slots, width)

    def __getitem__(self, rows: slice) -> Fields:
        return Fields(self.polynomials[rows], self.length, self.slots, self.width)

    def packed(self) -> Words:
        self.write(words := secret_array(self.shape, np.uint16))
        return words

    def write(self, out: Words) -> None:
        count, n = self.polynomials.shape
        if code := library():
            arrays = (
                reading(self.polynomials, np.uint16, (count, n)),
                writing(out, np.uint16, self.shape),
            )
            code.call("pack", count, self.slots, self.width, self.length, *arrays)
            return
        rows = _zeros(count, ceil_div(self.length, self.slots), self.slots)
        continued = rows.reshape(count, -1)[:, : self.length]
        np.take(self.polynomials, np.arange(self.length) % n, axis=1, out=continued, mode="clip")
        rows &= np.uint16((1 << self.width) - 1)
        words, shifted = _zeros(count, out.shape[1] // self.slots, self.slots), secret_like(rows)
        for these, those, shift, places in _overlaps(rows.shape[1], self.width):
            words[:, those] |= shift(rows[:, these], places, out=shifted[:, these])
        out[:] = words.reshape(count, -1)


def unpack(words: Words, slots: int, width: int, out: Residues) -> None:
    """Fill each row of `out` from that row of `words`."""
    count, n = out.shape
    if width == SLOT_BITS:
        out[:] = words[:, :n]
    elif code := library():
        packed = reading(words, np.uint16, (count, slots * word_count(n, slots, width)))
        code.call("unpack", count, slots, width, packed, writing(out, np.uint16, (count, n)))
    else:
        rows = _zeros(count, ceil_div(n, slots), slots)
        packed_rows, shifted = words.reshape(count, -1, slots), secret_like(rows)
        for these, those, shift, places in _overlaps(rows.shape[1], width):
            back = np.right_shift if shift is np.left_shift else np.left_shift
            rows[:, these] |= back(packed_rows[:, those], places, out=shifted[:, these])
        np.bitwise_and(rows.reshape(count, -1)[:, :n], np.uint16((1 << width) - 1), out=out)


def are_small(polynomials: Residues, q: int) -> bool:
    """Whether every coefficient lies in -1..2, modulo q."""
    matrix = np.atleast_2d(polynomials)
    if code := library():
        return bool(
            code.call("are_small", len(matrix), q, reading(matrix, np.uint16, matrix.shape))
        )
    return int(np.bitwise_or.reduce(matrix + np.uint16(1), axis=None)) % q < 4


def _overlaps(rows: int, width: int) -> Iterator[tuple[slice, slice, np.ufunc, np.uint16]]:
    """Rows 16 apart, the words that hold a part of each, and the shift from row to word."""
    for row in range(min(rows, SLOT_BITS)):
        these, count = slice(row, None, SLOT_BITS), ceil_div(rows - row, SLOT_BITS)
        word, offset = divmod(row * width, SLOT_BITS)
        yield these, slice(word, word + count * width, width), np.left_shift, np.uint16(offset)
        if offset + width > SLOT_BITS:
            those = slice(word + 1, word + 1 + count * width, width)
            yield these, those, np.right_shift, np.uint16(SLOT_BITS - offset)


def _zeros(*shape: int) -> Words:
    array = secret_array(shape, np.uint16)
    array.fill(0)
    return array
