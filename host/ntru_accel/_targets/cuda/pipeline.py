"""A batch through the GPUs, a chunk at a time, with copies and kernels overlapped.

Chunk i goes to lane i mod their number. A lane is a stream with buffers of its own, so while one
computes, others upload or download, and the host packs the next. Lanes alternate between GPUs.
"""

from __future__ import annotations

import contextlib
import ctypes
import itertools
import math
import os
import time
import weakref
from collections.abc import Iterator, MutableMapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..._operations.operands import on_gpu
from ..._operations.operation import Results
from ..._support.errors import DeviceError
from ..._support.threads import Threads
from .jobs import Job, Rows
from .lanes import Lane, Layout, Place
from .runtime import Gpu, Span, Stream

Phases: TypeAlias = "MutableMapping[str, float]"

_LANES_PER_GPU = 4
# A chunk's operands and results. The first upload and the last download overlap nothing, so a
# batch is cut into many chunks, but none so small that queueing it takes longer than moving it.
_LARGEST_CHUNK, _SMALLEST_CHUNK, _CHUNKS_WANTED = 120 << 20, 8 << 20, 32
_WORTH_A_THREAD = 1 << 20
_COPY_THREADS = min(8, os.cpu_count() or 1)


def finished(stream: Stream, job: Job) -> list[Span]:
    spans, failed = stream.wait()
    if failed:
        raise job.failure()
    return spans


def add_busy_times(spans: Sequence[Span], phases: Phases) -> None:
    """Add to each phase the time for which at least one stream was in it."""
    reached: dict[str, float] = {}
    for phase, start, stop in sorted(spans):
        begin = max(start, reached.get(phase, start))
        reached[phase] = max(begin, stop)
        phases[phase] += reached[phase] - begin


class Pipeline:
    def __init__(self, gpus: Sequence[Gpu]) -> None:
        self._lanes = [Lane(gpu) for _ in range(_LANES_PER_GPU) for gpu in gpus]
        self._copiers = Threads(_COPY_THREADS)
        self._in_use: list[object] = []

    def close(self) -> None:
        self._copiers.shutdown()
        while self._lanes and not self._in_use:
            self._lanes.pop().release()

    def run(
        self, job: Job, phases: Phases, *, home: Gpu | None = None, zero_copy: bool = False
    ) -> Results:
        """`home` is the GPU that holds any CuPy arrays. It then works alone."""
        if self._in_use:
            raise DeviceError("the GPU never finished an earlier call: restart the process")
        lanes = [lane for lane in self._lanes if home in (None, lane.gpu)]
        with (gpu := lanes[0].gpu).current():
            places = [_place_of(array, gpu) for array in job.operands]
            results, place = _room(job, gpu, Place.PINNED in places)
            work_bytes = max(kernel.work_bytes for kernel in gpu.kernels(job.program) or ())
        arrays = [*job.operands, *(r if r.ndim == 2 else r[:, np.newaxis] for r in results)]
        places += [place] * len(results)
        layout = self._reserve(lanes, Layout(job, arrays, places, work_bytes, zero_copy=zero_copy))
        lanes = lanes[: math.ceil(job.operation.count / layout.rows)]
        try:
            with self._guarding(job, results):
                self._run_chunks(layout, lanes, phases)
        except BaseException:
            if place is Place.GPU and not self._in_use:  # The caller never gets them to wipe.
                with contextlib.suppress(RuntimeError), gpu.current():
                    for result in results:
                        result.fill(0)
            raise
        finally:
            if job.operation.secret and not self._in_use:
                for lane in lanes:
                    lane.wipe(layout.pinned_size, layout.gpu_size)
        return results

    def _run_chunks(self, layout: Layout, lanes: Sequence[Lane], phases: Phases) -> None:
        unfinished: dict[Lane, range] = {}
        spans: list[Span] = []
        for lane in lanes:
            lane.gpu.restart_clock()
            if Place.GPU in layout.places:
                with lane.gpu.current():
                    lane.stream.follow_caller()

        def finish(lane: Lane) -> None:
            with lane.gpu.current():
                spans.extend(finished(lane.stream, layout.job))
            for part, offset in layout.parts(layout.results, Place.PAGEABLE, unfinished.pop(lane)):
                self._copy(part, lane.staging(offset, part), phases)

        batch = range(layout.job.operation.count)
        for start, lane in zip(batch[:: layout.rows], itertools.cycle(lanes)):
            if lane in unfinished:
                finish(lane)
            unfinished[lane] = rows = batch[start : start + layout.rows]
            for part, offset in layout.parts(layout.operands, Place.PAGEABLE, rows):
                self._copy(lane.staging(offset, part), part, phases)
            with lane.gpu.current():
                _queue(lane, layout, rows)
        for lane in list(unfinished):
            finish(lane)
        add_busy_times(spans, phases)

    def _reserve(self, lanes: Sequence[Lane], layout: Layout) -> Layout:
        """Give the lanes their buffers, for the largest chunk that suits and fits."""
        count, each = layout.job.operation.count, layout.moved_each + layout.work_bytes
        wanted = count * each * _LANES_PER_GPU // (_CHUNKS_WANTED * len(lanes))
        size = max(wanted, _SMALLEST_CHUNK) if layout.moved_each else _LARGEST_CHUNK
        rows = min(count, max(1, min(size, _LARGEST_CHUNK) // each))
        while True:
            layout.cut(rows)
            try:
                for lane in lanes[: math.ceil(count / rows)]:
                    lane.reserve(layout.pinned_size, layout.gpu_size)
                return layout
            except MemoryError:
                for lane in self._lanes:
                    lane.release()
                if rows == 1:
                    needed = len(lanes) * max(layout.pinned_size, layout.gpu_size)
                    raise DeviceError(
                        "target cuda is out of memory, even for one operation at a time: free "
                        f"{needed:,} bytes on the GPU and on the host"
                    ) from None
                rows //= 2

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

    def _copy(self, destination: NDArray[Any], origin: NDArray[Any], phases: Phases) -> None:
        """One core copies at a fraction of the PCIe rate."""
        start = time.perf_counter()
        parts = min(_COPY_THREADS, origin.nbytes // _WORTH_A_THREAD)
        if parts > 1:
            pieces = np.array_split(destination, parts), np.array_split(origin, parts)
            list(self._copiers.map(np.copyto, *pieces))
        else:
            destination[...] = origin
        phases["packing"] += time.perf_counter() - start


def _queue(lane: Lane, layout: Layout, rows: range) -> None:
    stream, staging = lane.stream, lane.pinned.ctypes.data
    base = staging if layout.zero_copy else lane.address
    if not layout.zero_copy:
        stream.mark("transfer")
        stream.copy(base, staging, layout.staged_size)
        for part, offset in layout.parts(layout.operands, Place.PINNED, rows):
            stream.copy(base + offset, part.ctypes.data, part.nbytes)

    def reached(number: int) -> Rows:
        part, place = layout.part(number, rows), layout.places[number]
        if part is None:
            return Rows()
        if place is Place.GPU:
            return Rows.of(part)
        is_direct = layout.zero_copy and place is Place.PINNED
        return Rows.at(part.ctypes.data if is_direct else base + layout.offsets[number], part)

    stream.mark("compute")
    arrays = list(map(reached, range(len(layout.places))))
    stream.launch(layout.job, rows, arrays, lane.address + layout.work_offset)
    if not layout.zero_copy:
        stream.mark("transfer")
        for part, offset in layout.parts(layout.results, Place.PINNED, rows):
            stream.copy(part.ctypes.data, base + offset, part.nbytes)
        for part, offset in layout.parts(layout.results, Place.PAGEABLE, rows):
            stream.copy(staging + offset, base + offset, part.nbytes)
    stream.mark("end")


def _place_of(array: NDArray[Any] | None, gpu: Gpu) -> Place:
    if array is None:
        return Place.NOWHERE
    if on_gpu(array):
        return Place.GPU
    is_direct = array.ndim == 2 and array.size > 0 and array.flags.c_contiguous
    return Place.PINNED if is_direct and gpu.is_pinned(array) else Place.PAGEABLE


def _room(job: Job, gpu: Gpu, pinned: bool) -> tuple[Results, Place]:
    """Arrays for the results: on the GPU if asked, or else pinned if a batched operand is."""
    operation = job.operation
    shapes = [((operation.count, *widths), dtype) for dtype, *widths in operation.layout]
    if operation.stays_on_gpu:
        return tuple(itertools.starmap(gpu.empty, shapes)), Place.GPU
    if pinned and operation.into is None:
        with contextlib.suppress(MemoryError):
            results = []
            for number, (shape, dtype) in enumerate(shapes):
                memory = gpu.allocate_pinned(math.prod(shape) * np.dtype(dtype).itemsize)
                if operation.secret and number not in operation.public_results:
                    _wipe_when_dropped(memory)
                results.append(memory.view(dtype).reshape(shape))
            return tuple(results), Place.PINNED
    return operation.into or operation.room_to_keep(operation.count), Place.PAGEABLE


def _wipe_when_dropped(memory: NDArray[np.uint8]) -> None:
    """CuPy's pool would pass it on as it is."""
    process, address, size = os.getpid(), memory.ctypes.data, memory.nbytes

    def wipe(_owner: object) -> None:
        if os.getpid() == process:  # A forked child does not have pinned memory.
            ctypes.memset(address, 0, size)

    # Not at exit, when the caller's own handlers may still read it.
    weakref.finalize(memory, wipe, memory.base).atexit = False
