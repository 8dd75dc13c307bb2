"""The kernels in cuda_ref/: which one suits a product, its source and its argument."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..._operations.operands import ProductForm, Sparse, factors_of
from ..._operations.product import Centre, Multiplier, Product, arrays_of
from ..._support.paths import CUDA
from ..._tools.includes import flattened

KERNELS = ("naive", "sparse", "tensor")
MAX_N = 2048  # A warp holds a polynomial in registers.

_LISTS = 6
_BYTE_LIMIT = 127
# The tensor kernel's time goes as N^2, and the sparse kernel's as N x weight.
_N_PER_INDEX_AT_PARITY = 14


@dataclass(frozen=True)
class Variant:
    """One kernel, compiled for one shape of operands."""

    kernel: str
    n: int
    factors: int
    key_per_operation: bool
    centred: bool
    wide_r: bool

    @property
    def options(self) -> tuple[str, ...]:
        macros = ("n", "factors", "key_per_operation", "centred", "wide_r")
        return tuple(f"-DNTRU_{name.upper()}={getattr(self, name):d}" for name in macros)


class Rows(NamedTuple):
    """An operand, where a GPU can reach it. The pitch and the width count elements."""

    address: int
    pitch: int
    width: int


class Batch(NamedTuple):
    """A product whose `arrays` lie at `operands`."""

    product: Product
    operands: Sequence[Rows]
    results: int

    def words(self, bad_index: int) -> list[int]:
        """`Batch` in batch.cuh, every field of which has 64 bits."""
        product, nothing = self.product, Rows(0, 0, 0)
        operands = list(self.operands)
        if product.add is None:
            operands.insert(1, nothing)
        operands += [nothing] * (2 + _LISTS - len(operands))
        highest = product.q // 2 - (product.centre is Centre.HALF_NEGATIVE)
        return [
            *(word for rows in operands for word in rows),
            *(self.results, bad_index, product.count, product.q),
            *(3 if product.triple else 1, highest),
        ]


@functools.cache
def source(name: str) -> str:
    """A file with its headers written in, since CuPy's cache would not see a header change."""
    return flattened(CUDA / name)


def refusal(kernel: str, n: int, r: Multiplier) -> str | None:
    if n > MAX_N:
        return f"target cuda takes N up to {MAX_N}, not {n}; target numpy can run this"
    if kernel == "sparse" and not factors_of(r):
        return "kernel sparse takes r as a Sparse or a ProductForm; kernel auto can run this"
    if kernel in ("naive", "tensor") and isinstance(r, ProductForm):
        return f"kernel {kernel} takes no ProductForm; kernel auto can run this"
    return None


def candidates(kernel: str, product: Product) -> list[Variant]:
    """The variants that can run a product, fastest first. Only shapes decide, never values."""
    r, n, key_per_operation = product.r, product.n, product.h.ndim == 2
    shares_an_operand = not key_per_operation or all(a.ndim == 1 for a in arrays_of(r))
    if kernel != "auto":
        names = [kernel]
    elif not factors_of(r):
        names = ["tensor", "naive"]
    elif isinstance(r, Sparse) and r.weight * _N_PER_INDEX_AT_PARITY >= n:
        names = ["tensor", "sparse"]
    else:
        names = ["sparse"]
    # An index may repeat, so only the length of a list bounds a coefficient.
    wide_r = not factors_of(r) or any(a.shape[-1] > _BYTE_LIMIT for a in arrays_of(r))
    shape = n, len(factors_of(r)), key_per_operation, product.centre is not None
    return [
        Variant(name, *shape, wide_r and name == "tensor")
        for name in names
        if name != "tensor" or shares_an_operand
    ]
