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
from ..operation import Results
from ..packed import Octets
from .key_formats import CORRUPT, Secret
from .model import ZERO_KEY, ZERO_R, Steps
from .parameters import PARAMETER_SETS, SECRET_SIZE, Parameters, set_named

_SEED_SIZE = 32


class _Parameters(ctypes.Structure):
    """`Parameters` of host/native/kem_polynomials.hpp."""

    _fields_ = tuple((name, ctypes.c_size_t) for name in ("n", "bits", "weight"))


class PrivateKeys(ctypes.Structure):
    """`PrivateKeys` of host/native/kem_products.hpp."""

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
# By the first word of a function's name.
_FAULTS: dict[str, tuple[type[Error], str]] = {
    "generate": (RandomnessError, ZERO_KEY),
    "read": (InvalidInput, CORRUPT),
    "encapsulate": (RandomnessError, ZERO_R),
}
_SIGNATURES: native.Signatures = {
    **{
        step: (_Parameters, ctypes.c_size_t, *[Rows] * len(inputs + outputs))
        for step, (inputs, outputs) in _ROWS.items()
    },
    "stretch": (ctypes.c_char_p, ctypes.c_size_t, Rows),
    "encapsulate_by_seed": (_Parameters, ctypes.c_size_t, ctypes.c_char_p, Rows, Rows, Rows),
    "generate_one": (_Parameters, ctypes.c_char_p, ctypes.c_char_p, ctypes.c_void_p),
    "read_private": (_Parameters, ctypes.c_char_p, ctypes.c_char_p, ctypes.c_void_p),
    "write_private": (_Parameters, PrivateKeys, ctypes.c_char_p),
    "encapsulate_one": (_Parameters, *[ctypes.c_char_p] * 4),
    "decapsulate_one": (_Parameters, PrivateKeys, *[ctypes.c_char_p] * 2),
}


_DESCRIBED = {
    each.name: _Parameters(each.n, each.bits, each.weight)
    for each in map(set_named, PARAMETER_SETS)
}


class NativeSteps(Steps):
    def __init__(self, parameters: Parameters) -> None:
        super().__init__(parameters)
        self._library = native.library("kem", _SIGNATURES)
        self._parameters = _DESCRIBED[parameters.name]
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

    def encapsulate_by_seed(self, keys: Octets, ciphertexts: Octets, secrets: Octets) -> None:
        """With fresh coins, which never leave the processor's cache."""
        count, size = len(secrets), self.parameters.dense_size
        rows = (
            reading(keys, np.uint8, (count, size)),
            writing(ciphertexts, np.uint8, (count, size)),
            writing(secrets, np.uint8, (count, SECRET_SIZE)),
        )
        _call("encapsulate_by_seed", self.parameters, count, os.urandom(_SEED_SIZE), *rows)

    def draw_into(self, coins: Octets) -> None:
        """Taking every byte from the operating system would cost more than an encapsulation."""
        rows = writing(coins, np.uint8, coins.shape)
        self._library.call("stretch", os.urandom(_SEED_SIZE), len(coins), rows)


for _step in _STEPS:  # Each takes the place of the model's method of that name.
    setattr(NativeSteps, _step, functools.partialmethod(NativeSteps.call, _step))


# Single calls. Each string must have the size that its set gives it.


def generate_one(parameters: Parameters) -> tuple[bytes, Secret]:
    """Return the packed public key, and the private key."""
    return _key_pair("generate_one", parameters, os.urandom(_SEED_SIZE))


def read_private(parameters: Parameters, data: bytes) -> tuple[bytes, Secret]:
    """As in `key_formats`."""
    return _key_pair("read_private", parameters, data)


def _key_pair(step: str, parameters: Parameters, source: bytes) -> tuple[bytes, Secret]:
    public, room = bytes(parameters.dense_size), Secret.room(parameters.n)
    _call(step, parameters, source, public, room.ctypes.data)
    return public, Secret.within(room)


def prepared(parameters: Parameters, secret: Secret) -> PrivateKeys:
    """A private key for the calls below. It holds no secret but by its address."""
    parts = [reading(x, np.uint16, (parameters.n,)) for x in (secret.f, secret.fp, secret.hq)]
    parts.append(reading(secret.s, np.uint8, (SECRET_SIZE,)))
    key = PrivateKeys(*parts)
    key.parts = parts  # The struct's own copies keep no array alive.
    return key


def write_private(parameters: Parameters, key: PrivateKeys) -> bytes:
    _call("write_private", parameters, key, data := bytes(parameters.private_key_size))
    return data


def encapsulate_one(parameters: Parameters, key: bytes) -> tuple[bytes, bytes]:
    ciphertext, secret = bytes(parameters.dense_size), bytes(SECRET_SIZE)
    # As `_call`, which would add a twentieth to this, the shortest.
    function = native.library("kem", _SIGNATURES).functions["encapsulate_one"]
    if fault := function(
        _DESCRIBED[parameters.name], key, os.urandom(_SEED_SIZE), ciphertext, secret
    ):
        raise _failure("encapsulate_one", fault)
    return ciphertext, secret


def decapsulate_one(parameters: Parameters, key: PrivateKeys, ciphertext: bytes) -> bytes:
    _call("decapsulate_one", parameters, key, ciphertext, secret := bytes(SECRET_SIZE))
    return secret


def _call(step: str, parameters: Parameters, *arguments: object) -> None:
    function = native.library("kem", _SIGNATURES).functions[step]
    if fault := function(_DESCRIBED[parameters.name], *arguments):
        raise _failure(step, fault)


def _failure(step: str, fault: int) -> Exception:
    if fault < 0:
        return MemoryError()
    kind, text = _FAULTS[step.partition("_")[0]]
    return kind(text)
