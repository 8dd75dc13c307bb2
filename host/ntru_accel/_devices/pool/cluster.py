"""A pool over Dask distributed. Dask places the tasks, and redoes those of a worker that dies.

This adds what Dask cannot know: which workers may see secrets, and whose device has failed.
"""

from __future__ import annotations

import asyncio
import contextlib
import dataclasses
import ipaddress
import os
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from ..._errors import DeviceError, Error, InvalidInput, MissingTool, Unsupported
from ..._overlay import Overlay, OverlaySource
from ..._ring.product import Multiplier
from ..base import Device
from .base import POLL_SECONDS, Outcome, Pool, Task, Ticket, Traits, warn_of_drop

try:
    import distributed
except ImportError as error:
    raise MissingTool(
        "a pool across machines needs Dask: pip install 'ntru-accel[dask]'"
    ) from error

from .worker import Loss, Order, Recipe, release, serve

# A task may queue behind other work, or behind the build of a simulator or of the native code.
_QUEUE_SECONDS = 900.0
_ROSTER_SECONDS = 1.0
_HEARTBEAT_SECONDS = 2.0
_RELEASE_SECONDS = 10.0
_TIMEOUTS = (TimeoutError, asyncio.TimeoutError)  # One class from Python 3.11.


def is_private(address: str) -> bool:
    """Whether what is sent to a Dask address is encrypted, or stays on the machine."""
    parts = urlsplit(address)
    if parts.scheme in ("tls", "wss", "inproc") or parts.hostname == "localhost":
        return True
    try:
        return ipaddress.ip_address(parts.hostname or "").is_loopback
    except ValueError:
        return False


class _Contact(NamedTuple):
    link: str
    """The scheduler's address that the worker dialled, by which its tasks travel."""
    silence: float
    """Seconds since its last heartbeat."""


def _contacts(dask_scheduler: Any) -> dict[str, _Contact]:
    """It runs on the scheduler."""
    streams = dask_scheduler.stream_comms
    return {
        address: _Contact(streams[address].comm.local_address, time.time() - state.last_seen)
        for address, state in dask_scheduler.workers.items()
        if address in streams and streams[address].comm is not None
    }


class DaskPool(Pool):
    def __init__(
        self, client: Any, target: str, options: dict[str, Any], deadline: float, unencrypted: bool
    ) -> None:
        super().__init__("dask")
        if not isinstance(client, distributed.Client) or client.asynchronous:
            raise InvalidInput("client must be a distributed.Client, and not an asynchronous one")
        self._client: Any = client
        self._allows_unencrypted = unencrypted
        self._recipe = Recipe("", {"target": target, **options}, deadline)
        # A worker watches its own device. This is for a worker or a scheduler that is frozen.
        self._patience = 2 * deadline + _HEARTBEAT_SECONDS
        self._member: Traits | None = None
        self._roster_lock = threading.Lock()
        self._dropped: set[str] = set()
        self._workers: frozenset[str] = frozenset()
        self._roster_expiry = 0.0

    def load(
        self,
        overlay: OverlaySource | None = None,
        *,
        bitstream: str | os.PathLike[str] | None = None,
    ) -> None:
        """Open every worker's device afresh, those that were dropped too."""
        arguments = dict(self._recipe.arguments)
        if overlay is not None or bitstream is not None:
            arguments["overlay"] = None if overlay is None else Overlay.load(overlay)
            arguments["bitstream"] = bitstream
        with self._turn, self._reaching_cluster():
            self._check_open()
            workers = self._responsive()
            links = (contact.link for contact in workers.values())
            for address in (self._client.scheduler.address, *workers, *links):
                if not self._may_send_to(address):
                    raise Unsupported(
                        f"keys and plaintext would go to {address} unencrypted: start the cluster "
                        "with TLS, or accept that with allow_unencrypted=True"
                    )
            if not workers:
                raise DeviceError("the cluster has no workers: call client.wait_for_workers(1)")
            if self._member is not None:
                self._release(self._recipe)
            # If the load fails, the next task opens the last good recipe under this new token.
            self._recipe = dataclasses.replace(self._recipe, token=uuid.uuid4().hex)
            recipe = Recipe(uuid.uuid4().hex, arguments, self._recipe.deadline)
            try:
                self._member = self._open_on(list(workers), recipe)
            except BaseException:
                self._release(recipe)
                raise
            with self._roster_lock:
                self._recipe, self._dropped, self._workers = recipe, set(), frozenset(workers)
            self._take_stock()

    def close(self) -> None:
        """Close the workers' devices. The client stays open."""
        if not self._closed:
            super().close()
            self._release(self._recipe)

    def _traits(self) -> list[Traits]:
        # Never empty: a worker may yet join, and the guard on timing must hold for it.
        return [] if self._member is None else [self._member] * max(1, len(self._workers))

    def _submit(self, task: Task[Any]) -> Ticket:
        with self._reaching_cluster():
            return _DaskTicket(self, task)

    def _refusal(self, n: int, q: int, r: Multiplier) -> str | None:
        self._check_open()
        refusal: str | None = self._submit(partial(_refusal_of, n, q, r)).outcome().result
        return refusal

    def _open_on(self, workers: list[str], recipe: Recipe) -> Traits:
        order = Order(recipe, Traits.of)
        members = set()
        futures = {address: self._send(serve, order, [address]) for address in workers}
        for address, future in futures.items():
            answer = self._answer(future, lambda at=address: at not in self._responsive())
            if isinstance(answer, Loss):
                raise type(answer.error)(f"worker {address}: {answer.error}")
            if answer is not None:
                members.add(answer.result)
        if not members:
            raise DeviceError("every worker left or froze before it had opened its device")
        if len({member.overlay for member in members}) > 1:
            raise Unsupported("the workers' bitstreams hold different overlays: name one")
        traits: Traits = members.pop()
        return traits

    def _release(self, recipe: Recipe) -> None:
        with contextlib.suppress(DeviceError), self._reaching_cluster():
            workers = [a for a, c in self._responsive().items() if self._may_send_to(a, c.link)]
            futures = [self._send(release, recipe, [address]) for address in workers]
            give_up = time.monotonic() + _RELEASE_SECONDS
            for future in futures:
                future.exception(max(POLL_SECONDS, give_up - time.monotonic()))

    def _send(self, function: Callable[[Any], Any], argument: Any, workers: list[str]) -> Any:
        key = f"ntru-accel-{uuid.uuid4().hex}"
        return self._client.submit(function, argument, key=key, workers=workers)

    def _answer(self, future: Any, is_abandoned: Callable[..., bool]) -> Any:
        """Wait for a task's result, or return None if no worker is going to give it."""
        seconds = _QUEUE_SECONDS + self._patience
        give_up = time.monotonic() + seconds
        while not is_abandoned():
            with contextlib.suppress(*_TIMEOUTS):
                if not future.done():
                    future.exception(POLL_SECONDS)  # Waits, and fetches no result.
                return future.result(self._patience)
            if time.monotonic() > give_up:
                raise DeviceError(f"a task did not finish in {seconds:g} s: is the cluster busy?")
        return None

    def _ask(self, method: Callable[..., Any], *arguments: Any) -> Any:
        """Call the client with a deadline, which its methods lack."""

        async def call() -> Any:
            return await method(*arguments)

        try:
            return self._client.sync(call, callback_timeout=self._patience)
        except _TIMEOUTS:
            raise DeviceError(
                f"the Dask scheduler gave no answer in {self._patience:g} s"
            ) from None

    def _responsive(self) -> dict[str, _Contact]:
        contacts: dict[str, _Contact] = self._ask(self._client.run_on_scheduler, _contacts)
        return {address: c for address, c in contacts.items() if c.silence < self._patience}

    def _may_send_to(self, *addresses: str) -> bool:
        return self._allows_unencrypted or all(map(is_private, addresses))

    def _roster(self) -> frozenset[str]:
        """The workers that may have a task. With none, wait a deadline for one to join."""
        give_up = time.monotonic() + self._recipe.deadline
        while True:
            if time.monotonic() >= self._roster_expiry or not self._workers:
                self._call_roll()
            if workers := self._workers:
                return workers
            if time.monotonic() > give_up:
                raise DeviceError("the pool has no device left: add workers, or call load()")
            time.sleep(POLL_SECONDS)

    def _call_roll(self) -> None:
        """A worker that was only frozen comes back."""
        present = self._responsive()
        for address, contact in present.items():
            if not self._may_send_to(address, contact.link):
                self._drop(address, "it does not use TLS, and allow_unencrypted is not set")
        with self._roster_lock:
            gone = self._workers - present.keys()
            self._workers = frozenset(present.keys() - self._dropped)
            self._roster_expiry = time.monotonic() + _ROSTER_SECONDS
        for address in gone:
            warn_of_drop(f"worker {address}", "no answer: it has left the cluster, or is frozen")

    def _drop(self, address: str, reason: str) -> None:
        with self._roster_lock:
            is_news = address not in self._dropped
            self._dropped.add(address)
            self._workers -= {address}
        if is_news:
            warn_of_drop(f"worker {address}", reason)

    @contextlib.contextmanager
    def _reaching_cluster(self) -> Iterator[None]:
        if self._client.status != "running":
            raise DeviceError("the Dask client is closed, or has lost its scheduler")
        try:
            yield
        except (OSError, CancelledError, distributed.KilledWorker, *_TIMEOUTS) as error:
            raise DeviceError(f"the Dask cluster failed: {error!r}") from error


class _DaskTicket:
    def __init__(self, pool: DaskPool, task: Task[Any]) -> None:
        self._pool, self._task = pool, task
        self._send()

    def outcome(self) -> Outcome:
        pool = self._pool
        with pool._reaching_cluster():
            while True:
                answer = pool._answer(self._future, self._is_abandoned)
                if isinstance(answer, Outcome):
                    return answer
                if isinstance(answer, Error):
                    raise answer
                if answer is not None and self._recipe is pool._recipe:
                    pool._drop(answer.address, str(answer.error))
                self.cancel()
                self._send()

    def cancel(self) -> None:
        self._future.release()

    def _send(self) -> None:
        pool = self._pool
        pool._check_open()
        self._recipe, self._workers = pool._recipe, pool._roster()
        order = Order(self._recipe, self._task)
        self._future = pool._send(serve, order, sorted(self._workers))

    def _is_abandoned(self) -> bool:
        """Whether a worker has been lost since, and no other has the task or its result."""
        pool, key = self._pool, self._future.key
        roster = pool._roster()
        if self._workers <= roster:
            return False
        running = [at for at, keys in pool._ask(pool._client.processing).items() if key in keys]
        holders = running or pool._ask(pool._client.who_has, [self._future]).get(key, ())
        return roster.isdisjoint(holders)


def _refusal_of(n: int, q: int, r: Multiplier, device: Device) -> str | None:
    return device._refusal(n, q, r)
