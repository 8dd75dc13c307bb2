"""A stand-in for CuPy's runtime. The model makes its products, unless it emulates the kernels."""

import contextlib
import ctypes
import types
import weakref

import numpy as np

import gpu_emulation
import ntru_accel as na
from ntru_accel._targets.cuda.runtime import Kernel

MODEL = na.open("numpy")


class PinnedMemory(bytearray):
    pass


class Array(np.ndarray):
    """As CuPy's, it computes only while its own GPU is the current one."""

    def __array_finalize__(self, origin):
        self.gpu = getattr(origin, "gpu", None)

    @property
    def device(self):
        return Device(self.gpu)

    @property
    def data(self):
        return types.SimpleNamespace(ptr=self.ctypes.data)

    def here(self):
        assert self.gpu.machine.current == self.gpu.index, "its GPU is not the current one"
        return np.asarray(self)

    def __array_ufunc__(self, ufunc, method, *inputs, out=(None,), **options):
        *inputs, out = (x.here() if isinstance(x, Array) else x for x in (*inputs, *out))
        result = getattr(ufunc, method)(*inputs, out=out, **options)
        return self.gpu.upload(result) if result.ndim else result

    def __setitem__(self, rows, values):
        self.here()[rows] = values.here()

    def get(self, out):
        out[...] = self
        return out

    def set(self, array):
        self.here()[...] = array


class Device(contextlib.ExitStack):
    def __init__(self, gpu):
        super().__init__()
        self.gpu, self.id = gpu, gpu.index

    def __enter__(self):
        self.enter_context(self.gpu.current())


class Machine:
    """Memory that GPUs can reach, and a log of what they did."""

    def __init__(self):
        self.regions = weakref.WeakValueDictionary()  # By (address, GPU), with None for pinned.
        self.limits = {"gpu": np.inf, "pinned": np.inf}
        self.launches, self.streams, self.copied = [], [], 0
        self.current = self.failure = None
        self.arrays = []
        self.has_tensor_cores, self.emulates, self.unwiped = True, False, 0

    def allocate(self, size, gpu):
        used = sum(len(memory) for (_, home), memory in self.regions.items() if home == gpu)
        if used + size > self.limits["pinned" if gpu is None else "gpu"]:
            raise MemoryError
        memory = PinnedMemory(b"\xa5" * size)
        array = np.ndarray(size, np.uint8, memory)
        self.regions[array.ctypes.data, gpu] = memory
        return array

    def reaches(self, gpu, address, size):
        return any(
            home in (None, gpu) and start <= address and address + size <= start + len(memory)
            for (start, home), memory in self.regions.items()
        )

    def pinned(self, array):
        copy = self.allocate(2 * array.size, None).view(np.uint16).reshape(array.shape)
        copy[...] = array
        return copy


class Gpu:
    name = "stand-in"

    def __init__(self, machine, index):
        self.machine, self.index = machine, index
        self.has_tensor_cores = machine.has_tensor_cores

    @contextlib.contextmanager
    def current(self):
        before, self.machine.current = self.machine.current, self.index
        try:
            yield
        finally:
            self.machine.current = before

    def restart_clock(self):
        pass

    def allocate_pinned(self, size):
        return self.machine.allocate(size, None)

    def empty(self, shape, dtype):
        memory = self.machine.allocate(np.empty(shape, dtype).nbytes, self.machine.current)
        self.machine.arrays.append(memory.view(dtype).reshape(shape).view(Array))
        self.machine.arrays[-1].gpu = self
        return self.machine.arrays[-1]

    def upload(self, array):
        with self.current():
            copy = self.empty(array.shape, array.dtype)
            copy.set(array)
        return copy

    def is_pinned(self, array):
        return self.machine.reaches(None, array.ctypes.data, array.nbytes)

    def kernels(self, program):
        if program.needs_tensor_cores and not self.has_tensor_cores:
            return None
        return gpu_emulation.kernels(program) if self.machine.emulates else [Kernel(None, *[0] * 5)]

    def stream(self):
        self.machine.streams.append(Stream(self.machine, self.index))
        return self.machine.streams[-1]


class Stream:
    """Does its work only when waited for, so a buffer that is reused early spoils a result."""

    def __init__(self, machine, gpu):
        self.machine, self.gpu, self.queue = machine, gpu, []
        self.failed = np.zeros(1, np.int32)

    def allocate(self, size):
        memory = self.machine.allocate(size, self.machine.current)
        return memory, memory.ctypes.data

    def clear(self, address, size):
        self.queue.append(lambda: self.at(address, size).fill(0))

    def follow_caller(self):
        pass

    def mark(self, phase):
        assert self.machine.current == self.gpu

    def copy(self, destination, origin, size):
        self.machine.copied += size
        self.queue.append(lambda: np.copyto(self.at(destination, size), self.at(origin, size)))

    def launch(self, job, rows, arrays, work):
        self.machine.launches.append((self.gpu, job.program.file.removesuffix(".cu"), len(rows)))
        words = job.words(rows, self.failed.ctypes.data, work, arrays)
        run = self.emulate if self.machine.emulates else self.convolve
        self.queue.append(lambda: run(job.program, words))

    def emulate(self, program, words):
        self.machine.unwiped += gpu_emulation.run(program, words)

    def wait(self):
        if self.machine.failure is not None and self.queue:
            self.machine.failure()
        while self.queue:
            self.queue.pop(0)()
        failed, self.failed[0] = bool(self.failed[0]), 0
        return [], failed

    def at(self, address, size):
        assert size == 0 or self.machine.reaches(self.gpu, address, size)
        return np.frombuffer((ctypes.c_char * size).from_address(address), np.uint8)

    def convolve(self, program, words):
        count, words = words[0], words[4:]
        results, _, _, q, scale, highest = words[24:]
        macros = dict(option.removeprefix("-DNTRU_").split("=") for option in program.options)

        def rows(address, pitch, width):
            flat = self.at(address, 2 * (pitch * (count - 1) + width)).view(np.uint16)
            return np.lib.stride_tricks.as_strided(flat, (count, width), (2 * pitch, 2)).copy()

        h, add, *lists = (rows(*words[i : i + 3]) if words[i] else None for i in range(0, 24, 3))
        factors = [na.Sparse(*lists[2 * i : 2 * i + 2]) for i in range(int(macros["FACTORS"]))]
        r = na.ProductForm(*factors) if len(factors) == 3 else (factors or lists)[0]
        total = (scale * MODEL.convolve(h, r, q).astype(int) + (0 if add is None else add)) % q
        if macros["CENTRED"] == "1":
            total = np.where(total > highest, total - q, total) % 3
        self.at(results, 2 * total.size).view(np.uint16)[:] = total.ravel()
