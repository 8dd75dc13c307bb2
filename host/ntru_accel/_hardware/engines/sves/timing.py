"""Whole operations hash as much whatever the data, and go at their slowest stage's pace."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from ...._operations.packing import packed_size
from ...._operations.sves.chances import index_draws, mask_bytes
from ...._operations.sves.operations import Decryption, Encryption
from ...._operations.sves.parameters import ParameterSet
from ...counting import ceil_div

if TYPE_CHECKING:
    from . import SvesEngine


class Hash(NamedTuple):
    digest_bytes: int
    block_clocks: int


HASHES = {"sha256": Hash(32, 70), "sha1": Hash(20, 87)}
NEGLIGIBLE = 2.0**-128
"""The chance that an operation's digests run out. The indices and the mask each get half."""

_READER_CLOCKS = 4  # For each digest, beyond its bytes.
_LINK_CLOCKS = 400  # Of an operation alone: its settings, and the registers and FIFOs on its way.


def index_blocks(parameters: ParameterSet) -> int:
    bits = index_draws(parameters, NEGLIGIBLE / 2) * parameters.c
    return ceil_div(bits, 8 * HASHES[parameters.hash_name].digest_bytes)


def mask_blocks(parameters: ParameterSet) -> int:
    size = mask_bytes(parameters, NEGLIGIBLE / 2)
    return ceil_div(size, HASHES[parameters.hash_name].digest_bytes)


class Clocks:
    """The cycle model, for an operation's longest message."""

    def __init__(self, engine: SvesEngine, operation: Encryption | Decryption) -> None:
        self._engine, self._suite = engine, operation.suite
        self._decrypting = isinstance(operation, Decryption)
        self._renews = self._decrypting or operation.h.ndim == 2
        suite, parameters = operation.suite, operation.suite.parameters
        self._weights = [2 * d for d in parameters.d]
        self._hash = HASHES[parameters.hash_name]
        self._runs = ceil_div(parameters.n, engine.values)
        self._operand_runs = engine.operand_length(parameters.n) // engine.values
        self._assembly = suite.text_size + len(parameters.oid) + suite.b_size + parameters.db // 8

        length = suite.max_message_size
        if isinstance(operation, Encryption):
            length = int(operation.messages.lengths.max())
        self._index_hashing = self._hash.block_clocks * self._seed_blocks(length)
        mask = _blocks_for(packed_size(parameters.n, 2)) + mask_blocks(parameters)
        self._mask_hashing = self._hash.block_clocks * mask

    def steady(self) -> float:
        engine, parameters = self._engine, self._suite.parameters
        lists = 2 if parameters.is_product_form else 1
        dispatch = sum(self._weights) + 2 * lists + self._renews * (self._operand_runs + 2)
        digests = max(index_blocks(parameters), mask_blocks(parameters))
        return max(
            engine.steady_clocks(parameters.n, self._weights, self._renews),
            dispatch,
            self._runs + 1,
            self._assembly,
            self._index_hashing / engine.index_cores,
            self._mask_hashing / engine.mask_cores,
            digests * (self._hash.digest_bytes + _READER_CLOCKS),
        )

    def latency(self) -> float:
        """Of a call of one operation, which goes through one stage after another."""
        engine, parameters = self._engine, self._suite.parameters
        product = engine.steady_clocks(parameters.n, self._weights, key_per_operation=False)
        keys = self._operand_runs + sum(self._weights)
        hashing = self._index_hashing + self._mask_hashing
        clocks = keys + sum(self._weights) + hashing + product + self._runs + _LINK_CLOCKS
        if self._decrypting:  # The second product, and the message's way out.
            clocks += keys + product
        return clocks + self._assembly

    def _seed_blocks(self, length: int) -> int:
        suite, parameters = self._suite, self._suite.parameters
        seed = len(parameters.oid) + length + suite.b_size + parameters.db // 8
        digests = index_blocks(parameters)
        if suite.dialect.index_stream.hashes_seed:
            return _blocks_for(seed) + digests
        # Decryption adds idle blocks up to the most that any message takes.
        first = _blocks_for(seed + 2)
        return first + (digests - 1) * (2 if self._decrypting else first - seed // 64)


def _blocks_for(size: int) -> int:
    return (size + 8) // 64 + 1
