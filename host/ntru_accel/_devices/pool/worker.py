"""What runs on a Dask worker: one device for each pool, opened by the first task that needs it."""

from __future__ import annotations

import dataclasses
import threading
from dataclasses import dataclass
from typing import Any

from distributed import get_worker

from ..._errors import DeviceError, Error
from .. import open as open_device
from .base import Outcome, Task
from .crew import Crew


@dataclass(frozen=True)
class Recipe:
    token: str
    arguments: dict[str, Any]
    """For `open`."""
    deadline: float


class Order:
    """Opaque, since Dask looks inside dataclasses, and logs the arguments of a task that fails."""

    def __init__(self, recipe: Recipe, task: Task[Any]) -> None:
        self.recipe, self.task = recipe, task


@dataclass(frozen=True, repr=False)
class Loss:
    """The worker's device cannot be opened, has failed or hangs."""

    address: str
    error: Error


class _Slot:
    """One pool's device on one worker."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.crew: Crew | None = None
        self.fault: str | None = None

    def opened(self, recipe: Recipe) -> Crew:
        with self.lock:
            if self.fault is not None:
                raise DeviceError(self.fault)
            if self.crew is None:
                self.crew = Crew([open_device(**recipe.arguments)], recipe.deadline, self._note)
            return self.crew

    def _note(self, name: str, fault: str) -> None:
        self.fault = fault


_slots: dict[tuple[str, str], _Slot] = {}


def serve(order: Order) -> Outcome | Loss | Error:
    """Errors are returned, since Dask would log them as crashes."""
    address, slot = get_worker().address, _slot(order.recipe)
    try:
        crew = slot.opened(order.recipe)
    except Error as error:
        return Loss(address, error)
    try:
        outcome = crew.submit(order.task).outcome()
    except DeviceError as error:
        return Loss(address, DeviceError(slot.fault or str(error)))
    except Error as error:
        return error
    return dataclasses.replace(outcome, member=address)


def release(recipe: Recipe) -> None:
    """The empty slot stays, so that a late task cannot open the device again."""
    slot = _slot(recipe)
    with slot.lock:
        crew, slot.crew, slot.fault = slot.crew, None, "the pool was closed or loaded again"
    if crew is not None:
        crew.close()


def _slot(recipe: Recipe) -> _Slot:
    # Workers may be threads of one process.
    return _slots.setdefault((get_worker().address, recipe.token), _Slot())
