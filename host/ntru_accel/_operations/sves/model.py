"""SVES encryption and decryption, on a non-empty batch with one row for each operation.

M  = b || length || message || zeros          b is random
t  = M as trits, two for every three bits
r  = the blinding polynomial of OID || message || b || the start of h
R  = r*h mod q                                `blinded`
m' = t + mask(R) mod 3                        `masked`
e  = R + m' mod q
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..._runtime.device import Device
from ..operands import Residues
from ..product import Product
from .expansion import blinding_polynomials, masks
from .packing import Octets, octets, pack, packed_size, spare_bits, unpack
from .parameters import Q_BITS, Q, Suite
from .small import Small

Verdicts: TypeAlias = "NDArray[np.bool_]"


def attempt(
    suite: Suite, h: Residues, messages: Sequence[bytes], bs: Sequence[bytes], device: Device
) -> tuple[Octets, Verdicts]:
    """Encrypt messages of a valid length. A row that fails the dm0 test needs a fresh b."""
    blinded = blind(suite, h, messages, bs, device)
    masked = _mod3(message_trits(suite, padded(suite, messages, bs)) + masks(suite, blinded))
    return ciphertext_bytes(suite, blinded, masked), is_balanced(suite, masked)


def decrypt_unchecked(
    suite: Suite, h: Residues, secret: Small, ciphertexts: Sequence[bytes], device: Device
) -> tuple[list[bytes], dict[str, Verdicts]]:
    """Run every step on every row, valid or not. Return the candidates and each check's verdicts.

    The ciphertexts have been cut to size. Neither result may leave the package: both are oracles
    for the private key.
    """
    n, order = suite.parameters.n, suite.dialect.bit_order
    data = _matrix(ciphertexts, suite.ciphertext_size)
    e = unpack(data, n, Q_BITS, order)

    # f*e = 3 r*g + m' + 3 F*m' is small enough not to wrap modulo q, and it is m' modulo 3.
    recover = Product.checked(
        e, secret, Q, add=e, triple=True, centre=suite.dialect.centre, secret=True
    )
    masked = device._run(recover).astype(np.uint8)
    blinded = (e - _lift(suite, masked)) & np.uint16(Q - 1)
    t = _mod3(masked + np.uint8(3) - masks(suite, blinded))

    groups = np.uint8(3) * t[:, 0:-1:2] + t[:, 1::2]
    plain = pack(groups & np.uint8(7), 3, order)
    stated_lengths, body = plain[:, suite.b_size], plain[:, suite.b_size + 1 :]
    lengths = np.minimum(stated_lengths, suite.max_message_size)
    bs = [row.tobytes() for row in plain[:, : suite.b_size]]
    messages = [row[:length].tobytes() for row, length in zip(body, lengths.tolist(), strict=True)]
    is_padding = np.arange(body.shape[1]) >= lengths[:, None]

    return messages, {
        "A": is_balanced(suite, masked),
        "B": _count(groups == 8) == 0,
        "C": stated_lengths == lengths,
        "D": _count(is_padding & (body != 0)) == 0,
        "E": _count(blind(suite, h, messages, bs, device) != blinded) == 0,
        "F": t[:, -1] == 0,
        "G": spare_bits(data, n, Q_BITS, order) == 0,
    }


def blind(
    suite: Suite, h: Residues, messages: Sequence[bytes], bs: Sequence[bytes], device: Device
) -> Residues:
    """Return R = r*h, where r is bound to the message, b and the key."""
    oid = suite.parameters.oid
    h_start = pack(h, Q_BITS, suite.dialect.bit_order)[: suite.parameters.db // 8].tobytes()
    seeds = [oid + message + b + h_start for message, b in zip(messages, bs, strict=True)]
    return device._run(Product.checked(h, blinding_polynomials(suite, seeds), Q, secret=True))


def padded(suite: Suite, messages: Sequence[bytes], bs: Sequence[bytes]) -> Octets:
    """Return M."""
    rows = [b + bytes([len(message)]) + message for message, b in zip(messages, bs, strict=True)]
    return _matrix(rows, packed_size(suite.parameters.n // 2, 3))


def message_trits(suite: Suite, plain: Octets) -> Octets:
    """Return t. Three bits of value v give v div 3 and v mod 3; the odd last trit is 0."""
    n = suite.parameters.n
    groups = unpack(plain, n // 2, 3, suite.dialect.bit_order).astype(np.uint8)
    t = np.zeros((len(plain), n), np.uint8)
    t[:, 0:-1:2] = groups // np.uint8(3)
    t[:, 1::2] = _mod3(groups)
    return t


def is_balanced(suite: Suite, masked: Octets) -> Verdicts:
    """The dm0 test."""
    rarest = np.min([_count(masked == trit) for trit in range(3)], axis=0)
    verdicts: Verdicts = rarest >= suite.parameters.dm0
    return verdicts


def ciphertext_bytes(suite: Suite, blinded: Residues, masked: Octets) -> Octets:
    e = (blinded + _lift(suite, masked)) & np.uint16(Q - 1)
    return pack(e, Q_BITS, suite.dialect.bit_order)


def _lift(suite: Suite, trits: Octets) -> Residues:
    """Map 0, 1 and 2 to the residues that the dialect adds to R."""
    lifted = trits.astype(np.uint16)
    return lifted + (lifted >> np.uint16(1)) * np.uint16((suite.dialect.trit_two - 2) % Q)


def _mod3(values: Octets) -> Octets:
    """NumPy vectorises division by a constant, but not the remainder."""
    return values - values // np.uint8(3) * np.uint8(3)


def _count(flags: Verdicts) -> Residues:
    """Count along each row. Unlike `any` and `all`, this never stops at the first difference."""
    counts: Residues = flags.sum(axis=1, dtype=np.uint16)
    return counts


def _matrix(rows: Sequence[bytes], size: int) -> Octets:
    return octets(b"".join([row.ljust(size, b"\0") for row in rows])).reshape(-1, size)
