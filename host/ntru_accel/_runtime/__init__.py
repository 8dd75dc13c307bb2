"""Targets by name."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable
from typing import Any, TypeVar

from .._hardware import OverlaySource
from .._support.errors import InvalidInput, Unsupported
from .._targets.board import BoardTransport
from .._targets.cpu import CpuDevice
from .._targets.cuda import CudaDevice
from .._targets.driver import OverlayDevice, Transport
from .._targets.pynq_board import PynqBoard
from .._targets.reference import ModelDevice
from .._targets.rtl import RtlSimulator
from .._targets.simulator import Emulator
from .._targets.xrt_board import XrtBoard
from .._tools.native import UNAVAILABLE
from .device import Device

_Code = TypeVar("_Code")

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

    `allow_variable_time` trades the secrecy of keys and messages for speed or convenience. The
    schemes then use sparse products on "cpu", accept an overlay whose clocks depend on the secret,
    and do the host's work in NumPy if the native code cannot be built.

    "cpu" is native code, likewise built on first use. Its option:
        threads: how many a call may use. By default, one for each core.

    "cuda" is an NVIDIA GPU, and also takes CuPy arrays. Its options:
        kernel: "auto", "naive", "sparse" or "tensor".
        transfer: "copy" or "zero-copy", for host arrays.
        gpus: the indices of the GPUs that share a batch of host arrays.

    Options of "emu" and "rtl":
        stalls: the chance that either end of the stream pauses in a clock.
        seed: of those pauses.
        overlap: "emu" only. Run calls back to back, with stages that restart on their own.
        waveform: "rtl" only. A VCD file that shows all of the latest call. It replaces only an
            empty file or an earlier waveform.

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
        processor = _PROCESSORS[name](**options)
        processor._allows_variable_time |= allow_variable_time
        return processor

    device = OverlayDevice(name, _TRANSPORTS[name](**options))
    device._allows_variable_time = allow_variable_time
    try:
        device.load(overlay, bitstream=bitstream)
    except BaseException:
        device.close()
        raise
    return device


def default_device(allow_variable_time: bool = False) -> Device:
    """What a scheme uses when its caller names no device."""
    device = _native_unless_allowed(CpuDevice, allow_variable_time) or ModelDevice()
    device._allows_variable_time |= allow_variable_time
    return device


def host_code(load: Callable[[], _Code], device: Device | None) -> _Code | None:
    """A scheme's native code, or None where the caller's device stands for NumPy in its place."""
    if device is not None and device._is_reference:
        return None
    return _native_unless_allowed(load, device is not None and device._allows_variable_time)


def _native_unless_allowed(load: Callable[[], _Code], allow_variable_time: bool) -> _Code | None:
    try:
        return load()
    except UNAVAILABLE as error:
        if allow_variable_time:
            return None
        raise type(error)(
            f"{error}\nNumPy can do the same work, but its timing reveals secrets. To accept that, "
            "name target numpy, or set allow_variable_time (--allow-variable-time in a command)."
        ) from None


def checked_device(device: object) -> Device | None:
    if device is None or isinstance(device, Device):
        return device
    raise InvalidInput(f"device must come from ntru_accel.open, not be {type(device).__name__}")


def scheme_device(device: object, *, guard_timing: bool = True) -> Device:
    """Check a scheme's `device` argument. Only a scheme that protects nothing skips the guard."""
    chosen = checked_device(device) or default_device(allow_variable_time=not guard_timing)
    if guard_timing:
        chosen._check_timing()
    return chosen
