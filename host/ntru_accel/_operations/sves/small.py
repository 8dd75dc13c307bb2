"""Small polynomials: the private F and the blinding r, of one factor or in product form."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from ..operands import ProductForm, Sparse
from .packing import Octets

Small: TypeAlias = "Sparse | ProductForm"

TRITS_PER_BYTE = 5
TRIT_BYTE_LIMIT = 3**TRITS_PER_BYTE
TRIT_PLACES = 3 ** np.arange(TRITS_PER_BYTE)
_TRITS_OF_BYTE = (np.arange(TRIT_BYTE_LIMIT)[:, None] // TRIT_PLACES % 3).astype(np.uint8)


def from_factors(factors: Sequence[Sparse]) -> Small:
    return factors[0] if len(factors) == 1 else ProductForm(*factors)


def factors_of(small: Small) -> Sequence[Sparse]:
    return (small,) if isinstance(small, Sparse) else small.factors


def trit_bytes(n: int) -> int:
    """The number of bytes that hold `n` trits."""
    return -(-n // TRITS_PER_BYTE)


def unpack_trits(data: Octets) -> Octets:
    """Five base-3 digits from each byte below 243, least significant first."""
    return _TRITS_OF_BYTE.take(data, axis=0).reshape(*data.shape[:-1], -1)
