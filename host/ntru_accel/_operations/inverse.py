"""Inverses modulo x^N - 1, and a power of two or a prime. The time taken depends on the input."""

from __future__ import annotations

from typing import Any

import numpy as np

from .model import multiply_dense
from .operands import Integers, Residues


def invert(f: Residues, q: int) -> Residues | None:
    """Return the inverse of one polynomial, in 0..q-1, or None if it has none."""
    v = _invert_mod2(f)
    if v is None:
        return None
    # Newton's step v <- v (2 - f v) squares the modulus in which f v = 1 holds.
    modulus = 2
    while modulus < q:
        v = v + v - multiply_dense(v, multiply_dense(f, v))
        modulus *= modulus
    return v & np.uint16(q - 1)


def invert_mod_prime(f: Integers, prime: int) -> Integers | None:
    """Return the inverse of one polynomial, in 0..prime-1, or None if it has none."""
    n = len(f)
    kind: type[np.integer[Any]] = np.int8 if prime <= 3 else np.int64
    # Euclid's algorithm, with the invariants of `_invert_mod2`. a and b have no leading zeros.
    a = _trimmed((f % prime).astype(kind))
    b, u, v = np.zeros(n + 1, kind), np.zeros(n, kind), np.zeros(n, kind)
    b[0], b[n], u[0] = prime - 1, 1, 1
    while len(a) > 1:
        if len(a) < len(b):
            a, u, b, v = b, v, a, u
        shift = len(a) - len(b)
        quotient = int(a[-1]) * pow(int(b[-1]), -1, prime) % prime
        a[shift:] = (a[shift:] - quotient * b) % prime
        u = (u - quotient * np.roll(v, shift)) % prime
        a = _trimmed(a)
    return u * pow(int(a[0]), -1, prime) % prime if len(a) else None


def _trimmed(a: Integers) -> Integers:
    terms = np.flatnonzero(a)
    return a[: terms[-1] + 1 if len(terms) else 0]


def _invert_mod2(f: Residues) -> Residues | None:
    """Euclid's algorithm over GF(2), on integers whose bit i is the coefficient of x^i."""
    n = len(f)
    # Invariants: u f = a and v f = b modulo x^N - 1, and gcd(a, b) = gcd(f, x^N - 1).
    a, u = int.from_bytes(np.packbits(f & 1, bitorder="little").tobytes(), "little"), 1
    b, v = 1 << n | 1, 0
    while a > 1:
        if a.bit_length() < b.bit_length():
            a, u, b, v = b, v, a, u
        shift = a.bit_length() - b.bit_length()
        a ^= b << shift
        u ^= v << shift
    if a == 0:
        return None
    packed = np.frombuffer(u.to_bytes((n + 7) // 8, "little"), np.uint8)
    return np.unpackbits(packed, count=n, bitorder="little").astype(np.uint16)
