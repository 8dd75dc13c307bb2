"""Products as commands for the sparse engine."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from .._ring.operands import ProductForm
from .._ring.product import Product
from . import protocol
from .calls import Words, frame, header
from .lists import OF_INTERMEDIATE, continued, entries_of, every_entry, padded, side_by_side

if TYPE_CHECKING:
    from .._overlay.sparse import SparseOverlay

# As kOperands and kIntermediates in hls/ntru/sparse/point.hpp.
_OPERANDS = 3
_INTERMEDIATES = 2


def encode(product: Product, overlay: SparseOverlay) -> Words:
    """Return the command words for a batch of at least one product.

    Each operation has a front (its key, then r1*h) and a back (the pass that gives its result).
    A product form's back is sent after the next operation's front, which hides the time that the
    intermediate takes to reach the RAM.
    """
    count, slots = product.count, overlay._slots
    width = overlay._words(product.n) * slots
    one_key = product.h.ndim == 1

    def headers(opcode: str, **fields: int) -> Words:
        cycle = [
            header(
                opcode,
                slots,
                operand=0 if one_key else turn % _OPERANDS,
                intermediate=turn % _INTERMEDIATES,
                **fields,
            )
            for turn in range(min(count, _OPERANDS * _INTERMEDIATES))
        ]
        return np.resize(np.array(cycle), (count, slots))

    def pass_over(opcode: str, entries: Words, **fields: int) -> list[Words]:
        length = overlay._groups(entries.shape[1]) * overlay.taps
        payload = padded(entries, overlay._words(length) * slots, protocol.SKIP)
        return [headers(opcode, entries=length, **fields), payload]

    load = [headers("load"), continued(product.h, width + overlay.lanes)]
    body = [load[0][0], load[1]] if one_key else []
    front = [] if one_key else load
    addend = [] if product.add is None else [padded(product.add, width)]

    if isinstance(product.r, ProductForm):
        r1, r2, r3 = (entries_of(factor, count) for factor in product.r.factors)
        fronts = side_by_side(count, *front, *pass_over("factor", r1))
        back = pass_over("product", np.hstack([r2 | OF_INTERMEDIATE, r3]), reads_intermediate=True)
        backs = side_by_side(count, *back, *addend)
        body += [fronts[0], np.hstack([fronts[1:], backs[:-1]]), backs[-1]]
    else:
        if product.hides_weight and isinstance(product.r, np.ndarray):
            entries = every_entry(product.r, count, np.arange(product.n, dtype=np.uint16))
        else:
            entries = entries_of(product.r, count)
        body.append(side_by_side(count, *front, *pass_over("product", entries), *addend))
    return frame(product, slots, body)
