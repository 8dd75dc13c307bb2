"""Sampling, lifting and packing, in NumPy. docs/kem.md defines them.

Each row of a matrix is a polynomial of N signed coefficients. Phi is 1 + x + ... + x^(N-1).
"""

from __future__ import annotations

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..operands import Integers
from ..packed import Octets
from ..packing import pack
from ..trits import TRIT_PLACES
from .parameters import SORT_KEY_BITS, Parameters

Signed: TypeAlias = "NDArray[np.int32]"


def ternary(a: Integers) -> Signed:
    """Reduce modulo 3, to -1, 0 and 1."""
    return (a.astype(np.int32) + 1) % 3 - 1


def modulo_phi(a: Integers) -> Signed:
    signed = a.astype(np.int32)
    return signed - signed[:, -1:]


def iid(coins: Octets) -> Signed:
    return _with_last_zero(ternary(coins))


def iid_plus(coins: Octets) -> Signed:
    v = iid(coins)
    correlation = np.sum(v[:, :-1] * v[:, 1:], axis=1, keepdims=True)
    v[:, ::2] *= np.where(correlation < 0, -1, 1)
    return v


def fixed_weight(parameters: Parameters, coins: Octets) -> Signed:
    """Shuffle a fixed polynomial, by sorting its coefficients under random signed keys."""
    half = parameters.weight // 2
    keys = _fields(coins, parameters.n - 1, SORT_KEY_BITS) << 2
    keys[:, :half] |= 1
    keys[:, half : 2 * half] |= 2
    return _with_last_zero(ternary(np.sort(keys) & 3))


def lift(parameters: Parameters, m: Signed) -> Integers:
    """For HRSS, the multiple of x - 1 that equals m modulo 3 and Phi."""
    if not parameters.is_hrss:
        return m
    t = -m.sum(axis=1, keepdims=True) * pow(parameters.n, -1, 3)
    quotient = ternary(-np.cumsum(m + t, axis=1))
    return np.roll(quotient, 1, axis=1) - quotient


def pack3(a: Integers) -> Octets:
    digits = a[:, :-1] % 3
    groups = np.pad(digits, ((0, 0), (0, -digits.shape[1] % 5))).reshape(len(a), -1, 5)
    packed: Octets = (groups @ TRIT_PLACES).astype(np.uint8)
    return packed


def unpack3(parameters: Parameters, data: Octets) -> Signed:
    digits = (data[:, :, np.newaxis] // TRIT_PLACES).reshape(len(data), -1)
    return _with_last_zero(ternary(digits[:, : parameters.n - 1]))


def packq(parameters: Parameters, a: Integers) -> Octets:
    return pack(
        a[:, :-1].astype(np.uint16) & np.uint16(parameters.q - 1), parameters.bits, "little"
    )


def unpackq(parameters: Parameters, data: Octets) -> Signed:
    """The last coefficient, which is not stored, makes the sum zero."""
    a = _with_last_zero(_fields(data, parameters.n - 1, parameters.bits))
    a[:, -1] = -a.sum(axis=1) % parameters.q
    return a


def _fields(data: Octets, count: int, width: int) -> Signed:
    """Cut each row, as one little-endian integer, into fields from the low end."""
    bits = np.unpackbits(data, axis=1, count=count * width, bitorder="little")
    octets = np.packbits(bits.reshape(len(data), count, width), axis=2, bitorder="little")
    words = np.zeros((len(data), count, 4), np.uint8)
    words[:, :, : octets.shape[2]] = octets
    return words.view("<i4")[:, :, 0]


def _with_last_zero(a: Signed) -> Signed:
    return np.pad(a, ((0, 0), (0, 1)))
