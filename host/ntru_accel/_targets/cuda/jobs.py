"""An operation as the GPU sees it: kernels to run in turn, and the arrays that they read."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from numpy.typing import NDArray

from ..._operations.operation import Operation
from ..._support.errors import Error
from ..._support.paths import CUDA
from ..._tools.includes import flattened

FLAGS = ("-std=c++17", "--device-as-default-execution-space")


class Program(NamedTuple):
    """A file of cuda_ref/, compiled for one shape of operands."""

    file: str
    options: tuple[str, ...]
    kernels: tuple[str, ...]
    needs_tensor_cores: bool = True


def macros(**values: int | str | Sequence[int]) -> tuple[str, ...]:
    def text(value: int | str | Sequence[int]) -> str:
        if isinstance(value, int):
            return f"{value:d}"
        return value if isinstance(value, str) else ",".join(map(str, value))

    return tuple(f"-DNTRU_{name.upper()}={text(value)}" for name, value in values.items())


@functools.cache
def source(name: str) -> str:
    """A file with its headers written in, since CuPy's cache would not see a header change."""
    return flattened(CUDA / name)


class Rows(NamedTuple):
    """An array, where a GPU can reach it. The pitch and the width count elements."""

    address: int = 0
    pitch: int = 0
    width: int = 0

    @classmethod
    def at(cls, address: int, like: NDArray[Any]) -> Rows:
        """Of a contiguous copy."""
        return cls(address, like.shape[-1] if like.ndim == 2 else 0, like.shape[-1])

    @classmethod
    def of(cls, array: Any) -> Rows:
        """Of a CuPy array whose rows are each contiguous."""
        pitch = array.strides[0] // array.itemsize if array.ndim == 2 else 0
        return cls(array.data.ptr, pitch, array.shape[-1])


@dataclass(frozen=True, repr=False, eq=False)
class Job:
    operation: Operation
    program: Program
    operands: Sequence[NDArray[Any] | None]
    """In the order of the kernels' `Batch`. A vector serves every row, and None is absent."""
    settings: Sequence[int] = ()
    failure: Callable[[], Error] = Error
    """What it means if a kernel sets `failed`."""

    def words(self, rows: range, failed: int, work: int, arrays: Sequence[Rows]) -> list[int]:
        """The kernels' argument for some rows. `arrays` are the operands, and then the results."""
        return [len(rows), rows.start, failed, work, *sum(arrays, ()), *self.settings]

    def with_operands(self, change: Callable[[NDArray[Any]], NDArray[Any]]) -> Job:
        changed = [None if array is None else change(array) for array in self.operands]
        return dataclasses.replace(self, operands=changed)
