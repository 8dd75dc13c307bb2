"""Random small polynomials, a batch at a time."""

from __future__ import annotations

import numpy as np

from .._operations.operands import Integers, ProductForm, Sparse, from_factors
from .._operations.randomness import Draw
from .._operations.textbook_sets import Shape
from .._support.errors import RandomnessError

_REQUEST_BYTES = 1 << 16  # The most that an HmacDrbg gives at once.
_CHUNK = 512  # Rows shuffled at once, which then stay in the processor's cache.


def sample(n: int, shape: Shape, draw: Draw, batch: int | None = None) -> Sparse | ProductForm:
    """Return one polynomial, or `batch` independent ones."""
    factors = []
    for plus, minus in shape:
        indices = np.empty((1 if batch is None else batch, plus + minus), np.int16)
        for start in range(0, len(indices), _CHUNK):
            rows = indices[start : start + _CHUNK]
            rows[:] = _distinct_indices(n, len(rows), plus + minus, draw)
        chosen = indices[0] if batch is None else indices
        factors.append(Sparse(chosen[..., :plus], chosen[..., plus:]))
    return from_factors(factors)


def _distinct_indices(n: int, count: int, weight: int, draw: Draw) -> Integers:
    """The first `weight` steps of `count` Fisher-Yates shuffles, each step biased by N / 2^32."""
    size = 4 * weight * count
    requests = (min(_REQUEST_BYTES, size - start) for start in range(0, size, _REQUEST_BYTES))
    words = np.frombuffer(b"".join(map(draw, requests)), "<u4").reshape(weight, count)
    if (words == words[0, 0]).all():
        raise RandomnessError("rng is not random: it keeps repeating itself")

    steps = np.arange(weight)[:, None]
    picks = steps + (words.astype(np.int64) * (n - steps) >> 32)
    decks = np.repeat(np.arange(n, dtype=np.int16), count)  # Place i of deck j is at i * count + j.
    places = (picks * count + np.arange(count)).astype(np.intp)
    dealt = np.empty((weight, count), np.int16)
    for step, place in enumerate(places):
        dealt[step] = decks[place]
        decks[place] = decks[step * count : (step + 1) * count].copy()
    return dealt.T
