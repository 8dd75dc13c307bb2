"""Target `emu`, and what `rtl` shares with it: a library steps the kernel clock by clock."""

from __future__ import annotations

import abc
import ctypes
import itertools
from collections.abc import Callable, Generator, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .._flows import emulator
from .._hardware import Overlay
from .._hardware.calls import Call
from .._support.errors import DeviceError, InvalidInput, Unsupported
from .._support.integers import checked_integer
from .._support.wiping import secret_array
from .._tools.native import open_library
from .driver import Reply, Transport
from .overlap import trains

_MAX_STALLS = 0.99


class _Call(ctypes.Structure):
    """As ntru::sim::Call in hls/dataflow/sim/call.hpp."""

    _fields_ = (
        ("commands", ctypes.c_void_p),
        ("results", ctypes.c_void_p),
        ("command_words", ctypes.c_uint32),
        ("result_words", ctypes.c_uint32),
        ("stall_chance", ctypes.c_uint32),
        ("seed", ctypes.c_uint32),
        ("added_latency", ctypes.c_uint32),
        ("halve_depths", ctypes.c_uint32),
        ("clock_limit", ctypes.c_uint64),
        ("clocks", ctypes.c_uint64),
        ("error", ctypes.c_char * 256),
        ("next", ctypes.c_void_p),
    )


def checked_stalls(stalls: float, seed: int) -> tuple[float, int]:
    if not isinstance(stalls, int | float) or not 0 <= stalls <= _MAX_STALLS:
        raise InvalidInput(f"stalls must be a chance from 0 to {_MAX_STALLS}, not {stalls!r}")
    return stalls, checked_integer(seed, "seed", 0, (1 << 32) - 1)


class Simulator(Transport):
    counts_cycles = True
    # Only the emulator obeys these two. They stand for schedules that Vitis might choose.
    added_latency = 0
    halve_depths = False

    def __init__(self, *, stalls: float = 0.0, seed: int = 0) -> None:
        self._stalls, self._seed = checked_stalls(stalls, seed)

    def load(self, overlay: Overlay, bitstream: Path | None) -> None:
        if bitstream is not None:
            raise Unsupported(f"target {self.origin} simulates an overlay and takes no bitstream")
        self._run = self._entry(open_library(self._build(overlay)))

    def exchange(self, calls: Iterable[Call]) -> Generator[Reply, None, None]:
        for call in calls:
            yield self._simulate(call)

    def close(self) -> None:
        """Nothing is held between calls."""

    @abc.abstractmethod
    def _build(self, overlay: Overlay) -> Path: ...

    def _entry(self, library: ctypes.CDLL) -> Callable[[Any], object]:
        """What runs one call, given a pointer to its `_Call`."""
        library.ntru_run.restype = None
        return library.ntru_run

    def _simulate(self, call: Call) -> Reply:
        return self._run_back_to_back([call], self._seed)[0]

    def _run_back_to_back(self, calls: Sequence[Call], seed: int) -> list[Reply]:
        """Only the emulator takes more than one call."""
        commands = [np.ascontiguousarray(call.commands) for call in calls]
        results = [secret_array((c.result_words, c.commands.shape[1]), np.uint16) for c in calls]
        slowdown = (2 + self.added_latency) * 4 / (1 - self._stalls)
        clock_limit = int(sum(call.clock_bound for call in calls) * slowdown)
        chain = [
            _Call(
                commands=sent.ctypes.data,
                results=received.ctypes.data,
                command_words=len(sent),
                result_words=len(received),
                stall_chance=round(self._stalls * 65536),
                seed=seed,
                added_latency=self.added_latency,
                halve_depths=self.halve_depths,
                clock_limit=clock_limit,
            )
            for sent, received in zip(commands, results, strict=True)
        ]
        for earlier, later in itertools.pairwise(chain):
            earlier.next = ctypes.addressof(later)
        self._run(ctypes.byref(chain[0]))
        if chain[0].error:
            raise DeviceError(f"{self.origin}: {chain[0].error.decode(errors='replace')}")
        return [Reply(words, link.clocks) for words, link in zip(results, chain, strict=True)]


class Emulator(Simulator):
    origin = "emu"

    def __init__(self, *, stalls: float = 0.0, seed: int = 0, overlap: bool = False) -> None:
        super().__init__(stalls=stalls, seed=seed)
        if not isinstance(overlap, bool):
            raise InvalidInput(f"overlap must be True or False, not {overlap!r}")
        self._overlap = overlap
        self._rng = np.random.default_rng(self._seed)

    def exchange(self, calls: Iterable[Call]) -> Generator[Reply, None, None]:
        if not self._overlap:
            yield from super().exchange(calls)
            return
        for train in trains(calls, self._rng):
            replies = self._run_back_to_back(train.calls, int(self._rng.integers(1 << 32)))
            yield from (replies[place] for place in train.callers_places)

    def _build(self, overlay: Overlay) -> Path:
        return emulator.build(overlay)
