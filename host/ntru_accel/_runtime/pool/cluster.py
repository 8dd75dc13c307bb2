"""A pool over Dask distributed, which finds the workers and carries messages to them.

This keeps the roster: which workers may see secrets, which have joined and which are lost.
"""

from __future__ import annotations

import dataclasses
import os
import threading
import time
import uuid
from collections.abc import Iterable
from concurrent.futures import Future, wait
from operator import methodcaller
from typing import Any
from urllib.parse import urlsplit

from ..._hardware import Overlay, OverlaySource
from ..._operations.operation import Operation
from ..._support.errors import DeviceError, InvalidInput, MissingTool, Unsupported
from .base import Pool, Traits, warn_of_drop
from .dispatcher import Dispatcher
from .member import POLL_SECONDS, Health, Job, Member

try:
    import distributed
except ImportError as error:
    raise MissingTool(
        "a pool across machines needs Dask: pip install 'distributed>=2024.1'"
    ) from error

from .remote import RemoteMember, Unreachable, on_loop, patience
from .worker import Contact, NotOpened, Setup, call_roll

_ROSTER_SECONDS = 1.0
# How long `load` waits for a silent worker once another is ready. It may only be importing NumPy.
_STRAGGLER_SECONDS = 5.0


def is_private(address: str) -> bool:
    """Whether what is sent to a Dask address is encrypted, or stays in this process.

    Loopback is not enough: any user of the machine can connect to it, and Dask runs their code.
    """
    return urlsplit(address).scheme in ("tls", "wss", "inproc")


class DaskPool(Pool):
    _dispatcher: Dispatcher[RemoteMember]

    def __init__(
        self, client: Any, target: str, options: dict[str, Any], deadline: float, unencrypted: bool
    ) -> None:
        super().__init__("dask")
        if not isinstance(client, distributed.Client) or client.asynchronous:
            raise InvalidInput("client must be a distributed.Client, and not an asynchronous one")
        self._client: Any = client
        self._allows_unencrypted = unencrypted
        self._arguments = {"target": target, **options}
        self._setup = Setup(uuid.uuid4().hex, 0, None, deadline)
        self._member: Traits | None = None
        self._dispatcher = Dispatcher()
        self._roster_lock = threading.RLock()
        self._roll: Future[list[Contact]] | None = None
        self._roll_time = 0.0
        self._joining: dict[Contact, tuple[RemoteMember, Future[Health]]] = {}
        self._barred: dict[Contact, str] = {}
        """Workers that get no work until the next load, and why."""
        self._greeted: set[Contact] = set()

    def load(
        self, overlay: OverlaySource | None, bitstream: str | os.PathLike[str] | None = None
    ) -> None:
        """Open every worker's device afresh, those that were dropped too."""
        arguments = dict(self._arguments)
        if overlay is not None or bitstream is not None:
            arguments["overlay"] = None if overlay is None else Overlay.load(overlay)
            arguments["bitstream"] = bitstream
        self.check_open()
        with self._roster_lock:
            contacts = self._present()
            if exposed := next(filter(None, map(self._exposed, contacts)), None):
                raise Unsupported(
                    f"keys and plaintext would go to {exposed} unencrypted: start the cluster with "
                    "TLS, as LocalCluster(security=True) does, or accept that with "
                    "allow_unencrypted=True"
                )
            if not contacts:
                raise DeviceError("the cluster has no workers: call client.wait_for_workers(1)")
            try:
                self._renew(arguments)
                self._member = self._open_on(contacts)
            except BaseException:
                # The workers join again, with what last worked.
                self._release(None if self._member is None else self._arguments)
                raise
            self._arguments = arguments
            self._take_stock()

    def close(self) -> None:
        """Close the workers' devices. The client stays open."""
        if not self.closed:
            super().close()
            with self._roster_lock:
                self._release(None)

    def _traits(self) -> list[Traits]:
        # Never empty: a worker may yet join, and the guard on timing must hold for it.
        count = max(1, len(self._dispatcher.members))
        return [] if self._member is None else [self._member] * count

    def check(self, operation: Operation) -> None:
        """The workers' devices are alike, so whichever gets the first share speaks for all."""
        self.guard(operation)

    def refusal(self, operation: Operation) -> str | None:
        self.check_open()
        ticket = self._dispatcher.submit(Job(methodcaller("refusal", operation)))
        refusal: str | None = self._outcome(ticket)[0]
        return refusal

    def check_open(self) -> None:
        super().check_open()
        if self._client.status != "running":
            raise DeviceError("the Dask client is closed, or has lost its scheduler")

    def _renew(self, arguments: dict[str, Any] | None) -> None:
        generation = self._setup.generation + 1
        self._setup = dataclasses.replace(self._setup, generation=generation, arguments=arguments)
        self._dispatcher.clear()
        self._joining, self._barred, self._roll = {}, {}, None
        self._roll_time = 0.0

    def _hire(self, contact: Contact) -> RemoteMember:
        self._greeted.add(contact)
        return RemoteMember(self._client, contact, self._setup)

    def _open_on(self, contacts: Iterable[Contact]) -> Traits:
        """Fill the pool. A worker that is silent meanwhile joins it later."""
        opening = {member.start(Job(Traits.of)): member for member in map(self._hire, contacts)}
        found: set[Traits] = set()
        loss = None
        enough = time.monotonic() + _STRAGGLER_SECONDS
        while opening and not (found and time.monotonic() > enough and _silent(opening.values())):
            self.check_open()
            for future in wait(opening, POLL_SECONDS).done:
                member = opening.pop(future)
                try:
                    found.add(future.result())
                    self._dispatcher.add(member)
                except Unreachable as error:
                    loss = error
                except DeviceError as error:
                    cause = error.args[0] if isinstance(error, NotOpened) else error
                    raise type(cause)(f"{member.name}: {cause}") from None
        if not found:
            raise DeviceError(
                "every worker left or froze before it had opened its device"
            ) from loss
        if len({traits.overlay for traits in found}) > 1:
            raise Unsupported("the workers' bitstreams hold different overlays: name one")
        return found.pop()

    def _release(self, arguments: dict[str, Any] | None) -> None:
        """Close the workers' devices. A later job opens them with `arguments`."""
        self._renew(arguments)
        if self._client.status == "running" and os.getpid() == self._process:
            closing = {member.greet(): member for member in map(self._hire, list(self._greeted))}
            while closing and not _silent(closing.values()) and self._client.status == "running":
                for future in wait(closing, POLL_SECONDS).done:
                    del closing[future]

    def _exposed(self, contact: Contact) -> str | None:
        """An address on the way to a worker that secrets may not go to."""
        addresses = self._client.scheduler.address, contact.address, contact.link
        exposed = (address for address in addresses if not is_private(address))
        return None if self._allows_unencrypted else next(exposed, None)

    def _call_roll(self) -> Future[list[Contact]]:
        async def call() -> list[Contact]:
            rows = await self._client.run_on_scheduler(call_roll, patience(self._setup.deadline))
            return [Contact(*row) for row in rows]

        self._roll_time = time.monotonic()
        return on_loop(self._client, call())

    def _answer_to(self, roll: Future[list[Contact]]) -> list[Contact] | None:
        """None while the scheduler may yet answer."""
        if roll.done():
            try:
                return roll.result()
            except Exception as error:
                raise DeviceError(f"the Dask cluster failed: {error!r}") from error
        if time.monotonic() - self._roll_time > (seconds := patience(self._setup.deadline)):
            roll.cancel()
            raise DeviceError(f"the Dask scheduler gave no answer in {seconds:g} s")
        return None

    def _present(self) -> list[Contact]:
        self._roll = None
        roll = self._call_roll()
        while (contacts := self._answer_to(roll)) is None:
            wait([roll], POLL_SECONDS)
            self.check_open()
        return contacts

    def _review(self) -> None:
        """It waits for no one, so that a silent worker holds up nothing."""
        with self._roster_lock:
            self.check_open()
            self._note_drops()
            roll, self._roll = self._roll, None
            if roll is None:
                if time.monotonic() - self._roll_time > _ROSTER_SECONDS:
                    self._roll = self._call_roll()
            elif (contacts := self._answer_to(roll)) is None:
                self._roll = roll
            else:
                self._follow(contacts)
            self._admit()
            self._note_drops()

    def _follow(self, contacts: list[Contact]) -> None:
        members = {member.contact: member for member in self._dispatcher.members}
        self._note_drops()
        for contact in members.keys() - contacts:
            self._dispatcher.drop(members[contact], Unreachable())
        self._greeted.intersection_update(contacts)
        for contact in set(contacts).difference(members, self._joining, self._barred):
            if self._exposed(contact):
                fault = DeviceError("it does not use TLS, and allow_unencrypted is not set")
                self._dispatcher.drops.append(
                    (RemoteMember(self._client, contact, self._setup), fault)
                )
            else:
                member = self._hire(contact)
                self._joining[contact] = member, member.greet()

    def _admit(self) -> None:
        for contact, (member, greeting) in list(self._joining.items()):
            if greeting.done():
                del self._joining[contact]
                try:
                    greeting.result()
                    self._dispatcher.add(member)
                except Unreachable:
                    continue  # The next roll call tries again.
                except DeviceError as fault:
                    self._dispatcher.drops.append((member, fault))

    def _note_drops(self) -> None:
        while self._dispatcher.drops:
            member, fault = self._dispatcher.drops.popleft()
            if not isinstance(fault, Unreachable):
                self._barred[member.contact] = f"{member.name}: {fault}"
            warn_of_drop(member, fault)

    def _check_vacancy(self, seconds: float) -> None:
        """Wait a deadline for a worker to join, and as long as the roll call takes to find it."""
        if seconds > self._setup.deadline + 2 * _ROSTER_SECONDS:
            faults = "".join(f"; {fault}" for fault in list(self._barred.values()))
            raise DeviceError(f"the pool has no device left: add workers, or call load(){faults}")


def _silent(members: Iterable[Member]) -> bool:
    return all(member.health() is Health.SILENT for member in members)
