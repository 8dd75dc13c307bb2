"""What both kinds of pool share: cutting work into shares, and adding up their cost."""

from __future__ import annotations

import abc
import dataclasses
import os
import time
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from operator import methodcaller
from typing import Any

from ..._hardware import Overlay
from ..._hardware.counting import ceil_div
from ..._operations.operation import Operation, Results
from ..._support.errors import DeviceError, Unsupported
from ..._targets.backend import Backend, Cost
from ..scheduler import Scheduler
from .dispatcher import Dispatcher, Ticket
from .member import POLL_SECONDS, Job, Member

# Tasks in flight for each member. It bounds memory, and how far the rest can run ahead of one.
_WINDOW = 8
# A member's share is this many of its own chunks, so that it can overlap host and device work.
# One that counts clocks is simulated, and so slow that it gets one.
_CHUNKS_IN_A_SHARE = 8
_LARGEST_SHARE = 4096


@dataclass(frozen=True)
class Traits:
    """What a pool must know of a member, wherever that is."""

    origin: str
    overlay: Overlay | None
    leaky_overlay: Overlay | None
    allows_variable_time: bool
    counts_cycles: bool
    share: int
    """The most operations in one task."""

    @classmethod
    def of(cls, device: Backend) -> Traits:
        leaky, counts = device.leaky_overlay, device.counts_cycles
        share = min(device.chunk * (1 if counts else _CHUNKS_IN_A_SHARE), _LARGEST_SHARE)
        return cls(device.origin, device.overlay, leaky, device.allows_variable_time, counts, share)


class Pool(Backend):
    """A back end that holds back ends. Each member schedules its own share."""

    _dispatcher: Dispatcher[Any]

    def __init__(self, target: str) -> None:
        super().__init__(target, origin=target)
        self._process = os.getpid()

    @abc.abstractmethod
    def _traits(self) -> Sequence[Traits]:
        """One for each member that still works."""

    @abc.abstractmethod
    def _review(self) -> None:
        """Bring the members up to date, and report the members that it has dropped."""

    @abc.abstractmethod
    def _check_vacancy(self, seconds: float) -> None:
        """There has been no member for so long. Raise unless one may yet come."""

    @property
    def executor(self) -> Pool:
        return self

    @property
    def window(self) -> int:
        return _WINDOW * max(1, len(self._traits()))

    @property
    def overlay(self) -> Overlay | None:
        """The overlay that every member has, if they have the same."""
        overlays = {member.overlay for member in self._traits()}
        return overlays.pop() if len(overlays) == 1 else None

    @property
    def leaky_overlay(self) -> Overlay | None:
        return next(filter(None, (member.leaky_overlay for member in self._traits())), None)

    def takes(self, operation: Operation) -> bool:
        return True

    def _take_stock(self) -> None:
        """Call when the members or their overlays have changed."""
        members = self._traits()
        self.origin = "+".join(sorted({member.origin for member in members}))
        self.allows_variable_time = all(member.allows_variable_time for member in members)
        self.counts_cycles = all(member.counts_cycles for member in members)
        self._share = min(member.share for member in members)
        self.chunk = self._share * len(members)

    def chunk_size(self, operation: Operation, count: int) -> int:
        """Nearly equal shares, in a multiple of the number of members."""
        members, most = max(1, len(self._traits())), min(operation.largest_share, self._share)
        return max(1, ceil_div(count, members * ceil_div(max(1, count), members * most)))

    def execute(self, operation: Operation, cost: Cost) -> Results:
        return self.finish(self.start(operation), cost)

    def start(self, chunk: Operation) -> Ticket:
        share = dataclasses.replace(chunk, into=None)  # Two members may both come to run it.
        return self._dispatcher.submit(Job(partial(_run, share), methodcaller("check", share)))

    def finish(self, ticket: Ticket, cost: Cost) -> Results:
        start = time.perf_counter()
        (results, spent), member = self._outcome(ticket)
        cost.products += spent.products
        cost.whole_products += spent.whole_products
        cost.clocks[member] += sum(spent.clocks.values())
        cost.phases["device"] += time.perf_counter() - start
        return tuple(results)

    def cancel(self, ticket: Ticket) -> None:
        self._dispatcher.cancel(ticket)

    def _outcome(self, ticket: Ticket) -> tuple[Any, str]:
        """Wait for a job, and say which member did it."""
        staffed = time.monotonic()
        try:
            while not ticket.finished.wait(POLL_SECONDS):
                self.check_open()
                self._dispatcher.deal()
                is_vacant = not self._dispatcher.members
                self._review()
                if is_vacant and not self._dispatcher.members:
                    self._check_vacancy(time.monotonic() - staffed)
                else:
                    staffed = time.monotonic()
        finally:
            self.cancel(ticket)
        if isinstance(ticket.end, BaseException):
            raise ticket.end
        assert ticket.end is not None
        self._review()
        return ticket.end

    def check_open(self) -> None:
        super().check_open()
        if os.getpid() != self._process:
            raise Unsupported("a pool cannot be used in a forked child: open another")


def warn_of_drop(member: Member, fault: DeviceError) -> None:
    warnings.warn(f"dropped {member.name} from the pool: {fault}", RuntimeWarning, stacklevel=2)


def _run(share: Operation, backend: Backend) -> tuple[Results, Cost]:
    scheduler = Scheduler(backend)
    return scheduler.run(share), scheduler.cost
