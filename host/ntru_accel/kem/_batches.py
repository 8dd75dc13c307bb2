"""What the batch calls share: counts, coins, and results as lists or as arrays."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from .._operations.kem import operations
from .._operations.kem.parameters import SECRET_SIZE, Parameters
from .._operations.operands import Residues
from .._operations.operation import Operation
from .._operations.packed import Octets, rows_of
from .._operations.randomness import Rng, checked_source, drawn
from .._runtime import Output, Scheduler
from .._support.errors import OUT_OF_MEMORY, InvalidInput
from .._support.integers import checked_integer
from ._results import EncapsulationArrays, Encapsulations

MAX_COUNT = 1 << 28
_STRING_BYTES = 48  # What Python adds to a string in a list.

Coins: TypeAlias = "Callable[[int], Octets | None]"


def coins_from(rng: Rng | None, *sizes: int) -> Coins:
    """An explicit rng is drawn in order, by one thread at a time. Others draw where they run."""
    if rng is None:
        return lambda count: None
    draw = checked_source(rng)
    return lambda count: drawn(draw, count, *sizes)


def checked_count(count: object, bytes_each: int) -> int:
    number = checked_integer(count, "count", 0, MAX_COUNT)
    try:
        np.empty(number * bytes_each, np.uint8)  # Never touched, so it only asks the system.
    except (MemoryError, ValueError):
        raise InvalidInput(OUT_OF_MEMORY) from None
    return number


def encapsulated(
    scheduler: Scheduler,
    parameters: Parameters,
    count: int,
    keys: Callable[[slice], Residues | Octets],
    rng: Rng | None,
    output: Output,
) -> Encapsulations | EncapsulationArrays:
    overhead = 2 * _STRING_BYTES if output == "list" else 0
    size = 0 if output == "device" else parameters.dense_size + SECRET_SIZE + overhead
    count = checked_count(count, size)
    coins = coins_from(rng, parameters.coins_size)

    backend, nothing = scheduler.backend, keys(slice(0, 0))
    sample = operations.Encapsulation(count=0, parameters=parameters, h=nothing)
    backend.check(sample)  # An rng is drawn only once the device has agreed to the work.
    backend_draws = backend.executor is None and backend.takes(sample)

    def chunk_of(rows: slice) -> Operation:
        length = rows.stop - rows.start
        return operations.Encapsulation(
            count=length,
            parameters=parameters,
            h=keys(rows),
            coins=coins(length),
            backend_draws=backend_draws,
        )

    if output != "list":
        return EncapsulationArrays(*scheduler.gather(count, chunk_of, output))
    sent = Encapsulations([], [])
    for ciphertexts, secrets in scheduler.batch(count, chunk_of):
        sent.ciphertexts.extend(rows_of(ciphertexts))
        sent.secrets.extend(rows_of(secrets))
    return sent
