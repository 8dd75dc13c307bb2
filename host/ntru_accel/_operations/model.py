"""The NumPy model: the reference that every other target must equal.

(a*b)[k] is the sum over i of a[i] b[(k - i) mod N]. Arithmetic wraps at 2^16, which every q
divides, so one mask at the end reduces modulo q. The last axis is the coefficients; a first axis,
where there is one, is the batch.
"""

from __future__ import annotations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .operands import ProductForm, Residues, Sparse
from .product import Centre, Multiplier, Product


def evaluate(product: Product) -> Residues:
    """Return the results as a (count, N) matrix."""
    total = multiply(product.r, product.h)
    if product.triple:
        total = total * np.uint16(3)
    if product.add is not None:
        total = total + product.add
    total = np.broadcast_to(total, (product.count, product.n)) & np.uint16(product.q - 1)
    return total if product.centre is None else centred_mod3(total, product.q, product.centre)


def multiply(r: Multiplier, h: Residues) -> Residues:
    """Return r*h modulo 2^16."""
    if isinstance(r, ProductForm):
        r1, r2, r3 = r.factors
        return multiply_sparse(r2, multiply_sparse(r1, h)) + multiply_sparse(r3, h)
    if isinstance(r, Sparse):
        return multiply_sparse(r, h)
    return multiply_dense(r, h)


def multiply_dense(r: Residues, h: Residues) -> Residues:
    """The sum over i of r[i] x^i h."""
    result: Residues = np.einsum("...i,...ik->...k", r, _rotations(h))
    return result


def multiply_sparse(r: Sparse, h: Residues) -> Residues:
    """The sum of x^i h over the +1 indices, minus that over the -1 indices."""
    rotations = _rotations(h)
    key = (np.arange(len(h)),) if h.ndim == 2 else ()
    batch = np.broadcast_shapes(h.shape[:-1], r.plus.shape[:-1], r.minus.shape[:-1])
    total = np.zeros((*batch, h.shape[-1]), np.uint16)
    for i in r.plus.T:
        total += rotations[(*key, i)]
    for i in r.minus.T:
        total -= rotations[(*key, i)]
    return total


def centred_mod3(a: Residues, q: int, centre: Centre) -> Residues:
    """Centre residues modulo q around zero, then reduce them to 0..2 modulo 3."""
    highest = q // 2 if centre is Centre.HALF_POSITIVE else q // 2 - 1
    signed = a.astype(np.int32)
    return (np.where(signed > highest, signed - q, signed) % 3).astype(np.uint16)


def _rotations(h: Residues) -> Residues:
    """A view whose row i is x^i h. That is the window at N - i in h written out twice."""
    twice = np.concatenate([h, h], axis=-1)
    return sliding_window_view(twice, h.shape[-1], axis=-1)[..., :0:-1, :]
