"""`ntru-accel info`: what this installation can do."""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import platform
import shutil
from collections.abc import Callable
from functools import partial
from importlib import metadata
from typing import Any

import numpy as np

from .._hardware import Overlay, shipped_overlays
from .._operations.kem.native import NativeSteps as KemSteps
from .._operations.kem.parameters import PARAMETER_SETS as KEM_SETS
from .._operations.kem.parameters import set_named
from .._operations.sves.native import NativeSteps as SvesSteps
from .._operations.sves.parameters import LIBNTRU, SETS, Suite
from .._support.errors import Error
from .._targets import bitstreams
from .._targets.bits import BitsSimulator
from .._targets.by_name import BOARD_TARGETS
from .._targets.cpu import CpuBackend
from .._targets.cuda import CudaBackend
from .._tools import native
from .._tools import programs as tools
from .._tools.cache import cache_root
from .options import Commands, add_command

_FORMAT = 1
_PROGRAMS = ("verilator", "vitis-run", "vitis_hls", "v++", "vivado", "xbutil", "xrt-smi")


def register(commands: Commands) -> None:
    parser = add_command(commands, "info", "list the targets, devices, tools and overlays")
    parser.add_argument("--json", action="store_true", help="print JSON instead of a list")
    parser.set_defaults(run=run)


def installation() -> str:
    return (
        f"ntru-accel {metadata.version('ntru-accel')}, Python {platform.python_version()}, "
        f"NumPy {np.__version__}, {platform.machine()}"
    )


def run(arguments: argparse.Namespace) -> None:
    facts = _facts()
    if arguments.json:
        print(json.dumps(facts, indent=2))
        return
    print(installation())
    if facts["cache_writable"]:
        print(f"Builds are cached in {facts['cache']}")
    else:
        print(f"The cache {facts['cache']} cannot be written, so each run builds what it lacks")

    print("\nOn this machine")
    for target, state in facts["targets"].items():
        if target not in BOARD_TARGETS:
            _state_row(f"target {target}", state)
    _state_row("synth", facts["synth"])

    print("\nBoards")
    for target in BOARD_TARGETS:
        _state_row(f"target {target}", facts["targets"][target])

    print("\nTools")
    for program, path in facts["tools"].items():
        _row(program, path or "not on PATH")

    print("\nOverlays")
    for name, overlay in facts["overlays"].items():
        _row(name, overlay["description"])
        for bitstream in overlay["builds"]:
            _row("", f"built: {bitstream}")


def _facts() -> dict[str, Any]:
    probes: dict[str, Callable[[], str]] = {
        "numpy": lambda: "its timing reveals secrets",
        "cpu": _describe_cpu,
        "cuda": _describe_gpu,
        "emu": _require_compiler,
        "rtl": partial(_require_compiler, tools.CLANG, tools.VERILATOR),
        "bits": BitsSimulator.describe,
        **{target: transport.describe for target, transport in BOARD_TARGETS.items()},
    }
    cache = cache_root()
    nearest = next(folder for folder in (cache, *cache.parents) if os.path.lexists(folder))
    return {
        "format_version": _FORMAT,
        "version": metadata.version("ntru-accel"),
        "python": platform.python_version(),
        "numpy": np.__version__,
        "machine": platform.machine(),
        "cache": str(cache),
        "cache_writable": os.path.isdir(nearest) and os.access(nearest, os.W_OK | os.X_OK),
        "targets": {target: _state(probe) for target, probe in probes.items()},
        "synth": _state(partial(_require_compiler, tools.CLANG, tools.YOSYS)),
        "tools": {program: shutil.which(program) for program in _PROGRAMS},
        "overlays": {
            name: {"description": overlay.description, "builds": _builds(overlay)}
            for name, overlay in shipped_overlays().items()
        },
    }


def _state(probe: Callable[[], str]) -> dict[str, Any]:
    try:
        return {"ready": True, "detail": probe()}
    except Error as error:
        return {"ready": False, "detail": str(error).strip()}


def _describe_cpu() -> str:
    try:
        instructions = CpuBackend().instructions
        SvesSteps(Suite(SETS[0], LIBNTRU))
        KemSteps(set_named(KEM_SETS[0]))
    except native.UNAVAILABLE as error:
        raise type(error)(
            f"{str(error).rstrip()}\nWork on secrets is refused, unless you give --target numpy "
            "or --allow-variable-time"
        ) from None
    return f"{instructions}, {native.usable_cores()} threads"


def _describe_gpu() -> str:
    with contextlib.closing(CudaBackend()) as gpu:
        return gpu.hardware


def _require_compiler(*others: tools.Tool) -> str:
    """The others are only looked for, since their first start can take minutes."""
    tools.CXX.version()
    for tool in others:
        tool.command()
    return ""


def _builds(overlay: Overlay) -> list[str]:
    kinds = (transport.boards() for transport in BOARD_TARGETS.values())
    return [str(path) for boards in kinds for path in bitstreams.found(overlay, boards)]


def _state_row(name: str, state: dict[str, Any]) -> None:
    _row(name, ": ".join(filter(None, ("ready" if state["ready"] else "", state["detail"]))))


def _row(name: str, text: str) -> None:
    print(f"  {name:<16}{text}".replace("\n", "\n" + " " * 18))
