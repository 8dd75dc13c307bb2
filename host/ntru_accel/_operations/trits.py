"""Base-3 digits, five to a byte."""

import numpy as np

from .packed import Octets

TRITS_PER_BYTE = 5
TRIT_BYTE_LIMIT = 3**TRITS_PER_BYTE
TRIT_PLACES = 3 ** np.arange(TRITS_PER_BYTE)
_TRITS_OF_BYTE = (np.arange(TRIT_BYTE_LIMIT)[:, None] // TRIT_PLACES % 3).astype(np.uint8)


def trit_bytes(n: int) -> int:
    """The number of bytes that hold `n` trits."""
    return -(-n // TRITS_PER_BYTE)


def unpack_trits(data: Octets) -> Octets:
    """Five base-3 digits from each byte below 243, least significant first."""
    return _TRITS_OF_BYTE.take(data, axis=0).reshape(*data.shape[:-1], -1)
