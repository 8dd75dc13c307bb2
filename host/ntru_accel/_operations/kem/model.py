"""The host's work between the products, in NumPy: the reference for the native code.

Steps take and give matrices, an operation a row. Coefficients are residues modulo 2^16.
"""

from __future__ import annotations

import hashlib

import numpy as np

from .. import inverse
from ..operands import Integers, Residues
from ..packed import Octets, rows_of
from ..packing import spare_bits
from . import polynomials as polynomials
from .parameters import SECRET_SIZE, Parameters
from .polynomials import Signed, modulo_phi, ternary


class Steps:
    def __init__(self, parameters: Parameters) -> None:
        self.parameters = parameters

    def sample_keys(self, coins: Octets) -> tuple[Residues, Residues, Residues]:
        """Return f, its inverse modulo 3 and Phi, and g. The inverse of zero is zero."""
        f, g = self._sample(coins, plus=self.parameters.is_hrss)
        fp = np.zeros_like(f)
        for row, each in enumerate(f):
            # Adding a multiple of Phi to make the sum 1 removes any factor x - 1.
            found = inverse.invert_mod3(each + (1 - each.sum()) * self.parameters.n)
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
        return _residues(r), _residues(polynomials.lift(self.parameters, m)), _secrets_of(r, m)

    def remove_messages(self, c: Residues, m: Residues) -> Residues:
        """Return c - lift(m). `m` is in 0..2, and not yet reduced modulo Phi."""
        return _residues(c - polynomials.lift(self.parameters, ternary(modulo_phi(m))))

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
        return polynomials.pack3(a.view(np.int16))

    def unpack3(self, data: Octets) -> Residues:
        return _residues(polynomials.unpack3(self.parameters, data))

    def packq(self, a: Residues) -> Octets:
        return polynomials.packq(self.parameters, a)

    def unpackq(self, data: Octets) -> Residues:
        return _residues(polynomials.unpackq(self.parameters, data))

    def _sample(self, coins: Octets, *, plus: bool) -> tuple[Signed, Signed]:
        first, second = np.hsplit(coins, [self.parameters.n - 1])
        iid = polynomials.iid_plus if plus else polynomials.iid
        if self.parameters.is_hrss:
            return iid(first), iid(second)
        return iid(first), polynomials.fixed_weight(self.parameters, second)


def _residues(a: Integers) -> Residues:
    return a.astype(np.uint16)


def _secrets_of(r: Signed, m: Signed) -> Octets:
    return _hashes(polynomials.pack3(r), polynomials.pack3(m))


def _hashes(*parts: Octets) -> Octets:
    digests = b"".join(hashlib.sha3_256(row).digest() for row in rows_of(np.hstack(parts)))
    return np.frombuffer(digests, np.uint8).reshape(-1, SECRET_SIZE)
