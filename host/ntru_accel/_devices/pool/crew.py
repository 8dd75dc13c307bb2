"""A thread for each device, all taking tasks from one queue.

The threads are daemons, not an executor's: nothing can interrupt a device that hangs, and an
executor would wait for it when Python exits.
"""

from __future__ import annotations

import contextlib
import queue
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..._errors import DeviceError
from ..base import Device
from .base import POLL_SECONDS, Outcome, Task


@dataclass(repr=False, eq=False)
class CrewTicket:
    crew: Crew
    task: Task[Any]
    end: Outcome | BaseException | None = None
    finished: threading.Event = field(default_factory=threading.Event)

    def outcome(self) -> Outcome:
        while not self.finished.wait(POLL_SECONDS):
            self.crew.review()
        self.crew.report_drops()
        if isinstance(self.end, BaseException):
            raise self.end
        assert self.end is not None
        return self.end

    def cancel(self) -> None:
        self.finished.set()


@dataclass(repr=False, eq=False)
class _Member:
    name: str
    device: Device
    ticket: CrewTicket | None = None
    started: float = 0.0
    fault: str | None = None


class Crew:
    def __init__(
        self, devices: Sequence[Device], deadline: float, on_drop: Callable[[str, str], None]
    ) -> None:
        """`on_drop` gets a device's name and its fault, on the thread of a caller that waits."""
        self._members = [
            _Member(f"device {index} ({device.target})", device)
            for index, device in enumerate(devices)
        ]
        self._deadline, self._on_drop = deadline, on_drop
        self._queue: queue.SimpleQueue[CrewTicket | None] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._unreported: queue.SimpleQueue[tuple[str, str]] = queue.SimpleQueue()
        self._dismissed = False
        self._threads = [
            threading.Thread(target=self._work, args=(member,), name="ntru-accel-pool", daemon=True)
            for member in self._members
        ]
        for thread in self._threads:
            thread.start()

    @property
    def devices(self) -> list[Device]:
        """Those that have not been dropped."""
        return [member.device for member in self._members if member.fault is None]

    def submit(self, task: Task[Any]) -> CrewTicket:
        ticket = CrewTicket(self, task)
        self._queue.put(ticket)
        return ticket

    def review(self) -> None:
        """Drop whatever is overdue, and raise if nothing is left to do the work."""
        with self._lock:
            for member in self._members:
                idle = time.monotonic() - max(member.started, member.device._progressed)
                if member.ticket and idle > self._deadline:
                    self._drop(member, f"no answer within the deadline of {self._deadline:g} s")
        self.report_drops()
        if self._dismissed:
            raise DeviceError("this pool device is closed")
        if not self.devices:
            faults = "; ".join(f"{member.name}: {member.fault}" for member in self._members)
            raise DeviceError(f"the pool has no device left, so open another: {faults}")

    def report_drops(self) -> None:
        with contextlib.suppress(queue.Empty):
            while True:
                self._on_drop(*self._unreported.get_nowait())

    def dismiss(self) -> None:
        """End each thread once its device is idle."""
        self._dismissed = True
        for _ in self._threads:
            self._queue.put(None)

    def close(self) -> None:
        """Also close the devices, except any that hangs, since that would wait for it."""
        self.dismiss()
        for member, thread in zip(self._members, self._threads, strict=True):
            thread.join(self._deadline if member.fault is None else POLL_SECONDS)
            if not thread.is_alive():
                member.device.close()

    def _work(self, member: _Member) -> None:
        while member.fault is None and self._serve(member, self._queue.get()):
            pass

    def _serve(self, member: _Member, ticket: CrewTicket | None) -> bool:
        """A function of its own, so that an idle thread keeps no secret of its last task."""
        if ticket is None or self._dismissed:
            return False
        if ticket.finished.is_set():
            return True
        with self._lock:
            member.ticket, member.started = ticket, time.monotonic()
        end = _attempt(ticket.task, member)
        with self._lock:
            if member.fault is not None:
                return False  # Too late: another device has the task.
            if isinstance(end, DeviceError):
                self._drop(member, str(end))
            else:
                member.ticket, ticket.end = None, end
                ticket.finished.set()
        return True

    def _drop(self, member: _Member, fault: str) -> None:
        self._unreported.put((member.name, fault))
        self._queue.put(member.ticket)
        member.ticket, member.fault = None, fault


def _attempt(task: Task[Any], member: _Member) -> Outcome | BaseException:
    device = member.device
    try:
        with device._recording():
            result = task(device)
    except BaseException as error:
        return error
    assert device.last_run is not None
    return Outcome(result, device.last_run, member.name)
