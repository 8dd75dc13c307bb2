"""Design points of the sparse engine in hls/engines/sparse."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from ..._operations.product import Product
from ..._support.errors import InvalidInput
from ..boards import Area
from ..calls import Words
from ..counting import DEEP_CHANNEL_WORDS, bram18, ceil_div, logic, lutram_luts, multiplexer_luts
from ..overlay import Overlay, setting
from . import sparse_commands as wire
from .sparse_timing import steady_clocks

# More than a pass can wait for its list and its intermediate to settle.
_PASS_OVERHEAD_BOUND = 64


@dataclass(frozen=True, kw_only=True, repr=False)
class SparseOverlay(Overlay):
    engine: ClassVar[str] = "sparse"

    lanes: int = setting(range(4, 481), tag="-{}")
    taps: int = setting((1, 2, 4, 8), 1, tag="x{}")
    max_n: int = setting(range(16, 4096), 1499, tag="-n{}")
    ram: str = setting(("block", "lut"), "block", tag="-{}")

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
        # As kMaxEntries in hls/shell/tokens.hpp. r2 and r3 share a list.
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

    @classmethod
    def _sweep_axes(cls, n: int, q: int) -> dict[str, Sequence[int] | Sequence[str]]:
        # Never below the defaults, so that the chosen overlay runs every SVES set too.
        return {
            "lanes": [8, 16, 32, 48, 64, 96, 128, 192, 256],
            "taps": [1, 2, 4],
            "ram": ["block", "lut"],
            "max_n": [max(n, cls.max_n)],
            "bus_bits": [64, 128, 256, 512],
            "coefficient_bits": [max(q.bit_length() - 1, cls.coefficient_bits)],
        }

    def _steady_clocks(self, n: int, weights: Sequence[int], key_per_operation: bool) -> float:
        return steady_clocks(self, n, weights, key_per_operation)

    def _area_parts(self, family: str) -> dict[str, Area]:
        lanes, taps, slots, bits = self.lanes, self.taps, self._slots, self.coefficient_bits
        row, width = lanes + slots, slots * bits
        position_bits = self.max_n.bit_length()
        buffers = bram18(DEEP_CHANNEL_WORDS, width + 1)
        buffers += bram18(2 * (1 << position_bits) // slots, slots * (position_bits + 2))

        # As hls/engines/sparse/rotator.hpp: each stage takes a LUT and a flip-flop a bit.
        stages = [min(row, lanes + (1 << low) - 1) for low in range(1, (row - 1).bit_length(), 2)]
        rotators = taps * (sum(stages) + lanes)
        lut = rotators + taps * lanes + slots * multiplexer_luts(lanes // slots)
        ff = rotators + taps * row + (taps + 1) * lanes

        # Three operands and two intermediates, in a copy of the banks for each tap.
        banks = taps * (row // slots)
        rows = 5 * ceil_div(self._words(self.max_n + lanes), row // slots)
        if self.ram == "block":
            ram = Area(lut=0, ff=0, bram18=banks * bram18(rows, width), dsp=0)
        else:
            ram = logic(banks * lutram_luts(rows, width, family), banks * width)
        return {
            "control": logic(700 + 100 * taps, 600 + 100 * taps),
            "bus": Area(lut=18 * width, ff=17 * width, bram18=buffers, dsp=0),
            "lanes": logic(bits * lut, bits * ff),
            "ram": ram,
        }
