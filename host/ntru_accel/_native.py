"""Compiles the C++ in host/native for this processor on first use, and calls it.

Each .cpp file there is one library with a C interface. ctypes releases the GIL for every call.
"""

from __future__ import annotations

import contextlib
import ctypes
import os
import platform
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import BuildError, InvalidInput, MissingTool, Unsupported
from ._flows.cache import cached
from ._flows.emulator import open_library
from ._flows.tools import CXX
from ._paths import NATIVE

UNAVAILABLE = (BuildError, MissingTool, Unsupported)
"""What `library` raises where there can be no native code."""

FLAGS = ("-std=c++17", "-O3")
_LIBRARY_FLAGS = ("-shared", "-fPIC", "-fvisibility=hidden", "-fvisibility-inlines-hidden")
# The best first: a name, the flags, and what the processor must list among its features.
_INSTRUCTION_SETS: tuple[tuple[str, tuple[str, ...], set[str]], ...] = (
    (
        "AVX2",
        ("-mavx2", "-mbmi", "-mbmi2", "-mmovbe", "-mpclmul"),
        {"avx2", "bmi1", "bmi2", "movbe", "pclmulqdq"},
    ),
    ("NEON", (), {"asimd"}),
    ("NEON", ("-mfpu=neon",), {"neon"}),
)
_SWITCH = "NTRU_ACCEL_NATIVE"


class Rows(ctypes.Structure):
    """`Rows` of host/native/memory.hpp. It keeps its array alive."""

    _fields_ = (("data", ctypes.c_void_p), ("stride", ctypes.c_ssize_t), ("width", ctypes.c_size_t))

    def __init__(self, array: NDArray[Any]) -> None:
        """A vector serves every row. An output must be contiguous along its rows."""
        if not array.flags.aligned or (array.size and array.strides[-1] != array.itemsize):
            array = np.array(array, order="C")
        stride = array.strides[0] // array.itemsize if array.ndim == 2 else 0
        super().__init__(array.ctypes.data, stride, array.shape[-1])
        self.array = array


class Library:
    def __init__(self, path: Path, instructions: str) -> None:
        self._functions = open_library(path)
        self.instructions = instructions

    def call(self, name: str, *arguments: int | NDArray[Any] | ctypes.Structure) -> int:
        """Call `ntru_<name>`, with a size_t for each integer and a pointer for all else.

        An array arrives as a pointer to its `Rows`.
        """
        result: int = getattr(self._functions, f"ntru_{name}")(*map(_argument, arguments))
        if result < 0:
            raise MemoryError
        return result


def _argument(value: int | NDArray[Any] | ctypes.Structure) -> object:
    if isinstance(value, int):
        return ctypes.c_size_t(value)
    return ctypes.byref(Rows(value) if isinstance(value, np.ndarray) else value)


_loaded: dict[tuple[str, str], Library | Exception] = {}


def library(name: str) -> Library:
    """Return host/native/<name>.cpp, or raise one of `UNAVAILABLE`. A process tries only once."""
    choice = os.environ.get(_SWITCH, "")
    if (name, choice) not in _loaded:
        try:
            _loaded[name, choice] = _load(name, choice)
        except UNAVAILABLE as error:
            _loaded[name, choice] = error
    outcome = _loaded[name, choice]
    if isinstance(outcome, Exception):
        raise type(outcome)(f"the native code is unavailable: {outcome}")
    return outcome


def _load(name: str, choice: str) -> Library:
    if choice == "off":
        raise Unsupported(f"{_SWITCH} is off")
    if choice not in ("", "portable"):
        raise InvalidInput(f"{_SWITCH} must be off, portable or unset, not {choice!r}")
    instructions, target_flags = ("portable", ()) if choice else best_instructions()
    source, flags = NATIVE / f"{name}.cpp", (*FLAGS, *target_flags, *_LIBRARY_FLAGS)

    def compile_into(folder: Path) -> None:
        CXX.run([*flags, source, "-o", folder / f"{name}.so"], deadline=1800)

    # The compiler is no part of the key, so a library outlives it and loading starts no process.
    inputs: list[str | Path] = [*sorted(set(_with_includes(source))), *flags, *_platform()]
    return Library(cached(f"native-{name}", inputs, compile_into) / f"{name}.so", instructions)


def best_instructions() -> tuple[str, tuple[str, ...]]:
    """The name and compiler flags of the widest vectors that this processor has."""
    features = _processor_features()
    if ctypes.sizeof(ctypes.c_void_p) == 4 and "asimd" in features:
        features = {"neon"}  # A 32-bit system on a 64-bit kernel.
    for name, flags, needed in _INSTRUCTION_SETS:
        if needed <= features:
            return name, flags
    return ("NEON" if platform.machine() == "arm64" else "portable"), ()


def _processor_features() -> set[str]:
    with contextlib.suppress(OSError), open("/proc/cpuinfo", errors="replace") as lines:
        for line in lines:
            key, _, values = line.partition(":")
            if key.strip() in ("flags", "Features"):
                return set(values.split())
    return set()


def _platform() -> list[str]:
    """What tells apart the machines that share a cache."""
    pointer_size = str(ctypes.sizeof(ctypes.c_void_p))
    return [platform.system(), platform.machine(), pointer_size, *platform.libc_ver()]


def _with_includes(source: Path) -> Iterator[Path]:
    yield source
    try:
        text = source.read_text(encoding="utf-8")
    except OSError as error:
        raise BuildError(f"cannot read {source}: {error.strerror}") from None
    for name in re.findall(r'^#include "(.+)"', text, re.MULTILINE):
        yield from _with_includes(source.parent / name)


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
