"""A checked batch of products: the one request that every device takes."""

from __future__ import annotations

import dataclasses
import enum
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .._errors import InvalidInput
from .operands import (
    MAX_N,
    Integers,
    ProductForm,
    Residues,
    Sparse,
    batch_of,
    common_batch,
    integer_array,
)

MAX_Q = 1 << 16

Multiplier: TypeAlias = "Sparse | ProductForm | Residues"


class Centre(enum.Enum):
    """Where q/2 goes when residues are centred. NTRU libraries disagree."""

    HALF_POSITIVE = enum.auto()  # -q/2 + 1 .. q/2
    HALF_NEGATIVE = enum.auto()  # -q/2 .. q/2 - 1


@dataclass(frozen=True, repr=False, eq=False)
class Product:
    """r*h + add mod q, for each operation of a batch. Build it with `Product.checked`.

    With `triple`, r*h is multiplied by 3 first. With `centre`, the result is centred and then
    reduced to 0..2 modulo 3. Together they give decryption's e + 3(F*e).
    An operand with one dimension is shared by the whole batch.
    """

    h: Residues
    r: Multiplier
    q: int
    add: Residues | None
    triple: bool
    centre: Centre | None
    batch: int | None

    @classmethod
    def checked(
        cls,
        h: ArrayLike,
        r: Sparse | ProductForm | ArrayLike,
        q: int,
        add: ArrayLike | None = None,
        *,
        triple: bool = False,
        centre: Centre | None = None,
    ) -> Product:
        q = checked_modulus(q)
        dense = integer_array(h, "h")
        n = checked_degree(dense.shape[-1])
        multiplier = checked_multiplier(r, n, q)
        addend = None if add is None else _residues(add, "add", n, q)
        batch = common_batch(
            h=batch_of(dense),
            r=batch_of(multiplier) if isinstance(multiplier, np.ndarray) else multiplier.batch,
            add=None if addend is None else batch_of(addend),
        )
        return cls(_residues(dense, "h", n, q), multiplier, q, addend, triple, centre, batch)

    @property
    def n(self) -> int:
        return int(self.h.shape[-1])

    @property
    def count(self) -> int:
        """The number of operations."""
        return 1 if self.batch is None else self.batch

    def rows(self, start: int, stop: int) -> Product:
        """Return the operations from `start` up to `stop`."""
        if self.batch is None:
            return self
        rows = slice(start, min(stop, self.batch))
        return dataclasses.replace(
            self,
            h=self.h[rows] if self.h.ndim == 2 else self.h,
            r=_multiplier_rows(self.r, rows),
            add=self.add[rows] if self.add is not None and self.add.ndim == 2 else self.add,
            batch=rows.stop - rows.start,
        )


def checked_modulus(q: object) -> int:
    if isinstance(q, bool) or not isinstance(q, int | np.integer):
        raise InvalidInput(f"q must be an integer, not {type(q).__name__}")
    modulus = int(q)
    if not 2 <= modulus <= MAX_Q or modulus & (modulus - 1):
        raise InvalidInput(f"q must be a power of two from 2 to {MAX_Q}, not {modulus}")
    return modulus


def checked_degree(n: object) -> int:
    if isinstance(n, bool) or not isinstance(n, int | np.integer):
        raise InvalidInput(f"N must be an integer, not {type(n).__name__}")
    if not 1 <= int(n) <= MAX_N:
        raise InvalidInput(f"N must be from 1 to {MAX_N}, not {n}")
    return int(n)


def checked_multiplier(r: Sparse | ProductForm | ArrayLike, n: int, q: int) -> Multiplier:
    if not isinstance(r, Sparse | ProductForm):
        return _residues(r, "r", n, q)
    for factor in (r,) if isinstance(r, Sparse) else r.factors:
        if max(factor.plus.max(initial=0), factor.minus.max(initial=0)) >= n:
            raise InvalidInput(f"r has an index out of range: N is {n}, so the limit is {n - 1}")
    return r


def _residues(value: ArrayLike, name: str, n: int, q: int) -> Residues:
    array = integer_array(value, name)
    if array.shape[-1] != n:
        raise InvalidInput(f"{name} must have shape ({n},) or (batch, {n}), not {array.shape}")
    # q divides 2^16, so the wrapping cast keeps the residue of negative and large values.
    residues = array.astype(np.uint16, order="C")
    residues &= np.uint16(q - 1)
    return residues


def _multiplier_rows(r: Multiplier, rows: slice) -> Multiplier:
    def take(array: Integers) -> Integers:
        return array[rows] if array.ndim == 2 else array

    def take_sparse(factor: Sparse) -> Sparse:
        return Sparse(take(factor.plus), take(factor.minus))

    if isinstance(r, Sparse):
        return take_sparse(r)
    if isinstance(r, ProductForm):
        return ProductForm(*map(take_sparse, r.factors))
    return r[rows] if r.ndim == 2 else r
