"""Whole operations hash as much whatever the data, and go at their slowest stage's pace."""

from __future__ import annotations

import math

from ...._operations.packing import packed_size
from ...._operations.sves.chances import index_draws, mask_bytes
from ...._operations.sves.parameters import ParameterSet, Suite
from ..sparse import SparseEngine

DIGEST_BYTES = 32
BLOCK_CLOCKS = 67
_NEGLIGIBLE = 2.0**-128  # The chance that the digests run out.
_DRAW_CLOCKS = 5
_INTERMEDIATE_CLOCKS = 20  # On chip, r2*t waits for t: operations do not interleave.


def index_blocks(parameters: ParameterSet) -> int:
    """The digests that an overlay hashes for r: enough, or all that the generator starts with."""
    enough = math.ceil(index_draws(parameters, _NEGLIGIBLE) * parameters.c / (8 * DIGEST_BYTES))
    return min(enough, parameters.index_blocks)


def mask_blocks(parameters: ParameterSet) -> int:
    return math.ceil(mask_bytes(parameters, _NEGLIGIBLE) / DIGEST_BYTES)


def whole_clocks(engine: SparseEngine, suite: Suite, length: int | None) -> float:
    """To encrypt a message of that length, or for None to decrypt any."""
    parameters = suite.parameters
    n, digests = parameters.n, index_blocks(parameters)
    product = engine.steady_clocks(n, [2 * d for d in parameters.d], key_per_operation=False)
    seed = (
        len(parameters.oid)
        + 2 * suite.b_size
        + (suite.max_message_size if length is None else length)
    )
    # Decryption adds idle blocks up to the most that any message takes.
    tail_blocks = 2 if length is None else _blocks_for(seed + 2) - seed // 64
    seed_blocks = seed // 64 + digests * tail_blocks
    return max(
        product + (_INTERMEDIATE_CLOCKS if parameters.is_product_form else 0),
        n + 1,
        suite.text_size + 64 * seed_blocks,
        BLOCK_CLOCKS * seed_blocks,
        _DRAW_CLOCKS * (8 * DIGEST_BYTES * digests // parameters.c + 1),
        BLOCK_CLOCKS * (_blocks_for(packed_size(n, 2)) + mask_blocks(parameters)),
    )


def _blocks_for(size: int) -> int:
    return (size + 8) // 64 + 1
