"""Products as commands for the mac engine."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from ..._operations.model import multiply_sparse
from ..._operations.operands import ProductForm, Residues, Sparse
from ..._operations.product import Multiplier, Product
from .. import protocol
from ..calls import Words, frame, header
from ..lists import padded, side_by_side

if TYPE_CHECKING:
    from .mac import MacOverlay


def encode(product: Product, overlay: MacOverlay) -> Words:
    """Return the command words for a batch of at least one product.

    An operand that the batch shares is sent once. Only shapes decide the number of words.
    """
    slots = overlay._slots
    width = overlay._words(product.n) * slots
    once: list[Words] = []
    each: list[Words] = []
    # In the order of Operand in hls/engines/mac/point.hpp.
    for operand, polynomial in enumerate((product.h, _coefficients(product.r, product.n))):
        commands = once if polynomial.ndim == 1 else each
        commands += [header("load", slots, operand=operand), padded(polynomial, width)]
    # The shared decoder wants a list, which this engine ignores.
    each += [header("product", slots, entries=1), np.full(slots, protocol.SKIP, np.uint16)]
    if product.add is not None:
        each.append(padded(product.add, width))
    return frame(product, slots, [*once, side_by_side(product.count, *each)])


def _coefficients(r: Multiplier, n: int) -> Residues:
    """Write `r` out, modulo 2^16."""
    if isinstance(r, ProductForm):
        r1, r2, r3 = r.factors
        return multiply_sparse(r2, _coefficients(r1, n)) + _coefficients(r3, n)
    if isinstance(r, Sparse):
        return _counts(r.plus, n) - _counts(r.minus, n)
    return r


def _counts(indices: Residues, n: int) -> Residues:
    """How often each position occurs in each row."""
    batch = indices.shape[:-1]
    rows = math.prod(batch)
    cells = indices + n * np.arange(rows).reshape(*batch, 1)
    return np.bincount(cells.ravel(), minlength=rows * n).astype(np.uint16).reshape(*batch, n)
