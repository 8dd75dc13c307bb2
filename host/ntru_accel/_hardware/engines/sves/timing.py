"""Whole operations hash as much whatever the data, and go at their slowest stage's pace."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from ...._operations.packing import packed_size
from ...._operations.sves.chances import index_draws, mask_bytes
from ...._operations.sves.operations import Decryption, Encryption
from ...._operations.sves.parameters import Q_BITS, ParameterSet
from ...counting import FIFO_CLOCKS, FRAMER_CLOCKS, ceil_div
from ..sparse.timing import last_sum

if TYPE_CHECKING:
    from . import SvesEngine


class Hash(NamedTuple):
    digest_bytes: int
    block_clocks: int


HASHES = {"sha256": Hash(32, 70), "sha1": Hash(20, 87)}
NEGLIGIBLE = 2.0**-128
"""The chance that an operation's digests run out. The indices and the mask each get half."""

_READER_CLOCKS = 4  # For each digest, beyond its bytes.

# The registers and FIFOs that an operation passes, by the parts of graph.hpp. `emu` counts them.
_SETTINGS_CLOCKS = 27  # The router, and the parser's 17 settings and their check.
_TO_SEED_CLOCKS = 8  # From a text to the seed that is assembled from it.
_FIRST_BLOCK_CLOCKS = 57  # A core waits for its first block, which is laid out a byte a clock.
_SAMPLER_CLOCKS = 19  # From the last digest's last byte to the signal that the lists are complete.
_DISPATCH_CLOCKS = 11  # From that signal to the engine, and from its sums to runs.
_TO_MASK_CLOCKS = 4  # From those runs to the mask's seed.
_FROM_MASK_CLOCKS = 10  # From the last digest's last byte to the first trits.
_SEALING_CLOCKS = 29  # From the last trits through the sum, the packer and the gate to the framer.
_UNMASKING_CLOCKS = 22  # What only a decryption passes: from e to F*e, and on to its text.
_RELEASE_CLOCKS = 16  # From comparing the last run until the message reaches the framer.
# The status waits for an end token, which follows the last sum through every later stage.
_END_AFTER_PUBLIC_CLOCKS = 47
_END_AFTER_PRIVATE_CLOCKS = 132
_PLAIN_ENTRY_CLOCKS = 6  # The router and a merge.
_BRANCH_CLOCKS = 2 * FIFO_CLOCKS  # A dealer and its collector, or a fork and its merge.

_WAITING_DIGESTS = 3  # Behind a lone core: two in the channel, and one in the reader.


def index_blocks(parameters: ParameterSet) -> int:
    bits = index_draws(parameters, NEGLIGIBLE / 2) * parameters.c
    return ceil_div(bits, 8 * HASHES[parameters.hash_name].digest_bytes)


def mask_blocks(parameters: ParameterSet) -> int:
    size = mask_bytes(parameters, NEGLIGIBLE / 2)
    return ceil_div(size, HASHES[parameters.hash_name].digest_bytes)


def plain_call_clocks(engine: SvesEngine) -> int:
    """What a call of plain products takes beyond the clock of a sparse overlay's last sum."""
    teams = engine.mask_cores, engine.index_cores, engine.mask_cores
    ending = _END_AFTER_PRIVATE_CLOCKS + sum(_end_of_team(engine, cores) for cores in teams)
    return _PLAIN_ENTRY_CLOCKS + ending + FRAMER_CLOCKS


def _end_of_team(engine: SvesEngine, cores: int) -> int:
    """The clocks that its branches add to an end token's way."""
    return (cores - 1 + (engine.hashes == "both")) * _BRANCH_CLOCKS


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
            engine.steady_clocks(parameters.n, self._weights, Q_BITS, self._renews),
            dispatch,
            self._runs + 1,
            self._assembly,
            self._index_hashing / engine.index_cores,
            self._mask_hashing / engine.mask_cores,
            digests * (self._hash.digest_bytes + _READER_CLOCKS),
        )

    def latency(self) -> int:
        """Of a call of one operation, in which each part waits for all of the one before it."""
        engine, suite, parameters = self._engine, self._suite, self._suite.parameters
        constants = len(parameters.oid) + parameters.db // 8
        # The private key has its place in either kind of call.
        record = _SETTINGS_CLOCKS + constants + self._operand_runs + sum(self._weights)
        product = self._product()
        mask = _TO_MASK_CLOCKS + self._digests(engine.mask_cores, self._mask_hashing)
        mask += _FROM_MASK_CLOCKS + self._runs
        if self._decrypting:
            text = record + self._operand_runs + product + mask + _UNMASKING_CLOCKS
            # The text is assembled as it comes, so only what follows it in the seed remains.
            seed = text + suite.b_size + parameters.db // 8
            message = ceil_div(suite.text_size - suite.b_size, 2 * engine.values)
            ending = _END_AFTER_PUBLIC_CLOCKS + _end_of_team(engine, engine.mask_cores)
            rest = max(_RELEASE_CLOCKS + message, ending)
        else:
            seed, rest = record + self._assembly, mask + _SEALING_CLOCKS
        return self._lists(seed + _TO_SEED_CLOCKS) + product + rest + FRAMER_CLOCKS

    def _product(self) -> int:
        """Until its last run. The first list reaches the engine an entry a clock, not a word."""
        engine, first = self._engine, self._weights[0]
        n, pace = self._suite.parameters.n, engine.slots // engine.values
        passes = last_sum(engine.layout, engine.taps, n, self._weights, pace)
        spare_runs = pace * engine.words(n) - self._runs
        return _DISPATCH_CLOCKS + first - engine.words(first) + passes - spare_runs

    def _digests(self, cores: int, hashing: int) -> int:
        """From a seed's last byte to the last byte of its digests."""
        branches = (cores > 1) + (self._engine.hashes == "both")
        reading = self._hash.digest_bytes + FIFO_CLOCKS
        return branches * _BRANCH_CLOCKS + _FIRST_BLOCK_CLOCKS + hashing + reading

    def _lists(self, seed: int) -> int:
        """When they are complete. No draw passes until the table of duplicates has been cleared."""
        parameters, cores = self._suite.parameters, self._engine.index_cores
        digests, cleared = index_blocks(parameters), _SETTINGS_CLOCKS + parameters.n
        backlog = digests * (self._hash.digest_bytes + _READER_CLOCKS)
        if cores == 1:  # With no deep channel behind it, the core has had to wait too.
            backlog = max(backlog, (digests - _WAITING_DIGESTS) * self._hash.block_clocks)
        unhindered = seed + self._digests(cores, self._index_hashing)
        return max(unhindered, cleared + backlog) + _SAMPLER_CLOCKS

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
