"""The cycle model of whole operations: a long batch goes at its slowest stage's pace."""

from __future__ import annotations

from ...._operations.packing import packed_size
from ...._operations.sves.parameters import Suite
from ..sparse import SparseEngine
from .digests import BLOCK_CLOCKS, DIGEST_BYTES, index_blocks, mask_blocks

_DRAW_CLOCKS = 5
_INTERMEDIATE_CLOCKS = 20  # On chip, r2*t waits for t: operations do not interleave.


def text_size(suite: Suite) -> int:
    """Bytes of the padded text M."""
    return packed_size(suite.parameters.n // 2, 3)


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
        text_size(suite) + 64 * seed_blocks,
        BLOCK_CLOCKS * seed_blocks,
        _DRAW_CLOCKS * (8 * DIGEST_BYTES * digests // parameters.c + 1),
        BLOCK_CLOCKS * (_blocks_for(packed_size(n, 2)) + mask_blocks(parameters)),
    )


def _blocks_for(size: int) -> int:
    return (size + 8) // 64 + 1
