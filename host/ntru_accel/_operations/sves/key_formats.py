"""Keys as bytes. Counts, N and q are big-endian 16-bit numbers.

    libntru     public    N || q || h
                private   N || q || flags || for each factor: count || count || indices
    reference   public    01 03 || OID || h
                private   02 03 || OID || h || F, as indices or as trits

A factor's +1 indices come before its -1 indices. Up to 0.4, libntru gave each index 16 bits: the
form "wide". strongSwan's keys are the reference's. Errors here never quote a key's contents.
"""

from __future__ import annotations

import enum
import functools
import struct
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from ..._support.derived import derived
from ..._support.errors import InvalidInput
from ..._support.wiping import secret_array
from .. import packing
from ..operands import Integers, Residues, Small, Sparse, factors_of, from_factors
from ..packing import BitOrder, Octets, octets, pack, packed_size, spare_bits, trit_bytes, unpack
from .parameters import LIBNTRU, Q_BITS, REFERENCE, SETS, Dialect, ParameterSet, Q, Suite

SecretForm: TypeAlias = Literal["blocks", "indices", "trits", "wide"]

_COUNTS = struct.Struct(">HH")


class KeyFault(enum.IntEnum):
    """What can be wrong with a key's fields, as the bits of host/native/sves_keys.hpp."""

    COUNTS = 1
    TRIT_BYTE = 2
    PADDING = 4
    RANGE = 8
    REPEAT = 16
    CONSTANT = 32
    """h is one value throughout."""
    SUM = 64
    """f(1) = 1, so h(1) = 3 g(1), and g(1) is 0 or 1. This h sums to something else."""
    NO_PAIR = 128

    def error(self, parameters: ParameterSet) -> InvalidInput:
        """For the import of a private key."""
        if self >= KeyFault.CONSTANT:
            return InvalidInput("the keys do not match: they are not a pair, or one is corrupt")
        counts = ", ".join(map(str, parameters.d))
        cause = {
            KeyFault.COUNTS: f"{parameters.name} needs counts of {counts} for both +1 and -1",
            KeyFault.TRIT_BYTE: f"a byte of trits exceeds {packing.TRIT_BYTE_LIMIT - 1}",
            KeyFault.PADDING: "its padding is not zero",
            KeyFault.RANGE: f"an index exceeds the limit of {parameters.n - 1}",
            KeyFault.REPEAT: "an index is repeated",
        }[self]
        return InvalidInput(f"the key is corrupt: {cause}")


@dataclass(frozen=True)
class Layout:
    """One way to store a key: a fixed header, then h or F or both."""

    suite: Suite
    header: bytes
    holds_h: bool
    secret_form: SecretForm | None

    @property
    def kind(self) -> str:
        return "public" if self.secret_form is None else "private"

    @derived
    def secret_offset(self) -> int:
        return len(self.header) + (self.suite.ciphertext_size if self.holds_h else 0)

    @derived
    def size(self) -> int:
        return self.secret_offset + _secret_size(self.suite.parameters, self.secret_form)

    def in_dialect(self, dialect: Dialect) -> Layout:
        """The same bytes, as a key of a dialect that the caller has named."""
        if (dialect == LIBNTRU) != (self.suite.dialect == LIBNTRU):
            raise InvalidInput(
                f"this {self.kind} key has the format of the {self.suite.dialect.name} dialect, "
                f"not that of {dialect.name}"
            )
        return replace(self, suite=Suite(self.suite.parameters, dialect))

    def encode(self, h: Residues, secret: Small | None = None) -> bytes:
        pieces: list[bytes | memoryview] = [self.header]
        if self.holds_h:
            pieces.append(pack(h, Q_BITS, self.suite.dialect.bit_order).data)
        if secret is not None:
            pieces += _encode_secret(self.suite.parameters, self.secret_form, factors_of(secret))
        return b"".join(pieces)

    def decode_secret(self, data: bytes) -> Small:
        """The model's way, whose time depends on the key."""
        parameters, packed = self.suite.parameters, data[self.secret_offset :]
        if self.secret_form == "blocks":
            return from_factors(_decode_blocks(parameters, packed))
        if self.secret_form == "wide":
            return from_factors(_decode_wide(parameters, packed))
        if self.secret_form == "indices":
            return from_factors(_decode_indices(parameters, packed))
        return _decode_trits(parameters, packed)


@functools.cache
def public_layout(suite: Suite) -> Layout:
    if suite.dialect == LIBNTRU:
        return Layout(suite, struct.pack(">HH", suite.parameters.n, Q), True, None)
    return Layout(suite, b"\x01\x03" + suite.parameters.oid, True, None)


@functools.cache
def private_layout(suite: Suite) -> Layout:
    """The layout that the dialect's own library writes."""
    parameters = suite.parameters
    if suite.dialect == LIBNTRU:
        flags = 0x07 if parameters.is_product_form else 0x03
        return Layout(suite, struct.pack(">HHB", parameters.n, Q, flags), False, "blocks")
    trits_are_shorter = _secret_size(parameters, "trits") < _secret_size(parameters, "indices")
    form: SecretForm = "trits" if trits_are_shorter else "indices"
    return Layout(suite, b"\x02\x03" + parameters.oid, True, form)


@functools.cache
def _all_layouts() -> list[Layout]:
    layouts = []
    for parameters in SETS:
        libntru, reference = Suite(parameters, LIBNTRU), Suite(parameters, REFERENCE)
        layouts += [public_layout(libntru), private_layout(libntru)]
        layouts += [public_layout(reference), private_layout(reference)]
        layouts.append(replace(private_layout(libntru), secret_form="wide"))
        # The reference also has tags that force either form of F.
        layouts.append(Layout(reference, b"\xff\x03" + parameters.oid, True, "indices"))
        if not parameters.is_product_form:
            layouts.append(Layout(reference, b"\xfe\x03" + parameters.oid, True, "trits"))
    return layouts


@functools.cache
def _layouts_by_size() -> dict[int, list[Layout]]:
    layouts = _all_layouts()
    return {each.size: [x for x in layouts if x.size == each.size] for each in layouts}


def layouts_fitting(data: bytes) -> list[Layout]:
    """The layouts with this header and size. Two only for libntru public keys that share an N."""
    return [x for x in _layouts_by_size().get(len(data), ()) if data.startswith(x.header)]


def has_header(data: bytes) -> bool:
    """Whether it begins as a key does, whatever its size."""
    return any(data.startswith(layout.header) for layout in _all_layouts())


def identify(
    data: bytes, kind: Literal["public", "private"], parameters: ParameterSet | None = None
) -> Layout:
    """Return the layout of a key that should be of this kind, and of this set if one is given."""
    fitting = layouts_fitting(data)
    if not fitting:
        raise InvalidInput(_describe_misfit(data, kind, parameters))
    if fitting[0].kind != kind:
        raise InvalidInput(f"expected a {kind} key, but this is a {fitting[0].kind} key")
    names = " or ".join(layout.suite.parameters.name for layout in fitting)
    if parameters is None:
        if len(fitting) > 1:
            raise InvalidInput(f"this {kind} key could be for {names}: name its parameter set")
        return fitting[0]
    for layout in fitting:
        if layout.suite.parameters == parameters:
            return layout
    raise InvalidInput(f"this {kind} key is for {names}, not {parameters.name}")


def _describe_misfit(data: bytes, kind: str, parameters: ParameterSet | None) -> str:
    begun = [x for x in _all_layouts() if x.kind == kind and data.startswith(x.header)]
    begun = [layout for layout in begun if layout.secret_form != "wide"]
    likely = [layout for layout in begun if layout.suite.parameters == parameters] or begun
    if not likely:
        return (
            f"not an SVES {kind} key: its {len(data)} bytes do not begin with the header of a "
            "known parameter set (N, q and flags for libntru; tag and OID for the reference)"
        )
    sizes = " or ".join(f"{layout.size} bytes for {layout.suite}" for layout in likely)
    return f"the {kind} key has {len(data)} bytes; expected {sizes}"


def _secret_size(parameters: ParameterSet, form: SecretForm | None) -> int:
    if form == "blocks":
        return sum(_block_size(parameters, d) for d in parameters.d)
    if form == "wide":
        return sum(_COUNTS.size + 4 * d for d in parameters.d)
    if form == "indices":
        return packed_size(2 * sum(parameters.d), parameters.index_bits)
    return trit_bytes(parameters.n) if form == "trits" else 0


def _block_size(parameters: ParameterSet, d: int) -> int:
    return _COUNTS.size + packed_size(2 * d, parameters.index_bits)


def _encode_secret(
    parameters: ParameterSet, form: SecretForm | None, factors: Sequence[Sparse]
) -> list[bytes | memoryview]:
    """Return the pieces. Those that are secret are views of arrays that get wiped."""

    def packed(these: Sequence[Sparse], order: BitOrder) -> memoryview:
        halves = [half for factor in these for half in (factor.plus, factor.minus)]
        indices = secret_array(sum(map(len, halves)), np.uint16)
        np.concatenate(halves, out=indices, casting="unsafe")
        if form == "wide":
            return indices.astype(">u2").view(np.uint8).data
        return pack(indices, parameters.index_bits, order).data

    if form == "trits":
        return [_encode_trits(parameters.n, factors[0]).data]
    if form == "indices":
        return [packed(factors, "big")]
    pieces: list[bytes | memoryview] = []
    for d, factor in zip(parameters.d, factors, strict=True):
        pieces += [_COUNTS.pack(d, d), packed([factor], "little")]
    return pieces


def _encode_trits(n: int, secret: Sparse) -> Octets:
    """Comparing every index with every place keeps the indices out of the addresses."""
    each = packing.TRITS_PER_BYTE
    places = np.arange(trit_bytes(n) * each, dtype=np.uint16).reshape(-1, each)
    terms = secret_array((2, len(secret.plus), *places.shape), np.uint8)
    for trit, half in enumerate((secret.plus, secret.minus), 1):
        np.equal(half[:, np.newaxis, np.newaxis], places, out=terms[trit - 1].view(np.bool_))
        terms[trit - 1] *= (trit * packing.TRIT_PLACES).astype(np.uint8)
    trits = terms.sum(axis=(0, 1), out=secret_array(places.shape, np.uint8), dtype=np.uint8)
    data: Octets = trits.sum(axis=1, out=secret_array(len(places), np.uint8), dtype=np.uint8)
    return data


def _decode_blocks(parameters: ParameterSet, data: bytes) -> list[Sparse]:
    factors = []
    for d in parameters.d:
        size = _block_size(parameters, d)
        block, data = data[:size], data[size:]
        _check_counts(parameters, _COUNTS.unpack_from(block), d)
        indices = _fields(parameters, block[_COUNTS.size :], 2 * d, parameters.index_bits, "little")
        factors.append(_factor(parameters, indices))
    return factors


def _decode_wide(parameters: ParameterSet, data: bytes) -> list[Sparse]:
    factors, words = [], np.frombuffer(data, ">u2").astype(np.uint16)
    for d in parameters.d:
        counts, indices, words = np.split(words, [2, 2 + 2 * d])
        _check_counts(parameters, tuple(counts), d)
        factors.append(_factor(parameters, indices))
    return factors


def _decode_indices(parameters: ParameterSet, data: bytes) -> list[Sparse]:
    ends = 2 * np.cumsum(parameters.d)
    indices = _fields(parameters, data, int(ends[-1]), parameters.index_bits, "big")
    return [_factor(parameters, part) for part in np.split(indices, ends[:-1])]


def _decode_trits(parameters: ParameterSet, data: bytes) -> Sparse:
    if max(data) >= packing.TRIT_BYTE_LIMIT:
        raise KeyFault.TRIT_BYTE.error(parameters)
    trits = packing.unpack_trits(octets(data))
    if trits[parameters.n :].any():
        raise KeyFault.PADDING.error(parameters)
    plus, minus = np.flatnonzero(trits == 1), np.flatnonzero(trits == 2)
    _check_counts(parameters, (len(plus), len(minus)), parameters.d[0])
    return Sparse(plus, minus)


def _check_counts(parameters: ParameterSet, counts: tuple[int, ...], d: int) -> None:
    if counts != (d, d):
        raise KeyFault.COUNTS.error(parameters)


def _factor(parameters: ParameterSet, indices: Integers) -> Sparse:
    if indices.max() >= parameters.n:
        raise KeyFault.RANGE.error(parameters)
    if len(np.unique(indices)) != len(indices):
        raise KeyFault.REPEAT.error(parameters)
    return Sparse(*np.split(indices, 2))


def _fields(
    parameters: ParameterSet, data: bytes, count: int, width: int, order: BitOrder
) -> Residues:
    if spare_bits(octets(data), count, width, order):
        raise KeyFault.PADDING.error(parameters)
    return unpack(octets(data), count, width, order)
