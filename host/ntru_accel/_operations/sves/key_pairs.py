"""The relation between the keys, f*h = 3g with f = 1 + 3F: making a pair and checking one."""

from __future__ import annotations

import os

import numpy as np

from ..._support.errors import RandomnessError
from ..._support.wiping import secret_array
from ..inverse import invert
from ..model import multiply
from ..operands import Residues, Small, Sparse, from_factors
from ..packing import octets
from ..randomness import Draw, fill
from .key_formats import KeyFault, Layout
from .model import Steps
from .native import NO_INVERSE, NativeSteps, flat_indices
from .parameters import ALL_DIALECTS, ParameterSet, Q, Suite

# With a sound source, either retry below is needed less than once in 1,000 times.
_MAX_ATTEMPTS = 32


def generate(suite: Suite, draw: Draw, code: NativeSteps | None) -> tuple[Small, Residues]:
    """Return F and h. Native code and the model make the same requests, and the same key."""
    if code is None:
        return generate_in_model(suite, draw)
    size, factors = 4 * suite.parameters.n, len(suite.parameters.d)
    labels, kept = secret_array((factors + 1, size), np.uint8), 0
    for _ in range(_MAX_ATTEMPTS):
        if draw is os.urandom:
            code.randomise(labels[kept:])
        else:
            fill(labels[kept:], draw, size)
        faults, secret, h = code.generate(labels.reshape(-1))
        if not faults:
            return secret, h
        # The model meets F's ties first, then its want of an inverse, then g's tie.
        tied = (faults & -faults).bit_length() - 1
        spent = range(factors) if faults & NO_INVERSE and tied >= factors else [tied]
        rest = [row for row in range(factors + 1) if row not in spent]
        for place, source in enumerate(rest):
            labels[place] = labels[source]
        kept = len(rest)
    raise RandomnessError(f"rng is not random: {_MAX_ATTEMPTS} attempts at a key all failed")


def read_secret(layout: Layout, data: bytes, packed_h: bytes, code: NativeSteps | None) -> Residues:
    """Decode F as `flat_indices`, and check that it belongs to the public key."""
    parameters = layout.suite.parameters
    if code is None:
        secret = layout.decode_secret(data)
        (h,), _ = Steps(layout.suite).read_publics(octets(packed_h)[np.newaxis])
        faults = 0 if is_pair(parameters, secret, h) else KeyFault.NO_PAIR
        indices = flat_indices(secret)
    else:
        faults, indices = code.read_private(layout, data, packed_h)
    if faults:
        raise KeyFault(faults & -faults).error(parameters)
    return indices


def generate_in_model(suite: Suite, draw: Draw) -> tuple[Small, Residues]:
    n, dg = suite.parameters.n, suite.parameters.dg
    (one,) = np.eye(1, n, dtype=np.uint16)
    for _ in range(_MAX_ATTEMPTS):
        secret = from_factors([_sample(n, d, d, draw) for d in suite.parameters.d])
        f_inverse = invert(_times_f(secret, one), Q)
        if f_inverse is not None:
            g = _sample(n, dg + suite.dialect.g_surplus, dg, draw)
            return secret, np.uint16(3) * multiply(g, f_inverse) & np.uint16(Q - 1)
    raise RandomnessError(f"rng is not random: none of {_MAX_ATTEMPTS} keys had an inverse")


def is_pair(parameters: ParameterSet, secret: Small, h: Residues) -> bool:
    """Say whether f*h is 3g, for a g of any dialect, since keys can be converted.

    In product-form sets, libntru 0.4 gave g the form of F. Few of such a g's terms cancel.
    """
    three_g = _times_f(secret, h)
    g = three_g * np.uint16(pow(3, -1, Q)) & np.uint16(Q - 1)
    if parameters.product_terms // 4 < np.minimum(g, Q - g).sum() <= parameters.product_terms:
        return True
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
