"""Kernel calls: their framing, their status and the identify exchange."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from .._operations.operation import Results
from .._support.errors import DeviceError
from .._support.wiping import secret_array
from . import protocol
from .protocol import SHELL
from .protocol import Words as Words

_IDENTITY_WORDS = SHELL.constants["identity_words"]
_HEADER_SLOTS = 64 // protocol.SLOT_BITS

_EXPLANATIONS = {
    "identified": "it took the call for an identify command",
    "bad_opcode": "a command is unknown or out of place",
    "bad_ring": "N or q is beyond its limits, or the results do not fit their width",
    "bad_operand": "a command names a polynomial that was never loaded",
    "bad_length": "a list's length is beyond its limits",
    "bad_entry": "an index is out of range",
    "truncated": "the commands stop before their end",
    "trailing_words": "words follow the end of the commands",
    "bad_checksum": "the commands do not match their checksum",
    "wrong_result_count": "the commands give another number of results than was asked for",
}


@dataclass(frozen=True, repr=False, eq=False)
class Call:
    """One start of the kernel. It stands alone: nothing is kept from the call before."""

    commands: Words
    result_words: int
    """The last of them is the status."""
    clock_bound: int
    """More clocks than the call can take when nothing stalls. Deadlines derive from it."""


class Batch(Protocol):
    """An operation, whose rows the driver splits over calls. It may ask for any of them twice."""

    count: int
    results: Results

    def most_in_a_call(self, call_bytes: int | None) -> int:
        """How many rows a call can hold, its commands and its results each within that."""

    def call(self, rows: slice) -> Call: ...

    def take(self, rows: slice, results: Words) -> None:
        """Copy what it needs of a successful call's results, which lack the status word."""

    def answer(self, results: Results) -> tuple[Words, Words]:
        """The words from which `take` would make these results, and the bits of them that count."""


def seal(commands: Words) -> Words:
    """Set the checksum in the last word, in place. hls/shell/checksum.hpp defines the sum."""
    groups = commands.view(np.uint32)
    # Words a multiple of 32 apart are rotated alike, so they are folded together first. NumPy
    # folds long rows several times faster than short ones.
    folded = _folded(_folded(groups, 1024) if len(groups) > 8192 else groups, 32)
    columns = groups.shape[1]

    words_after = np.arange(32)[::-1, np.newaxis]
    index = SHELL.fields["checksum"].low // 32
    turns = (words_after + SHELL.constants["group_rotation"] * (np.arange(columns) - index)) % 32
    wide = secret_array(folded.shape, np.uint64)
    wide[...] = folded
    wide <<= turns.astype(np.uint64)
    shifted = np.bitwise_xor.reduce(wide, axis=None)
    groups[-1, index] ^= np.uint32((int(shifted) ^ int(shifted) >> 32) & 0xFFFFFFFF)
    return commands


def _folded(groups: NDArray[np.uint32], rows: int) -> NDArray[np.uint32]:
    """The XOR of all rows that are a multiple of `rows` apart. The last stays last."""
    odd, columns = len(groups) % rows, groups.shape[1]
    folded = secret_array((rows, columns), np.uint32)  # Of a short call, it is a copy.
    np.bitwise_xor.reduce(groups[odd:].reshape(-1, rows, columns), axis=0, initial=0, out=folded)
    folded[rows - odd :] ^= groups[:odd]
    return folded


def status_of(results: Words) -> str | None:
    """Return the name of a call's status, or None if its last word is not one."""
    word = int.from_bytes(results[-1, :_HEADER_SLOTS].tobytes(), "little")
    if SHELL.fields["status_magic"].extract(word) != protocol.MAGIC:
        return None
    names = {code: name for name, code in protocol.STATUSES.items()}
    return names.get(SHELL.fields["status_code"].extract(word))


def check_status(results: Words) -> None:
    status = status_of(results)
    if status is None:
        raise DeviceError("the overlay's results do not end in a status word")
    if status != "ok":
        raise DeviceError(f"the overlay refused a call: {_EXPLANATIONS[status]}")


def identify_call(slots: int) -> Call:
    """One word, so that an overlay of any bus width understands it."""
    return Call(SHELL.header("identify", slots)[np.newaxis], _IDENTITY_WORDS + 1, 256)


def identity_in(results: Words) -> list[int]:
    """Return the identity slots in an identify call's results.

    If the overlay's bus is not as wide as the host assumed, only the first word can be read.
    """
    slots: list[int] = results[:_IDENTITY_WORDS, :_HEADER_SLOTS].ravel().tolist()
    place = SHELL.enums["identity"]
    if slots[place["magic_number"]] != protocol.MAGIC:
        raise DeviceError("the loaded design does not answer as an ntru-accel overlay")
    is_as_wide = slots[place["bus_bits"]] == results.shape[1] * protocol.SLOT_BITS
    return slots if is_as_wide else slots[:_HEADER_SLOTS]
