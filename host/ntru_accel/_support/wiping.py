"""Arrays for secrets. Their memory is zeroed as soon as the last view of it is dropped."""

from __future__ import annotations

import ctypes
import math
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

_Array = TypeVar("_Array", bound=NDArray[Any])


class _Memory(np.ndarray):  # type: ignore[type-arg,unused-ignore]
    def __del__(self) -> None:
        if self.base is None:
            self.fill(0)


def secret_array(shape: int | tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """As `np.empty`."""
    kind = np.dtype(dtype)
    count = shape if isinstance(shape, int) else math.prod(shape)
    return np.ndarray(shape, kind, _Memory(count * kind.itemsize, np.uint8))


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
        ctypes.memset(ctypes.c_char_p(data), 0, len(data))
