"""The parameter sets, the ways in which the dialects differ, and the sizes that follow."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

from ..._support.choices import checked_choice, checked_set_name
from ..._support.derived import derived
from ..packing import BitOrder, packed_size
from ..product import Centre

Q = 2048
Q_BITS = 11

LONGER_DATA = (
    ". For a file of any size, use `ntru-accel seal` with a key from `ntru-accel kem keygen`, "
    "or in Python kem.PublicKey.seal"
)


@dataclass(frozen=True)
class ParameterSet:
    name: str
    n: int
    d: tuple[int, ...]
    """How many +1s, and as many -1s, each factor of F and r has. Three factors: product form."""
    dg: int
    """How many -1s g has."""
    dm0: int
    """How often each of the three values must occur in the masked message."""
    db: int
    """Bits of randomness in an encryption, and bits of h in its seed."""
    c: int
    """Bits in a candidate index."""
    index_blocks: int
    """Hash blocks that the index generator starts with. libntru's output depends on this."""
    mask_blocks: int
    """Hash blocks that the mask starts with."""
    hash_name: str
    oid_value: int

    @derived
    def oid(self) -> bytes:
        return self.oid_value.to_bytes(3, "big")

    @derived
    def index_bits(self) -> int:
        return (self.n - 1).bit_length()

    @derived
    def index_limit(self) -> int:
        """Candidates from here up would favour the low indices."""
        return (1 << self.c) // self.n * self.n

    @derived
    def is_product_form(self) -> bool:
        return len(self.d) == 3

    @derived
    def product_terms(self) -> int:
        """How many terms a product form expands to, before any cancel. 0 for a ternary set."""
        return 4 * self.d[0] * self.d[1] + 2 * self.d[2] if self.is_product_form else 0


# fmt: off
SETS = (
    #            name             n  d             dg   dm0  db    c  blocks  hash      OID
    ParameterSet("EES401EP1",   401, (113,),       133, 113, 112, 11, 32,  9, "sha1",   0x000204),
    ParameterSet("EES449EP1",   449, (134,),       149, 134, 128,  9, 31,  9, "sha1",   0x000303),
    ParameterSet("EES677EP1",   677, (157,),       225, 157, 192, 11, 27,  9, "sha256", 0x000503),
    ParameterSet("EES1087EP2", 1087, (120,),       362, 120, 256, 13, 25, 14, "sha256", 0x000603),
    ParameterSet("EES541EP1",   541, (49,),        180,  49, 112, 12, 15, 11, "sha1",   0x000205),
    ParameterSet("EES613EP1",   613, (55,),        204,  55, 128, 11, 16, 13, "sha1",   0x000304),
    ParameterSet("EES887EP1",   887, (81,),        295,  81, 192, 10, 13, 12, "sha256", 0x000504),
    ParameterSet("EES1171EP1", 1171, (106,),       390, 106, 256, 12, 20, 15, "sha256", 0x000604),
    ParameterSet("EES659EP1",   659, (38,),        219,  38, 112, 11, 11, 14, "sha1",   0x000206),
    ParameterSet("EES761EP1",   761, (42,),        253,  42, 128, 12, 13, 16, "sha1",   0x000305),
    ParameterSet("EES1087EP1", 1087, (63,),        362,  63, 192, 13, 13, 14, "sha256", 0x000505),
    ParameterSet("EES1499EP1", 1499, (79,),        499,  79, 256, 13, 17, 19, "sha256", 0x000605),
    ParameterSet("EES401EP2",   401, (8, 8, 6),    133, 101, 112, 11, 10,  6, "sha1",   0x000210),
    ParameterSet("EES439EP1",   439, (9, 8, 5),    146, 112, 128,  9, 15,  6, "sha1",   0x000310),
    ParameterSet("EES593EP1",   593, (10, 10, 8),  197, 158, 192, 11, 12,  5, "sha256", 0x000510),
    ParameterSet("EES743EP1",   743, (11, 11, 15), 247, 204, 256, 13, 12,  7, "sha256", 0x000610),
    ParameterSet("EES443EP1",   443, (9, 8, 5),    148, 115, 128,  9,  8,  5, "sha256", 0x000311),
    ParameterSet("EES587EP1",   587, (10, 10, 8),  196, 157, 192, 11, 13,  7, "sha256", 0x000511),
)
# fmt: on


@dataclass(frozen=True)
class Stream:
    """How a seed becomes hash blocks: block j is H(seed || j), or H(H(seed) || j)."""

    hashes_seed: bool
    counter_size: int
    counter_order: Literal["little", "big"]


@dataclass(frozen=True)
class Dialect:
    name: str
    bit_order: BitOrder
    """For h, ciphertexts, R mod 4 and the padded message."""
    index_stream: Stream
    reads_indices_backwards: bool
    draws_minus_first: bool
    """Whether the first half of a factor's indices get -1."""
    mask_stream: Stream
    trit_two: int
    """What the value 2 in the masked message adds to R."""
    centre: Centre
    g_surplus: int
    """How many more +1s than -1s g has."""
    long_b_sets: tuple[str, ...]
    """The sets in which b has 32 bytes whatever db says."""
    sum_limits: tuple[tuple[str, int], ...] = ()
    """The sets that follow the sum rule, each with its `Suite.sum_limit`."""


LIBNTRU = Dialect(
    name="libntru",
    bit_order="little",
    index_stream=Stream(hashes_seed=False, counter_size=2, counter_order="little"),
    reads_indices_backwards=True,
    draws_minus_first=True,
    mask_stream=Stream(hashes_seed=True, counter_size=2, counter_order="big"),
    trit_two=2,
    centre=Centre.HALF_POSITIVE,
    g_surplus=0,
    long_b_sets=(),
)
REFERENCE = Dialect(
    name="reference",
    bit_order="big",
    index_stream=Stream(hashes_seed=True, counter_size=4, counter_order="big"),
    reads_indices_backwards=False,
    draws_minus_first=False,
    mask_stream=Stream(hashes_seed=True, counter_size=4, counter_order="big"),
    trit_two=-1,
    centre=Centre.HALF_NEGATIVE,
    g_surplus=1,
    long_b_sets=("EES443EP1", "EES587EP1"),
)
STRONGSWAN = replace(
    REFERENCE,
    name="strongswan",
    sum_limits=(("EES401EP2", 136), ("EES439EP1", 126), ("EES593EP1", 90), ("EES743EP1", 60)),
)
ALL_DIALECTS = (LIBNTRU, REFERENCE, STRONGSWAN)

PARAMETER_SETS = tuple(parameters.name for parameters in SETS)
DIALECTS = tuple(dialect.name for dialect in ALL_DIALECTS)


@dataclass(frozen=True)
class Suite:
    """A parameter set in one dialect. Sizes are in bytes."""

    parameters: ParameterSet
    dialect: Dialect

    @derived
    def b_size(self) -> int:
        return 32 if self.parameters.name in self.dialect.long_b_sets else self.parameters.db // 8

    @derived
    def sum_limit(self) -> int:
        """0, unless the sum rule holds: m' has N - 1 trits, and then minus their sum.

        That sum must lie within this limit of zero, in place of the dm0 test.
        """
        return dict(self.dialect.sum_limits).get(self.parameters.name, 0)

    @derived
    def max_message_size(self) -> int:
        """Each pair of trits carries three bits, less b and the length byte."""
        return 3 * (self.parameters.n - 1) // 16 - self.b_size - 1

    @derived
    def ciphertext_size(self) -> int:
        return packed_size(self.parameters.n, Q_BITS)

    @derived
    def text_size(self) -> int:
        """Of the padded text M."""
        return packed_size(self.parameters.n // 2, 3)

    def __hash__(self) -> int:
        return hash((self.parameters.name, self.dialect.name))  # Every native call looks it up.

    def __str__(self) -> str:
        return f"{self.parameters.name} ({self.dialect.name})"


def set_named(name: str) -> ParameterSet:
    return SETS[PARAMETER_SETS.index(checked_set_name(name, "parameter set", PARAMETER_SETS))]


def dialect_named(name: str) -> Dialect:
    return ALL_DIALECTS[DIALECTS.index(checked_choice(name, "dialect", DIALECTS))]


def rejection_hint(set_name: str, dialect: str) -> str:
    """For a key that may be strongSwan's, which its bytes cannot show."""
    if dialect == REFERENCE.name and set_name in dict(STRONGSWAN.sum_limits):
        return "; if strongSwan made it, give dialect='strongswan' or --dialect strongswan"
    return ""
