"""Commands for the engines that take r written out, as operand 1, and not as a list."""

from __future__ import annotations

import dataclasses
import math

import numpy as np

from ...._operations.model import multiply_sparse
from ...._operations.operands import ProductForm, Residues, Sparse
from ...._operations.product import Multiplier
from ...calls import Words
from .commands import SKIP, Block, Columns, Writer
from .timing import RAM_DISTANCE, arrival


def encode(writer: Writer, r_bits: int | None = None) -> Words:
    """An operand that the batch shares is sent once. Only shapes decide the number of words."""
    product, widths = writer.product, writer.widths
    narrow = dataclasses.replace(writer, widths=widths._replace(load=r_bits or widths.load))
    loads = (writer, product.h), (narrow, _coefficients(product.r, product.n))
    once: list[Block] = []
    each: list[Block] = []
    for operand, (loader, polynomial) in enumerate(loads):
        commands = once if polynomial.ndim == 1 else each
        commands += [loader.header("load", operand=operand), *loader.operand(polynomial)]
    # The shared decoder wants a list, which these engines ignore.
    skips = np.full(writer.slots, SKIP, np.uint16)
    each += [writer.header("product", entries=1), skips, *writer.addend()]
    return writer.frame([Columns(1, once), Columns(product.count, each)])


def first_read(words: int) -> int:
    """The clock in which a call's first product starts: BEGIN and two loads in, the RAM settled."""
    return arrival(1 + 2 * (1 + words)) + RAM_DISTANCE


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
