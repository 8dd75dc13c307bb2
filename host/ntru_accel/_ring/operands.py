"""The small polynomials that multiply a dense one."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._errors import InvalidInput

Integers: TypeAlias = "NDArray[np.integer[Any]]"
Residues: TypeAlias = "NDArray[np.uint16]"

MAX_N = 1 << 16


def integer_array(value: ArrayLike, name: str) -> Integers:
    """Return `value` as an integer vector or matrix, without a copy where it already is one."""
    try:
        array = np.asarray(value)
    except (TypeError, ValueError):
        raise InvalidInput(f"{name} must be an integer array with rows of equal length") from None
    if array.size == 0:
        array = array.astype(np.int32)  # NumPy makes an empty list float.
    if array.dtype.kind not in "iu":
        raise InvalidInput(f"{name} must hold integers of at most 64 bits, not {array.dtype.name}")
    if array.ndim not in (1, 2):
        raise InvalidInput(f"{name} must have one or two dimensions, not shape {array.shape}")
    return array


def common_batch(**batches: int | None) -> int | None:
    """Return the batch size that the named operands share. None marks an unbatched operand."""
    sizes = {name: size for name, size in batches.items() if size is not None}
    if len(set(sizes.values())) > 1:
        found = ", ".join(f"{name} has {size} rows" for name, size in sizes.items())
        raise InvalidInput(f"batch sizes differ: {found}")
    return next(iter(sizes.values()), None)


def batch_of(array: Integers) -> int | None:
    return len(array) if array.ndim == 2 else None


def _indices(value: ArrayLike, name: str) -> Integers:
    array = integer_array(value, name)
    if array.size and (int(array.min()) < 0 or int(array.max()) >= MAX_N):
        raise InvalidInput(f"{name} has an index out of range: indices run from 0 to N - 1")
    # A frozen copy, so that indices stay as they were when checked.
    frozen = array.astype(np.int32)
    frozen.flags.writeable = False
    return frozen


class Sparse:
    """The sum of x^i over `plus` minus the sum of x^i over `minus`.

    Each is an index array of shape (d,) or (batch, d). The counts may differ and may be zero.
    A repeated index counts each time.
    """

    __slots__ = ("_batch", "_minus", "_plus")

    def __init__(self, plus: ArrayLike, minus: ArrayLike) -> None:
        self._plus = _indices(plus, "plus")
        self._minus = _indices(minus, "minus")
        self._batch = common_batch(plus=batch_of(self._plus), minus=batch_of(self._minus))

    @property
    def plus(self) -> Integers:
        return self._plus

    @property
    def minus(self) -> Integers:
        return self._minus

    @property
    def batch(self) -> int | None:
        """The number of polynomials, or None for a single one."""
        return self._batch

    @property
    def weight(self) -> int:
        """The number of indices in each polynomial."""
        return int(self._plus.shape[-1] + self._minus.shape[-1])

    def __repr__(self) -> str:
        return f"<Sparse weight={self.weight} batch={self.batch}>"


class ProductForm:
    """r1*r2 + r3, for three `Sparse` polynomials."""

    __slots__ = ("_batch", "_factors")

    def __init__(self, r1: Sparse, r2: Sparse, r3: Sparse) -> None:
        for name, factor in (("r1", r1), ("r2", r2), ("r3", r3)):
            if not isinstance(factor, Sparse):
                raise InvalidInput(f"{name} must be a Sparse, not {type(factor).__name__}")
        self._factors = (r1, r2, r3)
        self._batch = common_batch(r1=r1.batch, r2=r2.batch, r3=r3.batch)

    @property
    def factors(self) -> tuple[Sparse, Sparse, Sparse]:
        return self._factors

    @property
    def batch(self) -> int | None:
        """The number of polynomials, or None for a single one."""
        return self._batch

    def __repr__(self) -> str:
        weights = tuple(factor.weight for factor in self._factors)
        return f"<ProductForm weights={weights} batch={self.batch}>"
