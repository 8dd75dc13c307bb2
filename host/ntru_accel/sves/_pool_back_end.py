"""The back end for a pool: each member gets whole operations, and picks its own back end."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

import numpy as np

from .._operations.operands import Residues, Sparse
from .._operations.packed import Octets, Packed, Strings, chunks_of, compact
from .._operations.sves.model import Verdicts
from .._operations.sves.parameters import Q, Suite
from .._operations.sves.small import Small, from_factors
from .._runtime import scheme_device
from .._runtime.device import Device
from .._runtime.pool.base import Pool
from .._runtime.scheduler import Job, in_turn
from .._support.errors import Unsupported
from ._back_end import BackEnd
from ._overlay_back_end import OnOverlay

_Item = TypeVar("_Item")

_Choice = Callable[[Device], BackEnd]


class OnPool(BackEnd):
    def __init__(
        self,
        suite: Suite,
        h: Residues,
        pool: Pool,
        back_end_for: Callable[[Suite, Residues, Device], BackEnd],
    ) -> None:
        super().__init__(suite, h, pool)
        self._pool, self._choose = pool, partial(back_end_for, suite, h)
        self._rehearsal = partial(_rehearse, self._choose)

    @property
    def gains_from_threads(self) -> bool:
        return False

    def spread(
        self, work: Callable[..., Iterator[list[_Item]]], chunks: Iterator[Strings]
    ) -> Iterator[list[_Item]]:
        """Have members run `work(back_end, chunks=..., is_short=...)` on shares of the chunks."""
        shares = (chunk[rows] for chunk in chunks for rows in self._pool._shares(len(chunk)))
        tasks = (partial(_work, self._choose, work, compact(share)) for share in shares)
        return self._pool._spread(tasks, self._rehearsal)

    def attempt(self, messages: Packed, bs: Octets) -> Job[tuple[Octets, Verdicts]]:
        """For an explicit rng, whose retries must be drawn here and in order."""
        tasks = [
            partial(_attempt, self._choose, messages.take(rows), bs[rows])
            for rows in map(np.arange(len(bs)).__getitem__, self._pool._shares(len(bs)))
        ]
        shares = yield lambda: list(self._pool._spread(tasks, self._rehearsal))
        ciphertexts, balanced = zip(*shares, strict=True)
        return np.concatenate(ciphertexts), np.concatenate(balanced)

    def decrypt(self, secret: Small, ciphertexts: Packed) -> Job[Packed]:
        raise AssertionError("a decryption draws nothing, so all of it goes through `spread`")


def _rehearse(choose: _Choice, device: Device) -> None:
    """Load the member's native code, and ask it about a product of this suite's shape."""
    back_end = choose(scheme_device(device))
    if not isinstance(back_end, OnOverlay):
        parameters = back_end.suite.parameters
        r = from_factors([Sparse(range(d), range(d, 2 * d)) for d in parameters.d])
        if refusal := device._refusal(parameters.n, Q, r):
            raise Unsupported(refusal)


def _work(
    choose: _Choice, work: Callable[..., Iterator[list[_Item]]], share: Strings, device: Device
) -> list[_Item]:
    items: list[_Item] = []
    chunks, is_short = chunks_of(share, device._chunk), len(share) <= device._chunk
    for chunk in work(choose(device), chunks=chunks, is_short=is_short):
        items += chunk
    return items


def _attempt(
    choose: _Choice, messages: Packed, bs: Octets, device: Device
) -> tuple[Octets, Verdicts]:
    back_end = choose(device)
    ((ciphertexts, balanced),) = in_turn(iter([back_end.attempt(messages, bs)]), device)
    rows = b"".join(back_end.strings(ciphertexts))  # Back ends differ in how they hold rows.
    return np.frombuffer(rows, np.uint8).reshape(len(bs), -1), balanced
