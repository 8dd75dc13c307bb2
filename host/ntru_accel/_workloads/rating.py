"""What an engine's models say of a workload, for one compute unit. It runs no tool."""

from __future__ import annotations

import dataclasses
import functools

from .._hardware.engine import Engine, Rating
from .._operations.operation import Operation
from .._operations.product import Product
from .._operations.sves.operations import Encryption
from .._support.errors import InvalidInput
from .samples import kinds_of, sample
from .workload import Workload

# Twice the bus leaves less than this if over half of the clocks go with the bus's width.
_BUS_BOUND = 3 / 4


def limit(engine: Engine, workload: Workload) -> str | None:
    """Say why the engine cannot run the workload's products, if it cannot."""
    return engine.limit(_two(Product, workload))


def rated_kind(engine: Engine, workload: Workload) -> type[Operation]:
    """Whole encryptions where the engine runs them, and otherwise their products."""
    is_whole = Encryption in kinds_of(workload) and engine.takes(_two(Encryption, workload))
    return Encryption if is_whole else Product


def rate(engine: Engine, kind: type[Operation], workload: Workload) -> Rating:
    return _rate(engine, _two(kind, workload))  # type: ignore[arg-type]  # A class is hashable.


def clocks_with_wider_bus(
    engine: Engine, kind: type[Operation], workload: Workload
) -> float | None:
    """Those of the same design with twice the bus, or None unless the bus is its limit.

    Traffic alone would not tell, since an engine also moves a bus word a clock within itself.
    """
    rating = rate(engine, kind, workload)
    if rating.floor > _BUS_BOUND * rating.clocks:
        return None
    try:
        wider = dataclasses.replace(engine, bus_bits=2 * engine.bus_bits)
    except InvalidInput:
        return None
    clocks = rate(wider, kind, workload).clocks
    return clocks if clocks <= _BUS_BOUND * rating.clocks else None


@functools.lru_cache(maxsize=1024)  # A sweep also meets each point as another's wider bus.
def _rate(engine: Engine, operation: Operation) -> Rating:
    return engine.rate(operation)


@functools.lru_cache(maxsize=8)
def _two(kind: type[Operation], workload: Workload) -> Operation:
    """Enough to see what each further operation adds."""
    return sample(kind, workload, 2).operation
