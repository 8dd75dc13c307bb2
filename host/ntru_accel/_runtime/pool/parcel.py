"""The one form in which jobs, outcomes and errors cross to another process."""

from __future__ import annotations

import io
import pickle
from typing import Any

import numpy as np
from numpy.typing import NDArray


class Parcel:
    """A pickled value that only `unpack` opens, so that Dask can neither log nor misread it."""

    def __init__(self, pickled: bytes) -> None:
        self._pickled = pickled

    @classmethod
    def of(cls, value: object) -> Parcel:
        buffer = io.BytesIO()
        _Pickler(buffer, protocol=5).dump(value)
        return cls(buffer.getvalue())

    def unpack(self) -> Any:
        return pickle.loads(self._pickled)


class _Pickler(pickle.Pickler):
    """NumPy's own pickles name private modules, and those of version 2 are not in version 1."""

    def reducer_override(self, value: object) -> Any:
        if isinstance(value, np.ndarray):
            data = np.ascontiguousarray(value).reshape(-1).view(np.uint8)
            return _array, (pickle.PickleBuffer(data.data), value.dtype.str, value.shape)
        if isinstance(value, np.generic):
            return _scalar, (value.item(), value.dtype.str)
        return NotImplemented


def _array(data: bytes | bytearray, dtype: str, shape: tuple[int, ...]) -> NDArray[Any]:
    return np.frombuffer(data, dtype).reshape(shape)


def _scalar(item: object, dtype: str) -> object:
    return np.dtype(dtype).type(item)
