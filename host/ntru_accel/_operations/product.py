"""A checked batch of products: the one operation that every device takes."""

from __future__ import annotations

import dataclasses
import enum
import sys
from dataclasses import dataclass
from typing import TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike

from .._support.errors import InvalidInput, Unsupported
from .._support.integers import checked_integer
from .._support.wiping import secret_like
from .operands import (
    MAX_N,
    ONLY_CUDA,
    ProductForm,
    Residues,
    Small,
    Sparse,
    batch_of,
    common_batch,
    factors_of,
    from_factors,
    in_gpu_reach,
    on_gpu,
    operand_array,
)
from .operation import Layout, Operation

MAX_Q = 1 << 16

Multiplier: TypeAlias = "Sparse | ProductForm | Residues"


class Centre(enum.Enum):
    """Where q/2 goes when residues are centred. NTRU libraries disagree."""

    HALF_POSITIVE = enum.auto()  # -q/2 + 1 .. q/2
    HALF_NEGATIVE = enum.auto()  # -q/2 .. q/2 - 1


@dataclass(frozen=True, repr=False, eq=False)
class Product(Operation):
    """r*h + add mod q, for each operation of a batch. Build it with `Product.checked`.

    With `triple`, r*h is multiplied by 3 first. With `centre`, the result is centred and then
    reduced to 0..2 modulo 3. Together they give decryption's e + 3(F*e).
    With `hides_weight`, r is a plain array whose weight is secret, and an engine that takes lists
    is sent all N entries. `small_addend` states that the addend lies in -1..2, as a message does.

    Checking reads no coefficient. A 16-bit array stays the caller's own, with its strides, with
    any bits above q, and on the GPU if it was there. So does an 8-bit addend that a GPU can reach,
    until `on_host`. `reduced` gives plain residues.
    """

    kind = "product"
    operands = ("h", "r", "add")

    h: Residues
    r: Multiplier
    q: int
    add: Residues | None
    triple: bool
    centre: Centre | None
    hides_weight: bool = False
    small_addend: bool = False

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
        hides_weight: bool = False,
        small_addend: bool = False,
        secret: bool = False,
    ) -> Product:
        q = checked_modulus(q)
        dense = operand_array(h, "h")
        n = checked_degree(dense.shape[-1])
        multiplier = checked_multiplier(r, n, q)
        addend = None if add is None else _residues(add, "add", n, q, keeps_bytes=True)
        batch = common_batch(
            h=batch_of(dense),
            r=multiplier.batch if isinstance(multiplier, Small) else batch_of(multiplier),
            add=None if addend is None else batch_of(addend),
        )
        dense = _residues(dense, "h", n, q)
        settings = triple, centre, hides_weight, small_addend
        count = 1 if batch is None else batch
        return cls(dense, multiplier, q, addend, *settings, count=count, secret=secret)

    @property
    def n(self) -> int:
        return int(self.h.shape[-1])

    @property
    def batch(self) -> int | None:
        """The count, or None if every operand is a vector."""
        return self.count if 2 in [array.ndim for array in self.arrays] else None

    @property
    def layout(self) -> Layout:
        return ((np.uint16, self.n),)

    @property
    def largest_share(self) -> int:
        return min(4096, (1 << 20) // self.n)  # Three operands then take at most 6 MB.

    @property
    def arrays(self) -> tuple[Residues, ...]:
        """h, then the addend if there is one, then r or each factor's plus and minus."""
        return (self.h, *(() if self.add is None else (self.add,)), *arrays_of(self.r))

    def on_host(self) -> Product:
        """Return the same operations, fit for a target that is no GPU."""
        if "cupy" not in sys.modules and "cupy.cuda" not in sys.modules:
            return self
        if any(map(on_gpu, self.arrays)):
            raise Unsupported(ONLY_CUDA)
        if self.add is not None and self.add.itemsize == 1:
            return dataclasses.replace(self, add=self.add.astype(np.uint16)).on_host()
        if not factors_of(self.r) or not any(map(in_gpu_reach, arrays_of(self.r))):
            return self
        # Pinned indices were only borrowed, unchecked.
        copies = [Sparse(factor.plus.copy(), factor.minus.copy()) for factor in factors_of(self.r)]
        return dataclasses.replace(self, r=checked_multiplier(from_factors(copies), self.n, self.q))

    def reduced(self) -> Product:
        """Return the same operations with contiguous coefficients in 0..q-1."""
        return dataclasses.replace(
            self,
            h=_reduced(self.h, self.q, self.secret),
            r=reduced_multiplier(self.r, self.q, self.secret),
            add=None if self.add is None else _reduced(self.add, self.q, self.secret),
        )


def hardest_product(operation: Operation) -> Product:
    product = operation.hardest_product()
    assert isinstance(product, Product)
    return product


def checked_modulus(q: object) -> int:
    modulus = checked_integer(q, "q", 2, MAX_Q)
    if modulus & (modulus - 1):
        raise InvalidInput(f"q must be a power of two from 2 to {MAX_Q}, not {modulus}")
    return modulus


def checked_degree(n: object) -> int:
    return checked_integer(n, "N", 1, MAX_N)


def checked_multiplier(r: Sparse | ProductForm | ArrayLike, n: int, q: int) -> Multiplier:
    if not isinstance(r, Sparse | ProductForm):
        return _residues(r, "r", n, q)
    if any(factor._highest >= n for factor in factors_of(r)):
        raise index_error(n)
    return r


def index_error(n: int) -> InvalidInput:
    return InvalidInput(f"r has an index out of range: N is {n}, so the limit is {n - 1}")


def arrays_of(r: Multiplier) -> tuple[Residues, ...]:
    if isinstance(r, Sparse):
        return r._plus, r._minus
    if isinstance(r, ProductForm):
        r1, r2, r3 = r._factors
        return r1._plus, r1._minus, r2._plus, r2._minus, r3._plus, r3._minus
    return (r,)


def reduced_multiplier(r: Multiplier, q: int, secret: bool = False) -> Multiplier:
    return r if isinstance(r, Sparse | ProductForm) else _reduced(r, q, secret)


def _reduced(array: Residues, q: int, secret: bool) -> Residues:
    out = secret_like(array) if secret else None
    residues: Residues = np.bitwise_and(array, np.uint16(q - 1), out=out, order="C")
    return residues


def _residues(value: ArrayLike, name: str, n: int, q: int, keeps_bytes: bool = False) -> Residues:
    array = operand_array(value, name)
    if array.shape[-1] != n:
        raise InvalidInput(f"{name} must have shape ({n},) or (batch, {n}), not {array.shape}")
    # q divides 2^16, so a wrapping cast keeps the residue of negative and large values.
    if array.dtype in (np.uint16, np.int16):
        return array.view(np.uint16)
    if keeps_bytes and array.itemsize == 1 and in_gpu_reach(array):
        return cast(Residues, array)
    residues = array.astype(np.uint16, order="C")
    residues &= np.uint16(q - 1)
    return residues
