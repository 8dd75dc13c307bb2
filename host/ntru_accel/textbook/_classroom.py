"""Keys from a course's polynomials, with moduli that no device takes. All arrays are int64."""

from __future__ import annotations

import contextlib
import math
import operator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._operations.inverse import invert_mod_prime
from .._operations.model import multiply_dense
from .._operations.operands import batch_of, common_batch, integer_array
from .._operations.product import MAX_Q, Product
from .._runtime import Call, Device
from .._support.errors import InvalidInput, Unsupported
from .._support.integers import checked_integer

Polynomial: TypeAlias = "NDArray[Any]"

# With these limits, N products of two coefficients add up within 63 bits.
_MAX_N = 1 << 13
_LARGEST = 1 << 24
# Far above the error of a transform at these sizes.
_ZERO, _WHOLE = 1e-7, 1e-3


@dataclass(frozen=True)
class Ring:
    n: int
    p: int
    q: int
    p_in_h: bool
    """Whether h = p f_q g and e = r h + m. Otherwise h = f_q g and e = p r h + m."""

    @classmethod
    def checked(cls, n: int | None, p: int, q: int, p_in_h: bool, **given: ArrayLike) -> Ring:
        if n is None:
            lengths = {name: _coefficients(value, name).shape[-1] for name, value in given.items()}
            n, *others = set(lengths.values())
            if others:
                found = " and ".join(f"{name} has {size}" for name, size in lengths.items())
                raise InvalidInput(f"{found} coefficients: give n, and zeros will fill them up")
        n = checked_integer(n, "n", 1, _MAX_N)
        p, q = checked_integer(p, "p", 2, _LARGEST), checked_integer(q, "q", 2, _LARGEST)
        for name, modulus in (("p", p), ("q", q)):
            if pow(_least_factor(modulus), modulus.bit_length(), modulus):
                raise InvalidInput(f"{name} must be a prime or a power of one, not {modulus}")
        if math.gcd(p, q) != 1:
            raise InvalidInput(f"p = {p} and q = {q} must have no common factor")
        return cls(n, p, q, bool(p_in_h))

    @property
    def name(self) -> str:
        return f"N={self.n}, p={self.p}, q={self.q}"

    def polynomial(self, value: ArrayLike, name: str) -> Polynomial:
        if (one := padded(value, name, self.n)).ndim != 1:
            raise InvalidInput(f"{name} must be one list of coefficients, not shape {one.shape}")
        return one

    def inverse_of_f(self, f: Polynomial, name: str, modulus: int) -> Polynomial:
        reached = _least_factor(modulus)
        if (found := invert_mod_prime(f, reached)) is None:
            why = "" if reached == modulus else f", since it has none modulo {reached}"
            raise InvalidInput(
                f"f has no inverse modulo {name} = {modulus} and x^{self.n} - 1{why}: "
                "choose another f"
            )
        v: Polynomial = found.astype(np.int64)
        while reached < modulus:  # Newton's step squares the modulus in which f v = 1 holds.
            v = (2 * v - _times(v, _times(f, v) % modulus)) % modulus
            reached *= reached
        return v

    def times(self, small: Polynomial, dense: Polynomial, device: Device | None) -> Polynomial:
        """Modulo q."""
        if device is None:
            return _times(small, dense) % self.q
        with Call(device) as scheduler:
            if MAX_Q % self.q:
                raise Unsupported(
                    f"a device needs a q that is a power of two, up to {MAX_Q}, and not "
                    f"{self.q}: leave out device="
                )
            return scheduler.multiply(Product.checked(dense, small, self.q)).astype(np.int64)

    def encrypt(
        self, h: Polynomial, m: Polynomial, r: Polynomial, device: Device | None
    ) -> Polynomial:
        common_batch(m=batch_of(m), r=batch_of(r))
        is_centred = (m == _centred(m, self.p)).all(axis=-1)
        if not (is_centred | (m == m % self.p).all(axis=-1)).all():
            centred = f"from {-((self.p - 1) // 2)} to {self.p // 2}, or all " * (self.p > 2)
            raise InvalidInput(f"the coefficients of m must all be {centred}from 0 to {self.p - 1}")
        e: Polynomial = ((1 if self.p_in_h else self.p) * self.times(r, h, device) + m) % self.q
        return e


@dataclass(frozen=True, repr=False, eq=False)
class Secret:
    ring: Ring
    f: Polynomial
    g: Polynomial | None
    f_p: Polynomial
    f_q: Polynomial

    @classmethod
    def of(cls, ring: Ring, f: Polynomial, g: Polynomial | None) -> Secret:
        return cls(ring, f, g, ring.inverse_of_f(f, "p", ring.p), ring.inverse_of_f(f, "q", ring.q))

    @property
    def h(self) -> Polynomial:
        if self.g is None:
            raise InvalidInput("this key was made without g, so it has no h and can only decrypt")
        ring = self.ring
        return (ring.p if ring.p_in_h else 1) * ring.times(self.g, self.f_q, None) % ring.q

    def decrypt(self, e: ArrayLike, device: Device | None) -> tuple[Polynomial, NDArray[np.bool_]]:
        """Return m, and for each block whether it is known to be wrong."""
        ring = self.ring
        a = _centred(ring.times(self.f, padded(e, "e", ring.n), device), ring.q)
        m = _centred(_times(self.f_p, a), ring.p)
        if self.g is None:
            return m, np.zeros(len(np.atleast_2d(m)), np.bool_)
        # Unless a coefficient has wrapped, a = p r g + f m over the integers, where the sender
        # wrote m either centred or as digits.
        rests = (np.atleast_2d(a - _times(self.f, sent)) // ring.p for sent in (m, m % ring.p))
        return m, ~np.logical_or(*(_may_divide(self.g, rest) for rest in rests))


def padded(value: ArrayLike, name: str, n: int) -> Polynomial:
    """One polynomial or a batch, with zeros for the high coefficients that it lacks."""
    given = _coefficients(value, name)
    if given.shape[-1] > n:
        raise InvalidInput(f"{name} has {given.shape[-1]} coefficients, but N is {n}")
    if max(-int(given.min(initial=0)), int(given.max(initial=0))) > _LARGEST:
        raise InvalidInput(f"the coefficients of {name} must lie within {_LARGEST} of zero")
    whole = np.zeros((*given.shape[:-1], n), np.int64)
    whole[..., : given.shape[-1]] = given
    return whole


def _coefficients(value: Any, name: str) -> Polynomial:
    if isinstance(value, list | tuple):
        with contextlib.suppress(TypeError):  # SymPy and SageMath have integers of their own.
            value = list(map(operator.index, value))
    return integer_array(value, name)


def _times(a: Polynomial, b: Polynomial) -> Polynomial:
    return multiply_dense(a, b)


def _centred(a: Polynomial, modulus: int) -> Polynomial:
    """In (-modulus/2, modulus/2]."""
    below = (modulus - 1) // 2
    return (a + below) % modulus - below


def _least_factor(number: int) -> int:
    return next((k for k in range(2, math.isqrt(number) + 1) if number % k == 0), number)


def _may_divide(g: Polynomial, rows: Polynomial) -> NDArray[np.bool_]:
    """False for each row that is not r*g for any r with integer coefficients.

    The transform gives the values at the roots of x^N - 1, where a product is plain multiplication.
    """
    at_roots, values = np.fft.fft(g), np.fft.fft(rows)
    is_root = np.abs(at_roots) < _ZERO
    fits = np.asarray((np.abs(values[:, is_root]) < _WHOLE).all(axis=1))
    if not is_root[1:].any():  # Otherwise too much of r is left open.
        r = np.fft.ifft(values / np.where(is_root, np.inf, at_roots)).real
        r -= r[:, :1] * is_root[0]  # If g(1) = 0, any constant may be added to each coefficient.
        fits &= (np.abs(r - np.rint(r)) < _WHOLE).all(axis=1)
    return fits
