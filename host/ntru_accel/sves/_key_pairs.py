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


def generate(suite: Suite, draw: Draw) -> tuple[Small, Residues]:
    """Return F and h. Native code and the model make the same requests, and the same key."""
    try:
        code = Code(suite)
    except UNAVAILABLE:
        return generate_in_model(suite, draw)
    size = 4 * suite.parameters.n
    labels = b"".join([draw(size) for _ in suite.parameters.d])
    for _ in range(_MAX_ATTEMPTS):
        labels += draw(size)
        if (pair := code.generate(labels)) is not None:
            return pair
    raise RandomnessError(f"rng is not random: {_MAX_ATTEMPTS} attempts at a key all failed")


def generate_in_model(suite: Suite, draw: Draw) -> tuple[Small, Residues]:
    n, dg = suite.parameters.n, suite.parameters.dg
    one = np.zeros(n, np.uint16)
    one[0] = 1
    for _ in range(_MAX_ATTEMPTS):
        secret = from_factors([_sample(n, d, d, draw) for d in suite.parameters.d])
        f_inverse = invert(_times_f(secret, one), Q)
        if f_inverse is not None:
            g = _sample(n, dg + suite.dialect.g_surplus, dg, draw)
            return secret, np.uint16(3) * multiply(g, f_inverse) & np.uint16(Q - 1)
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


def _sample(n: int, plus: int, minus: int, draw: Draw) -> Sparse:
    """Return a uniform ternary polynomial, by sorting the positions on random labels."""
    for _ in range(_MAX_ATTEMPTS):
        labels = np.frombuffer(draw(4 * n), "<u4")
        order = np.argsort(labels)
        # A tie would bias the order, and a stuck source gives nothing but ties.
        if np.diff(labels[order]).all():
            return Sparse(np.sort(order[:plus]), np.sort(order[plus : plus + minus]))
    raise RandomnessError("rng is not random: it keeps repeating itself")
