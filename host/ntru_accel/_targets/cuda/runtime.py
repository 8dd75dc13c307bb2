"""All that touches CuPy: a GPU's memory, kernels and streams."""

from __future__ import annotations

import contextlib
import importlib
import itertools
import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..._support.errors import BuildError, DeviceError, InvalidInput, MissingTool
from .jobs import FLAGS, Job, Program, Rows, source

_DEADLINE_SECONDS = 120.0
_SPIN_SECONDS = 0.02  # Until then a wait polls without sleeping, which would add to short calls.
_TENSOR_CAPABILITY = 80
# Enough to repay loading the key. Blocks that last the whole batch end unevenly, and lose a tenth.
_STEPS_OF_A_BLOCK = 24


def cupy() -> Any:
    try:
        return importlib.import_module("cupy")
    except ImportError as error:
        cause = "" if error.name == "cupy" else f", which fails to load ({error})"
        raise MissingTool(
            f"target cuda needs CuPy{cause}: pip install 'cupy-cuda13x[ctk]>=14', "
            "or cupy-cuda12x for CUDA 12"
        ) from None


def gpu_count() -> int:
    runtime = cupy().cuda.runtime
    try:
        count, cause = int(runtime.getDeviceCount()), "none is visible"
    except (RuntimeError, OSError) as error:
        count, cause = 0, str(error).strip().partition("\n")[0]
    if count == 0:
        raise MissingTool(
            f"target cuda finds no GPU ({cause}): it needs an NVIDIA card and a driver as new as "
            "CuPy's CUDA; check nvidia-smi and CUDA_VISIBLE_DEVICES"
        )
    return count


@contextlib.contextmanager
def own_errors() -> Iterator[None]:
    """CuPy reports a failure of the driver or the runtime as a RuntimeError."""
    try:
        yield
    except MemoryError as error:
        raise DeviceError(
            f"target cuda ran out of memory ({error}): free some, pass a smaller batch, or pass "
            "NumPy arrays, which go through in chunks"
        ) from None
    except RuntimeError as error:
        raise DeviceError(f"the GPU failed: {error}") from error


def compiled(file: str, options: tuple[str, ...]) -> Any:
    """A module for the current GPU. CuPy keeps it on disk."""
    module = cupy().RawModule(code=source(file), options=(*FLAGS, *options))
    try:
        module.compile()
    except cupy().cuda.compiler.CompileException as error:
        raise BuildError(f"NVRTC could not compile {file}: {error}") from None
    except (cupy().cuda.driver.CUDADriverError, cupy().cuda.runtime.CUDARuntimeError):
        raise
    except (ImportError, OSError, RuntimeError) as error:
        raise MissingTool(
            f"CuPy cannot load NVRTC ({error}): pip install 'cupy-cuda13x[ctk]>=14'"
        ) from None
    return module


def by_value(words: NDArray[Any]) -> NDArray[Any]:
    """CuPy passes a NumPy array of one element as a struct."""
    return words.view([("words", words.dtype, words.shape)])


class Span(NamedTuple):
    """In seconds since the GPU's clock was restarted."""

    phase: str
    start: float
    stop: float


class Kernel(NamedTuple):
    function: Any
    threads: int
    operations: int
    shared_bytes: int
    work_bytes: int
    resident_blocks: int


class Gpu:
    """All but the constructor must be called inside `with gpu.current()`."""

    def __init__(self, index: int) -> None:
        if not 0 <= index < (count := gpu_count()):
            raise InvalidInput(f"there is no GPU {index}: they run from 0 to {count - 1}")
        self.index = index
        self._cupy = cupy()
        self._properties = self._cupy.cuda.runtime.getDeviceProperties(index)
        self.name: str = self._properties["name"].decode()
        capability = 10 * self._properties["major"] + self._properties["minor"]
        self.has_tensor_cores: bool = capability >= _TENSOR_CAPABILITY
        self._kernels: dict[Program, list[Kernel] | None] = {}
        self.first_mark: Any = None

    def restart_clock(self) -> None:
        """The next mark is time 0. Its stream must be the first that is waited for."""
        self.first_mark = None

    def current(self) -> contextlib.AbstractContextManager[object]:
        device: contextlib.AbstractContextManager[object] = self._cupy.cuda.Device(self.index)
        return device

    def allocate_pinned(self, size: int) -> NDArray[np.uint8]:
        try:
            memory = self._cupy.cuda.alloc_pinned_memory(max(size, 1))
        except self._cupy.cuda.runtime.CUDARuntimeError as error:
            raise MemoryError(f"cannot pin {size:,} bytes: {error}") from None
        return np.frombuffer(memory, np.uint8, size)

    def is_pinned(self, array: NDArray[Any]) -> bool:
        """Whether a contiguous array is page-locked, and at the same address for the GPU."""
        runtime, start = self._cupy.cuda.runtime, array.ctypes.data
        for address in (start, start + array.nbytes - 1):
            found = runtime.pointerGetAttributes(address)
            if found.type != runtime.memoryTypeHost or found.devicePointer != address:
                return False
        return True

    def kernels(self, program: Program) -> list[Kernel] | None:
        """None if this GPU lacks the instructions or the shared memory."""
        if program not in self._kernels:
            self._kernels[program] = self._load(program)
        return self._kernels[program]

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> Any:
        return self._cupy.empty(shape, dtype)

    def stream(self, *, callers: bool = False) -> Stream:
        """A new stream, or the one on which the caller's CuPy work is queued."""
        cuda = self._cupy.cuda
        return Stream(self, cuda.get_current_stream() if callers else cuda.Stream())

    def _load(self, program: Program) -> list[Kernel] | None:
        if program.needs_tensor_cores and not self.has_tensor_cores:
            return None
        cp, limits, kernels = self._cupy, self._properties, []
        module = compiled(program.file, program.options)
        for name in program.kernels:
            shape = cp.ndarray(4, np.int32, module.get_global(f"{name}_shape"))
            threads, operations, shared_bytes, work_bytes = shape.tolist()
            if shared_bytes > limits["sharedMemPerBlockOptin"]:
                return None
            function = module.get_function(name)
            function.max_dynamic_shared_size_bytes = shared_bytes
            blocks = limits["multiProcessorCount"] * (
                cp.cuda.driver.occupancyMaxActiveBlocksPerMultiprocessor(
                    function.kernel.ptr, threads, shared_bytes
                )
            )
            kernels.append(Kernel(function, threads, operations, shared_bytes, work_bytes, blocks))
        return kernels


class Stream:
    """Work that a GPU does in order, with the time of each phase."""

    def __init__(self, gpu: Gpu, stream: Any) -> None:
        self._gpu, self._stream, self._cuda = gpu, stream, cupy().cuda
        self._failed = gpu.allocate_pinned(4)
        self._failed[:] = 0
        self._marks: list[tuple[str, Any]] = []

    def allocate(self, size: int) -> tuple[object, int]:
        """Return the owner of that many bytes on the GPU for this stream, and their address."""
        memory = self._cuda.alloc(size)
        # CuPy's pool hands out a block that the current stream has freed, even while work that
        # uses it is still queued there.
        self.follow_caller()
        return memory, memory.ptr

    def follow_caller(self) -> None:
        """Go on only after the work that is now queued on CuPy's current stream."""
        self._stream.wait_event(self._cuda.get_current_stream().record())

    def mark(self, phase: str) -> None:
        """Count what is queued from here to the next mark as that phase."""
        event = self._stream.record()
        self._marks.append((phase, event))
        self._gpu.first_mark = self._gpu.first_mark or event

    def copy(self, destination: int, origin: int, size: int) -> None:
        runtime = self._cuda.runtime
        runtime.memcpyAsync(destination, origin, size, runtime.memcpyDefault, self._stream.ptr)

    def clear(self, address: int, size: int) -> None:
        self._cuda.runtime.memsetAsync(address, 0, size, self._stream.ptr)

    def launch(self, job: Job, rows: range, arrays: Sequence[Rows], work: int = 0) -> None:
        kernels = self._gpu.kernels(job.program)
        assert kernels is not None
        words = job.words(rows, self._failed.ctypes.data, work, arrays)
        argument = by_value(np.array(words, np.int64))
        with self._stream:
            for kernel in kernels:
                steps = -(-len(rows) // kernel.operations)
                blocks = min(steps, max(kernel.resident_blocks, steps // _STEPS_OF_A_BLOCK))
                kernel.function(
                    (blocks,), (kernel.threads,), (argument,), shared_mem=kernel.shared_bytes
                )

    def wait(self) -> tuple[list[Span], bool]:
        """Wait for all up to the last mark. Return the phases, and whether a kernel failed."""
        start = time.perf_counter()
        while self._marks and not self._has_reached(self._marks[-1][1]):
            waited = time.perf_counter() - start
            if waited > _DEADLINE_SECONDS:
                raise DeviceError(f"GPU {self._gpu.index} did not finish in {waited:.0f} s")
            if waited > _SPIN_SECONDS:
                time.sleep(waited / 100)
        marks, self._marks = self._marks, []
        times = [self._cuda.get_elapsed_time(self._gpu.first_mark, at) / 1000 for _, at in marks]
        ends = zip(marks, itertools.pairwise(times), strict=False)
        phases = [Span(phase, start, stop) for (phase, _), (start, stop) in ends]
        failed = bool(self._failed[0])
        self._failed[:] = 0
        return phases, failed

    def _has_reached(self, event: Any) -> bool:
        status = self._cuda.runtime.eventQuery(event.ptr)
        if status not in (0, 600):  # cudaSuccess and cudaErrorNotReady
            raise self._cuda.runtime.CUDARuntimeError(status)
        return bool(status == 0)
