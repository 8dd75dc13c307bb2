"""The KEM's products, as parts of recipes. Operands are plain arrays, so no weight shows."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..._support.wiping import secret_like
from ..operands import Residues
from ..operation import Operation, Results
from ..product import Centre, Product
from .model import Steps

_Result = TypeVar("_Result")
Products: TypeAlias = "Generator[Operation, Results, _Result]"

_NEWTON_STEPS = 4  # Each squares the modulus: from 2 to 2^16.
ONE, THREE = np.uint16(1), np.uint16(3)


def times(
    steps: Steps, a: Residues, b: Residues, *, add: Residues | None = None, mod3: bool = False
) -> Products[Residues]:
    """a*b + add modulo q. With `mod3`, that is then centred and reduced to 0..2."""
    centre = Centre.HALF_NEGATIVE if mod3 else None
    product = Product.checked(
        a, b, steps.parameters.q, add, centre=centre, hides_weight=True, secret=True
    )
    (result,) = yield product
    return result if product.batch is not None else result[0]


def invert(steps: Steps, a: Residues) -> Products[Residues]:
    """Modulo q and Phi, by Newton's step v <- v (2 - a v)."""
    v = steps.invert_mod2(a)
    two = np.zeros(steps.parameters.n, np.uint16)
    two[0] = 2
    minus_a = np.negative(a, out=secret_like(a))
    for _ in range(_NEWTON_STEPS):
        v = yield from times(steps, v, (yield from times(steps, minus_a, v, add=two)))
    return v


def any_set(values: NDArray[Any]) -> NDArray[np.bool_]:
    """Along the last axis. Unlike `any`, it does not stop at the first."""
    found: NDArray[np.bool_] = np.bitwise_or.reduce(values, axis=-1, dtype=np.uint16) != 0
    return found
