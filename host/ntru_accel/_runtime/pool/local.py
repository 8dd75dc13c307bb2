"""A pool of this process's own devices."""

from __future__ import annotations

import contextlib
import os
import weakref
from collections.abc import Sequence

from ..._hardware import OverlaySource
from ..._operations.operation import Operation
from ..._support.errors import DeviceError
from ..._targets.backend import Backend
from .base import Pool, Traits, warn_of_drop
from .dispatcher import Dispatcher
from .member import POLL_SECONDS, ThreadMember


class LocalPool(Pool):
    _dispatcher: Dispatcher[ThreadMember]

    def __init__(self, devices: Sequence[Backend], deadline: float) -> None:
        super().__init__("pool")
        self._dispatcher = Dispatcher()
        self._faults: list[str] = []
        self._all = {
            ThreadMember(f"device {index} ({device.target})", deadline, device): device
            for index, device in enumerate(devices)
        }
        for member in self._all:
            self._dispatcher.add(member)
            weakref.finalize(self, member.dismiss).atexit = False
        self._take_stock()

    def load(
        self, overlay: OverlaySource | None, bitstream: str | os.PathLike[str] | None = None
    ) -> None:
        """Load it on each member that has overlays."""
        self.check_open()
        members = self._dispatcher.members
        loadable = [each for each in members if type(self._all[each]).load is not Backend.load]
        try:
            for member in loadable or members:  # If none has overlays, the first says so.
                if self._take_turn(member):
                    try:
                        self._all[member].load(overlay, bitstream)
                    finally:
                        self._all[member].turn.release()
        finally:
            if self._dispatcher.members:
                self._take_stock()
        self._review()
        if not self._dispatcher.members:
            self._check_vacancy(0.0)

    def close(self) -> None:
        """A device that hangs is closed when it returns."""
        if not self.closed:
            super().close()
            for member in self._all:
                member.dismiss(close=True)
            for member in self._all:
                member.join()

    def _devices(self) -> list[Backend]:
        """Those that have not been dropped."""
        return [self._all[member] for member in self._dispatcher.members]

    def _take_turn(self, member: ThreadMember) -> bool:
        """Wait for a member's device, unless it is dropped first: it may be hanging in a job."""
        while member in self._dispatcher.members:
            if self._all[member].turn.acquire(timeout=POLL_SECONDS):
                return True
            self._dispatcher.deal()
        return False

    def _traits(self) -> list[Traits]:
        return [Traits.of(device) for device in self._devices()]

    def _review(self) -> None:
        with contextlib.suppress(IndexError):
            while True:
                member, fault = self._dispatcher.drops.popleft()
                self._faults.append(f"{member.name}: {fault}")
                warn_of_drop(member, fault)

    def _check_vacancy(self, seconds: float) -> None:
        faults = "; ".join(self._faults)
        raise DeviceError(f"the pool has no device left, so open another: {faults}")

    def check(self, operation: Operation) -> None:
        self.guard(operation)
        for backend in self._devices():
            with contextlib.suppress(DeviceError):  # Its next job will have it dropped.
                backend.check(operation)

    def refusal(self, operation: Operation) -> str | None:
        """Any member may get any share, so the refusal of one is the pool's."""
        for backend in self._devices():
            with contextlib.suppress(DeviceError):
                if refusal := backend.refusal(operation):
                    return refusal
        return None
