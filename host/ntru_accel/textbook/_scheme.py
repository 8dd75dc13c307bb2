"""h = 3g / f, e = r*h + m and m = f_p * (f*e), with p = 3. Arguments are already checked."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._operations.inverse import invert, invert_mod_prime
from .._operations.model import multiply
from .._operations.operands import Integers, ProductForm, Residues, Sparse
from .._operations.product import MAX_Q, Centre, Product
from .._operations.textbook_sets import ONE_PLUS_3F
from .._runtime import Scheduler

Trits: TypeAlias = "NDArray[np.int8]"

_CENTRE = Centre.HALF_POSITIVE  # The papers take (-q/2, q/2].


@dataclass(frozen=True, repr=False, eq=False)
class KeyPair:
    q: int
    small: Sparse | ProductForm
    """f, or the F of f = 1 + 3F."""
    f: NDArray[np.int16]
    f_p: Trits | None
    """None for f = 1 + 3F, where it is 1."""
    h: Residues


def key_pair(
    n: int, q: int, form: str, small: Sparse | ProductForm, g: Sparse | ProductForm
) -> KeyPair | None:
    """Return None if f lacks an inverse."""
    (one,) = np.eye(1, n, dtype=np.uint16)
    f = multiply(small, one)
    if form == ONE_PLUS_3F:
        f, f_p = one + np.uint16(3) * f, None
    elif (inverse := invert_mod_prime(f.view(np.int16), 3)) is not None:
        f_p = _signed(inverse)
    else:
        return None
    f_q = invert(f, q)
    if f_q is None:
        return None
    h = np.uint16(3) * multiply(g, f_q) & np.uint16(q - 1)
    return KeyPair(q, small, f.view(np.int16), f_p, h)


def decrypt(pair: KeyPair, e: Integers, scheduler: Scheduler) -> Trits:
    if pair.f_p is None:
        product = Product.checked(e, pair.small, pair.q, e, triple=True, centre=_CENTRE)
        return _signed(scheduler.multiply(product))
    a = _signed(scheduler.multiply(Product.checked(e, pair.small, pair.q, centre=_CENTRE)))
    return _multiply_mod3(pair.f_p, a, scheduler)


def _multiply_mod3(f_p: Trits, a: Trits, scheduler: Scheduler) -> Trits:
    """Devices work modulo a power of two, which is exact only while no sum wraps.

    A sum of w trits and an addend of one more lies within w + 1 of zero, and must stay above -q/2.
    So each pass takes q/2 - 2 terms of f_p, and adds the result of the pass before.
    """
    q, nothing = MAX_Q, Sparse([], [])
    # The device has just run the set's own q.
    while scheduler.backend.refusal(Product.checked(f_p, nothing, q)):
        q //= 2
    terms, most = np.flatnonzero(f_p), q // 2 - 2
    total = None
    for start in range(0, len(terms), most):
        part = terms[start : start + most]
        r = Sparse(part[f_p[part] > 0], part[f_p[part] < 0])
        product = Product.checked(a, r, q, total, centre=_CENTRE, small_addend=True)
        total = _signed(scheduler.multiply(product))
    assert total is not None
    return total


def _signed(residues: Integers) -> Trits:
    """0, 1 and 2 as 0, 1 and -1."""
    trits = residues.astype(np.int8)
    trits -= 3 * (trits >> 1)
    return trits
