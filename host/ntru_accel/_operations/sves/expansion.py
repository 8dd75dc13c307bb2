"""What SVES derives by hashing: the blinding polynomial from a seed, and the mask from R.

Both reject some of their input, so a row can run out of hash blocks. That is very rare; the whole
batch is then done again with one more block, which changes nothing for the other rows.
"""

from __future__ import annotations

import hashlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..operands import Residues, Small, Sparse, from_factors
from ..packing import TRIT_BYTE_LIMIT, Octets, octets, pack, trit_bytes, unpack, unpack_trits
from .parameters import ParameterSet, Stream, Suite


def blinding_polynomials(suite: Suite, seeds: Sequence[bytes]) -> Small:
    """Return r for each seed."""
    blocks = suite.parameters.index_blocks
    while (factors := _factors(suite, _index_draws(suite, seeds, blocks))) is None:
        blocks += 1
    return from_factors(factors)


def masks(suite: Suite, blinded: Residues) -> Octets:
    """Return N trits for each row of R."""
    parameters, dialect = suite.parameters, suite.dialect
    seeds = [row.tobytes() for row in pack(blinded & np.uint16(3), 2, dialect.bit_order)]
    needed = trit_bytes(parameters.n)
    blocks = parameters.mask_blocks
    while True:
        data = _hash_blocks(parameters, dialect.mask_stream, seeds, blocks).reshape(len(seeds), -1)
        chosen = _first(needed, data < TRIT_BYTE_LIMIT)
        if chosen is not None:
            return unpack_trits(data[chosen].reshape(-1, needed))[:, : parameters.n]
        blocks += 1


def _hash_blocks(
    parameters: ParameterSet, stream: Stream, seeds: Sequence[bytes], count: int
) -> Octets:
    """Return the first `count` blocks of each seed, with shape (seeds, count, digest size)."""
    new_hash = getattr(hashlib, parameters.hash_name)
    counters = [j.to_bytes(stream.counter_size, stream.counter_order) for j in range(count)]
    digests = []
    for seed in seeds:
        prefix = new_hash(new_hash(seed).digest() if stream.hashes_seed else seed)
        for counter in counters:
            block = prefix.copy()
            block.update(counter)
            digests.append(block.digest())
    return octets(b"".join(digests)).reshape(len(seeds), count, -1)


def _index_draws(suite: Suite, seeds: Sequence[bytes], block_count: int) -> Residues:
    """Return the generator's draws in order: an index below N, or N where one is rejected."""
    parameters = suite.parameters
    n, c = parameters.n, parameters.c
    blocks = _hash_blocks(parameters, suite.dialect.index_stream, seeds, block_count)
    if suite.dialect.reads_indices_backwards:
        data = _backwards(parameters, blocks)
    else:
        data = blocks.reshape(len(seeds), -1)
    values = unpack(data, 8 * data.shape[1] // c, c, "big")
    return np.where(values < parameters.index_limit, values % np.uint16(n), np.uint16(n))


def _backwards(parameters: ParameterSet, blocks: Octets) -> Octets:
    """Put the bits in the order in which libntru reads them.

    It takes the initial blocks as one little-endian integer and reads from the top. When fewer
    than c bits are left, the next block goes on top of them, so it is read before they are.
    """
    initial = blocks[:, : parameters.index_blocks].reshape(len(blocks), -1)
    bits = np.unpackbits(initial[:, ::-1], axis=1)
    for j in range(parameters.index_blocks, blocks.shape[1]):
        read = bits.shape[1] // parameters.c * parameters.c
        refill = np.unpackbits(blocks[:, j, ::-1], axis=1)
        bits = np.hstack([bits[:, :read], refill, bits[:, read:]])
    return np.packbits(bits, axis=1)


def _factors(suite: Suite, draws: Residues) -> list[Sparse] | None:
    """Give each factor in turn the next 2d distinct indices. None if a row runs out."""
    n = suite.parameters.n
    factors = []
    for d in suite.parameters.d:
        chosen = _first(2 * d, _is_first_occurrence(draws) & (draws != n))
        if chosen is None:
            return None
        first, second = np.hsplit(draws[chosen].reshape(-1, 2 * d), 2)
        factors.append(
            Sparse(second, first) if suite.dialect.draws_minus_first else Sparse(first, second)
        )
        # Everything up to a row's last chosen draw is spent.
        spent = np.logical_or.accumulate(chosen[:, ::-1], axis=1)[:, ::-1]
        draws = np.where(spent, np.uint16(n), draws)
    return factors


def _is_first_occurrence(values: Residues) -> NDArray[np.bool_]:
    """Mark the entries whose value does not occur earlier in their row."""
    rows, columns = values.shape
    # A stable sort keeps equal values in their order, so the first of each run came first.
    places = np.argsort(values, axis=1, kind="stable") + columns * np.arange(rows)[:, None]
    ordered = values.take(places)
    starts_run = np.ones(values.shape, np.bool_)
    starts_run[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    marks = np.empty(values.size, np.bool_)
    marks[places] = starts_run
    return marks.reshape(values.shape)


def _first(count: int, marked: NDArray[np.bool_]) -> NDArray[np.bool_] | None:
    """Keep the first `count` marks of each row. None if a row has fewer."""
    rank = np.cumsum(marked, axis=1, dtype=np.uint16)
    return marked & (rank <= count) if (rank[:, -1] >= count).all() else None
