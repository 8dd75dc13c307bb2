"""SVES between its products, in NumPy: the reference for the native code. A row is an operation.

M  = b || length || message || zeros          b is random
t  = M as trits, two for every three bits
r  = the blinding polynomial of OID || message || b || the start of h
R  = r*h mod q                                `blinded`
m' = t + mask(R) mod 3                        `masked`
e  = R + m' mod q
"""

from __future__ import annotations

import enum
import os
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..._support.wiping import secret_array
from ..operands import Residues, Small
from ..packed import Octets, Packed
from ..packing import octets, pack, spare_bits, unpack
from ..randomness import fill
from .expansion import blinding_polynomials, masks
from .key_formats import KeyFault
from .parameters import Q_BITS, Q, Suite

Verdicts: TypeAlias = "NDArray[np.bool_]"

Fault = enum.IntFlag("Fault", "A B C D E F G RAN_OUT")
"""The checks that docs/sves.md lists, as in host/native/sves_steps.hpp."""


class Steps:
    """Each step sets a bit in a row's `faults` for each check that it fails."""

    def __init__(self, suite: Suite) -> None:
        self.suite = suite

    def draw(self, h: Residues, messages: Packed, bs: Octets) -> tuple[Small, Octets]:
        """Return r, which is bound to the message, b and the key; and the faults."""
        suite = self.suite
        size = suite.parameters.db // 8
        start = pack(h[..., :size], Q_BITS, suite.dialect.bit_order)[..., :size]
        endings = np.hstack([bs, np.broadcast_to(start, (len(bs), size))])
        pairs = zip(messages.strings(), endings, strict=True)
        seeds = [suite.parameters.oid + message + ending.tobytes() for message, ending in pairs]
        return blinding_polynomials(suite, seeds), np.zeros(len(bs), np.uint8)

    def seal(
        self, h: Residues, messages: Packed, bs: Octets, blinded: Residues, faults: Octets
    ) -> Octets:
        """Return the ciphertexts."""
        suite = self.suite
        masked = _mod3(message_trits(suite, padded(suite, messages, bs)) + masks(suite, blinded))
        _note(faults, Fault.A, ~is_balanced(suite, masked))
        return ciphertext_bytes(suite, blinded, masked)

    def unpack(self, h: Residues, ciphertexts: Octets) -> tuple[Residues, Octets]:
        """Return e and the faults."""
        fields = self.suite.parameters.n, Q_BITS, self.suite.dialect.bit_order
        faults = np.zeros(len(ciphertexts), np.uint8)
        _note(faults, Fault.G, spare_bits(ciphertexts, *fields) != 0)
        return unpack(ciphertexts, *fields), faults

    def open(
        self, h: Residues, e: Residues, masked: Residues, faults: Octets
    ) -> tuple[Packed, Residues, Small]:
        """Return the candidate messages, R, and the r that each candidate gives."""
        suite, trits = self.suite, masked.astype(np.uint8)
        blinded = (e - _lift(suite, trits)) & np.uint16(Q - 1)
        t = _mod3(trits + np.uint8(3) - masks(suite, blinded))

        groups = np.uint8(3) * t[:, 0:-1:2] + t[:, 1::2]
        plain = pack(groups & np.uint8(7), 3, suite.dialect.bit_order)
        stated_lengths, body = plain[:, suite.b_size], plain[:, suite.b_size + 1 :]
        lengths = np.minimum(stated_lengths, suite.max_message_size)
        is_padding = np.arange(body.shape[1]) >= lengths[:, None]
        _note(faults, Fault.A, ~is_balanced(suite, trits))
        _note(faults, Fault.B, _count(groups == 8) != 0)
        _note(faults, Fault.C, stated_lengths != lengths)
        _note(faults, Fault.D, _count(is_padding & (body != 0)) != 0)
        if not suite.sum_limit:
            _note(faults, Fault.F, t[:, -1] != 0)

        messages = (body * ~is_padding)[:, : suite.max_message_size]
        candidates = Packed(messages, lengths.astype(np.int32))
        return candidates, blinded, self.draw(h, candidates, plain[:, : suite.b_size])[0]

    def confirm(self, blinded: Residues, again: Residues, faults: Octets) -> None:
        _note(faults, Fault.E, _count(again != blinded) != 0)

    def randomise(self, rows: Octets) -> None:
        """Fill a contiguous matrix with this system's randomness."""
        fill(rows, os.urandom)

    def read_publics(self, packed: Octets) -> tuple[Residues, Octets]:
        """From the bytes after each public key's header, return its h and its `KeyFault`s."""
        fields = self.suite.parameters.n, Q_BITS, self.suite.dialect.bit_order
        h, faults = unpack(packed, *fields), np.zeros(len(packed), np.uint8)
        _note(faults, KeyFault.PADDING, spare_bits(packed, *fields) != 0)
        _note(faults, KeyFault.CONSTANT, (h == h[:, :1]).all(axis=1))
        _note(faults, KeyFault.SUM, ~np.isin(h.sum(axis=1) % Q, (0, 3)))
        return h, faults

    def check_public(self, packed: bytes) -> int:
        """The faults of one key."""
        return int(self.read_publics(octets(packed)[np.newaxis])[1][0])

    def pack_public(self, h: Residues) -> bytes:
        return pack(h, Q_BITS, self.suite.dialect.bit_order).tobytes()


def padded(suite: Suite, messages: Packed, bs: Octets) -> Octets:
    """Return M."""
    plain: Octets = secret_array((len(bs), suite.text_size), np.uint8)
    start, end = suite.b_size + 1, suite.b_size + 1 + messages.data.shape[1]
    plain[:, : start - 1], plain[:, start - 1] = bs, messages.lengths
    plain[:, start:end], plain[:, end:] = messages.data, 0
    return plain


def message_trits(suite: Suite, plain: Octets) -> Octets:
    """Return t. Three bits of value v give v div 3 and v mod 3; the odd last trit is 0."""
    n = suite.parameters.n
    groups = unpack(plain, n // 2, 3, suite.dialect.bit_order).astype(np.uint8)
    t = np.zeros((len(plain), n), np.uint8)
    t[:, 0:-1:2] = groups // np.uint8(3)
    t[:, 1::2] = _mod3(groups)
    return t


def is_balanced(suite: Suite, masked: Octets) -> Verdicts:
    """The dm0 test, or the sum rule's."""
    if suite.sum_limit:
        is_small: Verdicts = np.abs(_signed_sum(masked)) <= suite.sum_limit
        return is_small
    rarest = np.min([_count(masked == trit) for trit in range(3)], axis=0)
    verdicts: Verdicts = rarest >= suite.parameters.dm0
    return verdicts


def ciphertext_bytes(suite: Suite, blinded: Residues, masked: Octets) -> Octets:
    e = (blinded + _lift(suite, masked)) & np.uint16(Q - 1)
    return pack(e, Q_BITS, suite.dialect.bit_order)


def _lift(suite: Suite, trits: Octets) -> Residues:
    """Map 0, 1 and 2 to the residues that the dialect adds to R."""
    lifted = trits.astype(np.uint16)
    lifted += (lifted >> np.uint16(1)) * np.uint16((suite.dialect.trit_two - 2) % Q)
    if suite.sum_limit:
        lifted[:, -1] = -_signed_sum(trits) % Q
    return lifted


def _signed_sum(trits: Octets) -> NDArray[np.int32]:
    """Of all but the last trit of each row, with 2 as -1."""
    return _count(trits[:, :-1] == 1).astype(np.int32) - _count(trits[:, :-1] == 2)


def _mod3(values: Octets) -> Octets:
    """NumPy vectorises division by a constant, but not the remainder."""
    return values - values // np.uint8(3) * np.uint8(3)


def _count(flags: Verdicts) -> Residues:
    """Count along each row. Unlike `any` and `all`, this never stops at the first difference."""
    counts: Residues = flags.sum(axis=1, dtype=np.uint16)
    return counts


def _note(faults: Octets, fault: int, failed: Verdicts) -> None:
    faults |= failed * np.uint8(fault)
