"""SVES in host/native: how a suite is described to it, and how it is called."""

from __future__ import annotations

import ctypes
import functools
import math
from collections.abc import Sequence
from ctypes import c_size_t
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from ..._support.wiping import secret_array
from ..._tools import native
from ..._tools.hashes import Hash, hash_named
from ..._tools.native import Rows, reading, writing
from ..operands import Residues, Sparse
from ..packed import Octets
from ..product import Centre, arrays_of
from .key_formats import KeyFault, Layout, SecretForm
from .packing import octets
from .parameters import ParameterSet, Q, Stream, Suite
from .small import TRIT_BYTE_LIMIT, Small, from_factors, trit_bytes

# An operation always hashes so many blocks that needing more has at most the chance 2^-128. Its
# index generator and its mask have half of that each.
_OVERRUN = 2.0**-129

NO_INVERSE = 1 << 4
"""From `Code.generate`. Below it, bit i is a tie in the labels of polynomial i."""


def _sizes(names: str) -> list[tuple[str, type[c_size_t]]]:
    return [(name, c_size_t) for name in names.split()]


class _Suite(ctypes.Structure):
    """`Suite` of host/native/sves_suite.hpp."""

    _fields_ = (
        ("hash", Hash),
        *_sizes("n factors"),
        ("d", c_size_t * 3),
        *_sizes("g_plus g_minus dm0 c index_blocks"),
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
    "generate": (_Suite, Rows, Rows, Rows),
    "read_secret": (_Suite, c_size_t, Rows, Rows),
    "is_pair": (_Suite, Rows, Rows),
}


@functools.cache
def _described(suite: Suite) -> _Suite:
    parameters, dialect = suite.parameters, suite.dialect
    hashing = hash_named(parameters.hash_name)
    mask_chances = [TRIT_BYTE_LIMIT / 256] * trit_bytes(parameters.n)

    def stream(of: Stream) -> tuple[int, ...]:
        return of.hashes_seed, of.counter_size, of.counter_order == "big"

    return _Suite(
        hash=hashing,
        n=parameters.n,
        factors=len(parameters.d),
        d=parameters.d,
        g_plus=parameters.dg + dialect.g_surplus,
        g_minus=parameters.dg,
        dm0=parameters.dm0,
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
        index_draws=_most_tries(_index_chances(parameters)),
        mask_blocks=math.ceil(_most_tries(mask_chances) / hashing.size),
    )


def _index_chances(parameters: ParameterSet) -> list[float]:
    """For each index of r, the chance that a draw is unbiased and new."""
    n, c = parameters.n, parameters.c
    unbiased = (1 << c) // n * n / (1 << c)
    return [unbiased * (n - taken) / n for d in parameters.d for taken in range(2 * d)]


def _most_tries(chances: Sequence[float]) -> int:
    """The tries after which each chance in turn has all but surely come up."""
    p = np.array(chances)
    waiting, tries = np.eye(1, len(p))[0], 0  # Entry i: the chance of exactly i successes so far.
    while waiting.sum() > _OVERRUN:
        successes = waiting * p
        waiting -= successes
        waiting[1:] += successes[:-1]
        tries += 1
    return tries


class Code:
    """The library, set up for one suite. Raises one of `native.UNAVAILABLE` if there is none."""

    def __init__(self, suite: Suite) -> None:
        self._suite, self._n = suite, suite.parameters.n
        self._weight = 2 * sum(suite.parameters.d)
        self._library = native.library("sves", _SIGNATURES)
        self._described = _described(suite)

    def stage(
        self, name: str, count: int, *, variable_time: bool = False, **arrays: NDArray[Any]
    ) -> None:
        """Run one of `_STAGES`, on those of the arrays that it uses."""
        suite, polynomials = self._suite, (np.uint16, (count, self._n))
        kinds: dict[str, tuple[type[np.generic], tuple[int, ...]]] = {
            "h": (np.uint16, (self._n,)),
            "secret": (np.uint16, (self._weight,)),
            "bs": (np.uint8, (count, suite.b_size)),
            "messages": (np.uint8, (count, suite.max_message_size)),
            "lengths": (np.int32, (count,)),
            "ciphertexts": (np.uint8, (count, suite.ciphertext_size)),
            "faults": (np.uint8, (count,)),
            "indices": (np.uint16, (count * self._weight,)),
            **dict.fromkeys(("dense", "blinded", "products"), polynomials),
        }
        rows = {
            field: use(arrays[field], *kinds[field])
            for use, fields in zip((reading, writing), _STAGES[name], strict=True)
            for field in fields.split()
        }
        self._library.call(name, self._described, _Batch(count, variable_time, **rows))

    def generate(self, labels: Octets) -> tuple[int, Small, Residues]:
        """Return the faults, then F and h, which are junk if there is any.

        `labels` has 4N bytes for each factor of F, and then for g.
        """
        size = 4 * self._n * (len(self._suite.parameters.d) + 1)
        indices, h = secret_array(self._weight, np.uint16), np.empty(self._n, np.uint16)
        outputs = writing(indices, np.uint16, indices.shape), writing(h, np.uint16, h.shape)
        faults = self._library.call(
            "generate", self._described, reading(labels, np.uint8, (size,)), *outputs
        )
        return faults, self._small(indices), h

    def read_secret(self, layout: Layout, data: bytes) -> Small:
        """As `layout.decode_secret`."""
        indices, size = secret_array(self._weight, np.uint16), layout.size - layout.secret_offset
        faults = self._library.call(
            "read_secret",
            self._described,
            get_args(SecretForm).index(layout.secret_form),
            reading(octets(data)[layout.secret_offset :], np.uint8, (size,)),
            writing(indices, np.uint16, indices.shape),
        )
        if faults:
            raise KeyFault(faults & -faults).error(self._suite.parameters)
        return self._small(indices)

    def is_pair(self, secret: Small, h: Residues) -> bool:
        indices = reading(flat_indices(secret), np.uint16, (self._weight,))
        public = reading(h, np.uint16, (self._n,))
        return bool(self._library.call("is_pair", self._described, indices, public))

    def _small(self, indices: Residues) -> Small:
        factors = []
        for d in self._suite.parameters.d:
            factors.append(Sparse._trusted(indices[:d], indices[d : 2 * d], self._n - 1))
            indices = indices[2 * d :]
        return from_factors(factors)


def flat_indices(secret: Small) -> Residues:
    halves = arrays_of(secret)
    return np.concatenate(halves, out=secret_array(sum(map(len, halves)), np.uint16))
