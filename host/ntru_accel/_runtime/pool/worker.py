"""What runs on a Dask worker and on the scheduler: handlers for a pool's messages.

Jobs are messages, not Dask tasks. A task's result is kept in a store that the worker spills to
disk when memory is short, and its arguments are kept by the scheduler. A message is kept by no one.
"""

from __future__ import annotations

import asyncio
import contextlib
import time
import traceback
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from distributed.protocol.serialize import to_serialize

from ..._support.errors import DeviceError, Error
from ..._targets.backend import Backend
from ..._targets.by_name import open_backend
from .member import Health, Job, ThreadMember
from .parcel import Parcel

HANDLER = "ntru_accel"


@dataclass(frozen=True)
class Setup:
    """How each worker opens its device for one pool."""

    pool: str
    generation: int
    """A higher one replaces the device."""
    arguments: dict[str, Any] | None
    """For `open`, or None to leave the device closed."""
    deadline: float


class NotOpened(DeviceError):
    """A worker could not open its device. The one argument is the error that says why."""


class Contact(NamedTuple):
    """A worker, as the scheduler knows it."""

    address: str
    identity: str
    """It differs once the worker has been restarted."""
    link: str
    """The scheduler's address that the worker dialled."""


def call_roll(patience: float, dask_scheduler: Any) -> list[tuple[str, str, str]]:
    """Set up the relay. Return a `Contact`'s fields for each worker with a recent heartbeat."""

    async def relay(worker: str, parcel: object) -> object:
        """Pass a message on unopened. The answer is None if the worker has gone."""
        if worker in dask_scheduler.workers:
            with contextlib.suppress(OSError):
                send = getattr(dask_scheduler.rpc(worker), HANDLER)
                return await send(worker=worker, parcel=parcel)
        return None

    dask_scheduler.handlers[HANDLER] = relay
    streams = dask_scheduler.stream_comms
    return [
        (address, str(state.server_id), streams[address].comm.local_address)
        for address, state in dask_scheduler.workers.items()
        if address in streams and streams[address].comm is not None
        if time.time() - state.last_seen < patience
    ]


def install(dask_worker: Any) -> None:
    dask_worker.handlers.setdefault(HANDLER, _Devices().answer)


class _Devices:
    """One worker's devices, one for each pool. Only the worker's event loop uses it."""

    def __init__(self) -> None:
        # A closed pool's number stays, so that a late job cannot open its device again.
        self._generations: dict[str, int] = {}
        self._members: dict[str, ThreadMember] = {}

    async def answer(self, worker: str, parcel: Parcel) -> object:
        """Errors are answers too, since Dask would log them."""
        try:
            answer = Parcel.of(await self._serve(*parcel.unpack()))
        except Error as error:
            answer = Parcel.of(error)
        except Exception as error:
            # Only our own messages are known to hold no secret.
            place = traceback.extract_tb(error.__traceback__)[-1]
            text = f"{type(error).__name__} at {place.filename}:{place.lineno}"
            answer = Parcel.of(DeviceError(text))
        return {"parcel": to_serialize(answer)}

    async def _serve(self, setup: Setup, job: Job | None) -> object:
        """Run a job. Without one, only act on the setup, and tell the device's health."""
        if setup.generation > self._generations.get(setup.pool, 0):
            self._generations[setup.pool] = setup.generation
            if old := self._members.pop(setup.pool, None):
                old.dismiss(close=True)
            if setup.arguments is not None:
                opener = partial(_open, setup.arguments, old)
                self._members[setup.pool] = ThreadMember("", setup.deadline, opener)
            elif old:
                await asyncio.to_thread(old.join)
        is_current = setup.generation == self._generations[setup.pool]
        member = self._members.get(setup.pool) if is_current else None
        if job is None:
            return member.health() if member else Health.IDLE
        if member is None:
            raise DeviceError("the pool was closed or loaded again")
        return await asyncio.wrap_future(member.start(job))


def _open(arguments: dict[str, Any], old: ThreadMember | None) -> Backend:
    if old is not None:
        old.join()  # It may hold the only board.
    try:
        return open_backend(**arguments)
    except Error as error:
        raise NotOpened(error) from None
