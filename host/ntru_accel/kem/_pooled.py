"""The KEM on a pool: each member makes the public call on its share of a batch."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeVar

from .._operations.kem.native import NativeSteps
from .._operations.kem.parameters import PARAMETER_SETS, set_named
from .._operations.packed import Octets, Strings, compact
from .._operations.randomness import Draw, drawn
from .._runtime import host_code, scheme_device
from .._runtime.device import Device
from .._runtime.pool.base import Pool

_Result = TypeVar("_Result")

# An operation's coins take up to 6 kB, and a board has little memory for its share.
_MOST_WITH_COINS = 1536
# The model takes up to 0.1 s to invert a key, so larger shares would be spread unevenly.
MOST_KEYS = 128


def from_coins(
    pool: Pool,
    method: Callable[..., _Result],
    count: int,
    draw: Draw | None,
    *sizes: int,
    most: int = _MOST_WITH_COINS,
) -> Iterator[_Result]:
    """Yield `method(count, device=..., rng=...)` for each share.

    An explicit rng is drawn here, in order. Otherwise each member draws from its own system.
    """
    counts = (rows.stop - rows.start for rows in pool._shares(count, most))
    tasks = (
        partial(_call, method, each, None if draw is None else drawn(draw, each, *sizes))
        for each in counts
    )
    return pool._spread(tasks, rehearsal=_rehearse)


def from_rows(pool: Pool, method: Callable[..., _Result], batch: Strings) -> Iterator[_Result]:
    """Yield `method(rows, device=...)` for each share."""
    tasks = (
        partial(_call, method, compact(batch[rows]), None) for rows in pool._shares(len(batch))
    )
    return pool._spread(tasks, rehearsal=_rehearse)


def _rehearse(device: Device) -> None:
    """Load the member's native code, which is the same for every set."""
    host_code(partial(NativeSteps, set_named(PARAMETER_SETS[0])), scheme_device(device))


def _call(
    method: Callable[..., _Result], argument: Any, coins: Octets | None, device: Device
) -> _Result:
    if coins is None:
        return method(argument, device=device)
    unread = coins.reshape(-1).data  # A stream would copy them to memory that is never wiped.

    def replay(size: int) -> memoryview:
        nonlocal unread
        request, unread = unread[:size], unread[size:]
        return request

    return method(argument, device=device, rng=replay)
