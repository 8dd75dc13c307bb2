"""Strings of fixed-width bit fields, along the last axis of an array.

In "little" order the first field takes the low bits of the first byte, least significant bit
first. In "big" order it takes the high bits, most significant bit first.

    [1, 2, 2047] at 11 bits:   little  01 10 c0 ff 01     big  00 20 0b ff 80
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, TypeAlias

import numpy as np

from .._support.wiping import secret_array
from .operands import Integers, Residues
from .packed import Octets as Octets

BitOrder: TypeAlias = Literal["little", "big"]

# Base-3 digits go five to a byte.
TRITS_PER_BYTE = 5
TRIT_BYTE_LIMIT = 3**TRITS_PER_BYTE
TRIT_PLACES = 3 ** np.arange(TRITS_PER_BYTE)
_TRITS_OF_BYTE = (np.arange(TRIT_BYTE_LIMIT)[:, None] // TRIT_PLACES % 3).astype(np.uint8)


def octets(data: bytes) -> Octets:
    return np.frombuffer(data, np.uint8)


def packed_size(count: int, width: int) -> int:
    return (count * width + 7) // 8


def pack(values: Integers, width: int, order: BitOrder) -> Octets:
    """Pack values below 2^width, for a width of at most 16. Spare bits are zero.

    Private keys pass through here, so every array is wiped.
    """
    count = values.shape[-1]
    groups = (count + 7) // 8
    fields = _grouped(values, groups, 8)
    data, part = _zeros((*fields.shape[:-1], width)), _zeros(fields.shape[:-1])
    for field, byte, shift in _overlaps(width, order):
        data[..., byte] |= _shifted(fields[..., field], shift, part)
    packed: Octets = secret_array((*values.shape[:-1], packed_size(count, width)), np.uint8)
    packed[...] = _ungrouped(data, packed.shape[-1])
    return packed


def unpack(data: Octets, count: int, width: int, order: BitOrder) -> Residues:
    """Return the first `count` fields. Bytes missing at the end count as zero."""
    groups = (count + 7) // 8
    grouped = _grouped(data[..., : groups * width], groups, width)
    fields = np.zeros((*grouped.shape[:-1], 8), np.uint16)
    for field, byte, shift in _overlaps(width, order):
        fields[..., field] |= _shifted(grouped[..., byte], -shift)
    return _ungrouped(fields, count) & np.uint16((1 << width) - 1)


def spare_bits(data: Octets, count: int, width: int, order: BitOrder) -> Octets:
    """Return the bits of the last byte that belong to no field."""
    spare = -count * width % 8
    mask = (1 << spare) - 1
    return data[..., -1] & np.uint8(mask if order == "big" else mask << (8 - spare))


def trit_bytes(n: int) -> int:
    """The number of bytes that hold `n` trits."""
    return -(-n // TRITS_PER_BYTE)


def unpack_trits(data: Octets) -> Octets:
    """Five base-3 digits from each byte below 243, least significant first."""
    return _TRITS_OF_BYTE.take(data, axis=0).reshape(*data.shape[:-1], -1)


def _overlaps(width: int, order: BitOrder) -> Iterator[tuple[int, int, int]]:
    """Eight fields fill `width` bytes. Yield each field, a byte it touches, and its shift there."""
    for field in range(8):
        start, stop = field * width, (field + 1) * width
        for byte in range(start // 8, (stop + 7) // 8):
            yield field, byte, start - 8 * byte if order == "little" else 8 * (byte + 1) - stop


def _shifted(values: Residues, left: int, out: Residues | None = None) -> Residues:
    shift = np.left_shift if left >= 0 else np.right_shift
    shifted: Residues = shift(values, np.uint16(abs(left)), out=out)
    return shifted


def _zeros(shape: tuple[int, ...]) -> Residues:
    zeros: Residues = secret_array(shape, np.uint16)
    zeros.fill(0)
    return zeros


def _grouped(values: Integers, groups: int, size: int) -> Residues:
    padded = _zeros((*values.shape[:-1], groups * size))
    padded[..., : values.shape[-1]] = values
    return padded.reshape(*values.shape[:-1], groups, size)


def _ungrouped(values: Residues, count: int) -> Residues:
    *batch, groups, size = values.shape
    return values.reshape(*batch, groups * size)[..., :count]
