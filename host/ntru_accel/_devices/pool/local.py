"""A pool of this process's own devices."""

from __future__ import annotations

import os
import weakref
from collections.abc import Sequence
from typing import Any

from ..._overlay import OverlaySource
from ..._ring.product import Multiplier
from ..base import Device
from .base import Pool, Task, Ticket, Traits, warn_of_drop
from .crew import Crew


class LocalPool(Pool):
    def __init__(self, devices: Sequence[Device], deadline: float) -> None:
        super().__init__("pool")
        self._crew = Crew(devices, deadline, warn_of_drop)
        weakref.finalize(self, self._crew.dismiss)
        self._take_stock()

    def load(
        self,
        overlay: OverlaySource | None = None,
        *,
        bitstream: str | os.PathLike[str] | None = None,
    ) -> None:
        """Load it on each member that has overlays."""
        self._check_open()
        self._crew.review()
        devices = self._crew.devices
        # If none has overlays, the first says so.
        loadable = [each for each in devices if type(each).load is not Device.load] or devices
        try:
            for device in loadable:
                device.load(overlay, bitstream=bitstream)
        finally:
            self._take_stock()

    def close(self) -> None:
        if not self._closed:
            super().close()
            self._crew.close()

    def _traits(self) -> list[Traits]:
        return [Traits.of(device) for device in self._crew.devices]

    def _submit(self, task: Task[Any]) -> Ticket:
        return self._crew.submit(task)

    def _refusal(self, n: int, q: int, r: Multiplier) -> str | None:
        return next(filter(None, (device._refusal(n, q, r) for device in self._crew.devices)), None)
