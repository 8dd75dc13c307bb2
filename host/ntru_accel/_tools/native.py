"""Compiles the C++ in host/native for this processor on first use, and calls it.

Each .cpp file there is one library with a C interface. ctypes releases the GIL for every call.
"""

from __future__ import annotations

import contextlib
import ctypes
import os
import platform
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._support.errors import BuildError, InvalidInput, MissingTool, Unsupported
from .._support.paths import NATIVE
from .._support.wiping import secret_copy
from .cache import cached
from .includes import with_includes
from .programs import CXX

UNAVAILABLE = (BuildError, MissingTool, Unsupported)
"""What `library` raises where there can be no native code."""

FLAGS = ("-std=c++17", "-O3")
_LIBRARY_FLAGS = ("-shared", "-fPIC", "-fvisibility=hidden", "-fvisibility-inlines-hidden")
# For each kind of system, the best first: a name, the flags, and what the processor must list among
# its features. Every system can also run portable code.
_INSTRUCTION_SETS: dict[str, list[tuple[str, tuple[str, ...], set[str]]]] = {
    "x86": [
        (
            "AVX2",
            ("-mavx2", "-mbmi", "-mbmi2", "-mmovbe", "-mpclmul"),
            {"avx2", "bmi1", "bmi2", "movbe", "pclmulqdq"},
        )
    ],
    "arm64": [("NEON", (), set())],
    "arm32": [("NEON", ("-mfpu=neon",), {"neon"})],
}
_POINTER_SIZE = ctypes.sizeof(ctypes.c_void_p)
_SWITCH = "NTRU_ACCEL_NATIVE"


class Rows(ctypes.Structure):
    """`Rows` of host/native/memory.hpp, from `reading` or `writing`. It keeps its array alive."""

    _fields_ = (("data", ctypes.c_void_p), ("stride", ctypes.c_ssize_t), ("width", ctypes.c_size_t))
    array: NDArray[Any]


Signatures: TypeAlias = Mapping[str, Sequence[type[Any]]]
"""The arguments of each `ntru_<name>`: `c_size_t`, `c_void_p` for an address, `c_char_p` for a
byte string, or a struct, which is passed by its address."""


def reading(array: NDArray[Any], dtype: type[np.generic], shape: tuple[int, ...]) -> Rows:
    """An input, with any strides. In place of a matrix, a vector serves every row."""
    if not array.flags.carray and not _has_plain_rows(array):
        array = secret_copy(array)
    return _rows(array, dtype, shape[-array.ndim :])


def writing(array: NDArray[Any], dtype: type[np.generic], shape: tuple[int, ...]) -> Rows:
    rows = _rows(array, dtype, shape)
    if not array.flags.carray:
        overlaps = array.size > shape[-1] and abs(rows.stride) < shape[-1]
        if overlaps or not array.flags.writeable or not _has_plain_rows(array):
            raise InvalidInput("an output must be writable, with separate and contiguous rows")
    return rows


def _has_plain_rows(array: NDArray[Any]) -> bool:
    is_spread = array.size and array.shape[-1] > 1 and array.strides[-1] != array.itemsize
    return array.flags.aligned and not is_spread


def _rows(array: NDArray[Any], dtype: type[np.generic], shape: tuple[int, ...]) -> Rows:
    if array.dtype != dtype or array.shape != shape:
        raise InvalidInput(
            f"expected {np.dtype(dtype)} of shape {shape}, not {array.dtype} of shape {array.shape}"
        )
    if array.flags.carray and array.size:  # Several times quicker than `ctypes.data`.
        address = ctypes.addressof(ctypes.c_char.from_buffer(array))  # type: ignore[arg-type,unused-ignore]
    else:
        address = array.ctypes.data
    rows = Rows(address, array.strides[0] // array.itemsize if len(shape) == 2 else 0, shape[-1])
    rows.array = array
    return rows


def open_library(path: Path) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(str(path))
    except OSError as error:
        raise BuildError(f"cannot load {path}: {error}") from error


class Library:
    def __init__(self, path: Path, instructions: str, signatures: Signatures) -> None:
        self.path, self.instructions = path, instructions
        library = open_library(path)
        self.functions = {name: library[f"ntru_{name}"] for name in signatures}
        """For a single call, which has no time for `call`. Each gives -1 if memory runs out."""
        structs = {
            x for kinds in signatures.values() for x in kinds if issubclass(x, ctypes.Structure)
        }
        for name, kinds in signatures.items():
            self.functions[name].argtypes = [
                ctypes.POINTER(kind) if kind in structs else kind for kind in kinds
            ]
        for kind in structs:
            name = kind.__name__.lstrip("_")
            if library[f"ntru_size_of_{name}"]() != ctypes.sizeof(kind):
                raise BuildError(f"struct {name} in {path.name} differs from its copy in Python")

    def call(self, name: str, *arguments: int | bytes | ctypes.Structure) -> int:
        function = self.functions[name]
        if len(arguments) != len(function.argtypes):  # ctypes lets extra ones through.
            raise TypeError(f"{name} takes {len(function.argtypes)} arguments")
        result: int = function(*arguments)
        if result < 0:
            raise MemoryError
        return result


_loaded: dict[tuple[str, bytes | None], Library | Exception] = {}

# Every single call reads the switch, and `os.environ` takes a microsecond to find that it is unset.
_getenv, _SWITCH_BYTES = ctypes.PyDLL(None).getenv, _SWITCH.encode()
_getenv.restype = ctypes.c_char_p


def library(name: str, signatures: Signatures) -> Library:
    """Return host/native/<name>.cpp, or raise one of `UNAVAILABLE`. A process tries only once."""
    key = name, _getenv(_SWITCH_BYTES)
    if (outcome := _loaded.get(key)) is None:
        try:
            outcome = _load(name, os.fsdecode(key[1] or b""), signatures)
        except UNAVAILABLE as error:
            outcome = error
        _loaded[key] = outcome
    if isinstance(outcome, Exception):
        raise type(outcome)(f"the native code is unavailable: {outcome}")
    return outcome


def _load(name: str, choice: str, signatures: Signatures) -> Library:
    if choice == "off":
        raise Unsupported(f"{_SWITCH} is off")
    if choice not in ("", "portable"):
        raise InvalidInput(f"{_SWITCH} must be off, portable or unset, not {choice!r}")
    instructions, target_flags = ("portable", ()) if choice else best_instructions()
    return Library(built(name, target_flags)[0], instructions, signatures)


def built(name: str, target_flags: tuple[str, ...]) -> tuple[Path, bool]:
    """Return the library's file, and whether it had to be compiled."""
    source, flags = NATIVE / f"{name}.cpp", (*FLAGS, *target_flags, *_LIBRARY_FLAGS)
    is_new = False

    def compile_into(folder: Path) -> None:
        nonlocal is_new
        CXX.run([*flags, source, "-o", folder / f"{name}.so"], deadline=1800)
        is_new = True

    # No version is asked of the compiler, so a library outlives it and loading starts no process.
    inputs: list[str | Path] = [*with_includes(source), *flags, *_platform()]
    entry = cached(f"native-{name}", inputs, compile_into, maker=os.environ.get("CXX", ""))
    return entry / f"{name}.so", is_new


def variants() -> dict[tuple[str, tuple[str, ...]], str]:
    """Each library with the flags for each processor that can run this system, and their name."""
    choices = {(): "portable"} | {x[1]: x[0] for x in _INSTRUCTION_SETS.get(_family(), [])}
    sources = sorted(NATIVE.glob("*.cpp"))
    return {(source.stem, flags): name for source in sources for flags, name in choices.items()}


def best_instructions() -> tuple[str, tuple[str, ...]]:
    """The name and compiler flags of the widest vectors that this processor has."""
    features = set(processor_fact("flags", "Features").split())
    if "asimd" in features:
        features.add("neon")  # A 32-bit system on a 64-bit kernel.
    for name, flags, needed in _INSTRUCTION_SETS.get(_family(), []):
        if needed <= features:
            return name, flags
    return "portable", ()


def _family() -> str:
    """The kernel names the machine, but one 32-bit system can run under several kernels."""
    machine = platform.machine().lower()
    if machine.startswith(("arm", "aarch")):
        return f"arm{8 * _POINTER_SIZE}"
    return "x86" if machine in ("x86_64", "amd64", "i386", "i686") else machine


def processor_fact(*keys: str) -> str:
    """The first that Linux gives under one of these keys, or nothing."""
    with contextlib.suppress(OSError), open("/proc/cpuinfo", errors="replace") as lines:
        for line in lines:
            key, _, value = line.partition(":")
            if key.strip() in keys:
                return value.strip()
    return ""


def _platform() -> list[str]:
    """What tells apart the machines that share a cache."""
    return [platform.system(), _family(), str(_POINTER_SIZE), *platform.libc_ver()]


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
