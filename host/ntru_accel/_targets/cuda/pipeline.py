"""Host arrays through the GPUs, a chunk at a time, with copies and kernels overlapped.

Chunk i goes to lane i mod their number. A lane is a stream with buffers of its own, so while one
computes, others upload or download, and the host packs the next. Lanes alternate between GPUs.
"""

from __future__ import annotations

import contextlib
import itertools
import os
import time
from collections.abc import Iterator, MutableMapping, Sequence
from typing import TypeAlias

import numpy as np

from ..._operations.operands import Residues
from ..._operations.product import Product, index_error
from ..._support.errors import DeviceError
from ..._support.threads import Threads
from .kernels import Batch, Rows, Variant
from .runtime import Gpu, Span, Stream

Phases: TypeAlias = "MutableMapping[str, float]"

_LANES_PER_GPU = 4
# A chunk's operands and results. The first upload and the last download overlap nothing, so a
# batch is cut into many chunks, but none so small that queueing it takes longer than moving it.
_LARGEST_CHUNK, _SMALLEST_CHUNK, _CHUNKS_WANTED = 120 << 20, 8 << 20, 32
_ALIGNMENT = 256
_WORTH_A_THREAD = 1 << 20
_COPY_THREADS = min(8, os.cpu_count() or 1)


def finished(stream: Stream, n: int) -> list[Span]:
    spans, bad_index = stream.wait()
    if bad_index:
        raise index_error(n)
    return spans


def add_busy_times(spans: Sequence[Span], phases: Phases) -> None:
    """Add to each phase the time for which at least one stream was in it."""
    reached: dict[str, float] = {}
    for phase, start, stop in sorted(spans):
        begin = max(start, reached.get(phase, start))
        reached[phase] = max(begin, stop)
        phases[phase] += reached[phase] - begin


class _Lane:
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

    def release(self) -> None:
        """The buffers may hold secrets, and CuPy's pools would pass them on as they are."""
        if os.getpid() == self._process:  # In a forked child they are the parent's.
            self.pinned.fill(0)
            if self._gpu_size:
                with contextlib.suppress(DeviceError, RuntimeError), self.gpu.current():
                    self.stream.clear(self.address, self._gpu_size)
                    self.gpu.restart_clock()
                    self.stream.mark("end")
                    self.stream.wait()
        self._hold_nothing()

    def reserve(self, pinned_size: int, gpu_size: int) -> None:
        """Have that many bytes in `pinned`, and at `address` on the GPU."""
        if pinned_size > len(self.pinned) or gpu_size > self._gpu_size:
            self.release()
            with self.gpu.current():
                if gpu_size:
                    self._memory, self.address = self.stream.allocate(gpu_size)
                self.pinned, self._gpu_size = self.gpu.allocate_pinned(pinned_size), gpu_size

    def staging(self, offset: int, like: Residues) -> Residues:
        return self.pinned[offset : offset + like.nbytes].view(np.uint16).reshape(like.shape)


class _Layout:
    """Where a chunk's arrays lie in a lane's buffers.

    Pageable operands come first, so that one copy moves them all. An array that serves twice, as
    the ciphertext does in decryption, lies there once.
    """

    def __init__(self, chunk: Product, pinned: Sequence[bool]) -> None:
        self.arrays = arrays = chunk.arrays
        same = chunk.add is not None and _is_same(chunk.h, chunk.add)
        distinct = [i for i in range(len(arrays)) if not (same and i == 1)]
        self.staged = [i for i in distinct if not pinned[i]]
        self.direct = [i for i in distinct if pinned[i]]
        order = self.staged + self.direct
        sizes = (-(-arrays[i].nbytes // _ALIGNMENT) * _ALIGNMENT for i in order)
        starts = list(itertools.accumulate(sizes, initial=0))
        self.offsets = dict(zip(order, starts, strict=False))
        self.offsets.setdefault(1, self.offsets[0])
        self.staged_size, self.results = starts[len(self.staged)], starts[-1]
        self.size = self.results + 2 * chunk.count * chunk.n


class Pipeline:
    def __init__(self, gpus: Sequence[Gpu], *, zero_copy: bool) -> None:
        self._gpus, self._zero_copy = gpus, zero_copy
        self._lanes = [_Lane(gpu) for _ in range(_LANES_PER_GPU) for gpu in gpus]
        self._copiers = Threads(_COPY_THREADS)
        self._in_use: list[object] = []

    def close(self) -> None:
        self._copiers.shutdown()
        while self._lanes and not self._in_use:
            self._lanes.pop().release()

    def run(self, product: Product, variant: Variant, phases: Phases) -> Residues:
        """Return the results: in pinned memory if a batched operand is, else in ordinary memory."""
        if self._in_use:
            raise DeviceError("the GPU never finished an earlier call: restart the process")
        pinned, results, results_pinned = self._host_memory(product)
        size = self._reserve(product, pinned, results_pinned)
        unfinished: dict[_Lane, tuple[Residues, Residues] | None] = {}
        spans: list[Span] = []
        for gpu in self._gpus:
            gpu.restart_clock()

        def finish(lane: _Lane) -> None:
            with lane.gpu.current():
                spans.extend(finished(lane.stream, product.n))
            if (unpacking := unfinished.pop(lane)) is not None:
                self._copy(*unpacking, phases)

        with self._guarding(product, results):
            for start, lane in zip(range(0, product.count, size), itertools.cycle(self._lanes)):
                if lane in unfinished:
                    finish(lane)
                chunk, rows = product.rows(start, start + size), results[start : start + size]
                layout = _Layout(chunk, pinned)
                for i in layout.staged:
                    array = layout.arrays[i]
                    self._copy(lane.staging(layout.offsets[i], array), array, phases)
                landing = rows if results_pinned else lane.staging(layout.results, rows)
                unfinished[lane] = None if results_pinned else (rows, landing)
                with lane.gpu.current():
                    self._queue(lane, variant, chunk, layout, landing)
            for lane in list(unfinished):
                finish(lane)
        add_busy_times(spans, phases)
        return results

    def _host_memory(self, product: Product) -> tuple[list[bool], Residues, bool]:
        """Say which operands are pinned, allocate the results, and say whether those are."""
        gpu, shape = self._gpus[0], (product.count, product.n)
        with gpu.current():
            pinned = [
                array.ndim == 2 and array.size > 0 and array.flags.c_contiguous
                and gpu.is_pinned(array)
                for array in product.arrays
            ]  # fmt: skip
            if any(pinned):
                with contextlib.suppress(MemoryError):
                    memory = gpu.allocate_pinned(2 * product.count * product.n)
                    return pinned, memory.view(np.uint16).reshape(shape), True
        return pinned, product.room()[0], False

    def _reserve(self, product: Product, pinned: Sequence[bool], results_pinned: bool) -> int:
        """Give the lanes their buffers, and return the operations in a chunk that they hold."""
        each: int = 2 * (product.n + sum(a.shape[1] for a in product.arrays if a.ndim == 2))
        wanted = product.count * each // (_CHUNKS_WANTED * len(self._gpus))
        size = max(1, min(max(wanted, _SMALLEST_CHUNK), _LARGEST_CHUNK) // each)
        size = min(size, product.count)
        while True:
            layout = _Layout(product.rows(0, size), pinned)
            staged = layout.staged_size if results_pinned else layout.size
            try:
                for lane in self._lanes[: -(-product.count // size)]:
                    lane.reserve(staged, 0 if self._zero_copy else layout.size)
                return size
            except MemoryError:
                for lane in self._lanes:
                    lane.release()
                if size == 1:
                    raise DeviceError(
                        "target cuda is out of memory, even for one operation at a time: free "
                        f"{len(self._lanes) * layout.size:,} bytes on the GPU and on the host"
                    ) from None
                size //= 2

    def _queue(
        self, lane: _Lane, variant: Variant, chunk: Product, layout: _Layout, landing: Residues
    ) -> None:
        stream, arrays, staging = lane.stream, layout.arrays, lane.pinned.ctypes.data
        base = staging if self._zero_copy else lane.address
        places = {offset: base + offset for offset in layout.offsets.values()}
        direct = [(layout.offsets[i], arrays[i]) for i in layout.direct]
        if self._zero_copy:
            places.update((offset, array.ctypes.data) for offset, array in direct)
            results = landing.ctypes.data
        else:
            results = base + layout.results
            stream.mark("transfer")
            stream.copy(base, staging, layout.staged_size)
            for offset, array in direct:
                stream.copy(base + offset, array.ctypes.data, array.nbytes)
        operands = [
            Rows(places[layout.offsets[i]], a.shape[-1] if a.ndim == 2 else 0, a.shape[-1])
            for i, a in enumerate(arrays)
        ]
        stream.mark("compute")
        stream.launch(variant, Batch(chunk, operands, results))
        if not self._zero_copy:
            stream.mark("transfer")
            stream.copy(landing.ctypes.data, results, landing.nbytes)
        stream.mark("end")

    @contextlib.contextmanager
    def _guarding(self, *memory: object) -> Iterator[None]:
        """After a failure or Ctrl-C, keep what the GPUs read and write alive until they stop."""
        self._in_use += memory
        try:
            yield
        except BaseException:
            with contextlib.suppress(DeviceError, RuntimeError):
                for lane in self._lanes:
                    with lane.gpu.current():
                        lane.stream.mark("end")
                        lane.stream.wait()
                self._in_use.clear()
            raise
        self._in_use.clear()

    def _copy(self, destination: Residues, origin: Residues, phases: Phases) -> None:
        """One core copies at a fraction of the PCIe rate."""
        start = time.perf_counter()
        parts = min(_COPY_THREADS, origin.nbytes // _WORTH_A_THREAD)
        if parts > 1:
            pieces = np.array_split(destination, parts), np.array_split(origin, parts)
            list(self._copiers.map(np.copyto, *pieces))
        else:
            destination[...] = origin
        phases["packing"] += time.perf_counter() - start


def _is_same(a: Residues, b: Residues) -> bool:
    return (a.ctypes.data, a.shape, a.strides) == (b.ctypes.data, b.shape, b.strides)
