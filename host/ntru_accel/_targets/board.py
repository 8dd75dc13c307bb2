"""What `pynq`, `xrt` and `bits` share: loading, the pipeline of calls, deadlines and recovery."""

from __future__ import annotations

import abc
import contextlib
import dataclasses
import math
import time
import warnings
import weakref
from collections import deque
from collections.abc import Generator, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import numpy as np

from .._flows.manifest import Manifest
from .._hardware import Overlay
from .._hardware.boards import Board
from .._hardware.calls import Call
from .._support.errors import DeviceError, InvalidInput
from . import bitstreams
from .buffers import POINTERS, SMALLEST_BYTES, Buffer, Pool, Unit, size_for
from .driver import CallsTooLarge, Reply, Transport

DEFAULT_TIMEOUT = 10.0  # The longest call takes under 0.1 s at 100 MHz.

# A unit has four buffers, so a PYNQ-Z2's four units take at most 32 of its 128 MiB.
_BUFFER_BYTES = 2 << 20
_SECONDS_TO_UNWIND = 0.5  # How long Ctrl-C or an error waits for running calls.
_SECONDS_OF_SPINNING = 1e-3  # A sleep lasts 0.1 ms or more, which is longer than a short call.


@dataclass(frozen=True, repr=False, eq=False)
class Job:
    unit: Unit
    commands: Buffer
    results: Buffer
    command_words: int
    result_words: int
    word_bytes: int
    clock_bound: int
    cycles: int | None = None  # Once it has ended.

    @property
    def result_bytes(self) -> int:
        return self.result_words * self.word_bytes

    def reply(self) -> Reply:
        results = self.results.read(self.result_bytes).view(np.uint16)
        return Reply(results.reshape(self.result_words, -1), self.cycles)


class BoardTransport(Transport):
    origin = "board"
    counts_cycles = False
    call_bytes: int = _BUFFER_BYTES

    _memory_remedy: str
    _hang_remedy: str

    def __init__(self, timeout: float = DEFAULT_TIMEOUT) -> None:
        if type(timeout) is bool or not isinstance(timeout, int | float) or not timeout > 0:
            raise InvalidInput(f"timeout must be a positive number of seconds, not {timeout!r}")
        if timeout == math.inf:
            raise InvalidInput("timeout must be finite: a kernel that hangs would never be noticed")
        self._timeout = timeout
        self._pool = Pool([])
        self._running: deque[Job] = deque()  # Oldest first, and at most one for each unit.
        self._abandoned: list[Pool] = []  # A kernel that never finished may still write to these.

    @staticmethod
    @abc.abstractmethod
    def boards() -> Sequence[Board]:
        """Those that this machine might be, or have."""

    @staticmethod
    @abc.abstractmethod
    def describe() -> str:
        """Name the devices that are present, or raise our error with the remedy."""

    def overlay_in(self, bitstream: Path) -> Overlay:
        manifest = self._manifest_of(bitstreams.plain(bitstream))
        if manifest is None:
            raise InvalidInput(
                f"there is no manifest {bitstream.with_suffix('.json')} to say what "
                f"{bitstream.name} holds: copy it from the build, or name the overlay"
            )
        return manifest.design()

    def load(self, overlay: Overlay, bitstream: Path | None) -> None:
        bitstream = bitstreams.plain(bitstream or bitstreams.find(overlay, self.boards()))
        manifest = self._manifest_of(bitstream)
        if manifest is not None:
            if not manifest.holds(overlay):
                raise InvalidInput(
                    f"{bitstream} holds {manifest.design()!r}, not {overlay!r}: name the overlay "
                    "that it holds, or run `ntru-accel build` again"
                )
            if manifest.timing == "unknown":
                warnings.warn(
                    f"{bitstream} was built without a readable timing report: check it with "
                    "`ntru-accel selftest`",
                    stacklevel=2,
                )
        self._check_build(bitstream, manifest)

        self.fault = "no overlay is loaded, since the last load failed: call load() again"
        self._reset(self._pool.units)  # A download that cuts off a burst can block its port.
        self._retire_pool()
        self._pool = Pool(self._program(overlay, bitstream, manifest))
        self.call_bytes = _BUFFER_BYTES
        self.fault = None

    def identified(self) -> None:
        """Every unit has answered, so none is still at work on an earlier call."""
        while self._abandoned:
            self._abandoned.pop().close()

    def exchange(self, calls: Iterable[Call]) -> Generator[Reply, None, None]:
        if self.fault is not None:
            raise DeviceError(self.fault)
        try:
            self._check_still_loaded()
            self._finish_all()  # Whatever an interrupted exchange left running.
            for index, call in enumerate(calls):
                # Units stay busy while the next call is encoded and sent, and while the last
                # reply is fetched and decoded.
                job = self._stage(index, call)
                all_busy = len(self._running) == len(self._pool.units)
                finished = self._finish_oldest() if all_busy else None
                self._running.append(job)  # First, so that no interrupt can hide a running call.
                self._start(job)
                if finished is not None:
                    yield finished.reply()
            while self._running:
                yield self._finish_oldest().reply()
        finally:
            try:
                self._unwind()
            finally:
                self._pool.wipe()

    def close(self) -> None:
        try:
            self._retire_pool()
        finally:
            for pool in self._abandoned:
                # The callback keeps the buffers until the process exits. It must run then, since
                # XRT's own exit handlers read freed memory if a kernel handle is still open.
                weakref.finalize(pool, pool.close_units)

    @abc.abstractmethod
    def _program(
        self, overlay: Overlay, bitstream: Path, manifest: Manifest | None
    ) -> list[Unit]: ...

    @abc.abstractmethod
    def _is_still_loaded(self) -> bool:
        """Must not touch the design: reading an address that nothing answers can hang a chip."""

    @abc.abstractmethod
    def _check_build(self, bitstream: Path, manifest: Manifest | None) -> None:
        """Refuse a build that is not for this machine, and warn if that cannot be told."""

    def _manifest_of(self, bitstream: Path) -> Manifest | None:
        return bitstreams.manifest_of(bitstream, self.boards())

    def _start(self, job: Job) -> None:
        job.unit.start((job.commands, job.results), (job.command_words, job.result_words))

    def _wait(self, job: Job) -> str | None:
        """None once the call has ended, or else the deadline that it has missed."""
        return None if _wait_for(job.unit, self._timeout) else f"{self._timeout:g} s"

    def _stage(self, index: int, call: Call) -> Job:
        word_bytes = call.commands[0].nbytes
        sizes = call.commands.nbytes, call.result_words * word_bytes
        try:
            commands, results = (
                self._pool.buffer_for(index, pointer, size)
                for pointer, size in zip(POINTERS, sizes, strict=True)
            )
        except MemoryError as error:
            self._ask_for_smaller_calls(size_for(max(sizes)), error)
        commands.write(call.commands)
        results.expect(sizes[1], word_bytes)
        unit = self._pool.unit_for(index)
        counts = len(call.commands), call.result_words
        return Job(unit, commands, results, *counts, word_bytes, call.clock_bound)

    def _ask_for_smaller_calls(self, refused: int, error: MemoryError) -> NoReturn:
        self._finish_all()
        self._pool.empty()
        self.call_bytes = min(self.call_bytes, refused) // 2
        if self.call_bytes >= SMALLEST_BYTES:
            raise CallsTooLarge(f"the device has no memory for buffers of {refused} bytes")
        self.call_bytes = _BUFFER_BYTES  # The next batch may find more room.
        raise DeviceError(
            f"the device has no memory for buffers of even {refused} bytes ({error}): "
            f"{self._memory_remedy}"
        )

    def _finish_oldest(self) -> Job:
        job = self._running[0]
        try:
            missed = self._wait(job)
        except DeviceError as error:
            self._fail(f"{error}: {self._hang_remedy}")
        self._check_still_loaded()
        if missed is None:
            return dataclasses.replace(self._pop(), cycles=job.unit.outcome())
        hang = f"{job.unit.name} did not finish in {missed}"
        if self._reset([each.unit for each in self._running]):
            raise DeviceError(f"{hang}, and has been reset")
        self._fail(f"{hang}: {self._hang_remedy}")

    def _finish_all(self) -> None:
        while self._running:
            self._finish_oldest()

    def _pop(self) -> Job:
        job = self._running[0]
        job.results.mark_used(job.result_bytes)  # They may have arrived after a wipe.
        return self._running.popleft()

    def _unwind(self) -> None:
        """Give running calls a moment to end, and never hide the exception that is under way."""
        with contextlib.suppress(DeviceError):
            while (
                self._running
                and self._is_still_loaded()
                and _wait_for(self._running[0].unit, 0 if self.fault else _SECONDS_TO_UNWIND)
            ):
                self._pop()
        self._reset([job.unit for job in self._running])

    def _reset(self, units: Sequence[Unit]) -> bool:
        """Whether all have stopped, which only our own shell can. They must cover every job."""
        with contextlib.suppress(DeviceError):
            if units and self._is_still_loaded() and all([unit.reset() for unit in units]):  # noqa: C419
                while self._running:
                    self._pop()
                return True
        return False

    def _retire_pool(self) -> None:
        self._unwind()
        pool, self._pool = self._pool, Pool([])
        if self._running:
            self._abandoned.append(pool)
            self._running.clear()
        else:
            pool.close()

    def _check_still_loaded(self) -> None:
        if not self._is_still_loaded():
            self._fail(
                "this overlay is stale: another device object or process has loaded the FPGA "
                "since. Call load() to take it back"
            )

    def _fail(self, fault: str) -> NoReturn:
        self.fault = fault
        raise DeviceError(fault) from None


def _wait_for(unit: Unit, seconds: float) -> bool:
    """Poll, since the runtimes' own waits ignore Ctrl-C and can overstay their timeouts."""
    start = time.monotonic()
    while True:
        waited = time.monotonic() - start  # Before the look, in case this process is paused.
        if unit.is_idle():
            return True
        if waited >= seconds:
            return False
        if waited > _SECONDS_OF_SPINNING:
            time.sleep(min(waited / 32, 0.05))
