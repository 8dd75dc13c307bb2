"""A configured Zynq-7000 in host/native/fabric.cpp. Its clock runs only within these calls."""

from __future__ import annotations

import ctypes
import weakref

import numpy as np
from numpy.typing import NDArray

from ..._support.errors import DeviceError
from ..._tools import native
from ..._tools.native import Rows
from .program import Program

_TABLES = (
    *("initial", "gates", "gate_runs", "flip_flops", "control_sets", "table_writes"),
    *("ram_ports", "ram_bits"),
)
_PINS = ("names", "signals")


class _Program(ctypes.Structure):
    _fields_ = (*((name, Rows) for name in _TABLES), ("clocked", ctypes.c_size_t))


class _Processor(ctypes.Structure):
    _fields_ = (
        *((name, Rows) for name in _PINS),
        ("stall_chance", ctypes.c_size_t),
        ("seed", ctypes.c_size_t),
    )


class _Handle(ctypes.Structure):
    _fields_ = (
        ("chip", ctypes.c_void_p),
        ("data", ctypes.c_size_t),
        ("violation", ctypes.c_char * 256),
    )


_SIGNATURES: native.Signatures = {
    "configure": (_Handle, _Program, _Processor),
    "power_off": (_Handle,),
    "map": (_Handle, ctypes.c_size_t, Rows),
    "unmap": (_Handle, ctypes.c_size_t),
    "run": (_Handle, ctypes.c_size_t),
    "read": (_Handle, ctypes.c_size_t),
    "write": (_Handle, ctypes.c_size_t, ctypes.c_size_t),
    "has_open_bursts": (_Handle,),
}


class Chip:
    """Once the design has broken a rule of its ports, every access raises `DeviceError`."""

    def __init__(self, program: Program, stalls: float = 0.0, seed: int = 0) -> None:
        self._library, self._handle = native.library("fabric", _SIGNATURES), _Handle()
        self.buffers: dict[int, NDArray[np.uint8]] = {}
        """All that the HP ports may touch, by address."""

        def vectors(names: tuple[str, ...]) -> list[Rows]:
            arrays = (program[name] for name in names)
            return [native.reading(array, array.dtype.type, array.shape) for array in arrays]

        tables, pins = vectors(_TABLES), vectors(_PINS)
        processor = _Processor(*pins, round(stalls * 65536), seed)
        self._call("configure", _Program(*tables, int(program["clocked"])), processor)
        # At exit, the driver may yet have to stop a unit.
        weakref.finalize(self, self._library.call, "power_off", self._handle).atexit = False

    def map(self, address: int, memory: NDArray[np.uint8]) -> None:
        self.buffers[address] = memory
        rows = native.writing(memory, np.uint8, memory.shape)
        self._library.call("map", self._handle, address, rows)

    def unmap(self, address: int) -> None:
        self._library.call("unmap", self._handle, address)
        del self.buffers[address]

    def run(self, clocks: int) -> None:
        self._call("run", clocks)

    def read(self, address: int) -> int:
        self._call("read", address)
        return int(self._handle.data)

    def write(self, address: int, word: int) -> None:
        self._call("write", address, word)

    @property
    def has_open_bursts(self) -> bool:
        return bool(self._call("has_open_bursts"))

    def _call(self, name: str, *arguments: int | ctypes.Structure) -> int:
        result = self._library.call(name, self._handle, *arguments)
        if self._handle.violation:
            raise DeviceError(f"bits: {self._handle.violation.decode()}")
        return result
