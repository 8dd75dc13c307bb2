"""SVES in host/native: how a suite is described to it, and how it is called."""

from __future__ import annotations

import ctypes
import functools
import math
from collections.abc import Sequence
from ctypes import c_size_t
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._native import Rows
from .._native_hashes import Hash, hash_named
from .._ring.operands import Residues, Sparse
from .._ring.product import Centre, arrays_of
from ._packing import octets
from ._parameters import ParameterSet, Q, Stream, Suite
from ._small import TRIT_BYTE_LIMIT, Small, from_factors, trit_bytes

# Decryption always hashes so many blocks that needing more has at most the chance 2^-80.
_OVERRUN_BITS = 80


def _sizes(names: str) -> list[tuple[str, type[c_size_t]]]:
    return [(name, c_size_t) for name in names.split()]


class _Suite(ctypes.Structure):
    """`Suite` of host/native/sves_expansion.hpp."""

    _fields_ = (
        ("hash", Hash),
        *_sizes("n factors"),
        ("d", c_size_t * 3),
        *_sizes("g_plus g_minus dm0 c index_blocks"),
        *_sizes("oid b_size h_start_size max_message_size big_order"),
        ("index_stream", c_size_t * 3),
        *_sizes("reads_indices_backwards draws_minus_first"),
        ("mask_stream", c_size_t * 3),
        *_sizes("trit_two half_positive"),
        ("encryption", c_size_t * 2),
        ("decryption", c_size_t * 2),
    )


class _Batch(ctypes.Structure):
    """`Batch` of host/native/sves_batches.hpp."""

    _fields_ = (
        ("count", c_size_t),
        *[(name, Rows) for name in ("h", "secret", "bs", "messages", "lengths", "ciphertexts")],
        *[(name, Rows) for name in ("faults", "dense", "blinded", "products", "indices")],
    )


@functools.cache
def _described(suite: Suite) -> _Suite:
    parameters, dialect = suite.parameters, suite.dialect
    hashing = hash_named(parameters.hash_name)
    usual, ample = _efforts(parameters, hashing.size)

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
        encryption=usual,
        decryption=ample,
    )


def _efforts(parameters: ParameterSet, digest_size: int) -> list[tuple[int, int]]:
    """Index blocks and mask blocks: those that are needed on average, then all but always."""
    n, c = parameters.n, parameters.c
    unbiased = (1 << c) // n * n / (1 << c)
    index_chances = [unbiased * (n - taken) / n for d in parameters.d for taken in range(2 * d)]
    mask_chances = [TRIT_BYTE_LIMIT / 256] * trit_bytes(n)
    return [
        (math.ceil(draws * c / (8 * digest_size)), math.ceil(mask_bytes / digest_size))
        for draws, mask_bytes in zip(_tries(index_chances), _tries(mask_chances), strict=True)
    ]


def _tries(chances: Sequence[float]) -> tuple[float, float]:
    """Tries until each chance in turn has come up: their mean, and Chernoff's bound on them."""
    p = np.array(chances)
    z = 1 / (1 - p.min() * np.linspace(0.5, 0.999, 32))[:, None]
    log_moments = np.log(p * z / (1 - (1 - p) * z)).sum(axis=1)
    bounds = (log_moments + _OVERRUN_BITS * math.log(2)) / np.log(z[:, 0])
    return float((1 / p).sum()), math.ceil(bounds.min())


class Code:
    """The library, set up for one suite. Raises one of `_native.UNAVAILABLE` if there is none."""

    def __init__(self, suite: Suite) -> None:
        self._parameters = suite.parameters
        self._library = _native.library("sves")
        self._suite = _described(suite)

    def stage(self, name: str, count: int, **arrays: NDArray[Any]) -> None:
        """Run a function of host/native/sves_batches.hpp, which says what each reads and writes."""
        rows = {field: Rows(array) for field, array in arrays.items()}
        self._library.call(name, self._suite, _Batch(count, **rows))

    def generate(self, labels: bytes) -> tuple[Small, Residues] | None:
        """Return F and h, or None if ties or an f without an inverse call for more labels."""
        n, ds = self._parameters.n, self._parameters.d
        rest = np.empty(2 * sum(ds) + n, np.uint16)
        if not self._library.call("generate", self._suite, octets(labels), rest):
            return None
        factors = []
        for d in ds:
            factors.append(Sparse._trusted(rest[:d], rest[d : 2 * d], n - 1))
            rest = rest[2 * d :]
        return from_factors(factors), rest.copy()  # As a view, h would keep F within reach.


def flat_indices(secret: Small) -> Residues:
    return np.concatenate(arrays_of(secret))
