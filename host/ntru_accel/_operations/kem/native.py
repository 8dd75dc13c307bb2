"""The same steps in host/native/kem_steps.hpp, in constant time and with the GIL released."""

from __future__ import annotations

import ctypes
import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._support.wiping import secret_array
from ..._tools import native
from ..._tools.native import Rows, reading, writing
from .model import Steps
from .parameters import SECRET_SIZE, Parameters


class _Parameters(ctypes.Structure):
    """`Parameters` of host/native/kem_polynomials.hpp."""

    _fields_ = tuple((name, ctypes.c_size_t) for name in ("n", "bits", "weight"))


# The kinds of row that each step reads, and then writes.
_STEPS = {
    "sample_keys": (["coins"], ["polynomial"] * 3),
    "invert_mod2": (["polynomial"], ["polynomial"]),
    "sample_messages": (["coins"], ["polynomial", "polynomial", "secret"]),
    "remove_messages": (["polynomial"] * 2, ["polynomial"]),
    "choose_secrets": (["polynomial", "polynomial", "dense", "secret"], ["secret"]),
    "pack3": (["polynomial"], ["ternary"]),
    "unpack3": (["ternary"], ["polynomial"]),
    "packq": (["polynomial"], ["dense"]),
    "unpackq": (["dense"], ["polynomial"]),
}
_SIGNATURES: native.Signatures = {
    step: (_Parameters, ctypes.c_size_t, *[Rows] * len(inputs + outputs))
    for step, (inputs, outputs) in _STEPS.items()
}


class NativeSteps(Steps):
    def __init__(self, parameters: Parameters) -> None:
        super().__init__(parameters)
        self._library = native.library("kem", _SIGNATURES)
        self._parameters = _Parameters(parameters.n, parameters.bits, parameters.weight)
        self._kinds: dict[str, tuple[type[np.generic], int]] = {
            "polynomial": (np.uint16, parameters.n),
            "coins": (np.uint8, parameters.coins_size),
            "ternary": (np.uint8, parameters.ternary_size),
            "dense": (np.uint8, parameters.dense_size),
            "secret": (np.uint8, SECRET_SIZE),
        }

    def call(self, step: str, *inputs: NDArray[Any]) -> Any:
        count, rows, outputs = len(inputs[0]), [], []
        read, written = _STEPS[step]
        for array, kind in zip(inputs, read, strict=True):
            dtype, width = self._kinds[kind]
            rows.append(reading(array, dtype, (count, width)))
        for dtype, width in map(self._kinds.__getitem__, written):
            outputs.append(secret_array((count, width), dtype))
            rows.append(writing(outputs[-1], dtype, (count, width)))
        self._library.call(step, self._parameters, count, *rows)
        return outputs[0] if len(outputs) == 1 else tuple(outputs)


for _step in _STEPS:  # Each takes the place of the model's method of that name.
    setattr(NativeSteps, _step, functools.partialmethod(NativeSteps.call, _step))
