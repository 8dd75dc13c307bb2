"""Whole encapsulations and decapsulations as calls; docs/kem-overlay.md has their layout."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...._operations.kem import filter_keys
from ...._operations.kem.model import ZERO_R
from ...._operations.kem.operations import Decapsulation, Encapsulation, any_steps
from ...._operations.kem.parameters import SECRET_SIZE, Parameters
from ...._operations.operation import Host, Results
from ...._operations.packed import Octets
from ...._support.errors import RandomnessError
from ...._support.wiping import secret_array
from ...calls import Call, Words, seal
from ...counting import ceil_div
from ...protocol import WireFormat

WORD_BYTES = 8
MOST_IN_A_CALL = 2048  # Ctrl-C is seen between calls.
_CALL_BYTES = 1 << 22  # `secret_array` keeps the pages of no larger array for the next call.
_IN_FLIGHT = 6  # Filling the pipeline takes less time than this many operations.


def in_words(size: int) -> int:
    """The bytes of the words that hold so many."""
    return ceil_div(size, WORD_BYTES) * WORD_BYTES


class Sizes(NamedTuple):
    """The bytes of an operation on the bus."""

    key: int
    data: int
    result: int

    @classmethod
    def of(cls, parameters: Parameters, *, decapsulating: bool) -> Sizes:
        dense, small = in_words(parameters.dense_size), in_words(parameters.n)
        if decapsulating:
            return cls(small + SECRET_SIZE, dense, SECRET_SIZE)
        coins = small + in_words(parameters.coins_size - (parameters.n - 1))
        return cls(dense, coins, dense + SECRET_SIZE + WORD_BYTES)


def has_key_each(operation: Encapsulation | Decapsulation) -> bool:
    keys = set(operation.operands) - {"coins", "ciphertexts"}
    return any(getattr(operation, name).ndim == 2 for name in keys)


class Records:
    """A `Batch` of coins to encapsulate with, or of ciphertexts to decapsulate."""

    def __init__(
        self, wire: WireFormat, operation: Encapsulation | Decapsulation, clocks_each: int
    ) -> None:
        self._wire, self._operation, self._clocks_each = wire, operation, clocks_each
        self.count, self.results = operation.count, operation.room()
        decapsulating = isinstance(operation, Decapsulation)
        self._sizes = Sizes.of(operation.parameters, decapsulating=decapsulating)
        self._key_each = has_key_each(operation)
        self._keys = self._key_records()

    def most_in_a_call(self, call_bytes: int | None) -> int:
        key, data, result = self._sizes
        room = min(call_bytes or _CALL_BYTES, _CALL_BYTES)
        each = max(data + key * self._key_each, result)
        return min(MOST_IN_A_CALL, (room - key - 2 * WORD_BYTES) // each)

    def call(self, rows: slice) -> Call:
        operation, (key, data, result) = self._operation, self._sizes
        count = len(range(self.count)[rows])
        keys = self._keys[rows] if self._key_each else self._keys
        words = 2 + (len(keys) * key + count * data) // WORD_BYTES
        commands = secret_array((words, WORD_BYTES // 2), np.uint16)
        fields = {"key_each": self._key_each, "set_n": operation.parameters.n, "records": count}
        commands[0] = self._wire.header(operation.kind, commands.shape[1], **fields)
        commands[-1] = self._wire.header("end", commands.shape[1])

        # Either each key has one row of data after it, or the only key has all.
        body = commands[1:-1].view(np.uint8).reshape(len(keys), -1)
        records, n = body[:, key:].reshape(count, data), operation.parameters.n
        if isinstance(operation, Decapsulation):
            _fill(records, operation.ciphertexts[rows])
        elif operation.coins is not None:
            _fill(records[:, : in_words(n)], operation.coins[rows, : n - 1])
            _fill(records[:, in_words(n) :], operation.coins[rows, n - 1 :])
        else:  # Drawn in place, they need no matrix of their own, and no copy.
            any_steps(operation.parameters).draw_into(body)
            records[:, n - 1 : in_words(n)] = 0
            records[:, in_words(n) + operation.parameters.coins_size - (n - 1) :] = 0
        _fill(body[:, :key], keys)
        clock_bound = 2 * (count + _IN_FLIGHT) * self._clocks_each
        return Call(seal(commands), count * result // WORD_BYTES + 1, clock_bound)

    def take(self, rows: slice, results: Words) -> None:
        records = results.view(np.uint8).reshape(-1, self._sizes.result)
        if isinstance(self._operation, Encapsulation) and records[:, -WORD_BYTES].any():
            raise RandomnessError(ZERO_R)
        for matrix, part in zip(self.results, self._parts(records), strict=True):
            matrix[rows] = part

    def answer(self, results: Results) -> tuple[Words, Words]:
        records = np.zeros((self.count, self._sizes.result), np.uint8)
        for part, matrix in zip(self._parts(records), results, strict=True):
            part[:] = matrix
        words = records.reshape(-1).view(np.uint16)
        return words, np.full_like(words, 0xFFFF)

    def _parts(self, records: Octets) -> list[Octets]:
        if isinstance(self._operation, Decapsulation):
            return [records]
        size = self._operation.parameters.dense_size
        return [records[:, :size], records[:, in_words(size) : -WORD_BYTES]]

    def _key_records(self) -> Octets:
        """The driver has made sure that NumPy stands in for native code only where it may."""
        operation = self._operation
        if isinstance(operation, Encapsulation):
            return np.atleast_2d(operation.packed_h(operation.host_steps(Host.NATIVE_OR_NUMPY)))
        keys = secret_array((self.count if self._key_each else 1, self._sizes.key), np.uint8)
        spare = -operation.parameters.n % WORD_BYTES
        keys[:, :spare], keys[:, -SECRET_SIZE:] = 0, operation.s
        keys[:, spare:-SECRET_SIZE] = filter_keys.derive(operation, Host.NATIVE_OR_NUMPY)
        return keys


def _fill(room: Octets, data: Octets) -> None:
    room[:, : data.shape[1]], room[:, data.shape[1] :] = data, 0
