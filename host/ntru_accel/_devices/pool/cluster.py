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
from typing import Any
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

# Opening a device may build a simulator or the native code.
_OPEN_SECONDS = 900.0
_ROSTER_SECONDS = 1.0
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
            workers = list(self._client.nthreads())
            for address in (self._client.scheduler.address, *workers):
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
                self._member = self._open_on(workers, recipe)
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
        for future in [self._send(serve, order, [address]) for address in workers]:
            answer = future.result(_OPEN_SECONDS)
            if isinstance(answer, Loss):
                raise type(answer.error)(f"worker {answer.address}: {answer.error}")
            members.add(answer.result)
        if len({member.overlay for member in members}) > 1:
            raise Unsupported("the workers' bitstreams hold different overlays: name one")
        traits: Traits = members.pop()
        return traits

    def _release(self, recipe: Recipe) -> None:
        with contextlib.suppress(DeviceError), self._reaching_cluster():
            workers = filter(self._may_send_to, self._client.nthreads())
            futures = [self._send(release, recipe, [address]) for address in workers]
            give_up = time.monotonic() + _RELEASE_SECONDS
            for future in futures:
                future.exception(max(POLL_SECONDS, give_up - time.monotonic()))

    def _send(self, function: Callable[[Any], Any], argument: Any, workers: list[str]) -> Any:
        key = f"ntru-accel-{uuid.uuid4().hex}"
        return self._client.submit(function, argument, key=key, workers=workers)

    def _may_send_to(self, address: str) -> bool:
        return self._allows_unencrypted or is_private(address)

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
        present = frozenset(self._client.nthreads())
        for address in self._workers - present:
            self._drop(address, "it left the cluster")
        for address in present:
            if not self._may_send_to(address):
                self._drop(address, "it does not use TLS, and allow_unencrypted is not set")
        with self._roster_lock:
            self._workers = frozenset(filter(self._may_send_to, present - self._dropped))
            self._roster_expiry = time.monotonic() + _ROSTER_SECONDS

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
            while not isinstance(answer := self._answer(), Outcome):
                if isinstance(answer, Error):
                    raise answer
                if answer is not None and self._recipe is pool._recipe:
                    pool._drop(answer.address, str(answer.error))
                self.cancel()
                self._send()
        return answer

    def cancel(self) -> None:
        self._future.release()

    def _send(self) -> None:
        pool = self._pool
        pool._check_open()
        self._recipe, self._workers = pool._recipe, pool._roster()
        order = Order(self._recipe, self._task)
        self._future = pool._send(serve, order, sorted(self._workers))

    def _answer(self) -> Outcome | Loss | Error | None:
        """None if the task should be sent again.

        A worker watches its own device. Twice that deadline here is for a worker that is frozen.
        """
        pool, patience = self._pool, 2 * self._recipe.deadline + _ROSTER_SECONDS
        give_up = time.monotonic() + patience
        while time.monotonic() < give_up:
            with contextlib.suppress(*_TIMEOUTS):
                if not self._future.done():
                    self._future.exception(POLL_SECONDS)  # Waits, and fetches no result.
                answer: Outcome | Loss | Error = self._future.result(patience)
                return answer
            roster = pool._roster()
            if self._workers - roster and roster.isdisjoint(self._holders()):
                return None
        holders = self._holders()
        if not holders:
            raise DeviceError(f"no worker took a task in {patience:g} s: is the cluster busy?")
        return Loss(holders[0], DeviceError(f"no answer in {patience:g} s"))

    def _holders(self) -> list[str]:
        """The workers that have the task or its result."""
        client, key = self._pool._client, self._future.key
        running = [address for address, keys in client.processing().items() if key in keys]
        return running or list(client.who_has([self._future]).get(key, ()))


def _refusal_of(n: int, q: int, r: Multiplier, device: Device) -> str | None:
    return device._refusal(n, q, r)
