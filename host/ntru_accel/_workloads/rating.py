"""What an engine's models say of a workload, for one compute unit. It runs no tool."""

from __future__ import annotations

import dataclasses
import functools

from .._hardware.engine import Engine, Rating
from .._operations.kem.operations import Decapsulation, KeyGeneration
from .._operations.operation import Operation
from .._operations.product import Product
from .._support.choices import checked_choice
from .._support.errors import InvalidInput
from .samples import kinds_of, sample
from .workload import Workload

OPERATIONS = ("product", "encrypt", "decrypt", "encapsulate", "decapsulate")

# Twice the bus leaves less than this if over half of the clocks go with the bus's width.
_BUS_BOUND = 3 / 4


def rated_kinds(workload: Workload) -> list[type[Operation]]:
    """Its kinds of operation that the studies rate. No overlay makes keys."""
    return [kind for kind in kinds_of(workload) if kind is not KeyGeneration]


def kind_named(workload: Workload, operation: object) -> type[Operation]:
    """By default a product, but for the KEM a decapsulation, which fewer overlays can run."""
    kinds = {kind.kind: kind for kind in rated_kinds(workload)}
    if operation is None:
        return kinds.get(Decapsulation.kind, Product)
    name = checked_choice(operation, "operation", (*OPERATIONS, "convolve"))
    if name == "convolve":
        return Product
    if name not in kinds:
        raise InvalidInput(
            f"{workload} has no operation {name}, only {', '.join(kinds)}; a scheme's operations "
            "need one of its parameter sets, with one key"
        )
    return kinds[name]


def limit(engine: Engine, workload: Workload, kind: type[Operation] = Product) -> str | None:
    """Say why the engine cannot run these operations, whole or by their products."""
    return engine.limit(_two(kind, workload))  # type: ignore[arg-type]  # A class is hashable.


def runs_whole(engine: Engine, kind: type[Operation], workload: Workload) -> bool:
    """Whether it runs a scheme's operation with no step of the host's."""
    return kind is not Product and engine.takes(_two(kind, workload))  # type: ignore[arg-type]


def rate(engine: Engine, kind: type[Operation], workload: Workload) -> Rating:
    return _rate(engine, _two(kind, workload))  # type: ignore[arg-type]


def latency(engine: Engine, kind: type[Operation], workload: Workload) -> float:
    return engine.latency(_two(kind, workload))  # type: ignore[arg-type]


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


@functools.lru_cache(maxsize=4096)  # A sweep also meets each point as another's wider bus.
def _rate(engine: Engine, operation: Operation) -> Rating:
    return engine.rate(operation)


@functools.lru_cache(maxsize=8)
def _two(kind: type[Operation], workload: Workload) -> Operation:
    """Enough to see what each further operation adds."""
    return sample(kind, workload, 2).operation
