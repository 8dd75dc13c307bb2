"""The public face of textbook NTRU: keys, with argument checks around the scheme."""

from __future__ import annotations

import functools
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._operations.operands import Integers, Residues, batch_of, integer_array
from .._operations.product import Product
from .._operations.randomness import Rng, checked_source
from .._operations.textbook_sets import KEY_FORMS, SETS, ParameterSet
from .._runtime import Call, Device
from .._support.choices import checked_choice
from .._support.errors import DecryptionFailed, InvalidInput, RandomnessError
from . import _failures, _scheme
from ._sampling import sample

# With a sound source, hardly any f lacks an inverse.
_MAX_ATTEMPTS = 32


class _Key:
    _parameters: ParameterSet

    def __init__(self, *arguments: object, **keywords: object) -> None:
        raise InvalidInput("keys come from PrivateKey.generate()")

    @property
    def parameter_set(self) -> str:
        """The set's name, one of `PARAMETER_SETS`."""
        return self._parameters.name

    @property
    def n(self) -> int:
        """The coefficients in a block."""
        return self._parameters.n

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

    _h: Residues

    @property
    def h(self) -> Residues:
        """The coefficients of 3g / f, in 0..q-1."""
        return self._h.copy()

    def public_key(self) -> PublicKey:
        return self

    def encrypt(
        self, m: ArrayLike, *, device: Device | None = None, rng: Rng | None = None
    ) -> Residues:
        """Return r*h + m, with a fresh r for each block.

        `m` has shape (N,) or (batch, N), and coefficients -1, 0 and 1.
        """
        with Call(device, allow_variable_time=True) as scheduler:
            blocks = self._blocks(m, "m", -1, 1)
            r = sample(self.n, self._parameters.r, checked_source(rng), batch_of(blocks))
            product = Product.checked(self._h, r, self.q, blocks, small_addend=True)
            return scheduler.multiply(product)


class PrivateKey(_Key):
    """An unpadded, unsafe key that decrypts. Immutable, so threads may share it."""

    _form: str
    _pair: _scheme.KeyPair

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

    @property
    def form(self) -> str:
        """One of `KEY_FORMS`."""
        return self._form

    @property
    def f(self) -> NDArray[np.int16]:
        """The signed coefficients of the secret."""
        return self._pair.f.copy()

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
    ) -> NDArray[np.int8]:
        """Return m, in the shape of `e`.

        If some blocks fail, `errors="raise"` raises `DecryptionFailed` once all are done, and
        `errors="ignore"` returns their wrong messages, as the papers do.
        """
        with Call(device, allow_variable_time=True) as scheduler:
            if not isinstance(errors, str) or errors not in ("raise", "ignore"):
                raise InvalidInput(f"errors must be 'raise' or 'ignore', not {errors!r}")
            blocks = self._blocks(e, "e", 0, self.q - 1)
            m = _scheme.decrypt(self._pair, blocks, scheduler)
        if errors == "raise":
            self._require_right(np.atleast_2d(blocks), np.atleast_2d(m))
        return m

    @functools.cached_property
    def _probes(self) -> Residues:
        return _failures.probes_of(self._pair.h, self.q)

    def _require_right(self, e: Integers, m: Integers) -> None:
        failed = _failures.failed(self._probes, self.q, e, m)
        if not failed.any():
            return
        which = f"{failed.sum()} of {len(m)} blocks, the first at position {failed.argmax()}"
        messages: list[Any] = [None if bad else row for bad, row in zip(failed, m, strict=True)]
        raise DecryptionFailed(
            f"could not decrypt {which if len(m) > 1 else 'the block'}: q is too small for this "
            f"key and message, or e was altered or is for another key. "
            f"errors='ignore' returns the wrong messages too",
            messages,
        )
