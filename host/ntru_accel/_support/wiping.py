"""Arrays for secrets. Their memory is zeroed as soon as the last view of it is dropped."""

from __future__ import annotations

import contextlib
import ctypes
import math
import mmap
from collections import defaultdict
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

_Array = TypeVar("_Array", bound=NDArray[Any])


# A large block is kept for the next chunk, whose page faults would cost more than its work.
_KEPT_SIZES = range(1 << 16, (1 << 22) + 1)
_KEPT_OF_A_SIZE = 6
_kept: defaultdict[int, list[mmap.mmap]] = defaultdict(list)


class _Memory(np.ndarray):  # type: ignore[type-arg,unused-ignore]
    """Only `secret_array` makes one, and never a view of it."""

    def __del__(self) -> None:
        block: Any = self.base
        if block is None and not self.flags.owndata:  # NumPy found no memory, and is giving up.
            return
        self.fill(0)
        # `_kept` is None while Python exits.
        if block is not None and _kept and len(_kept[len(block)]) < _KEPT_OF_A_SIZE:
            _kept[len(block)].append(block)


def secret_array(shape: int | tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """As `np.empty`."""
    kind, block = np.dtype(dtype), None
    size = kind.itemsize * (shape if isinstance(shape, int) else math.prod(shape))
    if size in _KEPT_SIZES:
        capacity = 1 << (size - 1).bit_length()
        try:
            block = _kept[capacity].pop()
        except IndexError:
            with contextlib.suppress(OSError):  # NumPy then says that memory has run out.
                block = mmap.mmap(-1, capacity, mmap.MAP_PRIVATE)
    return np.ndarray(shape, kind, _Memory(size, np.uint8, block))


def secret_like(array: _Array) -> _Array:
    """As `np.empty_like`, in C order."""
    return secret_array(array.shape, array.dtype)  # type: ignore[return-value]


def secret_copy(array: _Array) -> _Array:
    copy = secret_like(array)
    copy[...] = array
    return copy


def wipe(data: bytes) -> None:
    """Zero a string that was made for us alone."""
    if len(data) > 1:  # Python shares shorter ones.
        ctypes.memset(data, 0, len(data))  # type: ignore[arg-type]
