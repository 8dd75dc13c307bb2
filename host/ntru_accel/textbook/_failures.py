"""Telling which decryptions failed, from the public key, on the host.

m is right exactly if e - m = r*h for a small r. For a wrong m, either no r fits, or the one that
does looks uniform modulo q.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from .._operations.inverse import invert
from .._operations.operands import Integers, Residues

# A uniform r passes each probe once in four, and so passes them all about once in 2^90.
_PROBES = 48


def probes_of(h: Residues, q: int) -> Residues:
    """A matrix whose row k, times r*h, gives r[k + 1] - r[0].

    h(1) = 0, so h has no inverse, and r*h tells r only up to a constant added to each coefficient.
    Differences cancel that constant, so the inverse of h + (1, ..., 1) serves.
    """
    n = len(h)
    inverse = invert(h + np.uint16(1), q)
    if inverse is None:  # For at most one g in 2^47.
        return np.zeros((0, n), np.uint16)
    rows: Residues = inverse[(np.arange(min(n, _PROBES + 1))[:, None] - np.arange(n)) % n]
    return rows[1:] - rows[:1]


def failed(probes: Residues, q: int, e: Integers, m: Integers) -> NDArray[np.bool_]:
    """One flag for each row of `e` and `m`. Arithmetic wraps at 2^16, which q divides."""
    blinding = e.astype(np.uint16) - m.astype(np.uint16)
    no_r_fits = blinding.sum(axis=1) % q != 0
    spread = q // 8  # An honest r has at most 2, or 22 in product form, where q is 2048.
    differences = np.einsum("bi,ki->bk", blinding, probes)
    r_is_large = ((differences + np.uint16(spread)) % q > 2 * spread).any(axis=1)
    flags: NDArray[np.bool_] = no_r_fits | r_is_large
    return flags
