"""Deals jobs to a pool's members, and deals them again when a member fails or stalls."""

from __future__ import annotations

import threading
from collections import OrderedDict, deque
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from ..._support.errors import BuildError, DeviceError, MissingTool, Unsupported
from .member import Health, Job, Member

_Member = TypeVar("_Member", bound=Member)

# Another member may not refuse: it may have the compiler that this one lacks.
_REFUSALS = (BuildError, MissingTool, Unsupported)
# A job that kills workers would otherwise go on killing those that replace them.
_SPARE_LIVES = 3


@dataclass(repr=False, eq=False)
class Ticket:
    job: Job
    lives: int
    """How many more members may be lost while they hold it."""
    holders: set[Member] = field(default_factory=set)
    refusals: dict[Member, BaseException] = field(default_factory=dict)
    end: tuple[Any, str] | BaseException | None = None
    """The first outcome and its member's name, or an error."""
    finished: threading.Event = field(default_factory=threading.Event)


class Dispatcher(Generic[_Member]):
    """It has no thread. `deal` runs when a job starts or ends, and while a caller waits."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        # In the order of their last job, so that equals take turns.
        self._hands: OrderedDict[_Member, dict[Future[Any], Ticket]] = OrderedDict()
        self._tickets: dict[Ticket, None] = {}
        self.drops: deque[tuple[_Member, DeviceError]] = deque()
        """Members that have been dropped, for the pool to take and report."""

    @property
    def members(self) -> list[_Member]:
        with self._lock:
            return sorted(self._hands, key=lambda member: member.name)

    def add(self, member: _Member) -> None:
        with self._lock:
            self._hands[member] = {}

    def drop(self, member: _Member, fault: DeviceError) -> None:
        with self._lock:
            if member in self._hands:
                self._drop(member, fault)

    def clear(self) -> None:
        """Let every member go. Their jobs wait for new ones."""
        with self._lock:
            self._hands.clear()
            self.drops.clear()
            for ticket in self._tickets:
                ticket.holders.clear()
                ticket.refusals.clear()

    def submit(self, job: Job) -> Ticket:
        with self._lock:
            ticket = Ticket(job, len(self._hands) + _SPARE_LIVES)
            self._tickets[ticket] = None
        self.deal()
        return ticket

    def cancel(self, ticket: Ticket) -> None:
        with self._lock:
            self._tickets.pop(ticket, None)

    def deal(self, _: object = None) -> None:
        """Collect what is done, drop what is lost, and give work to whoever is free."""
        with self._lock:
            for member in list(self._hands):
                self._collect(member)
            health = {member: member.health() for member in self._hands}
            for member, state in health.items():
                if state is Health.HUNG:
                    self._drop(member, member.overdue())
            started = self._assign({member: health[member] for member in self._hands})
        for future in started:
            future.add_done_callback(self.deal)

    def _collect(self, member: _Member) -> None:
        hand = self._hands[member]
        for future in [each for each in hand if each.done()]:
            error = DeviceError("it was cut off") if future.cancelled() else future.exception()
            if isinstance(error, DeviceError):
                self._drop(member, error)
                return
            ticket = hand.pop(future)
            ticket.holders.discard(member)
            if isinstance(error, _REFUSALS):
                ticket.refusals[member] = error
            else:
                self._finish(ticket, error or (future.result(), member.name))

    def _drop(self, member: _Member, fault: DeviceError) -> None:
        self.drops.append((member, fault))
        for ticket in self._hands.pop(member).values():
            ticket.holders.discard(member)
            ticket.lives -= 1
            if not ticket.lives:
                self._finish(ticket, DeviceError(f"one share keeps losing its device: {fault}"))

    def _finish(self, ticket: Ticket, end: tuple[Any, str] | BaseException) -> None:
        """Only the first end counts, so a job that two members ran gives one result."""
        if ticket in self._tickets:
            del self._tickets[ticket]
            ticket.end = end
            ticket.finished.set()

    def _assign(self, health: dict[Member, Health]) -> list[Future[Any]]:
        stalled = {m for m, state in health.items() if state in (Health.SILENT, Health.LABOURING)}
        wanting = [ticket for ticket in self._tickets if ticket.holders <= stalled]
        # One that labours will probably finish, so only a member with nothing else to do helps it.
        wanting.sort(key=lambda ticket: any(health[m] is Health.LABOURING for m in ticket.holders))
        free = [m for m, hand in self._hands.items() if m not in stalled and len(hand) < m.capacity]
        started = []
        for ticket in wanting:
            if ticket.refusals and all(
                m in ticket.refusals or state is Health.SILENT for m, state in health.items()
            ):
                self._finish(ticket, ticket.refusals[min(ticket.refusals, key=lambda m: m.name)])
                continue
            takers = [member for member in free if member not in ticket.refusals]
            takers.sort(key=lambda member: len(self._hands[member]))
            # After a second stall it goes to all, or each frozen member would cost another wait.
            for member in takers[: 1 if len(ticket.holders) < 2 else None]:
                started.append(member.start(ticket.job))
                self._hands[member][started[-1]] = ticket
                self._hands.move_to_end(member)
                ticket.holders.add(member)
                if len(self._hands[member]) == member.capacity:
                    free.remove(member)
        return started
