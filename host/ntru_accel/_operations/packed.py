"""Batches of byte strings: as callers give them, in chunks, and packed into matrices."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from .._support.byte_strings import checked_bytes
from .._support.errors import InvalidInput, Unsupported
from .._support.wiping import secret_array, secret_copy
from .operands import ONLY_CUDA, gpu_of, on_gpu, to_host

Octets: TypeAlias = "NDArray[np.uint8]"
Strings: TypeAlias = "list[bytes] | Octets"

ABSENT = -1
"""The length of a row that holds no string, such as the message of a rejected ciphertext."""

_LARGEST_HEAP_BLOCK = 31 << 20  # From 32 MiB up, glibc learns nothing from a block.


@dataclass(frozen=True, repr=False, eq=False)
class Packed:
    """One string a row, with zeros after it. `data` may be the caller's own, with any strides."""

    data: Octets
    lengths: NDArray[np.int32]

    @classmethod
    def of(
        cls, strings: Strings, width: int, *, size: int | None = None, public: bool = False
    ) -> Packed:
        """A string that is longer than `width` is cut, and its length becomes `width` + 1.

        `size` is their `common_size`, if known. The copy of `public` strings is not wiped, and may
        be read-only.
        """
        count = len(strings)
        if not isinstance(strings, list):
            size, data = strings.shape[1], strings[:, :width]
            if size < width:
                data = secret_array((count, width), np.uint8)
                data.fill(0)
                data[:, :size] = strings
        elif size is None and (size := common_size(strings)) is None:
            lengths = np.fromiter(map(len, strings), np.int64, count)
            return cls(_matrix(strings, width), np.minimum(lengths, width + 1).astype(np.int32))
        elif size == width and public:
            data = np.frombuffer(b"".join(strings), np.uint8).reshape(count, width)
        else:
            data = _matrix(strings, width)
        return cls(data, np.full(count, min(size, width + 1), np.int32))

    @classmethod
    def borrowed(cls, matrix: Octets) -> Packed:
        """With no copy and no padding, for a GPU that takes the operation whole."""
        return cls(matrix, np.broadcast_to(np.int32(matrix.shape[1]), len(matrix)))

    def __len__(self) -> int:
        return len(self.lengths)

    def take(self, rows: NDArray[np.intp]) -> Packed:
        if on_gpu(self.data):
            with gpu_of(self.data):
                data = to_host(picked := self.data[rows])
                picked.fill(0)
            return Packed(data, self.lengths[rows])
        data = secret_array((len(rows), self.data.shape[1]), np.uint8)
        for place, row in enumerate(rows.tolist()):  # Indexing would copy by way of plain memory.
            data[place] = self.data[row]
        return Packed(data, self.lengths[rows])

    def strings(self) -> list[Any]:
        """Return bytes for each row, or None where it is `ABSENT`."""
        lengths = self.lengths.tolist()
        if lengths and lengths[0] > 0 and lengths.count(lengths[0]) == len(lengths):
            return rows_of(self.data[:, : lengths[0]])
        flat, width = _contiguous(self.data).reshape(-1).data, self.data.shape[1]
        return [
            None if length == ABSENT else flat[start : start + length].tobytes()
            for start, length in zip(itertools.count(0, width), lengths)
        ]


def common_size(strings: Strings) -> int | None:
    """The length that all have, or None."""
    sizes = set(map(len, strings)) if isinstance(strings, list) else {strings.shape[1]}
    return sizes.pop() if len(sizes) == 1 else None


def rows_of(matrix: Octets) -> list[bytes]:
    """Return each row of a matrix with at least one column, with no loop in Python."""
    rows: list[bytes] = _contiguous(matrix).view(f"V{matrix.shape[1]}")[:, 0].tolist()
    return rows


def expect_strings(size: int) -> None:
    """Prepare for a list of strings of so many bytes in all.

    glibc hands freed memory back to the system once there is twice as much as the largest block
    that it has seen freed, and the next batch then pays more for its pages than for its copying.
    This block is never touched.
    """
    with contextlib.suppress(MemoryError):
        np.empty(min(size, _LARGEST_HEAP_BLOCK), np.uint8)


def _contiguous(matrix: Octets) -> Octets:
    return matrix if matrix.flags.c_contiguous else secret_copy(matrix)


def _matrix(strings: list[bytes], width: int) -> Octets:
    rows = secret_array(len(strings), f"S{width}")
    rows[:] = strings
    return rows.view(np.uint8).reshape(len(strings), width)


def checked_batch(
    items: object, noun: str, fixed_size: int | None = None, *, gpu: bool = False
) -> Strings:
    """Take in a whole batch: a `uint8` matrix, or any iterable of byte strings.

    `fixed_size` is the size that each should have, if there is one. With `gpu`, the matrix may be
    CuPy's.
    """
    if gpu and on_gpu(items):
        resident = cast(Octets, items)
        if resident.ndim != 2 or resident.dtype != np.uint8:
            found = f"{resident.dtype} of shape {resident.shape}"
            raise InvalidInput(f"a CuPy array of {noun}s must be a uint8 matrix, not {found}")
        return resident
    if (matrix := _as_matrix(items, noun, fixed_size)) is not None:
        return matrix
    if isinstance(items, list | tuple) and set(map(type, items)) <= {bytes}:
        return list(items)
    return list(_checked_strings(items, noun, fixed_size))


def chunks_of(strings: Strings, size: int) -> Iterator[Strings]:
    return (strings[start : start + size] for start in range(0, len(strings), size))


def checked_chunks(
    items: object, noun: str, size: int, fixed_size: int | None = None
) -> Iterator[Strings]:
    """Take in a batch a chunk at a time. What comes before an error is given before it."""
    if (matrix := _as_matrix(items, noun, fixed_size)) is not None:
        return chunks_of(matrix, size)
    return _gathered(_checked_strings(items, noun, fixed_size), size)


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


def _as_matrix(items: object, noun: str, fixed_size: int | None) -> Octets | None:
    if on_gpu(items):
        raise Unsupported(f"{ONLY_CUDA}; streams and public keys take none")
    if not isinstance(items, np.ndarray):
        return None
    if np.ma.is_masked(items):
        raise InvalidInput(f"some {noun}s are masked: fill them, or leave them out")
    array = np.asarray(items)
    if array.ndim == 1 and array.dtype.kind in "SV" and not array.dtype.names:
        if array.dtype.kind == "S" and array.itemsize != fixed_size:
            raise _lost_zeros(f"an array of dtype {array.dtype}", noun)
        return np.ascontiguousarray(array).view(np.uint8).reshape(len(array), array.itemsize)
    return array if array.ndim == 2 and array.dtype == np.uint8 else None


def _lost_zeros(holder: str, noun: str) -> InvalidInput:
    return InvalidInput(
        f"{holder} drops the zero bytes that end a {noun}, so its length is lost. Pass a list of "
        f"bytes or, for {noun}s of one length, the uint8 matrix "
        f'np.frombuffer(b"".join({noun}s), np.uint8).reshape(len({noun}s), -1)'
    )


def _checked_strings(items: object, noun: str, fixed_size: int | None) -> Iterator[bytes]:
    """Each is copied as it arrives, since a generator may refill one buffer."""
    is_one = isinstance(items, str | bytes | bytearray | memoryview)
    if is_one or not isinstance(items, Iterable) or getattr(items, "ndim", 1) == 0:
        raise InvalidInput(f"{noun}s must be a sequence of bytes, not {type(items).__name__}")
    if (
        isinstance(items, np.ndarray)
        and items.ndim == 2
        and (items.itemsize > 1 or items.dtype == bool)
    ):
        raise InvalidInput(f"a matrix of {noun}s must be uint8, not {items.dtype}")

    def checked(item: object, position: int) -> bytes:
        if isinstance(item, np.bytes_) and len(item) != fixed_size:
            raise _lost_zeros("numpy.bytes_", noun)
        if isinstance(item, np.ndarray) and np.ma.is_masked(item):
            raise InvalidInput(f"{noun} {position} is masked: fill it, or leave it out")
        return checked_bytes(item, f"{noun} {position}")

    return (
        item if type(item) is bytes else checked(item, position)
        for position, item in enumerate(items)
    )
