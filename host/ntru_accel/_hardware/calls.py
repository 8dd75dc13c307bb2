"""Kernel calls: their framing, their status and the identify exchange."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._operations.product import Centre, Product
from .._support.errors import DeviceError
from .._support.wiping import secret_array
from . import protocol
from .protocol import FIELDS

Words: TypeAlias = "NDArray[np.uint16]"
"""Bus words as rows of 16-bit slots. Hosts and overlays are all little-endian."""

_HEADER_SLOTS = 64 // protocol.SLOT_BITS

_EXPLANATIONS = {
    "identified": "it took the call for an identify command",
    "bad_opcode": "a command is unknown or out of place",
    "bad_ring": "N or q is beyond its limits",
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
    """Operations that the driver may split over calls as it sees fit. It may ask for any twice."""

    @property
    def count(self) -> int: ...

    def most_in_a_call(self, call_bytes: int | None) -> int:
        """How many operations a call can hold, its commands and its results each within that."""

    def call(self, rows: slice) -> Call: ...

    def take(self, rows: slice, results: Words) -> None:
        """Copy what it needs of a successful call's results, which lack the status word."""


@dataclass(frozen=True, repr=False, eq=False)
class Columns:
    """`count` rows of blocks side by side, which `frame` copies straight into their places.

    A block of one dimension is repeated in each row.
    """

    count: int
    blocks: Sequence[Words]

    @property
    def size(self) -> int:
        return self.count * sum(int(block.shape[-1]) for block in self.blocks)

    def write(self, out: Words) -> None:
        if self.count:
            rows, start = out.reshape(self.count, -1), 0
            for block in self.blocks:
                rows[:, start : start + block.shape[-1]] = block
                start += block.shape[-1]


def header(opcode: str, slots: int, **fields: int) -> Words:
    """Return a header as one bus word."""
    value = FIELDS["operation"].place(protocol.OPCODES[opcode])
    for name, field_value in fields.items():
        value |= FIELDS[name].place(field_value)
    return np.frombuffer(value.to_bytes(2 * slots, "little"), np.uint16).copy()


def frame(product: Product, slots: int, body: Sequence[Words | Columns]) -> Words:
    """Put commands between the header that sets the ring and the one that holds the checksum."""
    begin = header(
        "begin",
        slots,
        degree=product.n,
        modulus_bits=product.q.bit_length() - 1,
        add=product.add is not None,
        triple=product.triple,
        centre=product.centre is not None,
        half_positive=product.centre is Centre.HALF_POSITIVE,
    )
    parts: list[Words | Columns] = [begin, *body, header("end", slots)]
    commands = rest = secret_array(sum(part.size for part in parts), np.uint16)
    for part in parts:
        place, rest = rest[: part.size], rest[part.size :]
        if isinstance(part, Columns):
            part.write(place)
        else:
            place[:] = part.ravel()
    return seal(commands.reshape(-1, slots))


def seal(commands: Words) -> Words:
    """Set the checksum in the last word, in place. hls/shell/checksum.hpp defines the sum."""
    groups = commands.view(np.uint32)
    # Words a multiple of 32 apart are rotated alike, so they are folded together first.
    odd = len(groups) % 32
    columns = groups.shape[1]
    folded = secret_array((32, columns), np.uint32)  # Of a short call, it is a copy.
    np.bitwise_xor.reduce(groups[odd:].reshape(-1, 32, columns), axis=0, initial=0, out=folded)
    folded[32 - odd :] ^= groups[:odd]

    words_after = np.arange(32)[::-1, np.newaxis]
    index = FIELDS["checksum"].low // 32
    turns = (words_after + protocol.GROUP_ROTATION * (np.arange(columns) - index)) % 32
    wide = secret_array(folded.shape, np.uint64)
    wide[...] = folded
    wide <<= turns.astype(np.uint64)
    shifted = np.bitwise_xor.reduce(wide, axis=None)
    groups[-1, index] ^= np.uint32((int(shifted) ^ int(shifted) >> 32) & 0xFFFFFFFF)
    return commands


def status_of(results: Words) -> str | None:
    """Return the name of a call's status, or None if its last word is not one."""
    word = int.from_bytes(results[-1, :_HEADER_SLOTS].tobytes(), "little")
    if FIELDS["status_magic"].extract(word) != protocol.MAGIC:
        return None
    names = {code: name for name, code in protocol.STATUSES.items()}
    return names.get(FIELDS["status_code"].extract(word))


def check_status(results: Words) -> None:
    status = status_of(results)
    if status is None:
        raise DeviceError("the overlay's results do not end in a status word")
    if status != "ok":
        raise DeviceError(f"the overlay refused a call: {_EXPLANATIONS[status]}")


def identify_call(slots: int) -> Call:
    """One word, so that an overlay of any bus width understands it."""
    return Call(header("identify", slots)[np.newaxis], protocol.IDENTITY_WORDS + 1, 256)


def identity_in(results: Words) -> dict[str, int | str]:
    """Return the design point in an identify call's results.

    If the overlay's bus is not as wide as the host assumed, only the first word can be read.
    """
    slots = results[: protocol.IDENTITY_WORDS, :_HEADER_SLOTS].ravel()
    values = {name: int(slots[slot]) for name, slot in protocol.IDENTITY_SLOTS.items()}
    if values.pop("magic_number") != protocol.MAGIC:
        raise DeviceError("the loaded design does not answer as an ntru-accel overlay")
    if values["bus_bits"] != results.shape[1] * protocol.SLOT_BITS:
        values = {
            name: values[name] for name in values if protocol.IDENTITY_SLOTS[name] < _HEADER_SLOTS
        }
    identity: dict[str, int | str] = {}
    for name, value in values.items():
        choices = {code: choice for choice, code in protocol.IDENTITY_CHOICES.get(name, {}).items()}
        identity[name] = choices.get(value, value)
    return identity
