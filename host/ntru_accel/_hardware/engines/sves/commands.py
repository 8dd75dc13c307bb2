"""Whole encryptions and decryptions as calls; docs/sves-overlay.md has their layout."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ...._operations.operands import Residues, factors_of
from ...._operations.operation import Results
from ...._operations.packed import ABSENT, Octets, Packed
from ...._operations.packing import BitOrder, pack
from ...._operations.sves.operations import Decryption, Encryption
from ...._operations.sves.parameters import Q_BITS, REFERENCE
from ...._support.wiping import secret_array
from ...calls import Call, Words, seal
from ...counting import ceil_div
from ..products.commands import padded
from .timing import HASHES, index_blocks, mask_blocks

if TYPE_CHECKING:
    from . import SvesEngine

_IN_FLIGHT = 8  # Filling the pipeline takes less time than this many operations.
MOST_IN_A_CALL = 2048  # Ctrl-C is seen between calls.


class Records:
    """A `Batch` of padded texts to encrypt, or of ciphertexts to decrypt. Sizes are in slots."""

    def __init__(self, engine: SvesEngine, operation: Encryption | Decryption) -> None:
        self._engine, self._operation = engine, operation
        self.count, self.results = operation.count, operation.room()
        self.settings = self._settings()

        suite, parameters = operation.suite, operation.suite.parameters
        given, sent = suite.text_size, suite.ciphertext_size
        if isinstance(operation, Decryption):
            given, sent = sent, given - suite.b_size
        self._settings_slots = self._chunked(len(self.settings))
        self._constant_slots = self._chunked(len(parameters.oid) + parameters.db // 8)
        self._key_slots = self._constant_slots + engine.operand_length(parameters.n)
        self._secret_slots = self._chunked(2 * sum(parameters.d))
        self._record_slots = self._chunked(ceil_div(given, 2))
        self._flag_slot = self._chunked(ceil_div(sent, 2))  # It is 1 if the operation failed.
        self._header_slots = self._settings_slots + self._key_slots + self._secret_slots
        self._own_key_slots = self._key_slots if operation.h.ndim == 2 else 0

        self.row_slots = self._own_key_slots + self._record_slots
        self.result_slots = self._flag_slot + engine.chunk_slots

        # No stage takes longer than a product, or than three hash blocks for each digest.
        product = engine.clock_bound(parameters.n, [2 * d for d in parameters.d])
        digests = self.settings["index_blocks"] + self.settings["mask_blocks"]
        hashing = 3 * HASHES[parameters.hash_name].block_clocks * digests
        self._clock_bound = max(product, 2 * parameters.n, hashing)

    def most_in_a_call(self, call_bytes: int | None) -> int:
        if call_bytes is None:
            return MOST_IN_A_CALL
        fixed = self._header_slots + 2 * self._engine.slots
        each = max(self.row_slots, self.result_slots)
        return min(MOST_IN_A_CALL, (call_bytes // 2 - fixed) // each)

    def call(self, rows: slice) -> Call:
        engine, h, count = self._engine, self._operation.h, len(range(self.count)[rows])
        first = self._header_slots - self._own_key_slots  # The header has the first row's key.
        used = first + count * self.row_slots
        commands = secret_array((engine.words(used) + 1, engine.slots), np.uint16)
        slots = commands.reshape(-1)

        body = slots[first:used].reshape(count, self.row_slots)
        self._write_records(body[:, self._own_key_slots :].view(np.uint8), rows)
        if h.ndim == 2:
            self._write_keys(body[1:, : self._key_slots], h[rows][1:])
        self._write_header(slots[: self._header_slots], count, h[rows][0] if h.ndim == 2 else h)
        slots[used:] = 0
        commands[-1] = engine.wire.header("end", engine.slots)
        result_words = engine.words(count * self.result_slots) + 1
        return Call(seal(commands), result_words, (count + _IN_FLIGHT) * self._clock_bound)

    def take(self, rows: slice, results: Words) -> None:
        data, verdicts = (each[rows] for each in self.results)
        outcomes = results.reshape(-1)[: len(data) * self.result_slots].reshape(len(data), -1)
        octets, passed = outcomes.view(np.uint8), outcomes[:, self._flag_slot] == 0
        if isinstance(self._operation, Encryption):
            data[:], verdicts[:] = octets[:, : data.shape[1]], passed
        else:
            data[:] = octets[:, 1 : 1 + data.shape[1]]
            candidates = Packed(data, octets[:, 0].astype(np.int32))
            part = self._operation.rows(rows.start, rows.stop)
            _, verdicts[:] = part.released(candidates, passed)

    def answer(self, results: Results) -> tuple[Words, Words]:
        data, passed = results
        if isinstance(self._operation, Decryption):  # A rejected ciphertext leaves as zeros.
            lengths, passed = passed, passed != ABSENT
            data = np.column_stack([lengths, data]) * passed[:, np.newaxis]
        outcomes = np.zeros((self.count, self.result_slots), np.uint16)
        outcomes.view(np.uint8)[:, : data.shape[1]], outcomes[:, self._flag_slot] = data, ~passed
        words = padded(outcomes.ravel(), self._engine.words(outcomes.size) * self._engine.slots)
        return words, np.full_like(words, 0xFFFF)

    def _chunked(self, slots: int) -> int:
        """Every part of a call starts in a new chunk."""
        return ceil_div(slots, self._engine.chunk_slots) * self._engine.chunk_slots

    def _settings(self) -> dict[str, int]:
        engine, operation = self._engine, self._operation
        suite, parameters = operation.suite, operation.suite.parameters
        d1, d2, d3 = (0, 0, *parameters.d)[-3:]
        settings = {
            "command": engine.wire.enums["opcode"][operation.kind],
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
        if engine.protocol_version == 1:  # No refill: it runs out up to once in 2^103.
            settings["index_blocks"] = min(settings["index_blocks"], parameters.index_blocks)
            return settings
        return settings | {
            "h_bytes": parameters.db // 8,
            "is_reference": suite.dialect == REFERENCE,
            "is_sha1": parameters.hash_name == "sha1",
            "key_each": operation.h.ndim == 2,
        }

    def _write_header(self, header: Words, count: int, h: Residues) -> None:
        header[:] = 0
        for name, value in (self.settings | {"operations": count}).items():
            header[self._engine.wire.enums["setting"][name]] = value
        place = self._settings_slots + self._key_slots
        self._write_keys(header[self._settings_slots : place], h)
        if isinstance(self._operation, Decryption):
            for half in (half for f in factors_of(self._operation.f) for half in (f.minus, f.plus)):
                header[place : place + len(half)] = half
                place += len(half)

    def _write_keys(self, room: Words, h: Residues) -> None:
        """The seed's constants a byte a slot, and then h, continued periodically."""
        suite, parameters = self._operation.suite, self._operation.suite.parameters
        oid, size = np.frombuffer(parameters.oid, np.uint8), parameters.db // 8
        head, order = h[..., : ceil_div(8 * size, Q_BITS)], suite.dialect.bit_order
        start = pack(head, Q_BITS, order) if h.ndim == 2 else _packed(head.tobytes(), order)
        _fill(room[..., : self._constant_slots], oid, start[..., :size])
        margin = self._key_slots - self._constant_slots - parameters.n
        _fill(room[..., self._constant_slots :], h, h[..., :margin])

    def _write_records(self, room: Octets, rows: slice) -> None:
        operation = self._operation
        if isinstance(operation, Decryption):
            _fill(room, operation.ciphertexts.data[rows])
        else:
            assert operation.bs is not None
            messages = operation.messages
            _fill(room, operation.bs[rows], messages.lengths[rows, np.newaxis], messages.data[rows])


@functools.lru_cache(maxsize=8)  # For one short row, NumPy's calls cost as much as 200 messages.
def _packed(coefficients: bytes, order: BitOrder) -> Octets:
    return pack(np.frombuffer(coefficients, np.uint16), Q_BITS, order)


def _fill(room: NDArray[Any], *parts: NDArray[Any]) -> None:
    """Side by side, and then zeros."""
    place = 0
    for part in parts:
        room[..., place : place + part.shape[-1]] = part
        place += part.shape[-1]
    room[..., place:] = 0
