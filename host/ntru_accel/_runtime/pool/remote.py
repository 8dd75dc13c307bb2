"""A Dask worker as a member of a pool. Its coroutines run on the client's event loop."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

from distributed.protocol.serialize import to_serialize

from ..._support.errors import DeviceError, Error, MissingTool
from .member import STALL_SECONDS, Health, Job, Member
from .parcel import Parcel
from .worker import HANDLER, Contact, NotOpened, Setup, install

_Result = TypeVar("_Result")

_PULSE_SECONDS = 0.5
_HEARTBEAT_SECONDS = 2.0


class Unreachable(DeviceError):
    """A worker has died, frozen or been cut off. Unlike a failed device, it may come back."""

    def __init__(self) -> None:
        super().__init__("no answer: it has left the cluster, or is frozen")


def patience(deadline: float) -> float:
    """How long a worker or the scheduler may be silent. A worker watches its own device."""
    return 2 * deadline + _HEARTBEAT_SECONDS


def on_loop(client: Any, work: Coroutine[Any, Any, _Result]) -> Future[_Result]:
    try:
        return asyncio.run_coroutine_threadsafe(work, client.loop.asyncio_loop)
    except (AttributeError, RuntimeError):  # The loop has gone, or has been closed.
        work.close()
        raise DeviceError("the Dask client is closed") from None


class RemoteMember(Member):
    capacity = 2  # One job travels while the other runs.

    def __init__(self, client: Any, contact: Contact, setup: Setup) -> None:
        super().__init__(f"worker {contact.address}", setup.deadline)
        self.contact = contact
        self._client, self._setup = client, setup
        self._is_installed = False
        self._waits = 0
        self._heard = 0.0, Health.IDLE
        self._pulse: asyncio.Future[None] | None = None

    def start(self, job: Job) -> Future[Any]:
        return on_loop(self._client, self._watch(job))

    def greet(self) -> Future[Health]:
        """Bring the worker the setup, which also shows that it can be reached."""
        return on_loop(self._client, self._watch(None))

    def health(self) -> Health:
        when, health = self._heard
        if not self._waits:
            return Health.IDLE
        return Health.SILENT if time.monotonic() - when > STALL_SECONDS else health

    async def _watch(self, job: Job | None) -> Any:
        """Wait for the answer to a job, and meanwhile keep asking how the device is."""
        if not self._waits:
            self._heard = time.monotonic(), Health.WORKING
        self._waits += 1
        answer = asyncio.ensure_future(self._ask(job))
        try:
            while not (await asyncio.wait([answer], timeout=_PULSE_SECONDS))[0]:
                when, health = self._heard
                if time.monotonic() - when > patience(self.deadline):
                    raise Unreachable
                if health is Health.HUNG:
                    raise self.overdue()
                if self._is_installed and (self._pulse is None or self._pulse.done()):
                    self._pulse = asyncio.ensure_future(self._take_pulse())
            self._heard = time.monotonic(), Health.WORKING
            return answer.result()
        finally:
            self._waits -= 1
            answer.cancel()
            if self._pulse is not None and not self._waits:
                self._pulse.cancel()

    async def _take_pulse(self) -> None:
        try:
            health = await self._ask(None)
        except Error:
            return
        if health is not Health.IDLE:  # Then the job or its answer is held up on the way.
            self._heard = time.monotonic(), health

    async def _ask(self, job: Job | None) -> Any:
        client, address = self._client, self.contact.address
        parcel = to_serialize(Parcel.of((self._setup, job)))
        if not self._is_installed:
            await _reaching(client.run(install, workers=[address]))
            self._is_installed = True
        peer = client.rpc(address) if client.direct_to_workers else client.scheduler
        if peer is None:
            raise Unreachable
        reply = await _reaching(getattr(peer, HANDLER)(worker=address, parcel=parcel))
        if reply is None:
            raise Unreachable
        answer = reply["parcel"].unpack()
        if isinstance(answer, Error):
            raise answer
        return answer


async def _reaching(call: Awaitable[_Result]) -> _Result:
    try:
        return await call
    except ImportError as error:
        remedy = "install the same releases of ntru-accel and Dask on it"
        raise NotOpened(MissingTool(f"{error}: {remedy}")) from None
    except Exception as error:  # Dask raises many kinds, plain `Exception` among them.
        raise Unreachable from error
