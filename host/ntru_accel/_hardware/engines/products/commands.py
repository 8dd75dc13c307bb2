"""Commands for products: their frame, small polynomials as lists, and dense ones as payloads."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...._operations.operands import ProductForm, Residues, Sparse
from ...._operations.product import Centre, Product
from ...._support.wiping import secret_array, secret_like
from ...calls import Words, seal
from ...protocol import SLOT_BITS, WireFormat
from .columns import Fields

FOLDER = "engines/products"
_WIRE = WireFormat("shell", FOLDER)
header = _WIRE.header

SKIP = _WIRE.constants["skip"]
_NEGATIVE = np.uint16(_WIRE.fields["negative"].place(1))
OF_INTERMEDIATE = np.uint16(_WIRE.fields["of_intermediate"].place(1))
_SMALL_BITS = _WIRE.constants["small_bits"]
_TRIT_BITS = 2

Block: TypeAlias = "Words | Fields"


@dataclass(frozen=True, repr=False, eq=False)
class Columns:
    """`count` rows of blocks side by side, which `Writer.frame` puts straight into their places.

    A block of one dimension is repeated in each row.
    """

    count: int
    blocks: Sequence[Block]

    @property
    def size(self) -> int:
        return self.count * sum([int(block.shape[-1]) for block in self.blocks])

    def write(self, out: Words) -> None:
        if not self.count:
            return
        rows, end = out.reshape(self.count, -1), 0
        for block in self.blocks:
            start, end = end, end + block.shape[-1]
            if isinstance(block, Fields):
                block.write(rows[:, start:end])
            elif start < end:
                rows[:, start:end] = block


class Widths(NamedTuple):
    """The bits that a coefficient takes on the bus, by the command that gives it."""

    load: int = SLOT_BITS
    product: int = SLOT_BITS  # Its addend.
    begin: int = SLOT_BITS  # The results.

    @classmethod
    def narrowest(cls, product: Product) -> Widths:
        """They follow from the kind of product, never from a coefficient."""
        bits = product.q.bit_length() - 1
        addend = min(bits, _SMALL_BITS) if product.small_addend else bits
        return cls(bits, addend, bits if product.centre is None else _TRIT_BITS)


@dataclass(frozen=True, repr=False, eq=False)
class Writer:
    """Makes the parts of one batch's commands, and the call that holds them."""

    product: Product
    slots: int
    widths: Widths = Widths()  # noqa: RUF009  # A tuple.

    def header(self, opcode: str, **fields: int) -> Words:
        narrowing = SLOT_BITS - getattr(self.widths, opcode, SLOT_BITS)
        return _shared_header(opcode, self.slots, narrowing=narrowing, **fields)

    def operand(self, polynomials: Residues, length: int | None = None) -> list[Block]:
        """The payload of a load. With a `length`, it continues periodically that far."""
        return self._dense(polynomials, length or self.product.n, self.widths.load)

    def addend(self) -> list[Block]:
        add = self.product.add
        return [] if add is None else self._dense(add, self.product.n, self.widths.product)

    def _dense(self, polynomials: Residues, length: int, width: int) -> list[Block]:
        if width == SLOT_BITS:
            zeros = np.zeros(-length % self.slots, np.uint16)
            return [*continued_blocks(polynomials, length), zeros]
        fields = Fields(np.atleast_2d(polynomials), length, self.slots, width)
        return [fields if polynomials.ndim == 2 else fields.packed()[0]]

    def frame(self, body: Sequence[Columns]) -> Words:
        """Put commands between the header that sets the ring and the one with the checksum."""
        product = self.product
        begin = self.header(
            "begin",
            degree=product.n,
            modulus_bits=product.q.bit_length() - 1,
            add=product.add is not None,
            triple=product.triple,
            centre=product.centre is not None,
            half_positive=product.centre is Centre.HALF_POSITIVE,
        )
        parts = [Columns(1, [begin]), *body, Columns(1, [self.header("end")])]
        sizes = [part.size for part in parts]
        commands = rest = secret_array(sum(sizes), np.uint16)
        for part, size in zip(parts, sizes, strict=True):
            part.write(rest[:size])
            rest = rest[size:]
        return seal(commands.reshape(-1, self.slots))


@functools.lru_cache(maxsize=256)  # Every call of a batch has the same few.
def _shared_header(opcode: str, slots: int, **fields: int) -> Words:
    word = header(opcode, slots, **fields)
    word.flags.writeable = False
    return word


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
