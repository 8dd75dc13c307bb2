"""Design points of the sparse engine in hls/ntru/sparse."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from .._errors import InvalidInput
from .._ring.product import Product
from .._wire import sparse as wire
from .._wire.calls import Words
from .base import Overlay, ceil_div, setting

# More than a pass can wait for its list and its intermediate to settle.
_PASS_OVERHEAD_BOUND = 64


@dataclass(frozen=True, kw_only=True, repr=False)
class SparseOverlay(Overlay):
    engine: ClassVar[str] = "sparse"

    lanes: int = setting(range(4, 513))
    taps: int = setting((1, 2, 4, 8), 1)
    max_n: int = setting(range(16, 4096), 1499)
    ram: str = setting(("block", "lut"), "block")

    def __post_init__(self) -> None:
        super().__post_init__()
        word = f"a {self.bus_bits}-bit bus word holds {self._slots} values"
        if self.lanes % self._slots:
            raise InvalidInput(
                f"lanes must be a multiple of {self._slots}, not {self.lanes}: {word}"
            )
        if self.taps > self._slots:
            raise InvalidInput(f"taps must be at most {self._slots}, not {self.taps}: {word}")

    def _groups(self, entries: int) -> int:
        """Clocks for one block of a list. An empty list is sent as one group of skips."""
        return max(1, ceil_div(entries, self.taps))

    def _shape_exceeded(self, n: int, weights: Sequence[int]) -> str | None:
        if n > self.max_n:
            return f"takes N up to {self.max_n}, not {n}"
        # As kMaxEntries in hls/ntru/tokens.hpp. r2 and r3 share a list.
        capacity = max(1 << self.max_n.bit_length(), 2 * self._slots)
        longest = max(weights[0], sum(weights[1:]))
        if longest > capacity:
            return f"takes up to {capacity} indices in r, in r1, or in r2 and r3, not {longest}"
        return None

    def _floor(self, n: int, weights: Sequence[int]) -> int:
        return sum(ceil_div(weight, self.taps) for weight in weights) * ceil_div(n, self.lanes)

    def _clock_bound(self, n: int, weights: Sequence[int]) -> int:
        blocks = ceil_div(n, self.lanes) + 1
        passes = sum(blocks * self._groups(weight) + self._words(weight) for weight in weights)
        # A key, an intermediate, an addend and a result each cross a bus-wide path.
        transfers = 4 * self._words(n + self.lanes)
        return passes + transfers + self.lanes // n + 2 * _PASS_OVERHEAD_BOUND

    def _encode(self, product: Product) -> Words:
        return wire.encode(product, self)

    def _cpp_design(self) -> str:
        return (
            f"sparse::Design<{self.lanes}, {self.taps}, {self.bus_bits}, {self.max_n}, "
            f"{self.coefficient_bits}, RamKind::k{self.ram.capitalize()}>"
        )
