"""How many digests the overlay hashes, whatever the data, so that they all but never run out."""

from __future__ import annotations

import math

from ...._operations.sves.chances import index_draws, mask_bytes
from ...._operations.sves.parameters import ParameterSet

DIGEST_BYTES = 32
BLOCK_CLOCKS = 67
_NEGLIGIBLE = 2.0**-128


def index_blocks(parameters: ParameterSet) -> int:
    """The digests that an overlay hashes for r: enough, or all that the generator starts with."""
    enough = math.ceil(index_draws(parameters, _NEGLIGIBLE) * parameters.c / (8 * DIGEST_BYTES))
    return min(enough, parameters.index_blocks)


def mask_blocks(parameters: ParameterSet) -> int:
    return math.ceil(mask_bytes(parameters, _NEGLIGIBLE) / DIGEST_BYTES)
