"""The same steps in host/native/kem_steps.hpp, in constant time and with the GIL released."""

from __future__ import annotations

import ctypes
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._devices.base import Device
from .._packed import Octets
from .._ring.operands import Residues
from ._parameters import SECRET_SIZE, Parameters
from ._steps import Steps


def steps_for(parameters: Parameters, device: Device) -> Steps:
    cause = device._fallback_cause
    if not device._is_reference:
        try:
            return NativeSteps(parameters)
        except _native.UNAVAILABLE as error:
            cause = str(error)
    if cause is not None:
        message = f"the KEM is using NumPy, whose time depends on secrets, because {cause}"
        warnings.warn(message, RuntimeWarning, stacklevel=1)  # From one place, so it shows once.
    return Steps(parameters)


class _Parameters(ctypes.Structure):
    """`Parameters` of host/native/kem_polynomials.hpp."""

    _fields_ = tuple((name, ctypes.c_size_t) for name in ("n", "bits", "weight"))


class NativeSteps(Steps):
    def __init__(self, parameters: Parameters) -> None:
        super().__init__(parameters)
        self._library = _native.library("kem")
        self._parameters = _Parameters(parameters.n, parameters.bits, parameters.weight)

    def sample_keys(self, coins: Octets) -> tuple[Residues, Residues, Residues]:
        f, fp, g = (self._polynomials(coins) for _ in range(3))
        self._call("sample_keys", coins, f, fp, g)
        return f, fp, g

    def invert_mod2(self, a: Residues) -> Residues:
        return self._to_polynomials("invert_mod2", a)

    def sample_messages(self, coins: Octets) -> tuple[Residues, Residues, Octets]:
        r, lifted = self._polynomials(coins), self._polynomials(coins)
        return r, lifted, self._to_bytes("sample_messages", SECRET_SIZE, coins, r, lifted)

    def remove_messages(self, c: Residues, m: Residues) -> Residues:
        return self._to_polynomials("remove_messages", c, m)

    def choose_secrets(self, r: Residues, m: Residues, ciphertexts: Octets, s: Octets) -> Octets:
        return self._to_bytes("choose_secrets", SECRET_SIZE, r, m, ciphertexts, s)

    def pack3(self, a: Residues) -> Octets:
        return self._to_bytes("pack3", self.parameters.ternary_size, a)

    def unpack3(self, data: Octets) -> Residues:
        return self._to_polynomials("unpack3", data)

    def packq(self, a: Residues) -> Octets:
        return self._to_bytes("packq", self.parameters.dense_size, a)

    def unpackq(self, data: Octets) -> Residues:
        return self._to_polynomials("unpackq", data)

    def _polynomials(self, batch: NDArray[Any]) -> Residues:
        return np.empty((len(batch), self.parameters.n), np.uint16)

    def _to_polynomials(self, step: str, *matrices: NDArray[Any]) -> Residues:
        result = self._polynomials(matrices[0])
        self._call(step, *matrices, result)
        return result

    def _to_bytes(self, step: str, size: int, *matrices: NDArray[Any]) -> Octets:
        result = np.empty((len(matrices[0]), size), np.uint8)
        self._call(step, *matrices, result)
        return result

    def _call(self, step: str, *matrices: NDArray[Any]) -> None:
        self._library.call(step, self._parameters, len(matrices[0]), *matrices)
