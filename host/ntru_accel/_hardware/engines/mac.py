"""The mac engine in hls/engines/mac."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ..._operations.product import Multiplier, Product
from ..boards import Area
from ..calls import Words
from ..counting import DEEP_CHANNEL_WORDS, FIFO_CLOCKS, bram18, ceil_div, logic, multiplexer_luts
from ..engine import Choices, setting
from .products import ProductEngine, two_operands
from .products.timing import RAM_DISTANCE, call_clocks

_PIPELINE_BOUND = 64
# From a fold's last turn to its first sum: kReadSteps, a FIFO, kSumSteps, the fold and its word.
_FOLD_STEPS = 2 + FIFO_CLOCKS + 3 + 2
_NARROWEST_DSP_PRODUCT = 9  # Yosys builds narrower ones from LUTs.


@dataclass(frozen=True, kw_only=True)
class MacEngine(ProductEngine):
    name = "mac"
    folder = "engines/mac"

    lanes: int = setting(range(4, 1025), tag="-{}")
    max_n: int = setting(range(16, 4096), 1499, tag="-n{}")

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_whole_words(self.lanes)

    def weights_of(self, r: Multiplier, q: int) -> tuple[int, ...]:
        return ()  # Nothing depends on them, so a secret r is not even counted.

    def shape_exceeded(self, n: int, weights: Sequence[int]) -> str | None:
        return f"takes N up to {self.max_n}, not {n}" if n > self.max_n else None

    def floor(self, n: int, weights: Sequence[int]) -> int:
        return n * ceil_div(n, self.lanes)

    def clock_bound(self, n: int, weights: Sequence[int]) -> int:
        # Two operands, an addend and a result each cross the bus.
        return self.floor(n, weights) + 4 * self.words(n) + _PIPELINE_BOUND

    def encode(self, product: Product) -> Words:
        return two_operands.encode(self.writer(product))

    def cpp_design(self) -> str:
        return f"mac::Design<{self.lanes}, {self.bus_bits}, {self.max_n}, {self.coefficient_bits}>"

    @classmethod
    def sweep_axes(cls, n: int, q: int) -> dict[str, Choices]:
        # Only the fewest lanes for a number of folds are worth having. The bus is never the limit.
        bus_bits, slots = 128, 8
        lanes = {slots * ceil_div(n, slots * folds) for folds in (1, 2, 3, 4, 6, 8, 12, 16, 32)}
        return {
            "lanes": sorted(lanes),
            "max_n": [max(n, cls.max_n)],
            "bus_bits": [bus_bits],
            "coefficient_bits": [max(q.bit_length() - 1, cls.coefficient_bits)],
        }

    def steady_clocks(
        self, n: int, weights: Sequence[int], result_bits: int, key_per_operation: bool
    ) -> float:
        words = self.words(n)
        loads = (2 if key_per_operation else 1) * (1 + words)
        return max(
            self.floor(n, weights),
            loads + 2 + words,  # The command bus.
            loads + RAM_DISTANCE,  # The feeder, which lets the RAM settle.
        )

    def clocks_alone(self, n: int, weights: Sequence[int]) -> float:
        last_turn = two_operands.first_read(self.words(n)) + self.floor(n, weights) - 1
        last_fold = self.words((n - 1) % self.lanes + 1)  # The others unload while the lanes turn.
        return call_clocks(last_turn + _FOLD_STEPS + last_fold - 1)

    def area_parts(self, family: str) -> dict[str, Area]:
        lanes, slots, bits = self.lanes, self.slots, self.coefficient_bits
        width = slots * bits
        # The addends, and two pages of each operand.
        memories = bram18(DEEP_CHANNEL_WORDS, width + 1)
        memories += 2 * bram18(2 << (self.words(self.max_n) - 1).bit_length(), width)
        drain = slots * multiplexer_luts(lanes // slots)

        # Two names, since the scale that is fitted to one says nothing of the other.
        if bits < _NARROWEST_DSP_PRODUCT:
            arithmetic = {"arithmetic": logic(lanes * bits * bits, 2 * lanes * bits)}
        else:
            # Yosys packs a DSP's adder and registers only on 7 series.
            unpacked = 0 if family == "xc7" else lanes * bits
            arithmetic = {"dsps": Area(lut=unpacked, ff=2 * unpacked, bram18=0, dsp=lanes)}
        return {
            "control": logic(700, 600),
            "bus": Area(lut=19 * width, ff=26 * width, bram18=memories, dsp=0),
            "lanes": logic(bits * (lanes + drain), 3 * bits * lanes),
            **arithmetic,
        }
