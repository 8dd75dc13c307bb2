"""The public face of textbook NTRU: keys, with argument checks around the scheme."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._operations.inverse import invert
from .._operations.model import multiply
from .._operations.operands import Integers, Residues, batch_of, integer_array
from .._operations.product import Product
from .._operations.randomness import Rng, checked_source
from .._operations.textbook_sets import KEY_FORMS, SETS, TERNARY, ParameterSet
from .._runtime import Call, Device
from .._support.choices import checked_choice
from .._support.derived import derived
from .._support.errors import DecryptionFailed, InvalidInput, RandomnessError
from . import _failures, _scheme
from ._classroom import Polynomial, Ring, Secret, padded
from ._sampling import sample

# With a sound source, hardly any f lacks an inverse.
_MAX_ATTEMPTS = 32


class _Key:
    _parameters: ParameterSet | Ring

    def __init__(self, *arguments: object, **keywords: object) -> None:
        raise InvalidInput("keys come from PrivateKey.generate() or from_polynomials()")

    @property
    def parameter_set(self) -> str:
        """The set's name, one of `PARAMETER_SETS`; for a key from polynomials, its N, p and q."""
        return self._parameters.name

    @property
    def n(self) -> int:
        """The coefficients in a block."""
        return self._parameters.n

    @property
    def p(self) -> int:
        return self._parameters.p if isinstance(self._parameters, Ring) else 3

    @property
    def q(self) -> int:
        return self._parameters.q

    def __repr__(self) -> str:
        return f"<textbook.{type(self).__name__} {self.parameter_set}, unpadded and unsafe>"

    def _blocks(self, value: ArrayLike, name: str, lowest: int, highest: int) -> Integers:
        if isinstance(value, str | bytes | bytearray):
            raise InvalidInput(
                f"{name} must be an array of coefficients; to encrypt bytes, use ntru_accel.sves"
            )
        blocks = integer_array(value, name)
        if blocks.shape[-1] != self.n:
            raise InvalidInput(
                f"{name} must have shape ({self.n},) or (batch, {self.n}), not {blocks.shape}"
            )
        if int(blocks.min(initial=0)) < lowest or int(blocks.max(initial=0)) > highest:
            raise InvalidInput(f"the coefficients of {name} must be from {lowest} to {highest}")
        return blocks


class PublicKey(_Key):
    """An unpadded, unsafe key that encrypts. Immutable, so threads may share it."""

    _h: Polynomial

    @classmethod
    def from_polynomial(
        cls, h: ArrayLike, *, q: int, p: int = 3, n: int | None = None, p_in_h: bool = True
    ) -> PublicKey:
        """The key with this h. The arguments are as for `PrivateKey.from_polynomials`."""
        key = cls.__new__(cls)
        key._parameters = ring = Ring.checked(n, p, q, p_in_h, h=h)
        key._h = ring.polynomial(h, "h") % ring.q
        return key

    @property
    def h(self) -> Polynomial:
        """The coefficients of p g / f, or without `p_in_h` of g / f, in 0..q-1."""
        return self._h.copy()

    def public_key(self) -> PublicKey:
        return self

    def encrypt(
        self,
        m: ArrayLike,
        *,
        r: ArrayLike | None = None,
        device: Device | None = None,
        rng: Rng | None = None,
    ) -> Polynomial:
        """Return r*h + m, with a fresh r for each block unless `r` gives the coefficients.

        `m` has shape (N,) or (batch, N), and coefficients -1, 0 and 1. A key from polynomials also
        takes shorter lists, and m as digits from 0 to p - 1.
        """
        if r is not None and rng is not None:
            raise InvalidInput("give r or rng, not both")
        parameters, given = self._parameters, None if r is None else padded(r, "r", self.n)
        if isinstance(parameters, Ring):
            m = padded(m, "m", self.n)
            r = self._drawn(rng, batch_of(m)) if given is None else given
            return parameters.encrypt(self._h, m, r, device)
        with Call(device, allow_variable_time=True) as scheduler:
            blocks = self._blocks(m, "m", -1, 1)
            small = (
                sample(self.n, parameters.r, checked_source(rng), batch_of(blocks))
                if given is None
                else given
            )
            product = Product.checked(self._h, small, self.q, blocks, small_addend=True)
            return scheduler.multiply(product)

    def _drawn(self, rng: Rng | None, batch: int | None) -> Polynomial:
        """The coefficients of an r in T(d, d), with d = N // 3."""
        if not (d := self.n // 3):
            raise InvalidInput("N is too small for a random r: give r")
        (one,) = np.eye(1, self.n, dtype=np.uint16)
        r = multiply(sample(self.n, ((d, d),), checked_source(rng), batch), one)
        return r.view(np.int16).astype(np.int64)


class PrivateKey(_Key):
    """An unpadded, unsafe key that decrypts. Immutable, so threads may share it."""

    _form: str
    _pair: _scheme.KeyPair | Secret

    @classmethod
    def generate(
        cls, parameter_set: str, *, form: str | None = None, rng: Rng | None = None
    ) -> PrivateKey:
        """Make a key pair, on the host.

        `form` is "ternary", for f in T(d+1, d), or "1+3F"; by default, that of the set's paper.
        Where q is 128 or 256, a "1+3F" key fails to decrypt nearly every block.
        """
        key = cls.__new__(cls)
        key._parameters = parameters = SETS[checked_choice(parameter_set, "parameter set", SETS)]
        key._form = parameters.form if form is None else checked_choice(form, "key form", KEY_FORMS)
        draw = checked_source(rng)
        g = sample(key.n, ((parameters.dg, parameters.dg),), draw)
        for _ in range(_MAX_ATTEMPTS):
            small = sample(key.n, parameters.secret_shape(key._form), draw)
            if pair := _scheme.key_pair(key.n, key.q, key._form, small, g):
                key._pair = pair
                return key
        raise RandomnessError(f"rng is not random: none of {_MAX_ATTEMPTS} keys had an inverse")

    @classmethod
    def from_polynomials(
        cls,
        f: ArrayLike,
        g: ArrayLike | None = None,
        *,
        q: int,
        p: int = 3,
        n: int | None = None,
        p_in_h: bool = True,
    ) -> PrivateKey:
        """The key of a worked example. Coefficients run from the lowest degree up.

        `n` pads short lists with zeros. Without `g`, the key can only decrypt. With `p_in_h`,
        h = p f_q g and e = r h + m; without it, h = f_q g and e = p r h + m.
        """
        key, given = cls.__new__(cls), {"f": f} if g is None else {"f": f, "g": g}
        key._parameters = ring = Ring.checked(n, p, q, p_in_h, **given)
        key._form = TERNARY
        g = None if g is None else ring.polynomial(g, "g")
        key._pair = Secret.of(ring, ring.polynomial(f, "f"), g)
        return key

    @property
    def form(self) -> str:
        """One of `KEY_FORMS`."""
        return self._form

    @property
    def f(self) -> Polynomial:
        """The signed coefficients of the secret."""
        return self._pair.f.copy()

    @property
    def f_p(self) -> Polynomial:
        """The inverse of f modulo p, in 0..p-1."""
        f_p: Polynomial | None = self._pair.f_p
        return np.eye(1, self.n, dtype=np.int8)[0] if f_p is None else f_p % self.p

    @property
    def f_q(self) -> Polynomial:
        """The inverse of f modulo q, in 0..q-1."""
        if isinstance(self._pair, Secret):
            return self._pair.f_q.copy()
        f_q = invert(self._pair.f.view(np.uint16), self.q)
        assert f_q is not None
        return f_q

    def public_key(self) -> PublicKey:
        key = PublicKey.__new__(PublicKey)
        key._parameters, key._h = self._parameters, self._pair.h
        return key

    def decrypt(
        self,
        e: ArrayLike,
        *,
        device: Device | None = None,
        errors: Literal["raise", "ignore"] = "raise",
    ) -> Polynomial:
        """Return m, centred, in the shape of `e`.

        If some blocks fail, `errors="raise"` raises `DecryptionFailed` once all are done, and
        `errors="ignore"` returns their wrong messages, as the papers do. A key from polynomials
        can tell only if it has g.
        """
        if not isinstance(errors, str) or errors not in ("raise", "ignore"):
            raise InvalidInput(f"errors must be 'raise' or 'ignore', not {errors!r}")
        if isinstance(self._pair, Secret):
            m, failed = self._pair.decrypt(e, device)
        else:
            with Call(device, allow_variable_time=True) as scheduler:
                blocks = self._blocks(e, "e", 0, self.q - 1)
                m = _scheme.decrypt(self._pair, blocks, scheduler)
            if errors == "ignore":
                return m
            failed = _failures.failed(self._probes, self.q, np.atleast_2d(blocks), np.atleast_2d(m))
        if errors == "raise" and failed.any():
            raise _failure(np.atleast_2d(m), failed)
        return m

    @derived
    def _probes(self) -> Residues:
        return _failures.probes_of(self._pair.h, self.q)


def _failure(m: Integers, failed: NDArray[np.bool_]) -> DecryptionFailed:
    which = f"{failed.sum()} of {len(m)} blocks, the first at position {failed.argmax()}"
    messages: list[Any] = [None if bad else row for bad, row in zip(failed, m, strict=True)]
    return DecryptionFailed(
        f"could not decrypt {which if len(m) > 1 else 'the block'}: q is too small for this "
        f"key and message, or e was altered or is for another key. "
        f"errors='ignore' returns the wrong messages too",
        messages,
    )
