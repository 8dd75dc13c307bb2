"""The emulator with the counters of hls/dataflow/sim/profile.hpp on its stages and channels."""

from __future__ import annotations

import ctypes
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .._flows import emulator
from .._hardware import Overlay
from .._hardware.calls import Call, check_status
from .._support.errors import DeviceError
from .._tools.native import open_library
from .simulator import _Call

_SLOWDOWN = 8  # As the emulator allows any call.
_STAGE_COUNTS = np.dtype([(name, np.uint64) for name in ("busy", "blocked")])
_CHANNEL_COUNTS = np.dtype([(name, np.uint64) for name in ("words", "fill", "peak", "full")])


class _Probe(ctypes.Structure):
    """As ntru::sim::Probe."""

    _fields_ = (
        ("first_word", ctypes.c_uint32),
        ("last_word", ctypes.c_uint32),
        ("pause_period", ctypes.c_uint32),
        ("paused", ctypes.c_uint32),
        ("clocks", ctypes.c_uint64),
        ("stages", ctypes.c_void_p),
        ("channels", ctypes.c_void_p),
    )


@dataclass(frozen=True, eq=False)
class Counts:
    """The records are in the netlist's order."""

    clocks: int
    stages: NDArray[np.void]
    channels: NDArray[np.void]


class Probe:
    """It counts the clocks of a call in which the host takes the result words of a `window`."""

    def __init__(self, overlay: Overlay) -> None:
        self.netlist = emulator.netlist(overlay)
        self._library = open_library(emulator.build(overlay))
        self._library.ntru_probe.restype = None

    def counts(self, call: Call, window: range) -> Counts:
        stages = np.zeros(len(self.netlist["stages"]), _STAGE_COUNTS)
        channels = np.zeros(len(self.netlist["channels"]), _CHANNEL_COUNTS)
        clocks = self._run(call, window, stages=stages.ctypes.data, channels=channels.ctypes.data)
        return Counts(clocks, stages, channels)

    def clocks(self, call: Call, window: range, paused: int = 0, period: int = 0) -> int:
        """A stage, or the bus if `paused` is one past the last, loses a clock in each `period`."""
        return self._run(call, window, paused=paused, pause_period=period)

    def _run(self, call: Call, window: range, **fields: int) -> int:
        probe = _Probe(first_word=window.start, last_word=window.stop, **fields)
        commands = np.ascontiguousarray(call.commands)
        results = np.empty((call.result_words, commands.shape[1]), np.uint16)
        running = _Call(
            commands=commands.ctypes.data,
            results=results.ctypes.data,
            command_words=len(commands),
            result_words=len(results),
            clock_limit=_SLOWDOWN * call.clock_bound,
        )
        self._library.ntru_probe(ctypes.byref(running), ctypes.byref(probe))
        if running.error:
            raise DeviceError(f"emu: {running.error.decode(errors='replace')}")
        check_status(results)
        return int(probe.clocks)
