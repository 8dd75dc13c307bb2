"""Compiles an overlay's C++ into the shared library behind target `emu`."""

from __future__ import annotations

import ctypes
import json
import platform
from pathlib import Path
from typing import Any

from .._hardware import Overlay
from .._support.errors import BuildError
from .._tools.cache import cached
from .._tools.native import open_library
from .._tools.programs import CXX
from .design import EMULATOR_SOURCE, INCLUDE_FOLDERS, design_inputs, write_design

_LIBRARY = "emulator.so"
_FLAGS = ("-std=c++14", "-O3", "-DNTRU_EMU", "-shared", "-fPIC", "-fvisibility=hidden")


def build(overlay: Overlay) -> Path:
    def compile_into(folder: Path) -> None:
        write_design(overlay, folder)
        includes = [f"-I{path}" for path in (folder, *INCLUDE_FOLDERS)]
        CXX.run([*_FLAGS, *includes, EMULATOR_SOURCE, "-o", folder / _LIBRARY], deadline=1800)

    inputs = [*design_inputs(overlay), *_FLAGS, *CXX.command(), CXX.version(), platform.machine()]
    return cached("emu", inputs, compile_into) / _LIBRARY


def netlist(overlay: Overlay) -> dict[str, Any]:
    """The stages and channels of the graph function, which the stepper has checked."""
    describe = open_library(build(overlay)).ntru_netlist
    describe.restype = ctypes.c_char_p
    graph: dict[str, Any] = json.loads(describe())
    if "error" in graph:
        raise BuildError(f"the stage graph of {overlay.name} is invalid: {graph['error']}")
    return graph
