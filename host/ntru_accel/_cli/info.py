"""`ntru-accel info`: what this installation can do."""

from __future__ import annotations

import argparse
import platform
from importlib import metadata

import numpy as np

from .._errors import MissingTool
from .._flows import tools
from .._flows.cache import cache_root
from .._overlay import shipped_overlays
from .options import Commands, add_command

_NEEDS = {
    "target emu": (tools.CXX,),
    "target rtl": (tools.CXX, tools.CLANG, tools.VERILATOR),
    "synth": (tools.CXX, tools.CLANG, tools.YOSYS),
}


def register(commands: Commands) -> None:
    add_command(commands, "info", "list the targets, tools and overlays").set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    print(
        f"ntru-accel {metadata.version('ntru-accel')}, Python {platform.python_version()}, "
        f"NumPy {np.__version__}, {platform.machine()}"
    )
    print(f"Builds are cached in {cache_root()}")

    print("\nOn this machine")
    _row("target numpy", "ready")
    for feature, needed in _NEEDS.items():
        _row(feature, _state(needed))

    print("\nOverlays")
    for name, overlay in shipped_overlays().items():
        _row(name, overlay.description)


def _state(needed: tuple[tools.Tool, ...]) -> str:
    try:
        for tool in needed:
            tool.command()
    except MissingTool as error:
        return str(error)
    return "ready"


def _row(name: str, text: str) -> None:
    print(f"  {name:<16}{text}")
