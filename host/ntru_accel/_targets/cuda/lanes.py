"""A lane is a stream with buffers of its own. A layout says where a chunk's arrays lie in them."""

from __future__ import annotations

import contextlib
import enum
import itertools
import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._support.errors import DeviceError
from .jobs import Job
from .runtime import Gpu

_ALIGNMENT = 256


class Place(enum.Enum):
    NOWHERE = enum.auto()
    PAGEABLE = enum.auto()
    PINNED = enum.auto()
    GPU = enum.auto()


class Lane:
    def __init__(self, gpu: Gpu) -> None:
        self.gpu = gpu
        with gpu.current():
            self.stream = gpu.stream()
        self._process = os.getpid()
        self._hold_nothing()

    def _hold_nothing(self) -> None:
        self.pinned = np.empty(0, np.uint8)
        self.address = self._gpu_size = 0
        self._memory: object = None

    def wipe(self, pinned_size: int, gpu_size: int) -> None:
        self.pinned[:pinned_size].fill(0)
        if gpu_size:
            with contextlib.suppress(DeviceError, RuntimeError), self.gpu.current():
                self.stream.clear(self.address, gpu_size)
                self.gpu.restart_clock()
                self.stream.mark("end")
                self.stream.wait()

    def release(self) -> None:
        """The buffers may hold secrets, and CuPy's pools would pass them on as they are."""
        if os.getpid() == self._process:  # In a forked child they are the parent's.
            self.wipe(len(self.pinned), self._gpu_size)
        self._hold_nothing()

    def reserve(self, pinned_size: int, gpu_size: int) -> None:
        """Have that many bytes in `pinned`, and at `address` on the GPU."""
        if pinned_size > len(self.pinned) or gpu_size > self._gpu_size:
            self.release()
            with self.gpu.current():
                if gpu_size:
                    self._memory, self.address = self.stream.allocate(gpu_size)
                self.pinned, self._gpu_size = self.gpu.allocate_pinned(pinned_size), gpu_size

    def staging(self, offset: int, like: NDArray[Any]) -> NDArray[Any]:
        return self.pinned[offset : offset + like.nbytes].view(like.dtype).reshape(like.shape)


class Layout:
    """Of a job's arrays, by number: its operands, and then its results.

    Pageable operands come first, so that one copy moves them all, then pageable results, pinned
    arrays, and the kernels' own work. An array that serves twice, as the ciphertext does in a
    decryption's product, lies there once. Arrays on the GPU stay where they are.
    """

    def __init__(
        self,
        job: Job,
        arrays: Sequence[NDArray[Any] | None],
        places: Sequence[Place],
        work_bytes: int,
        *,
        zero_copy: bool,
    ) -> None:
        self.job, self._arrays, self.places = job, arrays, places
        self.work_bytes, self.zero_copy = work_bytes, zero_copy
        on_host = {
            number: array
            for number, array in enumerate(arrays)
            if array is not None and places[number] is not Place.GPU
        }
        firsts: dict[object, int] = {}
        self._firsts = {
            number: firsts.setdefault((a.ctypes.data, a.shape, a.strides, a.dtype), number)
            for number, a in on_host.items()
        }
        self._moved = {number: on_host[number] for number in firsts.values()}
        self.operands = [number for number in self._moved if number < len(job.operands)]
        self.results = [number for number in self._moved if number >= len(job.operands)]
        self.moved_each = sum(a.shape[1] * a.itemsize for a in self._moved.values() if a.ndim == 2)

    def cut(self, rows: int) -> None:
        """Lay out chunks of up to so many rows."""
        self.rows = rows
        groups = [
            [number for number in numbers if self.places[number] is place]
            for place in (Place.PAGEABLE, Place.PINNED)
            for numbers in (self.operands, self.results)
        ]
        order = list(itertools.chain(*groups))
        sizes = (_rows_of(self._moved[number], range(rows)).nbytes for number in order)
        starts = list(itertools.accumulate(map(_aligned, sizes), initial=0))
        self.offsets = {
            number: starts[order.index(first)] for number, first in self._firsts.items()
        }
        self.staged_size = starts[len(groups[0])]
        self.pinned_size = starts[len(groups[0]) + len(groups[1])]
        self.work_offset = 0 if self.zero_copy else starts[-1]
        self.gpu_size = self.work_offset + rows * self.work_bytes

    def part(self, number: int, rows: range) -> NDArray[Any] | None:
        array = self._arrays[number]
        return None if array is None else _rows_of(array, rows)

    def parts(
        self, numbers: Sequence[int], place: Place, rows: range
    ) -> Iterator[tuple[NDArray[Any], int]]:
        """Those rows of each of these arrays that is in that place, with its offset."""
        for number in numbers:
            if self.places[number] is place:
                yield _rows_of(self._moved[number], rows), self.offsets[number]


def _rows_of(array: NDArray[Any], rows: range) -> NDArray[Any]:
    return array[rows.start : rows.stop] if array.ndim == 2 else array


def _aligned(size: int) -> int:
    return -(-size // _ALIGNMENT) * _ALIGNMENT
