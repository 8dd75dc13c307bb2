"""`ntru_accel.open`."""

from __future__ import annotations

import os
from typing import Any

from .._hardware import OverlaySource
from .._targets.by_name import open_backend
from .device import Device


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

    "bits" simulates the logic in a PYNQ-Z2 bitstream, and finds that as a board does. Its
    `stalls` and `seed` make the processor's ports pause.

    The boards are "pynq" (a Zynq) and "xrt" (an Alveo card). `bitstream` names a file from
    `ntru-accel build`; without it, the usual places are searched, and last the builds that come
    with the package. Their options:
        timeout: the seconds that one kernel call may take.
        card: "xrt" only. The card's index.
    """
    return Device(open_backend(target, overlay, bitstream, allow_variable_time, **options))
