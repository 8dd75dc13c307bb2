"""The commands for overlays that run whole operations; docs/wire-format.md has their layout."""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._operations.operands import Residues
from ..._operations.packed import Octets
from ..._operations.sves.packing import pack, packed_size
from ..._operations.sves.parameters import LIBNTRU, Q_BITS, ParameterSet, Suite
from ..._operations.sves.small import TRIT_BYTE_LIMIT, Small, factors_of, trit_bytes
from ..._support.wiping import secret_array
from .. import Overlay, engine_of, protocol
from ..calls import Call, Words, header, seal
from ..lists import continued, joined

_DIGEST_BYTES = 32
_NEGLIGIBLE = 2.0**-128
_BLOCK_CLOCKS = 67
_DRAW_CLOCKS = 5
_INTERMEDIATE_CLOCKS = 20  # On chip, r2*t waits for t: operations do not interleave.
_IN_FLIGHT = 8  # Filling the pipeline takes less time than this many operations.
MOST_IN_A_CALL = 2048  # Ctrl-C is seen between calls.


def is_spoken_by_overlays(suite: Suite) -> bool:
    return suite.dialect == LIBNTRU and suite.parameters.hash_name == "sha256"


def text_size(suite: Suite) -> int:
    """Bytes of the padded text M."""
    return packed_size(suite.parameters.n // 2, 3)


class Opening:
    """What every call with one key starts with. Given the `secret`, its calls decrypt."""

    def __init__(self, overlay: Overlay, suite: Suite, h: Residues, secret: Small | None) -> None:
        self.overlay = overlay
        self.settings = _settings(suite, "encrypt" if secret is None else "decrypt")
        self.key = _key_slots(overlay, suite, h, secret)
        self.result_size = suite.ciphertext_size if secret is None else 1 + suite.max_message_size
        sent = suite.ciphertext_size if secret is None else text_size(suite) - suite.b_size
        self.result_slots = _slots_for(sent) + 1  # The last is the flag.

        # No stage takes longer than a product, or than three hash blocks for each digest.
        parameters = suite.parameters
        product = engine_of(overlay).clock_bound(parameters.n, [2 * d for d in parameters.d])
        hashing = 3 * _BLOCK_CLOCKS * (index_blocks(parameters) + mask_blocks(parameters))
        self.clock_bound = max(product, 2 * parameters.n, hashing)


class WholeOperations:
    """A `Batch` of padded texts to encrypt, or of ciphertexts to decrypt.

    A row of `results` is a ciphertext, or a message's length, the message and zeros. `passed` is
    false where the dm0 test failed or the ciphertext was rejected. With `as_bytes` each row is a
    bytes object, made straight from the device's buffer, which saves a copy.
    """

    def __init__(self, opening: Opening, records: Octets, *, as_bytes: bool = False) -> None:
        self.opening, self.records = opening, records
        self.count = len(records)
        self.results: NDArray[Any] = (
            np.empty(self.count, object)
            if as_bytes
            else secret_array((self.count, opening.result_size), np.uint8)
        )
        self.passed = np.empty(self.count, np.bool_)

    def most_in_a_call(self, call_bytes: int | None) -> int:
        if call_bytes is None:
            return MOST_IN_A_CALL
        opening = self.opening
        fixed = len(opening.settings) + len(opening.key) + 2 * engine_of(opening.overlay).slots
        each = max(_slots_for(self.records.shape[1]), opening.result_slots)
        return min(MOST_IN_A_CALL, (call_bytes // 2 - fixed) // each)

    def call(self, rows: slice) -> Call:
        opening, overlay, records = self.opening, self.opening.overlay, self.records[rows]
        count, size = records.shape
        start = joined([_in_order({**opening.settings, "operations": count}), opening.key])
        used = len(start) + count * _slots_for(size)

        commands = secret_array(
            (engine_of(overlay).words(used) + 1, engine_of(overlay).slots), np.uint16
        )
        slots = commands.reshape(-1)
        slots[: len(start)] = start
        body = slots[len(start) : used].view(np.uint8).reshape(count, -1)
        body[:, :size], body[:, size:], slots[used:] = records, 0, 0
        commands[-1] = header("end", engine_of(overlay).slots)
        result_words = engine_of(overlay).words(count * opening.result_slots) + 1
        return Call(seal(commands), result_words, (count + _IN_FLIGHT) * opening.clock_bound)

    def take(self, rows: slice, results: Words) -> None:
        count, width = len(self.passed[rows]), self.opening.result_slots
        outcomes = results.reshape(-1)[: count * width].reshape(count, width)
        size = self.opening.result_size
        if self.results.ndim == 1:
            self.results[rows] = np.ndarray(count, f"V{size}", outcomes.data, strides=2 * width)
        else:
            self.results[rows] = outcomes.view(np.uint8)[:, :size]
        self.passed[rows] = outcomes[:, -1] == 0


def _slots_for(size: int) -> int:
    return -(-size // 2)


def _in_order(settings: Mapping[str, int]) -> Words:
    names = sorted(protocol.SVES_SETTINGS, key=protocol.SVES_SETTINGS.__getitem__)
    return np.array([settings[name] for name in names], np.uint16)


def _settings(suite: Suite, opcode: str) -> dict[str, int]:
    parameters = suite.parameters
    d1, d2, d3 = (0, 0, *parameters.d)[-3:]
    return {
        "command": protocol.OPCODES[opcode],
        "set_n": parameters.n,
        "operations": 0,
        "d1": d1,
        "d2": d2,
        "d3": d3,
        "dm0": parameters.dm0,
        "b_bytes": suite.b_size,
        "index_bits": parameters.c,
        "index_limit": _index_limit(parameters),
        "last_counter": parameters.index_blocks - 1,
        "index_blocks": index_blocks(parameters),
        "mask_blocks": mask_blocks(parameters),
    }


def _key_slots(overlay: Overlay, suite: Suite, h: Residues, secret: Small | None) -> Words:
    parameters = suite.parameters
    constants = parameters.oid + pack(h, Q_BITS, "little")[: suite.b_size].tobytes()
    dense_values = engine_of(overlay).words(parameters.n) * engine_of(overlay).slots + overlay.lanes
    if secret is None:
        positions: list[NDArray[Any]] = [np.zeros(2 * sum(parameters.d), np.uint16)]
    else:
        positions = [half for factor in factors_of(secret) for half in (factor.minus, factor.plus)]
    parts: list[NDArray[Any]] = [
        np.frombuffer(constants, np.uint8),
        continued(h, dense_values),
        *positions,
    ]
    return joined(parts)


def encryption_clocks(overlay: Overlay, suite: Suite, length: int) -> float:
    """The cycle model: a long batch of messages of that length goes at its slowest stage's pace."""
    parameters = suite.parameters
    n, digests = parameters.n, index_blocks(parameters)
    product = engine_of(overlay).steady_clocks(
        n, [2 * d for d in parameters.d], key_per_operation=False
    )
    seed = len(parameters.oid) + length + 2 * suite.b_size
    seed_blocks = seed // 64 + digests * (_blocks_for(seed + 2) - seed // 64)
    return max(
        product + (_INTERMEDIATE_CLOCKS if parameters.is_product_form else 0),
        n + 1,
        text_size(suite) + 64 * seed_blocks,
        _BLOCK_CLOCKS * seed_blocks,
        _DRAW_CLOCKS * (8 * _DIGEST_BYTES * digests // parameters.c + 1),
        _BLOCK_CLOCKS * (_blocks_for(packed_size(n, 2)) + mask_blocks(parameters)),
    )


def _blocks_for(size: int) -> int:
    return (size + 8) // 64 + 1


def _index_limit(parameters: ParameterSet) -> int:
    """Candidates from here up would favour the low indices."""
    return (1 << parameters.c) // parameters.n * parameters.n


@functools.cache
def index_blocks(parameters: ParameterSet) -> int:
    """The digests that an overlay hashes for r: enough, or all that the generator starts with."""
    blocks = range(1, parameters.index_blocks)
    enough = (count for count in blocks if index_shortfall(parameters, count) < _NEGLIGIBLE)
    return next(enough, parameters.index_blocks)


def index_shortfall(parameters: ParameterSet, blocks: int) -> float:
    """The chance that so many digests give too few indices."""
    taken = np.concatenate([np.arange(2 * d) for d in parameters.d])
    accepted = _index_limit(parameters) / (1 << parameters.c) * (1 - taken / parameters.n)
    waiting = np.zeros(len(taken))  # Entry i: the chance of having exactly i indices.
    waiting[0] = 1
    for _ in range(8 * _DIGEST_BYTES * blocks // parameters.c):
        moving = waiting * accepted
        waiting *= 1 - accepted
        waiting[1:] += moving[:-1]
    return float(waiting.sum())


@functools.cache
def mask_blocks(parameters: ParameterSet) -> int:
    """The digests that an overlay hashes for the mask."""
    needed = trit_bytes(parameters.n)
    blocks = -(-needed // _DIGEST_BYTES)
    while True:
        drawn, refused = _DIGEST_BYTES * blocks, 256 - TRIT_BYTE_LIMIT
        ways = sum(
            math.comb(drawn, kept) * TRIT_BYTE_LIMIT**kept * refused ** (drawn - kept)
            for kept in range(needed)
        )
        if ways / 256**drawn < _NEGLIGIBLE:
            return blocks
        blocks += 1
