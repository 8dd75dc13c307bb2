"""`ntru-accel info`: what this installation can do."""

from __future__ import annotations

import argparse
import platform
import shutil
from importlib import metadata

import numpy as np

from .. import _native
from .._devices import BOARD_TARGETS, bitstreams
from .._devices.cpu import CpuDevice
from .._devices.cuda import CudaDevice
from .._errors import Error, MissingTool
from .._flows import tools
from .._flows.cache import cache_root
from .._overlay import shipped_overlays
from ..sves._native_code import Code
from ..sves._parameters import LIBNTRU, SETS, Suite
from .options import Commands, add_command

_NEEDS = {
    "target emu": (tools.CXX,),
    "target rtl": (tools.CXX, tools.CLANG, tools.VERILATOR),
    "synth": (tools.CXX, tools.CLANG, tools.YOSYS),
}
_PROGRAMS = ("verilator", "vitis-run", "vitis_hls", "v++", "vivado", "xbutil", "xrt-smi")


def register(commands: Commands) -> None:
    add_command(commands, "info", "list the targets, devices, tools and overlays").set_defaults(
        run=run
    )


def installation() -> str:
    return (
        f"ntru-accel {metadata.version('ntru-accel')}, Python {platform.python_version()}, "
        f"NumPy {np.__version__}, {platform.machine()}"
    )


def run(arguments: argparse.Namespace) -> None:
    print(installation())
    print(f"Builds are cached in {cache_root()}")

    print("\nOn this machine")
    _row("target numpy", "ready")
    _row("target cpu", _native_state())
    _row("target cuda", _gpu_state())
    for feature, needed in _NEEDS.items():
        _row(feature, _state(needed))

    print("\nBoards")
    for target, transport in BOARD_TARGETS.items():
        try:
            _row(f"target {target}", f"ready: {transport.describe()}")
        except Error as error:
            _row(f"target {target}", str(error))

    print("\nTools")
    for program in _PROGRAMS:
        _row(program, shutil.which(program) or "not on PATH")

    print("\nOverlays")
    for name, overlay in shipped_overlays().items():
        _row(name, overlay.description)
        for transport in BOARD_TARGETS.values():
            for bitstream in bitstreams.found(overlay, transport.boards()):
                _row("", f"built: {bitstream}")


def _native_state() -> str:
    try:
        instructions = CpuDevice().instructions
        Code(Suite(SETS[0], LIBNTRU))
    except Error as error:
        return f"{error}; schemes use NumPy instead"
    return f"ready: {instructions}, {_native.usable_cores()} threads"


def _gpu_state() -> str:
    try:
        with CudaDevice() as device:
            return f"ready: {device._hardware()}"
    except Error as error:
        return str(error)


def _state(needed: tuple[tools.Tool, ...]) -> str:
    try:
        for tool in needed:
            tool.command()
    except MissingTool as error:
        return str(error)
    return "ready"


def _row(name: str, text: str) -> None:
    print(f"  {name:<16}{text}")
