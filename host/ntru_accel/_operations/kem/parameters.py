"""The six parameter sets, and the sizes in bytes that follow from them."""

from __future__ import annotations

from dataclasses import dataclass

from ..._support.choices import checked_set_name
from ..._support.derived import derived
from ..._support.errors import InvalidInput

SECRET_SIZE = 32
"""Of a shared secret, and of the private key's rejection secret s."""
SORT_KEY_BITS = 30


@dataclass(frozen=True)
class Parameters:
    name: str
    n: int
    bits: int
    is_hrss: bool

    @derived
    def q(self) -> int:
        return 1 << self.bits

    @derived
    def weight(self) -> int:
        """The non-zero coefficients of g and m. HRSS fixes none."""
        return 0 if self.is_hrss else self.q // 8 - 2

    @derived
    def ternary_size(self) -> int:
        return (self.n + 3) // 5

    @derived
    def dense_size(self) -> int:
        """Of a public key, and of a ciphertext."""
        return (self.bits * (self.n - 1) + 7) // 8

    @derived
    def spare_bits(self) -> int:
        """At the top of their last byte."""
        return 8 * self.dense_size - self.bits * (self.n - 1)

    @derived
    def private_key_size(self) -> int:
        return 2 * self.ternary_size + self.dense_size + SECRET_SIZE

    @derived
    def coins_size(self) -> int:
        """The randomness for one pair of polynomials."""
        second_bits = 8 if self.is_hrss else SORT_KEY_BITS
        return self.n - 1 + (second_bits * (self.n - 1) + 7) // 8


_SETS = {
    each.name: each
    for each in (
        Parameters("ntruhps2048509", 509, 11, is_hrss=False),
        Parameters("ntruhps2048677", 677, 11, is_hrss=False),
        Parameters("ntruhps4096821", 821, 12, is_hrss=False),
        Parameters("ntruhps40961229", 1229, 12, is_hrss=False),
        Parameters("ntruhrss701", 701, 13, is_hrss=True),
        Parameters("ntruhrss1373", 1373, 14, is_hrss=True),
    )
}
PARAMETER_SETS = tuple(_SETS)

SET_NUMBERS = {
    "ntruhps2048509": 1,
    "ntruhps2048677": 2,
    "ntruhps4096821": 3,
    "ntruhrss701": 4,
    "ntruhps40961229": 5,
    "ntruhrss1373": 6,
}
"""They end Bouncy Castle's OIDs, and name the set in a sealed file."""
SEALED_MAGIC = b"NTRUSEAL"

KEY_SIZES = {
    **{each.dense_size: ("public", each) for each in _SETS.values()},
    **{each.private_key_size: ("private", each) for each in _SETS.values()},
}
"""Keys have no header, but no two kinds have the same size."""


def set_named(name: object) -> Parameters:
    return _SETS[checked_set_name(name, "KEM set", _SETS)]


def set_of_key(size: int, kind: str, name: str | None) -> Parameters:
    """The set of a "public" or "private" key of that size, checked against `name` if given."""
    wanted = None if name is None else set_named(name)
    found_kind, found = KEY_SIZES.get(size, (None, None))
    if found is not None and found_kind == kind and wanted in (None, found):
        return found
    sizes = [
        f"{each_size} for {each.name}"
        for each_size, (each_kind, each) in KEY_SIZES.items()
        if each_kind == kind and wanted in (None, each)
    ]
    looks = "" if found is None else f", the size of a {found_kind} key of {found.name}"
    raise InvalidInput(f"the {kind} key has {size} bytes{looks}; it must have {', '.join(sizes)}")
