"""Products as commands for the rotor."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..._operations.operands import ProductForm
from ..._operations.product import Product
from .. import protocol
from ..calls import Words, frame, header
from ..lists import entries_of, every_entry, padded, side_by_side

if TYPE_CHECKING:
    from .rotor import RotorOverlay

_POSITION = np.uint16(protocol.SKIP)  # All of the field's bits.


def encode(product: Product, overlay: RotorOverlay) -> Words:
    """Return the command words for a batch of at least one product."""
    assert not isinstance(product.r, ProductForm)
    count, slots = product.count, overlay._slots
    width = overlay._words(product.n) * slots

    if product.hides_weight and isinstance(product.r, np.ndarray):
        terms = every_entry(product.r[..., ::-1], count, np.zeros(product.n, np.uint16))
    else:
        terms = _run_lengths(entries_of(product.r, count))
    load = [header("load", slots), padded(product.h, width)]
    operation = [
        header("product", slots, entries=terms.shape[1]),
        padded(terms, overlay._words(terms.shape[1]) * slots, protocol.SKIP),
        *([] if product.add is None else [padded(product.add, width)]),
    ]
    if product.h.ndim == 1:
        return frame(product, slots, [*load, side_by_side(count, *operation)])
    return frame(product, slots, [side_by_side(count, *load, *operation)])


def _run_lengths(entries: Words) -> Words:
    """Order each row from its highest term down, and give each the number of zeros below it.

    A skip takes the place of one of those zeros. A row's skips stand for its lowest zeros, so that
    each lies directly above another entry, as the rotor assumes.
    """
    count, weight = entries.shape
    if weight == 0:
        return np.full((count, 1), protocol.SKIP, np.uint16)
    ascending = np.take_along_axis(entries, np.argsort(entries & _POSITION, axis=1), axis=1)
    positions = (ascending & _POSITION).astype(np.int32)
    is_term = positions != protocol.SKIP
    skips = weight - np.count_nonzero(is_term, axis=1, keepdims=True)

    rank = np.arange(weight)
    zeros_under = positions - rank
    skips_under = np.minimum(zeros_under, skips)
    runs = np.diff(zeros_under - skips_under, axis=1, prepend=0).astype(np.uint16)

    terms = np.full((count, weight), protocol.SKIP, np.uint16)
    places = weight - 1 - (rank + skips_under)
    terms[np.nonzero(is_term)[0], places[is_term]] = (ascending & ~_POSITION | runs)[is_term]
    return terms
