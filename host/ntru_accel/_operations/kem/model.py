"""The host's work between the products, in NumPy: the reference for the native code.

Steps take and give matrices, an operation a row. Coefficients are residues modulo 2^16.
Phi is 1 + x + ... + x^(N-1), and only the first N - 1 coefficients are sampled or stored.
"""

from __future__ import annotations

import hashlib
import os
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..._support.wiping import secret_array
from .. import inverse
from ..operands import Integers, Residues
from ..packed import Octets, rows_of
from ..packing import TRIT_PLACES, pack, spare_bits
from ..randomness import fill
from .parameters import SECRET_SIZE, SORT_KEY_BITS, Parameters

Signed: TypeAlias = "NDArray[np.int32]"

ZERO_KEY = "rng is not random: it gave a key of zeros"
ZERO_R = "rng is not random: it gave an r of zeros"


class Steps:
    def __init__(self, parameters: Parameters) -> None:
        self.parameters = parameters

    def fresh_coins(self, count: int, size: int) -> Octets:
        coins: Octets = secret_array((count, size), np.uint8)
        self.draw_into(coins)
        return coins

    def draw_into(self, coins: Octets) -> None:
        """Fill a contiguous matrix with fresh random bytes."""
        fill(coins, os.urandom, coins.shape[1])

    def sample_keys(self, coins: Octets) -> tuple[Residues, Residues, Residues]:
        """Return f, its inverse modulo 3 and Phi, and g. The inverse of zero is zero."""
        f, g = self._sample(coins, plus=self.parameters.is_hrss)
        fp = np.zeros_like(f)
        for row, each in enumerate(f):
            # Adding a multiple of Phi to make the sum 1 removes any factor x - 1.
            found = inverse.invert_mod_prime(each + (1 - each.sum()) * self.parameters.n, 3)
            fp[row] = 0 if found is None else found
        return _residues(f), _residues(ternary(modulo_phi(fp))), _residues(g)

    def invert_mod2(self, a: Residues) -> Residues:
        """Return an inverse modulo 2 and Phi, or anything where there is none."""
        v = np.zeros_like(a)
        for row, each in enumerate(a):
            found = inverse.invert(_residues(each + (each.sum() + 1) % 2), 2)
            v[row] = 0 if found is None else found
        return v

    def sample_messages(self, coins: Octets) -> tuple[Residues, Residues, Octets]:
        """Return r, lift(m) and the shared secret."""
        r, m = self._sample(coins, plus=False)
        return _residues(r), _residues(lift(self.parameters, m)), _secrets_of(r, m)

    def remove_messages(self, c: Residues, m: Residues) -> Residues:
        """Return c - lift(m). `m` is in 0..2, and not yet reduced modulo Phi."""
        return _residues(c - lift(self.parameters, ternary(modulo_phi(m))))

    def choose_secrets(self, r: Residues, m: Residues, ciphertexts: Octets, s: Octets) -> Octets:
        """Return the shared secret if a ciphertext is good, and otherwise H(s || ciphertext).

        Neither `r` nor `m` is yet reduced modulo Phi.
        """
        parameters = self.parameters
        blinding = (modulo_phi(r) + 1) % parameters.q - 1
        message = ternary(modulo_phi(m))
        spare = spare_bits(ciphertexts, parameters.n - 1, parameters.bits, "little")
        good = (spare == 0) & (blinding <= 1).all(axis=1)
        if not parameters.is_hrss:
            for value in (1, -1):
                good &= np.sum(message == value, axis=1) == parameters.weight // 2
        rejected = _hashes(np.broadcast_to(s, (len(r), SECRET_SIZE)), ciphertexts)
        return np.where(good[:, np.newaxis], _secrets_of(blinding, message), rejected)

    def pack3(self, a: Residues) -> Octets:
        return pack3(a.view(np.int16))

    def unpack3(self, data: Octets) -> Residues:
        digits = (data[:, :, np.newaxis] // TRIT_PLACES).reshape(len(data), -1)
        return _residues(_with_last_zero(ternary(digits[:, : self.parameters.n - 1])))

    def packq(self, a: Integers) -> Octets:
        stored = _residues(a[:, :-1]) & np.uint16(self.parameters.q - 1)
        return pack(stored, self.parameters.bits, "little")

    def unpackq(self, data: Octets) -> Residues:
        """The last coefficient, which is not stored, makes the sum zero."""
        a = _with_last_zero(_fields(data, self.parameters.n - 1, self.parameters.bits))
        a[:, -1] = -a.sum(axis=1) % self.parameters.q
        return _residues(a)

    def _sample(self, coins: Octets, *, plus: bool) -> tuple[Signed, Signed]:
        first, second = np.hsplit(coins, [self.parameters.n - 1])
        draw = iid_plus if plus else iid
        if self.parameters.is_hrss:
            return draw(first), draw(second)
        return draw(first), fixed_weight(self.parameters, second)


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


def _fields(data: Octets, count: int, width: int) -> Signed:
    """Cut each row, as one little-endian integer, into fields from the low end."""
    bits = np.unpackbits(data, axis=1, count=count * width, bitorder="little")
    octets = np.packbits(bits.reshape(len(data), count, width), axis=2, bitorder="little")
    words = np.zeros((len(data), count, 4), np.uint8)
    words[:, :, : octets.shape[2]] = octets
    return words.view("<i4")[:, :, 0]


def _with_last_zero(a: Signed) -> Signed:
    return np.pad(a, ((0, 0), (0, 1)))


def _residues(a: Integers) -> Residues:
    return a.astype(np.uint16)


def _secrets_of(r: Signed, m: Signed) -> Octets:
    return _hashes(pack3(r), pack3(m))


def _hashes(*parts: Octets) -> Octets:
    digests = b"".join(hashlib.sha3_256(row).digest() for row in rows_of(np.hstack(parts)))
    return np.frombuffer(digests, np.uint8).reshape(-1, SECRET_SIZE)
