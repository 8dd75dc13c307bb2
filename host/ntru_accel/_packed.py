"""Batches of byte strings: as callers give them, in chunks, and packed into matrices."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeGuard

import numpy as np
from numpy.typing import NDArray

from ._bytes import checked_bytes
from ._errors import InvalidInput

Octets: TypeAlias = "NDArray[np.uint8]"
Strings: TypeAlias = "list[bytes] | Octets"

ABSENT = -1
"""The length of a row that holds no string, such as the message of a rejected ciphertext."""


@dataclass(frozen=True, repr=False, eq=False)
class Packed:
    """One string a row, with zeros after it. `data` may be the caller's own, with any strides."""

    data: Octets
    lengths: NDArray[np.int32]

    @classmethod
    def of(cls, strings: Strings, width: int) -> Packed:
        """A string that is longer than `width` is cut, and its length becomes `width` + 1."""
        count = len(strings)
        if isinstance(strings, list):
            lengths = np.fromiter(map(len, strings), np.int64, count)
            data = np.array(strings, f"S{width}").view(np.uint8).reshape(count, width)
        else:
            lengths, data = np.full(count, strings.shape[1]), strings[:, :width]
            if data.shape[1] < width:
                data = np.hstack([data, np.zeros((count, width - data.shape[1]), np.uint8)])
        return cls(data, np.minimum(lengths, width + 1).astype(np.int32))

    def __len__(self) -> int:
        return len(self.lengths)

    def take(self, rows: NDArray[np.intp]) -> Packed:
        return Packed(self.data[rows], self.lengths[rows])

    def strings(self) -> list[Any]:
        """Return bytes for each row, or None where it is `ABSENT`."""
        lengths = self.lengths.tolist()
        if lengths and lengths[0] > 0 and lengths.count(lengths[0]) == len(lengths):
            return rows_of(self.data[:, : lengths[0]])
        rows = zip(rows_of(self.data), lengths, strict=True)
        return [None if length == ABSENT else row[:length] for row, length in rows]


def rows_of(matrix: Octets) -> list[bytes]:
    """Return each row of a matrix with at least one column, with no loop in Python."""
    rows: list[bytes] = np.ascontiguousarray(matrix).view(f"V{matrix.shape[1]}")[:, 0].tolist()
    return rows


def compact(strings: Strings) -> Strings:
    """Strings of one length as a matrix, which is checked, packed and pickled in one piece."""
    if not isinstance(strings, list) or len(set(map(len, strings))) != 1 or not strings[0]:
        return strings
    return np.frombuffer(b"".join(strings), np.uint8).reshape(len(strings), -1)


def longest(strings: Strings) -> int:
    if isinstance(strings, list) or not len(strings):
        return max(map(len, strings), default=0)
    return int(strings.shape[1])


def checked_batch(items: object, noun: str) -> Strings:
    """Take in a whole batch: a `uint8` matrix, or any iterable of byte strings."""
    if _is_matrix(items):
        return items
    if isinstance(items, list | tuple) and set(map(type, items)) <= {bytes}:
        return list(items)
    return list(_checked_strings(items, noun))


def chunks_of(strings: Strings, size: int) -> Iterator[Strings]:
    return (strings[start : start + size] for start in range(0, len(strings), size))


def checked_chunks(items: object, noun: str, size: int) -> Iterator[Strings]:
    """Take in a batch a chunk at a time. What comes before an error is given before it."""
    if _is_matrix(items):
        return chunks_of(items, size)
    return _gathered(_checked_strings(items, noun), size)


def _gathered(strings: Iterator[bytes], size: int) -> Iterator[Strings]:
    while True:
        chunk: list[bytes] = []
        try:
            chunk.extend(itertools.islice(strings, size))
        except Exception:
            if chunk:
                yield chunk
            raise
        if not chunk:
            return
        yield chunk


def _is_matrix(items: object) -> TypeGuard[Octets]:
    is_plain = type(items) in (np.ndarray, np.memmap)
    return is_plain and isinstance(items, np.ndarray) and (items.ndim, items.dtype) == (2, np.uint8)


def _checked_strings(items: object, noun: str) -> Iterator[bytes]:
    """Each is copied as it arrives, since a generator may refill one buffer."""
    is_one = isinstance(items, str | bytes | bytearray | memoryview)
    if is_one or not isinstance(items, Iterable) or getattr(items, "ndim", 1) == 0:
        raise InvalidInput(f"{noun}s must be a sequence of bytes, not {type(items).__name__}")
    if isinstance(items, np.ndarray) and items.ndim == 2 and items.dtype.itemsize > 1:
        raise InvalidInput(f"a matrix of {noun}s must be uint8, not {items.dtype}")
    return (
        item if type(item) is bytes else checked_bytes(item, f"{noun} {position}")
        for position, item in enumerate(items)
    )
