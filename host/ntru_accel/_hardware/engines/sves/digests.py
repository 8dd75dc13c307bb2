"""How many digests the overlay hashes, whatever the data, so that they all but never run out."""

from __future__ import annotations

import functools
import math

import numpy as np

from ...._operations.sves.parameters import ParameterSet
from ...._operations.sves.small import TRIT_BYTE_LIMIT, trit_bytes

DIGEST_BYTES = 32
BLOCK_CLOCKS = 67
_NEGLIGIBLE = 2.0**-128


def index_limit(parameters: ParameterSet) -> int:
    """Candidates from here up would favour the low indices."""
    return (1 << parameters.c) // parameters.n * parameters.n


@functools.cache
def index_blocks(parameters: ParameterSet) -> int:
    """The digests that an overlay hashes for r: enough, or all that the generator starts with."""
    blocks = range(1, parameters.index_blocks)
    enough = (count for count in blocks if index_shortfall(parameters, count) < _NEGLIGIBLE)
    return next(enough, parameters.index_blocks)


def index_shortfall(parameters: ParameterSet, blocks: int) -> float:
    """The chance that so many digests give too few indices."""
    taken = np.concatenate([np.arange(2 * d) for d in parameters.d])
    accepted = index_limit(parameters) / (1 << parameters.c) * (1 - taken / parameters.n)
    waiting = np.zeros(len(taken))  # Entry i: the chance of having exactly i indices.
    waiting[0] = 1
    for _ in range(8 * DIGEST_BYTES * blocks // parameters.c):
        moving = waiting * accepted
        waiting *= 1 - accepted
        waiting[1:] += moving[:-1]
    return float(waiting.sum())


@functools.cache
def mask_blocks(parameters: ParameterSet) -> int:
    """The digests that an overlay hashes for the mask."""
    needed = trit_bytes(parameters.n)
    blocks = -(-needed // DIGEST_BYTES)
    while True:
        drawn, refused = DIGEST_BYTES * blocks, 256 - TRIT_BYTE_LIMIT
        ways = sum(
            math.comb(drawn, kept) * TRIT_BYTE_LIMIT**kept * refused ** (drawn - kept)
            for kept in range(needed)
        )
        if ways / 256**drawn < _NEGLIGIBLE:
            return blocks
        blocks += 1
