"""What both kinds of pool share: splitting work, keeping its order and adding up its cost."""

from __future__ import annotations

import abc
import os
import time
import warnings
from collections import Counter, deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from ..._hardware import Overlay
from ..._hardware.counting import ceil_div
from ..._operations.operands import Residues
from ..._operations.product import Multiplier, Product, reduced_multiplier
from ..._support.errors import DeviceError, Unsupported
from ..device import Device
from .crew import Crew, Ticket
from .member import POLL_SECONDS, Job, Member, Outcome, Task

_Result = TypeVar("_Result")

# Tasks in flight for each member. It bounds memory, and how far the rest can run ahead of one.
_WINDOW = 8
# A member's share is this many of its own chunks, so that it can overlap host and device work.
# One that counts clocks is simulated, and so slow that it gets one.
_CHUNKS_IN_A_SHARE = 8
_LARGEST_SHARE = 4096
# With three operands of 16 bits, a task then takes at most 6 MB of a board's memory.
_TASK_COEFFICIENTS = 1 << 20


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
    def of(cls, device: Device) -> Traits:
        leaky, counts = device._leaky_overlay(), device._counts_cycles
        share = min(device._chunk * (1 if counts else _CHUNKS_IN_A_SHARE), _LARGEST_SHARE)
        return cls(
            device._origin, device.overlay, leaky, device._allows_variable_time, counts, share
        )


class Pool(Device):
    _crew: Crew[Any]

    def __init__(self, target: str) -> None:
        super().__init__(target, origin=target)
        self._process = os.getpid()

    @abc.abstractmethod
    def _traits(self) -> Sequence[Traits]:
        """One for each member that still works."""

    @abc.abstractmethod
    def _review(self) -> None:
        """Bring the crew up to date, and report the members that it has dropped."""

    @abc.abstractmethod
    def _check_vacancy(self, seconds: float) -> None:
        """There has been no member for so long. Raise unless one may yet come."""

    @abc.abstractmethod
    def _vet(self, check: Task[object]) -> None:
        """Let any member that is unlike the others raise its refusal, before work is dealt."""

    @property
    def overlay(self) -> Overlay | None:
        """The overlay that every member has, if they have the same."""
        overlays = {member.overlay for member in self._traits()}
        return overlays.pop() if len(overlays) == 1 else None

    def _leaky_overlay(self) -> Overlay | None:
        return next(filter(None, (member.leaky_overlay for member in self._traits())), None)

    def _takes(self, opcode: str, n: int) -> bool:
        return False  # Schemes ask each member, in their tasks.

    def _take_stock(self) -> None:
        """Call when the members or their overlays have changed."""
        members = self._traits()
        self._origin = "+".join(sorted({member.origin for member in members}))
        self._allows_variable_time = all(member.allows_variable_time for member in members)
        self._counts_cycles = all(member.counts_cycles for member in members)
        self._share = min(member.share for member in members)
        self._chunk = self._share * len(members)

    def _shares(self, count: int, most: int = _LARGEST_SHARE) -> Iterator[slice]:
        """Split `count` operations nearly equally, in a multiple of the number of members."""
        members = max(1, len(self._traits()))
        parts = members * ceil_div(max(1, count), members * min(most, self._share))
        size = max(1, ceil_div(count, parts))
        return (slice(start, min(start + size, count)) for start in range(0, count, size))

    def _spread(
        self, tasks: Iterable[Task[_Result]], rehearsal: Task[object] | None = None
    ) -> Generator[_Result, None, None]:
        """Yield the results in order. An error from `tasks` follows the results before it.

        `rehearsal` builds what the tasks need on a member, or raises what they would.
        """
        self._check_open()
        if rehearsal is not None:
            self._vet(rehearsal)
        waiting, failure = iter(tasks), None
        tickets: deque[Ticket] = deque()
        clocks: Counter[str] = Counter()
        paths: set[str] = set()
        try:
            while True:
                self._check_open()
                while failure is None and len(tickets) < _WINDOW * max(1, len(self._traits())):
                    try:
                        task = next(waiting)
                    except Exception as end:
                        failure = end
                    else:
                        tickets.append(self._crew.submit(Job(task, rehearsal)))
                if not tickets:
                    break
                start, busiest = time.perf_counter(), max(clocks.values(), default=0)
                outcome, member = self._outcome(tickets[0])
                tickets.popleft()
                clocks[member] += outcome.run.cycles or 0
                self._account(start, outcome.run.products, max(clocks.values()) - busiest)
                paths.add(outcome.run.path)
                self._record.path = "whole" if paths == {"whole"} else "products"
                yield outcome.result
        finally:
            for ticket in tickets:
                self._crew.cancel(ticket)
        if failure is not None and not isinstance(failure, StopIteration):
            raise failure

    def _outcome(self, ticket: Ticket) -> tuple[Outcome, str]:
        """Wait for a job, and say which member did it."""
        staffed = time.monotonic()
        while not ticket.finished.wait(POLL_SECONDS):
            self._check_open()
            self._crew.deal()
            is_vacant = not self._crew.members
            self._review()
            if is_vacant and not self._crew.members:
                self._check_vacancy(time.monotonic() - staffed)
            else:
                staffed = time.monotonic()
        if isinstance(ticket.end, BaseException):
            raise ticket.end
        assert ticket.end is not None
        self._review()
        return ticket.end

    def _run(self, product: Product) -> Residues:
        """Members check and reduce their own operands, and callers need not take turns."""
        with self._recording():
            results, _ = self._execute(product.on_host())
        return results.reshape(product.n) if product.batch is None else results

    def _execute(self, product: Product) -> tuple[Residues, None]:
        self._check_open()
        self._vet(partial(_check_product, product))
        shares = list(self._shares(product.count, _TASK_COEFFICIENTS // product.n))
        shares = shares or [slice(0, 0)]  # A member still says what it cannot run.
        tasks = (partial(_multiply, product.rows(rows.start, rows.stop)) for rows in shares)
        results = product.empty_results()
        for rows, part in zip(shares, self._spread(tasks), strict=True):
            results[rows] = part
        return results, None

    @abc.abstractmethod
    def _refusal(self, n: int, q: int, r: Multiplier) -> str | None:
        """Any member may get any chunk, so the refusal of one is the pool's."""

    def _check_open(self) -> None:
        super()._check_open()
        if os.getpid() != self._process:
            raise Unsupported("a pool cannot be used in a forked child: open another")


def warn_of_drop(member: Member, fault: DeviceError) -> None:
    warnings.warn(f"dropped {member.name} from the pool: {fault}", RuntimeWarning, stacklevel=2)


def _check_product(product: Product, device: Device) -> None:
    r = reduced_multiplier(product.r, product.q, product.secret)
    if refusal := device._refusal(product.n, product.q, r):
        raise Unsupported(refusal)


def _multiply(product: Product, device: Device) -> Residues:
    return device._run(product)
