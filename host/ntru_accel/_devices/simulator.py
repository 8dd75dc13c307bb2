"""Target `emu`, and what `rtl` shares with it: a library steps the kernel clock by clock."""

from __future__ import annotations

import abc
import ctypes
import os
from collections.abc import Generator, Iterable
from pathlib import Path

import numpy as np

from .._errors import DeviceError, InvalidInput, Unsupported
from .._flows import emulator
from .._overlay import Overlay
from .._wire.calls import Call
from .driver import Reply, Transport

_MAX_STALLS = 0.99


class _Call(ctypes.Structure):
    """As ntru::sim::Call in hls/sim/call.hpp."""

    _fields_ = (
        ("commands", ctypes.c_void_p),
        ("results", ctypes.c_void_p),
        ("waveform", ctypes.c_char_p),
        ("command_words", ctypes.c_uint32),
        ("result_words", ctypes.c_uint32),
        ("stall_chance", ctypes.c_uint32),
        ("seed", ctypes.c_uint32),
        ("added_latency", ctypes.c_uint32),
        ("halve_depths", ctypes.c_uint32),
        ("clock_limit", ctypes.c_uint64),
        ("clocks", ctypes.c_uint64),
        ("error", ctypes.c_char * 256),
    )


class Simulator(Transport):
    counts_cycles = True
    waveform: Path | None = None
    # Only the emulator obeys these two. They stand for schedules that Vitis might choose.
    added_latency = 0
    halve_depths = False

    def __init__(self, *, stalls: float = 0.0, seed: int = 0) -> None:
        if not isinstance(stalls, int | float) or not 0 <= stalls <= _MAX_STALLS:
            raise InvalidInput(f"stalls must be a chance from 0 to {_MAX_STALLS}, not {stalls!r}")
        if not isinstance(seed, int | np.integer) or not 0 <= seed < 1 << 32:
            raise InvalidInput(f"seed must be a whole number from 0 to 2**32 - 1, not {seed!r}")
        self._stalls = stalls
        self._seed = int(seed)

    def load(self, overlay: Overlay, bitstream: Path | None) -> None:
        if bitstream is not None:
            raise Unsupported(f"target {self.origin} simulates an overlay and takes no bitstream")
        self._run = emulator.open_library(self._build(overlay)).ntru_run
        self._run.restype = None

    def exchange(self, calls: Iterable[Call]) -> Generator[Reply, None, None]:
        for call in calls:
            yield self._simulate(call)

    def close(self) -> None:
        """Nothing is held between calls."""

    @abc.abstractmethod
    def _build(self, overlay: Overlay) -> Path: ...

    def _simulate(self, call: Call) -> Reply:
        commands = np.ascontiguousarray(call.commands)
        results = np.empty((call.result_words, commands.shape[1]), np.uint16)
        slowdown = (2 + self.added_latency) * 4 / (1 - self._stalls)
        arguments = _Call(
            commands=commands.ctypes.data,
            results=results.ctypes.data,
            waveform=None if self.waveform is None else os.fsencode(self.waveform),
            command_words=len(commands),
            result_words=call.result_words,
            stall_chance=round(self._stalls * 65536),
            seed=self._seed,
            added_latency=self.added_latency,
            halve_depths=self.halve_depths,
            clock_limit=int(call.clock_bound * slowdown),
        )
        self._run(ctypes.byref(arguments))
        if arguments.error:
            raise DeviceError(f"{self.origin}: {arguments.error.decode(errors='replace')}")
        return Reply(results, arguments.clocks)


class Emulator(Simulator):
    origin = "emu"

    def _build(self, overlay: Overlay) -> Path:
        return emulator.build(overlay)
