"""How much hashing the index generator and the mask need, since both reject some of their input."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import numpy as np

from ..packing import TRIT_BYTE_LIMIT, trit_bytes
from .parameters import ParameterSet


@functools.cache
def index_draws(parameters: ParameterSet, risk: float, halves: int | None = None) -> int:
    """The draws of c bits that give too few indices with at most that chance.

    That is for all of r, or for so many halves of its factors.
    """
    n, unbiased = parameters.n, parameters.index_limit / (1 << parameters.c)
    spans = [range(start, start + d) for d in parameters.d for start in (0, d)][:halves]
    return _tries([unbiased * (n - taken) / n for span in spans for taken in span], risk)


@functools.cache
def mask_bytes(parameters: ParameterSet, risk: float) -> int:
    return _tries([TRIT_BYTE_LIMIT / 256] * trit_bytes(parameters.n), risk)


def _tries(chances: Sequence[float], risk: float) -> int:
    """Until each chance in turn has come up."""
    p = np.array(chances)
    waiting, tries = np.eye(1, len(p))[0], 0  # Entry i: the chance of exactly i successes so far.
    while waiting.sum() > risk:
        successes = waiting * p
        waiting -= successes
        waiting[1:] += successes[:-1]
        tries += 1
    return tries
