"""One device of a pool: how it is given a job, and how a slow one is told from a hung one."""

from __future__ import annotations

import abc
import contextlib
import enum
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

from ..._support.errors import DeviceError
from ..._targets.backend import Backend

POLL_SECONDS = 0.1
"""How often a caller that waits looks at the members' health."""
STALL_SECONDS = 2.5
"""After this long without progress, a member's jobs are offered to the others as well."""

# The most that a member may labour without progress. It is also a compiler's deadline.
_LABOUR_SECONDS = 1800.0
# A thread that gets this share of a core is computing, not waiting.
_BUSY_SHARE = 0.02


@dataclass(frozen=True, repr=False)
class Job:
    """Work for any one member. It can be pickled, and run more than once."""

    task: Callable[[Backend], Any]
    rehearsal: Callable[[Backend], object] | None = None
    """Runs first, outside the deadline. It builds what the task needs, or raises its refusal."""


class Health(enum.Enum):
    IDLE = enum.auto()
    WORKING = enum.auto()
    LABOURING = enum.auto()
    """It has finished nothing for `STALL_SECONDS`, but is compiling or computing."""
    SILENT = enum.auto()
    """It has shown no sign of life for `STALL_SECONDS`."""
    HUNG = enum.auto()
    """It has shown none for the pool's deadline."""


class Member(abc.ABC):
    capacity = 1
    """How many jobs it takes at a time."""

    def __init__(self, name: str, deadline: float) -> None:
        self.name, self.deadline = name, deadline

    @abc.abstractmethod
    def start(self, job: Job) -> Future[Any]:
        """Return at once. A `DeviceError` in the future means that the member is lost."""

    @abc.abstractmethod
    def health(self) -> Health: ...

    def overdue(self) -> DeviceError:
        return DeviceError(f"no answer within the deadline of {self.deadline:g} s")


class ThreadMember(Member):
    """A device of this process, with a thread that runs its jobs in turn.

    The thread is a daemon, not an executor's: nothing can interrupt a device that hangs, and an
    executor would wait for it when Python exits.
    """

    def __init__(self, name: str, deadline: float, device: Backend | Callable[[], Backend]) -> None:
        """Given a function, the first job opens the device with it, outside the deadline."""
        super().__init__(name, deadline)
        self._device = device
        self._jobs: queue.SimpleQueue[tuple[Job, Future[Any]] | None] = queue.SimpleQueue()
        self._began: float | None = None
        self._laboured = 0.0
        self._is_preparing = self._is_dismissed = self._must_close = False
        self._load: _ThreadLoad | None = None
        self._thread = threading.Thread(target=self._work, name="ntru-accel-pool", daemon=True)
        self._thread.start()

    def start(self, job: Job) -> Future[Any]:
        future: Future[Any] = Future()
        self._jobs.put((job, future))
        return future

    def health(self) -> Health:
        began, device, now = self._began, self._device, time.monotonic()
        if began is None:
            return Health.IDLE
        if self._is_preparing or not isinstance(device, Backend):
            progressed, self._laboured = began, now
        else:
            progressed = max(began, device.progressed)
            if _runs_on_host(device) and self._load is not None and self._load.is_busy():
                self._laboured = now
        silence = now - max(progressed, self._laboured)
        if silence > self.deadline or now - progressed > max(self.deadline, _LABOUR_SECONDS):
            return Health.HUNG
        if silence > STALL_SECONDS:
            return Health.SILENT
        return Health.LABOURING if now - progressed > STALL_SECONDS else Health.WORKING

    def dismiss(self, *, close: bool = False) -> None:
        """End the thread after its present job. With `close`, it then closes the device."""
        self._must_close |= close
        self._is_dismissed = True
        self._jobs.put(None)

    def join(self) -> None:
        """Wait for a dismissed thread to end, unless its device has fallen silent."""
        give_up = time.monotonic() + self.deadline
        while self._thread.is_alive() and time.monotonic() < give_up:
            if self.health() in (Health.SILENT, Health.HUNG):
                return
            self._thread.join(POLL_SECONDS)

    def _work(self) -> None:
        if hasattr(time, "pthread_getcpuclockid"):  # Not on macOS.
            self._load = _ThreadLoad()
        while self._serve_next():
            pass
        if self._must_close and isinstance(self._device, Backend):
            self._device.close()

    def _serve_next(self) -> bool:
        """A function of its own, so that an idle thread keeps no secret of its last job."""
        if (item := self._jobs.get()) is None:
            return False
        job, future = item
        if future.set_running_or_notify_cancel():
            try:
                outcome = self._run(job)
            except BaseException as error:
                future.set_exception(error)
            else:
                future.set_result(outcome)
        return True

    def _run(self, job: Job) -> Any:
        if self._is_dismissed:
            raise DeviceError("the pool was closed or loaded again")
        try:
            self._is_preparing, self._began = True, time.monotonic()
            if not isinstance(device := self._device, Backend):
                device = self._device = device()
            if job.rehearsal is not None:
                job.rehearsal(device)
            self._began, self._is_preparing = time.monotonic(), False
            with device.tracer.public_call():
                return job.task(device)
        finally:
            self._began = None


def _runs_on_host(device: Backend) -> bool:
    """Such work always ends. A thread that waits for hardware may spin for ever."""
    return device.runs_on_host or device.is_simulator


class _ThreadLoad:
    """Lets other threads watch the processor time of the one that makes it."""

    def __init__(self) -> None:
        self._clock = time.pthread_getcpuclockid(threading.get_ident())
        self._sample = time.monotonic(), 0.0

    def is_busy(self) -> bool:
        """Whether the thread has computed since the last call."""
        (then, used_then), now = self._sample, time.monotonic()
        if now - then >= POLL_SECONDS / 2:
            with contextlib.suppress(OSError):  # It has just ended.
                used = time.clock_gettime(self._clock)
                self._sample = now, used
                return used - used_then > _BUSY_SHARE * (now - then)
        return False
