"""Cases for tests/native/replay.cpp, with the results that the NumPy model gives."""

import dataclasses
import enum
import functools
import itertools
import struct
from typing import get_args

import numpy as np

import ntru_accel as na
from ntru_accel._operations.inverse import invert
from ntru_accel._operations.operands import factors_of
from ntru_accel._operations.packed import Packed
from ntru_accel._operations.packing import octets, pack
from ntru_accel._operations.product import Centre, Product, arrays_of
from ntru_accel._operations.sves import key_pairs
from ntru_accel._operations.sves.key_formats import SecretForm, _all_layouts
from ntru_accel._operations.sves.native import NO_INVERSE, description, flat_indices
from ntru_accel._operations.sves.parameters import ALL_DIALECTS, SETS, Suite, set_named
from ntru_accel._targets.cpu import _CENTRES
from support import decrypt_unchecked, multiply, one_attempt, random_dense, random_multiplier

MODEL = na.open("numpy")
# In the order of `checks` in replay.cpp.
Kind = enum.Enum("Kind", "PRODUCT PACKING INVERSE KEY ENCRYPTION DECRYPTION FUZZ IMPORT", start=0)
# `Path` in replay.cpp.
WHOLE, STAGED, SPARSE, SINGLE = 1, 2, 4, 8
CONSTANT_TIME = WHOLE | STAGED | SINGLE


def case(kind, *fields):
    data = [struct.pack("<I", x) if isinstance(x, int) else x.tobytes() for x in fields]
    return bytes([kind.value]) + b"".join(struct.pack("<I", len(x)) + x for x in data)


def words_of(suite):
    words = np.frombuffer(bytes(description(suite)), np.uintp).astype(np.uint32)
    words[0] = 0  # The address of OpenSSL's function.
    return words


def products(rng):
    for n in (1, 2, 15, 16, 17, 63, 65, 113, 225, 509, 821):
        for q, centre in ((1 << 16, None), (2048, Centre.HALF_NEGATIVE), (2, Centre.HALF_POSITIVE)):
            # Indices 0 and N - 1 read the two ends of the rotations.
            ends = na.Sparse([0, n - 1], [n - 1, 0, 0])
            for r in (ends, random_multiplier(rng, n, [min(n, 7)] * 3), random_dense(rng, n)):
                h, add = random_dense(rng, n, 2, q)
                product = Product.checked(h, r, q, add, triple=q == 2048, centre=centre)
                settings = n, q, product.triple, _CENTRES[centre], len(factors_of(product.r))
                operands = product.h, product.add, *arrays_of(product.r)
                yield case(Kind.PRODUCT, *settings, *operands, multiply(MODEL, product))


def packings(rng):
    for width, order, count in itertools.product(range(1, 16), ("little", "big"), (1, 8, 13, 701)):
        values = rng.integers(0, 1 << width, count, np.uint16)
        yield case(Kind.PACKING, width, order == "big", values, pack(values, width, order))


def inverses(rng):
    for n in (1, 2, 7, 31, 32, 63, 64, 65, 127, 128, 509) * 8:
        a = rng.integers(0, 2048, n, np.uint16)
        inverse = invert(a, 2)
        yield case(Kind.INVERSE, a, a[:0] if inverse is None else inverse)


class Key:
    def __init__(self, suite, rng, paths=CONSTANT_TIME | SPARSE):
        self.suite, self.rng, self.paths, self.labels = suite, rng, paths, []
        self.secret, self.h = key_pairs.generate_in_model(suite, self._draw)

    def _draw(self, size):
        self.labels.append(self.rng.bytes(size))
        return self.labels[-1]

    def generations(self):
        """The labels that made the key, the same with a tie, and those of an f with no inverse."""

        def generation(labels, faults):
            fields = octets(b"".join(labels)), faults, flat_indices(self.secret), self.h
            return case(Kind.KEY, words_of(self.suite), *fields)

        count = len(self.suite.parameters.d) + 1
        *factors, g = self.labels[-count:]
        yield generation([*factors, g], 0)
        yield generation([*factors, g[:-4] + g[:4]], 1 << count - 1)
        if len(self.labels) > count:
            yield generation(self.labels[:count], NO_INVERSE)

    def imports(self):
        """In each of its forms: sound, for another h, and damaged."""
        for layout in _all_layouts():
            if layout.suite == self.suite and layout.secret_form and layout.header[0] != 0xFF:
                data = layout.encode(self.h, self.secret)
                yield self._import(layout, data, self.h)
                yield self._import(layout, data, np.roll(self.h, 1) ^ np.uint16(1))
                for place in (-1, -3, layout.secret_offset):
                    damaged = bytearray(data)
                    damaged[place] = 0xFF
                    yield self._import(layout, bytes(damaged), self.h)

    def _import(self, layout, data, h):
        try:
            secret = layout.decode_secret(data)
        except na.InvalidInput:
            expected = h[:0], 0
        else:
            expected = flat_indices(secret), key_pairs.is_pair(self.suite.parameters, secret, h)
        form = get_args(SecretForm).index(layout.secret_form)
        stored = octets(data[layout.secret_offset :])
        return case(Kind.IMPORT, words_of(self.suite), form, stored, h, *expected)

    def _case(self, kind, count, *fields, h=None):
        keys = self.h if h is None else h, flat_indices(self.secret)
        return case(kind, words_of(self.suite), count, *keys, *fields)

    def encryption(self, lengths, h=None):
        """Return the case, and the ciphertexts that passed the dm0 test."""
        messages = [self.rng.bytes(length) for length in lengths]
        bs = self.rng.integers(0, 256, (len(messages), self.suite.b_size), np.uint8)
        ciphertexts, balanced = one_attempt(self.suite, self.h if h is None else h, messages, bs)
        packed = Packed.of(messages, self.suite.max_message_size)
        fields = self.paths, bs, packed.data, packed.lengths, ciphertexts, ~balanced
        return self._case(Kind.ENCRYPTION, len(bs), *fields, h=h), ciphertexts[balanced]

    def decryption(self, ciphertexts):
        found, faults = decrypt_unchecked(self.suite, self.h, self.secret, ciphertexts, MODEL)
        fields = self.paths, ciphertexts, found.data, faults, found.lengths
        return self._case(Kind.DECRYPTION, len(found), *fields)

    def damaged(self, valid):
        flipped = valid.copy()
        flipped[-1] ^= 0x81
        noise = self.rng.integers(0, 256, len(valid), np.uint8)
        return np.array([flipped, noise, valid * 0, valid | 0xFF])

    def fuzz(self, valid, rounds):
        return self._case(Kind.FUZZ, 1, valid, rounds)


def suites(rng, fuzz_rounds, paths=CONSTANT_TIME | SPARSE):
    # With so few initial blocks, libntru's generator always refills.
    scant = [
        dataclasses.replace(set_named(name), index_blocks=blocks)
        for name in ("EES401EP1", "EES887EP1", "EES743EP1")
        for blocks in (1, 3)
    ]
    for parameters, dialect in itertools.product((*SETS, *scant), ALL_DIALECTS):
        if dialect.sum_limits and not Suite(parameters, dialect).sum_limit:
            continue  # It is the reference's.
        key = Key(Suite(parameters, dialect), rng, paths)
        most = key.suite.max_message_size
        encryption, valid = key.encryption([0, most, *rng.integers(1, most, 6)])
        yield from (*key.generations(), *key.imports(), encryption)
        yield key.encryption([most // 2])[0]  # Short batches have a product of their own.
        if dialect == ALL_DIALECTS[parameters.n % 4 // 2]:  # In half the suites: many keys.
            yield key.encryption([32] * 8, rng.integers(0, 2048, (8, parameters.n), np.uint16))[0]
        yield key.decryption(np.vstack([valid, key.damaged(valid[0])]))
        yield key.decryption(valid[:1])
        if parameters in SETS and fuzz_rounds:
            yield key.fuzz(valid[0], fuzz_rounds)

    # Modulo 2, x^31 - 1 has six factors of degree 5, so many an f has no inverse.
    toy = Suite(dataclasses.replace(SETS[0], n=31, d=(5,), dg=9, db=8), ALL_DIALECTS[0])
    keys = [Key(toy, rng) for _ in range(40)]
    assert any(len(key.labels) > 2 for key in keys)
    yield from (each for key in keys for each in key.generations())


@functools.cache
def all_cases(fuzz_rounds):
    rng = np.random.default_rng(6)
    return [*products(rng), *packings(rng), *inverses(rng), *suites(rng, fuzz_rounds)]
