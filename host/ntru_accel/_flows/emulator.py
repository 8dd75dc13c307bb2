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

Netlist = dict[str, Any]

_LIBRARY = "emulator.so"
_FLAGS = ("-std=c++14", "-O3", "-DNTRU_EMU", "-shared", "-fPIC", "-fvisibility=hidden")


def build(overlay: Overlay) -> Path:
    def compile_into(folder: Path) -> None:
        write_design(overlay, folder)
        includes = [f"-I{path}" for path in (folder, *INCLUDE_FOLDERS)]
        CXX.run([*_FLAGS, *includes, EMULATOR_SOURCE, "-o", folder / _LIBRARY], deadline=1800)

    inputs = [*design_inputs(overlay), *_FLAGS, *CXX.command(), CXX.version(), platform.machine()]
    return cached("emu", inputs, compile_into) / _LIBRARY


def netlist(overlay: Overlay) -> Netlist:
    """The `channels`, `stages` and sub-`graphs` of the graph function, which the stepper checked.

    Names are paths, as in `blinding/sampler`. As a `writer` or `reader`, the host is None.
    """
    return read_netlist(open_library(build(overlay)), overlay.name)


def read_netlist(library: ctypes.CDLL, name: str) -> Netlist:
    library.ntru_netlist.restype = ctypes.c_char_p
    graph: Netlist = json.loads(library.ntru_netlist())
    if "error" in graph:
        raise BuildError(f"the stage graph of {name} is invalid: {graph['error']}")
    ends = {(p["channel"], p["direction"]): s["name"] for s in graph["stages"] for p in s["ports"]}
    for channel in graph["channels"]:
        channel["writer"] = ends.get((channel["name"], "out"))
        channel["reader"] = ends.get((channel["name"], "in"))
    return graph
