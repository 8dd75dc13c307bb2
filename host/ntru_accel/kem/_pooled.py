"""The KEM on a pool: each member makes the public call on its share of a batch."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeVar

from .._devices.base import Device
from .._devices.pool.base import Pool
from .._packed import Strings, compact
from .._randomness import Draw, drawn

_Result = TypeVar("_Result")

# An operation's coins take up to 6 kB, and Dask warns of a task above 10 MB.
_MOST_WITH_COINS = 1536
# The model shows no progress while it inverts a share's keys, at up to 0.1 s each.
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
    return pool._spread(
        partial(_call, method, each, None if draw is None else drawn(draw, each, *sizes).tobytes())
        for each in counts
    )


def from_rows(pool: Pool, method: Callable[..., _Result], batch: Strings) -> Iterator[_Result]:
    """Yield `method(rows, device=...)` for each share."""
    shares = pool._shares(len(batch))
    return pool._spread(partial(_call, method, compact(batch[rows]), None) for rows in shares)


def _call(
    method: Callable[..., _Result], argument: Any, coins: bytes | None, device: Device
) -> _Result:
    if coins is None:
        return method(argument, device=device)
    return method(argument, device=device, rng=io.BytesIO(coins))
