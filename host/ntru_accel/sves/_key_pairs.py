"""The relation between the keys, f*h = 3g with f = 1 + 3F: making a pair and checking one."""

from __future__ import annotations

import numpy as np

from .._errors import RandomnessError
from .._native import UNAVAILABLE
from .._randomness import Draw
from .._ring.inverse import invert
from .._ring.model import multiply
from .._ring.operands import Residues, Sparse
from ._native_code import Code
from ._parameters import ALL_DIALECTS, ParameterSet, Q, Suite
from ._small import Small, from_factors

# With a sound source, either retry below is needed less than once in 1,000 times.
_MAX_ATTEMPTS = 32


class Model:
    """The steps of key generation in NumPy. `Code` has the same in native code."""

    def __init__(self, suite: Suite) -> None:
        self._n = suite.parameters.n

    def select(self, labels: bytes, plus: int, minus: int) -> Sparse | None:
        """Return a uniform ternary polynomial, by sorting the positions on 32-bit labels."""
        values = np.frombuffer(labels, "<u4")
        order = np.argsort(values)
        # A tie would bias the order, and a stuck source gives nothing but ties.
        if not np.diff(values[order]).all():
            return None
        return Sparse(np.sort(order[:plus]), np.sort(order[plus : plus + minus]))

    def invert_f(self, secret: Small) -> Residues | None:
        one = np.zeros(self._n, np.uint16)
        one[0] = 1
        return invert(_times_f(secret, one), Q)

    def public_key(self, g: Sparse, f_inverse: Residues) -> Residues:
        return np.uint16(3) * multiply(g, f_inverse) & np.uint16(Q - 1)


def generate(suite: Suite, draw: Draw) -> tuple[Small, Residues]:
    """Return F and h."""
    n, dg = suite.parameters.n, suite.parameters.dg
    steps: Code | Model
    try:
        steps = Code(suite)
    except UNAVAILABLE:
        steps = Model(suite)

    def sample(plus: int, minus: int) -> Sparse:
        for _ in range(_MAX_ATTEMPTS):
            if (ternary := steps.select(draw(4 * n), plus, minus)) is not None:
                return ternary
        raise RandomnessError("rng is not random: it keeps repeating itself")

    for _ in range(_MAX_ATTEMPTS):
        secret = from_factors([sample(d, d) for d in suite.parameters.d])
        f_inverse = steps.invert_f(secret)
        if f_inverse is not None:
            return secret, steps.public_key(sample(dg + suite.dialect.g_surplus, dg), f_inverse)
    raise RandomnessError(f"rng is not random: none of {_MAX_ATTEMPTS} keys had an inverse")


def is_pair(parameters: ParameterSet, secret: Small, h: Residues) -> bool:
    """Say whether f*h is 3g, for a g of either dialect, since keys can be converted."""
    three_g = _times_f(secret, h)
    plus, minus, zero = (int(np.count_nonzero(three_g == value)) for value in (3, Q - 3, 0))
    return (
        plus + minus + zero == parameters.n
        and minus == parameters.dg
        and plus - minus in [dialect.g_surplus for dialect in ALL_DIALECTS]
    )


def _times_f(secret: Small, a: Residues) -> Residues:
    return (a + np.uint16(3) * multiply(secret, a)) & np.uint16(Q - 1)
