"""Chunks in native code: whole, or in stages around a device's products."""

from __future__ import annotations

import abc
from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np

from .._operations.operands import Residues, Sparse
from .._operations.packed import Octets, Packed
from .._operations.product import Product
from .._operations.sves.model import Verdicts
from .._operations.sves.native import Code, flat_indices
from .._operations.sves.parameters import Q, Suite
from .._operations.sves.small import Small, from_factors
from .._runtime.device import Device
from .._runtime.scheduler import Job, Made
from .._support.wiping import secret_array
from ._back_end import BackEnd

# `Code.stage`, with a chunk's inputs and outputs filled in.
_Stage: TypeAlias = Callable[..., None]


class _Native(BackEnd):
    def __init__(self, suite: Suite, h: Residues, device: Device, code: Code) -> None:
        super().__init__(suite, h, device)
        self._code = code

    def attempt(self, messages: Packed, bs: Octets) -> Job[tuple[Octets, Verdicts]]:
        count = len(messages)
        ciphertexts = secret_array((count, self.suite.ciphertext_size), np.uint8)  # Some fail.
        faults = np.empty(count, np.uint8)
        yield from self._attempt(partial(self._stage(messages, ciphertexts, faults), bs=bs), count)
        return ciphertexts, faults == 0

    def decrypt(self, secret: Small, ciphertexts: Packed) -> Job[Packed]:
        candidates, faults = yield from self.decrypt_unchecked(secret, ciphertexts.data)
        return self.released(candidates, faults == 0, ciphertexts)

    def decrypt_unchecked(self, secret: Small, ciphertexts: Octets) -> Job[tuple[Packed, Octets]]:
        """Return the candidates, and the `Fault` bits of host/native/sves_steps.hpp.

        Neither may leave the package: both are oracles for the private key.
        """
        count = len(ciphertexts)
        messages = secret_array((count, self.suite.max_message_size), np.uint8)
        candidates = Packed(messages, secret_array(count, np.int32))
        faults = secret_array(count, np.uint8)
        yield from self._decrypt(self._stage(candidates, ciphertexts, faults), count, secret)
        return candidates, faults

    def _stage(self, messages: Packed, ciphertexts: Octets, faults: Octets) -> _Stage:
        return partial(
            self._code.stage,
            count=len(messages),
            variable_time=self.device._allows_variable_time,
            h=self.h,
            messages=messages.data,
            lengths=messages.lengths,
            ciphertexts=ciphertexts,
            faults=faults,
        )

    @abc.abstractmethod
    def _attempt(self, stage: _Stage, count: int) -> Job[None]: ...

    @abc.abstractmethod
    def _decrypt(self, stage: _Stage, count: int, secret: Small) -> Job[None]: ...


class Whole(_Native):
    """A few operations at a time from start to end, products included, while they are in cache."""

    @property
    def gains_from_threads(self) -> bool:
        return self.device._host_threads() > 1

    def _attempt(self, stage: _Stage, count: int) -> Job[None]:
        stage("encrypt")
        yield Made(count)

    def _decrypt(self, stage: _Stage, count: int, secret: Small) -> Job[None]:
        stage("decrypt", secret=flat_indices(secret))
        yield Made(2 * count)


class Staged(_Native):
    """Everything but the products, which go to the device."""

    def _attempt(self, stage: _Stage, count: int) -> Job[None]:
        indices, r = self._empty_r(count)
        stage("draw", indices=indices)
        blinded = yield partial(self.device._run, Product.checked(self.h, r, Q, secret=True))
        stage("seal", products=blinded)

    def _decrypt(self, stage: _Stage, count: int, secret: Small) -> Job[None]:
        e = secret_array((count, self.suite.parameters.n), np.uint16)
        stage("unpack", dense=e)
        centre = self.suite.dialect.centre
        recover = Product.checked(e, secret, Q, add=e, triple=True, centre=centre, secret=True)
        masked = yield partial(self.device._run, recover)

        indices, r = self._empty_r(count)
        blinded = e  # Overwritten a row at a time.
        stage("open", dense=e, products=masked, blinded=blinded, indices=indices)
        del masked
        again = yield partial(self.device._run, Product.checked(self.h, r, Q, secret=True))
        stage("confirm", blinded=blinded, products=again)

    def _empty_r(self, count: int) -> tuple[Residues, Small]:
        """Return room for the indices that a stage draws, and r as a view of it."""
        parameters = self.suite.parameters
        indices = rest = secret_array(2 * sum(parameters.d) * count, np.uint16)
        factors = []
        for d in parameters.d:
            (plus, minus), rest = rest[: 2 * d * count].reshape(2, count, d), rest[2 * d * count :]
            factors.append(Sparse._trusted(plus, minus, parameters.n - 1))
        return indices, from_factors(factors)
