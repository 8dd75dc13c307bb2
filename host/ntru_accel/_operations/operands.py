"""The small polynomials that multiply a dense one."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._support.errors import InvalidInput
from .._support.wiping import secret_array, secret_copy

Integers: TypeAlias = "NDArray[np.integer[Any]]"
Residues: TypeAlias = "NDArray[np.uint16]"

MAX_N = 1 << 16
ONLY_CUDA = "only target cuda takes CuPy arrays: use it, or call .get() on them"

_Value = TypeVar("_Value")


def integer_array(value: ArrayLike, name: str) -> Integers:
    """Return `value` as an integer vector or matrix, without a copy where it already is one."""
    try:
        array = np.asarray(value)
    except (TypeError, ValueError):
        raise InvalidInput(f"{name} must be an integer array with rows of equal length") from None
    return _checked_kind(array, name)


def on_gpu(value: object) -> bool:
    """Whether `value` is a CuPy array. Its owner has imported CuPy, so this never does."""
    return isinstance(value, getattr(sys.modules.get("cupy"), "ndarray", ()))


def gpu_of(array: Any) -> contextlib.AbstractContextManager[object]:
    """Make a CuPy array's GPU the current one, which is where CuPy computes."""
    return array.device if on_gpu(array) else contextlib.nullcontext()


def put_rows(array: Any, rows: NDArray[np.intp], values: Any) -> None:
    """`array[rows] = values`, even if they are on two GPUs."""
    with gpu_of(array):
        array[rows] = sys.modules["cupy"].asarray(values) if on_gpu(array) else values


def to_host(value: _Value) -> _Value:
    """Download a CuPy array, into memory that is wiped. Anything else stays as it is."""
    if not on_gpu(value):
        return value
    array: Any = value
    with gpu_of(array):
        whole = array if array.flags.c_contiguous else array.copy()
        downloaded: _Value = whole.get(out=secret_array(array.shape, array.dtype))
        if whole is not array:
            whole.fill(0)
    return downloaded


def in_gpu_reach(array: Integers) -> bool:
    """Whether an array is on the GPU, or in pinned host memory that CuPy allocated."""
    owner: object = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    pinned = getattr(sys.modules.get("cupy.cuda"), "PinnedMemoryPointer", ())
    return on_gpu(array) or isinstance(owner, pinned)


def operand_array(value: ArrayLike, name: str) -> Integers:
    """As `integer_array`, but a CuPy array stays one."""
    if type(value) is np.ndarray or on_gpu(value):
        return _checked_kind(cast(Integers, value), name)
    return integer_array(value, name)


def _checked_kind(array: Integers, name: str) -> Integers:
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


def _indices(value: ArrayLike, name: str) -> tuple[Residues, int]:
    """Return the indices as uint16, and the highest of them."""
    array = operand_array(value, name)
    if array.dtype == np.uint16 and in_gpu_reach(array):
        # Borrowed unread. The kernels check each index, and other targets take a checked copy.
        return cast(Residues, array), 0
    highest = int(array.max()) if array.size else 0
    if array.size and (int(array.min()) < 0 or highest >= MAX_N):
        raise InvalidInput(f"{name} has an index out of range: indices run from 0 to N - 1")
    # A frozen copy, so that indices stay as they were when checked.
    frozen = array.astype(np.uint16, order="C")
    if not on_gpu(frozen):
        frozen.flags.writeable = False
    return frozen, highest


class Sparse:
    """The sum of x^i over `plus` minus the sum of x^i over `minus`.

    Each is an index array of shape (d,) or (batch, d). The counts may differ and may be zero.
    A repeated index counts each time.
    """

    __slots__ = ("_batch", "_highest", "_minus", "_plus")

    def __init__(self, plus: ArrayLike, minus: ArrayLike) -> None:
        self._plus, highest_plus = _indices(plus, "plus")
        self._minus, highest_minus = _indices(minus, "minus")
        self._highest = max(highest_plus, highest_minus)
        self._batch = common_batch(plus=batch_of(self._plus), minus=batch_of(self._minus))

    @property
    def plus(self) -> Residues:
        return self._plus

    @property
    def minus(self) -> Residues:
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

    def __reduce__(self) -> tuple[Callable[..., Sparse], tuple[object, ...]]:
        """Indices that were checked are not read again, since they may be a private key's."""
        if in_gpu_reach(self._plus) or in_gpu_reach(self._minus):
            return Sparse, (self._plus, self._minus)
        return _frozen_copy, (self._plus, self._minus, self._highest)

    @classmethod
    def _trusted(cls, plus: Residues, minus: Residues, highest: int) -> Sparse:
        """Adopt arrays that nobody will change and that hold nothing above `highest`."""
        self = cls.__new__(cls)
        self._plus, self._minus, self._highest = plus, minus, highest
        self._batch = len(plus) if plus.ndim == 2 else batch_of(minus)
        return self


def _frozen_copy(plus: Residues, minus: Residues, highest: int) -> Sparse:
    plus, minus = secret_copy(plus), secret_copy(minus)
    plus.flags.writeable = minus.flags.writeable = False
    return Sparse._trusted(plus, minus, highest)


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


Small: TypeAlias = Sparse | ProductForm
"""One factor, or three."""


def factors_of(r: Small | Residues) -> tuple[Sparse, ...]:
    """None of them for a plain array."""
    if isinstance(r, ProductForm):
        return r.factors
    return (r,) if isinstance(r, Sparse) else ()


def from_factors(factors: Sequence[Sparse]) -> Small:
    return factors[0] if len(factors) == 1 else ProductForm(*factors)


def rows_of_small(r: Small, rows: slice) -> Small:
    def take(factor: Sparse) -> Sparse:
        plus, minus = (x[rows] if x.ndim == 2 else x for x in (factor.plus, factor.minus))
        return Sparse._trusted(plus, minus, factor._highest)

    return from_factors(list(map(take, factors_of(r))))
