"""The vectorised building blocks against one-at-a-time definitions."""

import dataclasses
import hashlib
import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ntru_accel._operations.inverse import invert
from ntru_accel._operations.operands import factors_of
from ntru_accel._operations.packing import octets, pack, spare_bits, unpack
from ntru_accel._operations.sves.expansion import blinding_polynomials, masks
from ntru_accel._operations.sves.parameters import (
    LIBNTRU,
    REFERENCE,
    Suite,
    dialect_named,
    set_named,
)


@given(st.data(), st.integers(1, 16), st.sampled_from(["little", "big"]))
def test_packing(data, width, order):
    values = data.draw(st.lists(st.integers(0, 2**width - 1), min_size=1, max_size=40))
    count, spare = len(values), -len(values) * width % 8
    size = (count * width + spare) // 8
    if order == "little":
        number = sum(value << (width * i) for i, value in enumerate(values))
        filler = (2**spare - 1) << (width * count)
    else:
        number = sum(value << (width * i) for i, value in enumerate(reversed(values))) << spare
        filler = 2**spare - 1
    clean, dirty = (octets(x.to_bytes(size, order)) for x in (number, number | filler))

    assert pack(np.array(values), width, order).tolist() == clean.tolist()
    assert unpack(dirty, count, width, order).tolist() == values
    assert spare_bits(clean, count, width, order) == 0
    assert int(spare_bits(dirty, count, width, order)).bit_count() == spare


def libntru_draws(parameters, seed):
    blocks = (
        hashlib.new(parameters.hash_name, seed + j.to_bytes(2, "little")).digest()
        for j in itertools.count()
    )
    initial = b"".join(itertools.islice(blocks, parameters.index_blocks))
    unread, bits = int.from_bytes(initial, "little"), 8 * len(initial)
    while True:
        if bits < parameters.c:
            block = next(blocks)
            unread, bits = unread + (int.from_bytes(block, "little") << bits), bits + 8 * len(block)
        bits -= parameters.c
        value, unread = divmod(unread, 1 << bits)
        yield value


def reference_draws(parameters, seed):
    z = hashlib.new(parameters.hash_name, seed).digest()
    blocks = (
        hashlib.new(parameters.hash_name, z + j.to_bytes(4, "big")) for j in itertools.count()
    )
    bits = (bit for block in blocks for byte in block.digest() for bit in f"{byte:08b}")
    while True:
        yield int("".join(itertools.islice(bits, parameters.c)), 2)


@pytest.mark.parametrize("name", ["EES449EP1", "EES887EP1", "EES401EP2", "EES743EP1"])
@pytest.mark.parametrize("dialect", [LIBNTRU, REFERENCE], ids=["libntru", "reference"])
@pytest.mark.parametrize("index_blocks", [1, 3, 40])
def test_index_generator_also_when_it_runs_out_of_blocks(name, dialect, index_blocks, rng):
    parameters = dataclasses.replace(set_named(name), index_blocks=index_blocks)
    n, c = parameters.n, parameters.c
    seeds = [rng.bytes(20 + row) for row in range(8)]
    factors = factors_of(blinding_polynomials(Suite(parameters, dialect), seeds))

    for row, seed in enumerate(seeds):
        draws = (libntru_draws if dialect is LIBNTRU else reference_draws)(parameters, seed)
        indices = (value % n for value in draws if value < 2**c - 2**c % n)
        for d, factor in zip(parameters.d, factors, strict=True):
            taken = []
            while len(taken) < 2 * d:
                if (index := next(indices)) not in taken:
                    taken.append(index)
            halves = (
                (factor.minus, factor.plus) if dialect is LIBNTRU else (factor.plus, factor.minus)
            )
            assert np.hstack(halves)[row].tolist() == taken


def test_a_mask_that_runs_out_of_blocks_keeps_counting(dialect, rng):
    ample = set_named("EES439EP1")
    scant = dataclasses.replace(ample, mask_blocks=1)
    blinded = rng.integers(0, 2048, (20, ample.n), np.uint16)
    found, expected = (masks(Suite(x, dialect_named(dialect)), blinded) for x in (scant, ample))
    assert np.array_equal(found, expected)


def cyclic_product(a, b, q):
    return (sum(int(a[i]) * np.roll(b.astype(np.int64), i) for i in range(len(a))) % q).tolist()


@pytest.mark.parametrize("n", [1, 2, 6, 7])
def test_exactly_the_units_have_inverses(n):
    ring = [np.array(bits, np.uint16) for bits in itertools.product((0, 1), repeat=n)]
    one = [1] + [0] * (n - 1)
    for f in ring:
        inverses = [v.tolist() for v in ring if cyclic_product(f, v, 2) == one]
        found = invert(f, 2)
        assert ([] if found is None else [found.tolist()]) == inverses


@pytest.mark.parametrize("q", [2, 4, 32, 2048, 65536])
def test_inverses_lift_to_powers_of_two(q, rng):
    f = rng.integers(0, q, 107, np.uint16)
    f[0] ^= 1 - int(f.sum()) % 2  # Modulo 2, x^107 - 1 has only the factors x - 1 and the rest.
    assert cyclic_product(f, invert(f, q), q) == [1] + [0] * 106
