"""Whole encryptions and decryptions as calls; docs/sves-overlay.md has their layout."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...._operations.operands import factors_of
from ...._operations.operation import Results
from ...._operations.packed import ABSENT, Packed
from ...._operations.packing import pack
from ...._operations.sves import model
from ...._operations.sves.operations import Decryption, Encryption
from ...._operations.sves.parameters import Q_BITS
from ...._support.wiping import secret_array
from ...calls import Call, Words, seal
from ...counting import ceil_div
from ..products.commands import continued_blocks, joined, padded
from ..sparse import SparseEngine
from .timing import BLOCK_CLOCKS, index_blocks, mask_blocks

_IN_FLIGHT = 8  # Filling the pipeline takes less time than this many operations.
MOST_IN_A_CALL = 2048  # Ctrl-C is seen between calls.


class Records:
    """A `Batch` of padded texts to encrypt, or of ciphertexts to decrypt."""

    def __init__(self, engine: SparseEngine, operation: Encryption | Decryption) -> None:
        self._engine, self._operation = engine, operation
        self.count, self.results = operation.count, operation.room()
        suite, parameters = operation.suite, operation.suite.parameters
        if isinstance(operation, Encryption):
            assert operation.bs is not None
            self.records = model.padded(suite, operation.messages, operation.bs)
            sent = suite.ciphertext_size
        else:
            self.records, sent = operation.ciphertexts.data, suite.text_size - suite.b_size
        self.record_slots = ceil_div(self.records.shape[1], 2)
        self.result_slots = ceil_div(sent, 2) + 1  # The last is 1 if the operation failed.
        self.settings, self._key = self._settings(), self._key_slots()

        # No stage takes longer than a product, or than three hash blocks for each digest.
        product = engine.clock_bound(parameters.n, [2 * d for d in parameters.d])
        hashing = 3 * BLOCK_CLOCKS * (index_blocks(parameters) + mask_blocks(parameters))
        self._clock_bound = max(product, 2 * parameters.n, hashing)

    def most_in_a_call(self, call_bytes: int | None) -> int:
        if call_bytes is None:
            return MOST_IN_A_CALL
        fixed = len(self.settings) + len(self._key) + 2 * self._engine.slots
        each = max(self.record_slots, self.result_slots)
        return min(MOST_IN_A_CALL, (call_bytes // 2 - fixed) // each)

    def call(self, rows: slice) -> Call:
        engine, records = self._engine, self.records[rows]
        count, size = records.shape
        settings, places = {**self.settings, "operations": count}, engine.wire.enums["setting"]
        in_order = [settings[name] for name in sorted(places, key=places.__getitem__)]
        start = joined([np.array(in_order, np.uint16), self._key])
        used = len(start) + count * self.record_slots

        commands = secret_array((engine.words(used) + 1, engine.slots), np.uint16)
        slots = commands.reshape(-1)
        slots[: len(start)] = start
        body = slots[len(start) : used].view(np.uint8).reshape(count, -1)
        body[:, :size], body[:, size:], slots[used:] = records, 0, 0
        commands[-1] = engine.wire.header("end", engine.slots)
        result_words = engine.words(count * self.result_slots) + 1
        return Call(seal(commands), result_words, (count + _IN_FLIGHT) * self._clock_bound)

    def take(self, rows: slice, results: Words) -> None:
        data, verdicts = (each[rows] for each in self.results)
        outcomes = results.reshape(-1)[: len(data) * self.result_slots].reshape(len(data), -1)
        octets, passed = outcomes.view(np.uint8), outcomes[:, -1] == 0
        if isinstance(self._operation, Encryption):
            data[:], verdicts[:] = octets[:, : data.shape[1]], passed
        else:
            candidates = Packed(octets[:, 1 : 1 + data.shape[1]], octets[:, 0].astype(np.int32))
            part = self._operation.rows(rows.start, rows.stop)
            data[:], verdicts[:] = part.released(candidates, passed)

    def answer(self, results: Results) -> tuple[Words, Words]:
        data, passed = results
        if isinstance(self._operation, Decryption):  # A rejected ciphertext leaves as zeros.
            lengths, passed = passed, passed != ABSENT
            data = np.column_stack([lengths, data]) * passed[:, np.newaxis]
        outcomes = np.zeros((self.count, self.result_slots), np.uint16)
        outcomes.view(np.uint8)[:, : data.shape[1]], outcomes[:, -1] = data, ~passed
        words = padded(outcomes.ravel(), self._engine.words(outcomes.size) * self._engine.slots)
        return words, np.full_like(words, 0xFFFF)

    def _settings(self) -> dict[str, int]:
        suite, parameters = self._operation.suite, self._operation.suite.parameters
        d1, d2, d3 = (0, 0, *parameters.d)[-3:]
        return {
            "command": self._engine.wire.enums["opcode"][self._operation.kind],
            "set_n": parameters.n,
            "operations": 0,
            "d1": d1,
            "d2": d2,
            "d3": d3,
            "dm0": parameters.dm0,
            "b_bytes": suite.b_size,
            "index_bits": parameters.c,
            "index_limit": parameters.index_limit,
            "last_counter": parameters.index_blocks - 1,
            "index_blocks": index_blocks(parameters),
            "mask_blocks": mask_blocks(parameters),
        }

    def _key_slots(self) -> Words:
        engine, operation = self._engine, self._operation
        parameters, h = operation.suite.parameters, operation.h
        constants = parameters.oid + pack(h, Q_BITS, "little")[: operation.suite.b_size].tobytes()
        dense = continued_blocks(h, engine.words(parameters.n) * engine.slots + engine.lanes)
        positions: list[NDArray[Any]] = [np.zeros(2 * sum(parameters.d), np.uint16)]
        if isinstance(operation, Decryption):
            positions = [half for f in factors_of(operation.f) for half in (f.minus, f.plus)]
        return joined([np.frombuffer(constants, np.uint8), *dense, *positions])
