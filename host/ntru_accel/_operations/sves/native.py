"""SVES in host/native: how a suite is described to it, and how it is called."""

from __future__ import annotations

import ctypes
import functools
import math
import os
from collections.abc import Callable
from ctypes import c_char_p, c_size_t
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from ..._support.wiping import secret_array
from ..._tools import native
from ..._tools.hashes import Hash, hash_named
from ..._tools.native import Rows, reading, writing
from ..operands import Residues, Small, Sparse, from_factors
from ..packed import Octets, Packed
from ..product import Centre, arrays_of
from .chances import index_draws, mask_bytes
from .key_formats import Layout, SecretForm
from .model import Steps
from .parameters import ParameterSet, Q, Stream, Suite

# An operation always hashes so many blocks that needing more has at most the chance 2^-128. Its
# index generator and its mask have half of that each.
_OVERRUN = 2.0**-129

_SEED_SIZE = 32

NO_INVERSE = 1 << 4
"""From `NativeSteps.generate`. Below it, bit i is a tie in the labels of polynomial i."""


def _sizes(names: str) -> list[tuple[str, type[c_size_t]]]:
    return [(name, c_size_t) for name in names.split()]


class _Suite(ctypes.Structure):
    """`Suite` of host/native/sves_suite.hpp."""

    _fields_ = (
        ("hash", Hash),
        *_sizes("n factors"),
        ("d", c_size_t * 3),
        *_sizes("g_plus g_minus product_terms dm0 sum_limit c index_blocks"),
        *_sizes("oid b_size h_start_size max_message_size big_order"),
        ("index_stream", c_size_t * 3),
        *_sizes("reads_indices_backwards draws_minus_first"),
        ("mask_stream", c_size_t * 3),
        *_sizes("trit_two half_positive index_draws mask_blocks"),
    )


class _Batch(ctypes.Structure):
    """`Batch` of host/native/sves_batches.hpp."""

    _fields_ = (
        *_sizes("count variable_time"),
        *[(name, Rows) for name in ("h", "secret", "bs", "messages", "lengths", "ciphertexts")],
        *[(name, Rows) for name in ("faults", "dense", "blinded", "products", "indices")],
    )


# What each function of host/native/sves_batches.hpp reads, and what it writes.
_STAGES = {
    "encrypt": ("h bs messages lengths", "ciphertexts faults"),
    "decrypt": ("h secret ciphertexts", "messages lengths faults"),
    "draw": ("h bs messages lengths", "indices faults"),
    "seal": ("h bs messages lengths products", "ciphertexts faults"),
    "unpack": ("h ciphertexts", "dense faults"),
    "open": ("h dense products", "messages lengths blinded indices faults"),
    "confirm": ("blinded products", "faults"),
}
_SIGNATURES: native.Signatures = {
    **dict.fromkeys(_STAGES, (_Suite, _Batch)),
    "stretch": (c_char_p, Rows),
    "generate": (_Suite, Rows, Rows, Rows),
    "read_private": (_Suite, c_size_t, c_char_p, c_size_t, c_char_p, Rows),
    "read_publics": (_Suite, c_size_t, Rows, Rows, Rows),
    "check_public": (_Suite, c_char_p),
    "pack_public": (_Suite, Rows, c_char_p),
    "encrypt_one": (_Suite, c_char_p, c_char_p, c_char_p, c_size_t, c_char_p),
    "decrypt_one": (_Suite, c_char_p, Rows, c_char_p, c_char_p),
}
_FORMS = get_args(SecretForm)
_VECTORS = ("lengths", "faults", "indices")


def library() -> native.Library:
    return native.library("sves", _SIGNATURES)


@functools.cache
def _fields_of(stage: str, suite: Suite) -> list[tuple[Callable[..., Rows], str, type, int]]:
    """How a stage uses each of its arrays: with its name, its type and its width for one item."""
    weight = 2 * sum(suite.parameters.d)
    kinds = {
        **dict.fromkeys(("h", "dense", "blinded", "products"), (np.uint16, suite.parameters.n)),
        **dict.fromkeys(("secret", "indices"), (np.uint16, weight)),
        "bs": (np.uint8, suite.b_size),
        "messages": (np.uint8, suite.max_message_size),
        "lengths": (np.int32, 1),
        "ciphertexts": (np.uint8, suite.ciphertext_size),
        "faults": (np.uint8, 1),
    }
    uses = zip((reading, writing), _STAGES[stage], strict=True)
    return [(use, field, *kinds[field]) for use, fields in uses for field in fields.split()]


@functools.cache
def description(suite: Suite) -> _Suite:
    parameters, dialect = suite.parameters, suite.dialect
    hashing = hash_named(parameters.hash_name)

    def stream(of: Stream) -> tuple[int, ...]:
        return of.hashes_seed, of.counter_size, of.counter_order == "big"

    return _Suite(
        hash=hashing,
        n=parameters.n,
        factors=len(parameters.d),
        d=parameters.d,
        g_plus=parameters.dg + dialect.g_surplus,
        g_minus=parameters.dg,
        product_terms=parameters.product_terms,
        dm0=parameters.dm0,
        sum_limit=suite.sum_limit,
        c=parameters.c,
        index_blocks=parameters.index_blocks,
        oid=parameters.oid_value,
        b_size=suite.b_size,
        h_start_size=parameters.db // 8,
        max_message_size=suite.max_message_size,
        big_order=dialect.bit_order == "big",
        index_stream=stream(dialect.index_stream),
        reads_indices_backwards=dialect.reads_indices_backwards,
        draws_minus_first=dialect.draws_minus_first,
        mask_stream=stream(dialect.mask_stream),
        trit_two=dialect.trit_two % Q,
        half_positive=dialect.centre is Centre.HALF_POSITIVE,
        index_draws=index_draws(parameters, _OVERRUN),
        mask_blocks=math.ceil(mask_bytes(parameters, _OVERRUN) / hashing.size),
    )


class NativeSteps(Steps):
    """The library, set up for one suite. Raises one of `native.UNAVAILABLE` if there is none."""

    def __init__(self, suite: Suite) -> None:
        super().__init__(suite)
        self._n = suite.parameters.n
        self._weight = 2 * sum(suite.parameters.d)
        self._library = library()
        self._described = description(suite)

    def encrypt(
        self, h: Residues, messages: Packed, bs: Octets, ciphertexts: Octets, variable_time: bool
    ) -> Octets:
        """A whole attempt, its product included. Return the faults."""
        faults = np.empty(len(bs), np.uint8)
        self._stage("encrypt", faults, messages, variable_time, h=h, bs=bs, ciphertexts=ciphertexts)
        return faults

    def decrypt(
        self, h: Residues, f: Small, ciphertexts: Octets, candidates: Packed, variable_time: bool
    ) -> Octets:
        """A whole decryption, its products included. Return the faults."""
        faults = secret_array(len(ciphertexts), np.uint8)
        operands = {"h": h, "secret": flat_indices(f)}
        self._stage(
            "decrypt", faults, candidates, variable_time, ciphertexts=ciphertexts, **operands
        )
        return faults

    def draw(self, h: Residues, messages: Packed, bs: Octets) -> tuple[Small, Octets]:
        faults = np.empty(len(bs), np.uint8)
        indices = secret_array(len(bs) * self._weight, np.uint16)
        self._stage("draw", faults, messages, h=h, bs=bs, indices=indices)
        return small_of(self.suite.parameters, indices, len(bs)), faults

    def seal(
        self, h: Residues, messages: Packed, bs: Octets, blinded: Residues, faults: Octets
    ) -> Octets:
        ciphertexts = secret_array((len(bs), self.suite.ciphertext_size), np.uint8)  # Some fail.
        self._stage("seal", faults, messages, h=h, bs=bs, products=blinded, ciphertexts=ciphertexts)
        return ciphertexts

    def unpack(self, h: Residues, ciphertexts: Octets) -> tuple[Residues, Octets]:
        count = len(ciphertexts)
        e, faults = secret_array((count, self._n), np.uint16), secret_array(count, np.uint8)
        self._stage("unpack", faults, h=h, ciphertexts=ciphertexts, dense=e)
        return e, faults

    def open(
        self, h: Residues, e: Residues, masked: Residues, faults: Octets
    ) -> tuple[Packed, Residues, Small]:
        """R takes the place of e."""
        count, size = len(e), self.suite.max_message_size
        candidates = Packed(secret_array((count, size), np.uint8), secret_array(count, np.int32))
        indices = secret_array(count * self._weight, np.uint16)
        operands = {"dense": e, "products": masked, "blinded": e, "indices": indices}
        self._stage("open", faults, candidates, h=h, **operands)
        return candidates, e, small_of(self.suite.parameters, indices, count)

    def confirm(self, blinded: Residues, again: Residues, faults: Octets) -> None:
        self._stage("confirm", faults, blinded=blinded, products=again)

    def _stage(
        self,
        name: str,
        faults: Octets,
        messages: Packed | None = None,
        variable_time: bool = False,
        /,
        **arrays: NDArray[Any],
    ) -> None:
        count, arrays["faults"], rows = len(faults), faults, {}
        if messages is not None:
            arrays["messages"], arrays["lengths"] = messages.data, messages.lengths
        for use, field, dtype, width in _fields_of(name, self.suite):
            shape = (count * width,) if field in _VECTORS else (count, width)
            rows[field] = use(arrays[field], dtype, (width,) if field == "secret" else shape)
        self._library.call(name, self._described, _Batch(count, variable_time, **rows))

    def randomise(self, rows: Octets) -> None:
        """Asking the operating system for every byte would cost a sixth of a key."""
        room = writing(rows.reshape(-1), np.uint8, (rows.size,))
        self._library.call("stretch", os.urandom(_SEED_SIZE), room)

    def generate(self, labels: Octets) -> tuple[int, Small, Residues]:
        """Return the faults, then F and h, which are junk if there is any.

        `labels` has 4N bytes for each factor of F, and then for g.
        """
        size = 4 * self._n * (len(self.suite.parameters.d) + 1)
        indices, h = secret_array(self._weight, np.uint16), np.empty(self._n, np.uint16)
        outputs = writing(indices, np.uint16, indices.shape), writing(h, np.uint16, h.shape)
        faults = self._library.call(
            "generate", self._described, reading(labels, np.uint8, (size,)), *outputs
        )
        return faults, small_of(self.suite.parameters, indices), h

    def read_private(self, layout: Layout, data: bytes, packed_h: bytes) -> tuple[int, Residues]:
        """Return the `KeyFault`s of a private key with that public key, and F's indices."""
        assert (len(data), len(packed_h)) == (layout.size, self.suite.ciphertext_size)
        indices = secret_array(self._weight, np.uint16)
        stored = _FORMS.index(layout.secret_form), data, layout.secret_offset, packed_h
        room = writing(indices, np.uint16, indices.shape)
        return self._library.call("read_private", self._described, *stored, room), indices

    def read_publics(self, packed: Octets) -> tuple[Residues, Octets]:
        count = len(packed)
        h, faults = secret_array((count, self._n), np.uint16), np.empty(count, np.uint8)
        outputs = writing(h, np.uint16, h.shape), writing(faults, np.uint8, (count,))
        keys = reading(packed, np.uint8, (count, self.suite.ciphertext_size))
        self._library.call("read_publics", self._described, count, keys, *outputs)
        return h, faults

    def check_public(self, packed: bytes) -> int:
        assert len(packed) == self.suite.ciphertext_size
        return self._library.call("check_public", self._described, packed)

    def pack_public(self, h: Residues) -> bytes:
        packed, public = bytes(self.suite.ciphertext_size), reading(h, np.uint16, (self._n,))
        self._library.call("pack_public", self._described, public, packed)
        return packed


def small_of(parameters: ParameterSet, indices: Residues, *count: int) -> Small:
    """A view of each factor's +1 indices and then its -1 indices: vectors, or `count` rows."""
    factors, rows = [], math.prod(count)
    for d in parameters.d:
        halves = indices[: 2 * d * rows].reshape(2, *count, d)
        factors.append(Sparse._trusted(halves[0], halves[1], parameters.n - 1))
        indices = indices[2 * d * rows :]
    return from_factors(factors)


def flat_indices(secret: Small) -> Residues:
    halves = arrays_of(secret)
    return np.concatenate(halves, out=secret_array(sum(map(len, halves)), np.uint16))
