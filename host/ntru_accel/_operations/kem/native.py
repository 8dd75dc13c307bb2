"""The same steps, and whole operations, in host/native: in constant time, with the GIL released."""

from __future__ import annotations

import ctypes
import functools
import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._support.errors import Error, InvalidInput, RandomnessError
from ..._support.wiping import secret_array
from ..._tools import native
from ..._tools.native import Rows, reading, writing
from ..operands import Residues
from ..operation import Results
from ..packed import Octets
from .key_formats import CORRUPT, Secret
from .model import ZERO_KEY, ZERO_R, Steps
from .parameters import SECRET_SIZE, Parameters

_SEED_SIZE = 32


class _Parameters(ctypes.Structure):
    """`Parameters` of host/native/kem_polynomials.hpp."""

    _fields_ = tuple((name, ctypes.c_size_t) for name in ("n", "bits", "weight"))


class PrivateKeys(ctypes.Structure):
    """`PrivateKeys` of host/native/kem_operations.hpp."""

    _fields_ = tuple((name, Rows) for name in ("f", "fp", "hq", "s"))
    parts: list[Rows]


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
# Those with no method in the model, whose recipes serve instead.
_WHOLE = {
    "generate": (["coins"], ["polynomial"] * 4),
    "encapsulate": (["coins", "dense"], ["dense", "secret"]),
    "decapsulate": (["dense", *["polynomial"] * 3, "secret"], ["secret"]),
}
_ROWS = _STEPS | _WHOLE
_FAULTS: dict[str, tuple[type[Error], str]] = {
    "generate": (RandomnessError, ZERO_KEY),
    "generate_one": (RandomnessError, ZERO_KEY),
    "read_private": (InvalidInput, CORRUPT),
    "encapsulate": (RandomnessError, ZERO_R),
}
_SIGNATURES: native.Signatures = {
    **{
        step: (_Parameters, ctypes.c_size_t, *[Rows] * len(inputs + outputs))
        for step, (inputs, outputs) in _ROWS.items()
    },
    "stretch": (ctypes.c_char_p, ctypes.c_size_t, Rows),
    "generate_one": (_Parameters, ctypes.c_char_p, Rows, Rows),
    "read_private": (_Parameters, ctypes.c_char_p, Rows, Rows),
    "encapsulate_one": (_Parameters, *[ctypes.c_char_p] * 4),
    "decapsulate_one": (_Parameters, PrivateKeys, *[ctypes.c_char_p] * 2),
}


@functools.cache
def _described(n: int, bits: int, weight: int) -> _Parameters:
    return _Parameters(n, bits, weight)


class NativeSteps(Steps):
    def __init__(self, parameters: Parameters) -> None:
        super().__init__(parameters)
        self._library = native.library("kem", _SIGNATURES)
        self._parameters = _described(parameters.n, parameters.bits, parameters.weight)
        self._kinds: dict[str, tuple[type[np.generic], int]] = {
            "polynomial": (np.uint16, parameters.n),
            "coins": (np.uint8, parameters.coins_size),
            "ternary": (np.uint8, parameters.ternary_size),
            "dense": (np.uint8, parameters.dense_size),
            "secret": (np.uint8, SECRET_SIZE),
        }

    def call(self, step: str, *inputs: NDArray[Any], into: Results | None = None) -> Any:
        """The first input has a row for each item."""
        count, rows, outputs = len(inputs[0]), [], []
        read, written = _ROWS[step]
        for array, kind in zip(inputs, read, strict=True):
            dtype, width = self._kinds[kind]
            rows.append(reading(array, dtype, (count, width)))
        for place, (dtype, width) in enumerate(map(self._kinds.__getitem__, written)):
            outputs.append(into[place] if into else secret_array((count, width), dtype))
            rows.append(writing(outputs[-1], dtype, (count, width)))
        if fault := self._library.call(step, self._parameters, count, *rows):
            raise _failure(step, fault)
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def fresh_coins(self, count: int, size: int) -> Octets:
        """Taking every byte from the operating system would cost more than an encapsulation."""
        coins: Octets = secret_array((count, size), np.uint8)
        rows = writing(coins, np.uint8, coins.shape)
        self._library.call("stretch", os.urandom(_SEED_SIZE), count, rows)
        return coins


for _step in _STEPS:  # Each takes the place of the model's method of that name.
    setattr(NativeSteps, _step, functools.partialmethod(NativeSteps.call, _step))


def generate_one(parameters: Parameters) -> tuple[Residues, Secret]:
    return _key_from("generate_one", parameters, os.urandom(_SEED_SIZE))


def read_private(parameters: Parameters, data: bytes) -> tuple[Residues, Secret]:
    """As in `key_formats`. `data` must have the set's size."""
    return _key_from("read_private", parameters, data)


def _key_from(step: str, parameters: Parameters, source: bytes) -> tuple[Residues, Secret]:
    h, parts = np.empty(parameters.n, np.uint16), Secret.room(parameters.n)
    rows = [writing(each, np.uint16, each.shape) for each in (h, parts)]
    described = _described(parameters.n, parameters.bits, parameters.weight)
    if fault := native.library("kem", _SIGNATURES).call(step, described, source, *rows):
        raise _failure(step, fault)
    return h, Secret.within(parts)


def encapsulate_one(parameters: Parameters, key: bytes) -> tuple[bytes, bytes]:
    """`key` must have the set's size."""
    function = native.library("kem", _SIGNATURES).functions["encapsulate_one"]
    described = _described(parameters.n, parameters.bits, parameters.weight)
    ciphertext, secret = bytes(parameters.dense_size), bytes(SECRET_SIZE)
    if fault := function(described, key, os.urandom(_SEED_SIZE), ciphertext, secret):
        raise _failure("encapsulate", fault)
    return ciphertext, secret


def prepared(parameters: Parameters, secret: Secret) -> PrivateKeys:
    """What `decapsulate_one` needs. It holds no secret but by its address."""
    parts = [reading(x, np.uint16, (parameters.n,)) for x in (secret.f, secret.fp, secret.hq)]
    parts.append(reading(secret.s, np.uint8, (SECRET_SIZE,)))
    key = PrivateKeys(*parts)
    key.parts = parts  # The struct's own copies keep no array alive.
    return key


def decapsulate_one(parameters: Parameters, key: PrivateKeys, ciphertext: bytes) -> bytes:
    """`ciphertext` must have the set's size."""
    function = native.library("kem", _SIGNATURES).functions["decapsulate_one"]
    described = _described(parameters.n, parameters.bits, parameters.weight)
    secret = bytes(SECRET_SIZE)
    if function(described, key, ciphertext, secret):
        raise MemoryError
    return secret


def _failure(step: str, fault: int) -> Exception:
    kind, text = _FAULTS[step]
    return MemoryError() if fault < 0 else kind(text)
