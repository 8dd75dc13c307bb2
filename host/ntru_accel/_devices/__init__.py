"""Targets by name."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable
from typing import Any

from .._errors import InvalidInput, Unsupported
from .._overlay import OverlaySource
from .base import Device
from .driver import OverlayDevice, Transport
from .model import ModelDevice
from .simulator import Emulator, RtlSimulator

DEFAULT_OVERLAY = "sparse-64"

_PROCESSORS: dict[str, Callable[..., Device]] = {"numpy": ModelDevice}
_TRANSPORTS: dict[str, Callable[..., Transport]] = {"emu": Emulator, "rtl": RtlSimulator}
TARGETS = (*_PROCESSORS, *_TRANSPORTS)


def open(
    target: str,
    overlay: OverlaySource | None = None,
    *,
    bitstream: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Device:
    """Open a device. A target is never silently replaced by another.

    `target` is "numpy" (the model), "emu" (the kernel's C++, stepped natively) or "rtl" (the
    kernel as Verilog, in Verilator). `overlay` is a shipped name or a TOML path, "sparse-64" by
    default. The simulators are built on first use and cached.

    Options of "emu" and "rtl":
        stalls: the chance that either end of the stream pauses in a clock.
        seed: of those pauses.
        waveform: "rtl" only. A VCD file that each kernel call overwrites.
    """
    name = target.lower() if isinstance(target, str) else None
    if name is None or name not in TARGETS:
        raise Unsupported(f"there is no target {target!r}; choose from {', '.join(TARGETS)}")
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
    try:
        device.load(DEFAULT_OVERLAY if overlay is None else overlay, bitstream=bitstream)
    except BaseException:
        device.close()
        raise
    return device


def default_device() -> Device:
    """What a scheme uses when its caller names no device."""
    return ModelDevice()
