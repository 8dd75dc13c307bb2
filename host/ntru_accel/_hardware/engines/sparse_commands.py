"""Products as commands for the sparse engine."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..._operations.operands import ProductForm, Sparse
from ..._operations.product import Product
from .. import protocol
from ..calls import Columns, Words, frame, header
from ..lists import (
    OF_INTERMEDIATE,
    continued_blocks,
    entries_of,
    entry_blocks,
    every_entry,
    flagged,
    padded_blocks,
)

if TYPE_CHECKING:
    from .sparse import SparseOverlay

# As kOperands and kIntermediates in hls/engines/sparse/point.hpp.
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
        return np.array(cycle).take(np.arange(count) % len(cycle), axis=0)

    def pass_over(opcode: str, entries: list[Words], **fields: int) -> list[Words]:
        length = overlay._groups(sum(block.shape[-1] for block in entries)) * overlay.taps
        payload = padded_blocks(entries, overlay._words(length) * slots, protocol.SKIP)
        return [headers(opcode, entries=length, **fields), *payload]

    load = [headers("load"), *continued_blocks(product.h, width + overlay.lanes)]
    body = [Columns(1, _rows(load, slice(1)))] if one_key else []
    front = [] if one_key else load
    addend = [] if product.add is None else padded_blocks([product.add], width)

    if isinstance(product.r, ProductForm):
        r1, r2, r3 = map(entry_blocks, product.r.factors)
        of_t = [flagged(block, OF_INTERMEDIATE) for block in r2]
        fronts = [*front, *pass_over("factor", r1)]
        backs = [*pass_over("product", of_t + r3, reads_intermediate=True), *addend]
        body += [
            Columns(1, _rows(fronts, slice(1))),
            Columns(count - 1, _rows(fronts, slice(1, None)) + _rows(backs, slice(-1))),
            Columns(1, _rows(backs, slice(-1, None))),
        ]
    else:
        if isinstance(product.r, Sparse):
            entries = entry_blocks(product.r)
        elif product.hides_weight:
            entries = [every_entry(product.r, count, np.arange(product.n, dtype=np.uint16))]
        else:
            entries = [entries_of(product.r, count)]
        body.append(Columns(count, [*front, *pass_over("product", entries), *addend]))
    return frame(product, slots, body)


def _rows(blocks: list[Words], rows: slice) -> list[Words]:
    return [block[rows] if block.ndim == 2 else block for block in blocks]
