"""Targets by name."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable
from typing import Any

from .._hardware import OverlaySource
from .._operations.operation import Host
from .._support.errors import InvalidInput, Unsupported
from .backend import Backend
from .bits import BitsSimulator
from .board import BoardTransport
from .cpu import CpuBackend
from .cuda import CudaBackend
from .driver import OverlayBackend, Transport
from .pynq_board import PynqBoard
from .reference import ModelBackend
from .rtl import RtlSimulator
from .simulator import Emulator
from .xrt_board import XrtBoard

BOARD_TARGETS: dict[str, type[BoardTransport]] = {"pynq": PynqBoard, "xrt": XrtBoard}
PROCESSORS: dict[str, Callable[..., Backend]] = {
    "numpy": ModelBackend,
    "cpu": CpuBackend,
    "cuda": CudaBackend,
}
TRANSPORTS: dict[str, Callable[..., Transport]] = {
    "emu": Emulator,
    "rtl": RtlSimulator,
    "bits": BitsSimulator,
    **BOARD_TARGETS,
}
TARGETS = (*PROCESSORS, *TRANSPORTS)


def open_backend(
    target: str,
    overlay: OverlaySource | None = None,
    bitstream: str | os.PathLike[str] | None = None,
    allow_variable_time: bool = False,
    **options: Any,
) -> Backend:
    name = target.lower() if isinstance(target, str) else None
    if name is None or name not in TARGETS:
        raise Unsupported(f"there is no target {target!r}; choose from {', '.join(TARGETS)}")
    if not isinstance(allow_variable_time, bool):
        raise InvalidInput("allow_variable_time must be True or False")
    accepted = inspect.signature({**PROCESSORS, **TRANSPORTS}[name]).parameters
    for option in options:
        if option not in accepted:
            known = ", ".join(accepted) or "none"
            raise InvalidInput(f"target {name} has no option {option!r}; its options: {known}")

    if name in PROCESSORS:
        if overlay is not None or bitstream is not None:
            raise Unsupported(f"target {name} has no overlays; target emu runs them")
        processor = PROCESSORS[name](**options)
        processor.allows_variable_time |= allow_variable_time
        return processor

    backend = OverlayBackend(name, TRANSPORTS[name](**options))
    backend.allows_variable_time = allow_variable_time
    try:
        backend.load(overlay, bitstream)
    except BaseException:
        backend.close()
        raise
    return backend


def default_backend(allow_variable_time: bool = False) -> Backend:
    """What a scheme uses when its caller names no device."""
    host = Host.NATIVE_OR_NUMPY if allow_variable_time else Host.NATIVE
    backend = host.native(CpuBackend) or ModelBackend()
    backend.allows_variable_time |= allow_variable_time
    return backend
