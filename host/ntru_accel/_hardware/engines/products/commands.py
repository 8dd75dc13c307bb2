"""Commands for products: their frame, small polynomials as lists, and dense ones as payloads."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...._operations.operands import ProductForm, Residues, Sparse
from ...._operations.product import Centre, Product
from ...._support.wiping import secret_array, secret_like
from ...calls import Words, seal
from ...protocol import WireFormat

FOLDER = "engines/products"
_WIRE = WireFormat("shell", FOLDER)
header = _WIRE.header

SKIP = _WIRE.constants["skip"]
_NEGATIVE = np.uint16(_WIRE.fields["negative"].place(1))
OF_INTERMEDIATE = np.uint16(_WIRE.fields["of_intermediate"].place(1))


@dataclass(frozen=True, repr=False, eq=False)
class Columns:
    """`count` rows of blocks side by side, which `frame` copies straight into their places.

    A block of one dimension is repeated in each row.
    """

    count: int
    blocks: Sequence[Words]

    @property
    def size(self) -> int:
        return self.count * sum(int(block.shape[-1]) for block in self.blocks)

    def write(self, out: Words) -> None:
        if self.count:
            rows, start = out.reshape(self.count, -1), 0
            for block in self.blocks:
                rows[:, start : start + block.shape[-1]] = block
                start += block.shape[-1]


def frame(product: Product, slots: int, body: Sequence[Words | Columns]) -> Words:
    """Put commands between the header that sets the ring and the one that holds the checksum."""
    begin = header(
        "begin",
        slots,
        degree=product.n,
        modulus_bits=product.q.bit_length() - 1,
        add=product.add is not None,
        triple=product.triple,
        centre=product.centre is not None,
        half_positive=product.centre is Centre.HALF_POSITIVE,
    )
    parts: list[Words | Columns] = [begin, *body, header("end", slots)]
    commands = rest = secret_array(sum(part.size for part in parts), np.uint16)
    for part in parts:
        place, rest = rest[: part.size], rest[part.size :]
        if isinstance(part, Columns):
            part.write(place)
        else:
            place[:] = part.ravel()
    return seal(commands.reshape(-1, slots))


def flagged(entries: Words, flag: np.uint16) -> Words:
    return np.bitwise_or(entries, flag, out=secret_like(entries))


def entry_blocks(r: Sparse) -> list[Words]:
    return [r.plus, flagged(r.minus, _NEGATIVE)]


def entries_of(r: Sparse | Residues, count: int) -> Words:
    """Return a (count, weight) matrix. Lighter rows of a ternary array are filled with skips."""
    if isinstance(r, Sparse):
        return side_by_side(count, *entry_blocks(r))
    weight = np.max(np.count_nonzero(r, axis=-1), initial=0)
    positions = np.argsort(r == 0, axis=-1, kind="stable")[..., :weight]
    values = np.take_along_axis(r, positions, axis=-1)
    entries = positions.astype(np.uint16)
    entries[values > 1] |= _NEGATIVE
    entries[values == 0] = SKIP
    return side_by_side(count, entries)


def list_blocks(product: Product) -> list[Words]:
    """The entries of an r that is no product form, as blocks to put side by side."""
    r = product.r
    assert not isinstance(r, ProductForm)
    if isinstance(r, Sparse):
        return entry_blocks(r)
    if product.hides_weight:
        return [every_entry(r, product.count, np.arange(product.n, dtype=np.uint16))]
    return [entries_of(r, product.count)]


def every_entry(r: Residues, count: int, positions: Words) -> Words:
    """Return a (count, N) matrix, with a skip for each zero. Nothing is sorted or counted."""
    return side_by_side(count, positions | (r > 1) * _NEGATIVE | (r == 0) * np.uint16(SKIP))


def joined(blocks: Sequence[NDArray[Any]]) -> Words:
    """Concatenate along the last axis, into memory that is wiped."""
    shape = *blocks[0].shape[:-1], sum(block.shape[-1] for block in blocks)
    return np.concatenate(blocks, axis=-1, out=secret_array(shape, np.uint16))


def side_by_side(count: int, *blocks: Words) -> Words:
    """Join the columns of `blocks`, repeating those of one dimension in each of `count` rows."""
    return joined([np.broadcast_to(block, (count, block.shape[-1])) for block in blocks])


def padded(block: Words, width: int, filler: int = 0) -> Words:
    result = secret_array((*block.shape[:-1], width), np.uint16)
    result.fill(filler)
    result[..., : block.shape[-1]] = block
    return result


def continued_blocks(polynomials: Residues, width: int) -> list[Words]:
    """Repeat the coefficients periodically up to `width`, as views to put side by side."""
    whole, rest = divmod(width, polynomials.shape[-1])
    return [polynomials] * whole + [polynomials[..., :rest]]
