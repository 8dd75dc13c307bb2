"""Targets by name."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable
from typing import Any

from .._errors import InvalidInput, Unsupported
from .._native import UNAVAILABLE
from .._overlay import OverlaySource
from .base import Device
from .board import BoardTransport
from .cpu import CpuDevice
from .cuda import CudaDevice
from .driver import DEFAULT_OVERLAY, OverlayDevice, Transport
from .model import ModelDevice
from .pynq_board import PynqBoard
from .rtl import RtlSimulator
from .simulator import Emulator
from .xrt_board import XrtBoard

BOARD_TARGETS: dict[str, type[BoardTransport]] = {"pynq": PynqBoard, "xrt": XrtBoard}
_PROCESSORS: dict[str, Callable[..., Device]] = {
    "numpy": ModelDevice,
    "cpu": CpuDevice,
    "cuda": CudaDevice,
}
_TRANSPORTS: dict[str, Callable[..., Transport]] = {
    "emu": Emulator,
    "rtl": RtlSimulator,
    **BOARD_TARGETS,
}
TARGETS = (*_PROCESSORS, *_TRANSPORTS)


def open(
    target: str,
    overlay: OverlaySource | None = None,
    *,
    bitstream: str | os.PathLike[str] | None = None,
    allow_variable_time: bool = False,
    **options: Any,
) -> Device:
    """Open a device. A target is never silently replaced by another.

    `target` is "numpy" (the model), "emu" (the kernel's C++, stepped natively) or "rtl" (the
    kernel as Verilog, in Verilator). `overlay` is a shipped name or a TOML path, "sparse-64" by
    default. The simulators are built on first use and cached.

    An overlay whose clocks depend on the secret refuses to encrypt or decrypt, unless
    `allow_variable_time` is set.

    "cpu" is native code, likewise built on first use. Its option:
        threads: how many a call may use. By default, one for each core.

    "cuda" is an NVIDIA GPU, and also takes CuPy arrays. Its options:
        kernel: "auto", "naive", "sparse" or "tensor".
        transfer: "copy" or "zero-copy", for host arrays.
        gpus: the indices of the GPUs that share a batch of host arrays.

    Options of "emu" and "rtl":
        stalls: the chance that either end of the stream pauses in a clock.
        seed: of those pauses.
        waveform: "rtl" only. A VCD file that each kernel call overwrites.

    The boards are "pynq" (a Zynq) and "xrt" (an Alveo card). `bitstream` names a file from
    `ntru-accel build`; without it, the usual places are searched. Their options:
        timeout: the seconds that one kernel call may take.
        card: "xrt" only. The card's index.
    """
    name = target.lower() if isinstance(target, str) else None
    if name is None or name not in TARGETS:
        raise Unsupported(f"there is no target {target!r}; choose from {', '.join(TARGETS)}")
    if not isinstance(allow_variable_time, bool):
        raise InvalidInput("allow_variable_time must be True or False")
    accepted = inspect.signature({**_PROCESSORS, **_TRANSPORTS}[name]).parameters
    for option in options:
        if option not in accepted:
            known = ", ".join(accepted) or "none"
            raise InvalidInput(f"target {name} has no option {option!r}; its options: {known}")

    if name in _PROCESSORS:
        if overlay is not None or bitstream is not None:
            raise Unsupported(f"target {name} has no overlays; target emu runs them")
        return _PROCESSORS[name](**options)

    device = OverlayDevice(name, _TRANSPORTS[name](**options))
    device._allows_variable_time = allow_variable_time
    try:
        device.load(overlay, bitstream=bitstream)
    except BaseException:
        device.close()
        raise
    return device


def default_device() -> Device:
    """What a scheme uses when its caller names no device."""
    try:
        return CpuDevice()
    except UNAVAILABLE as error:
        model = ModelDevice()
        model._fallback_cause = str(error)
        return model


def scheme_device(device: object, *, guard_timing: bool = True) -> Device:
    """Check a scheme's `device` argument. Only a scheme that protects nothing skips the guard."""
    if device is None:
        return default_device()
    if not isinstance(device, Device):
        raise InvalidInput(f"device must come from ntru_accel.open, not be {type(device).__name__}")
    if guard_timing and (overlay := device._leaky_overlay()):
        raise Unsupported(
            f"the clocks of overlay {overlay.name} depend on the secret: set padded = true in its "
            f"file, use overlay {DEFAULT_OVERLAY}, or accept the leak with allow_variable_time"
        )
    return device
