"""The sparse engine in hls/engines/sparse."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...._operations.operands import ProductForm
from ...._operations.product import Product
from ...._support.errors import InvalidInput
from ...boards import Area
from ...calls import Words
from ...counting import (
    DEEP_CHANNEL_WORDS,
    bram18,
    ceil_div,
    fewest_lanes,
    logic,
    lutram_luts,
    multiplexer_luts,
)
from ...engine import Choices, setting
from ..products import ProductEngine, commands
from ..products.commands import OF_INTERMEDIATE, SKIP, Block, Columns, entry_blocks, flagged
from ..products.timing import RAM_DISTANCE, arrival, call_clocks
from .layout import Layout
from .timing import halves_finisher, last_sum, steady_clocks

# More than a pass can wait for its list and its intermediate to settle.
_PASS_OVERHEAD_BOUND = 64
_START_STEPS = 3  # kStartSteps


@dataclass(frozen=True, kw_only=True)
class SparseEngine(ProductEngine):
    name = "sparse"
    folder = "engines/sparse"

    lanes: int = setting(range(4, 481), tag="-{}")
    taps: int = setting((1, 2, 4, 8), 1, tag="x{}")
    max_n: int = setting(range(16, 4096), 1499, tag="-n{}")
    ram: str = setting(("block", "lut"), "block", tag="-{}")

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_whole_words(self.lanes)
        if self.taps > self.slots:
            raise InvalidInput(
                f"taps must be at most {self.slots}, not {self.taps}: "
                f"a {self.bus_bits}-bit bus word holds {self.slots} values"
            )

    @property
    def layout(self) -> Layout:
        return Layout.of(self.lanes, self.slots, self.max_n, self.ram)

    def groups(self, entries: int) -> int:
        """Clocks for one block of a list. An empty list is sent as one group of skips."""
        return max(1, ceil_div(entries, self.taps))

    def shape_exceeded(self, n: int, weights: Sequence[int]) -> str | None:
        if n > self.max_n:
            return f"takes N up to {self.max_n}, not {n}"
        # As kMaxEntries in hls/shell/tokens.hpp. r2 and r3 share a list.
        capacity = max(1 << self.max_n.bit_length(), 2 * self.slots)
        longest = max(weights[0], sum(weights[1:]))
        if longest > capacity:
            return f"takes up to {capacity} indices in r, in r1, or in r2 and r3, not {longest}"
        return None

    def floor(self, n: int, weights: Sequence[int]) -> int:
        return sum(ceil_div(weight, self.taps) for weight in weights) * ceil_div(n, self.lanes)

    def clock_bound(self, n: int, weights: Sequence[int]) -> int:
        blocks = ceil_div(n, self.lanes) + 1
        passes = sum(blocks * self.groups(weight) + self.words(weight) for weight in weights)
        # A key, an intermediate, an addend and a result each cross a bus-wide path.
        transfers = 4 * self.words(n + self.lanes)
        return passes + transfers + self.lanes // n + 2 * _PASS_OVERHEAD_BOUND

    def encode(self, product: Product) -> Words:
        """A product has a front (its key, then r1*h) and a back (the pass that gives its result).

        A product form's back is sent after the next operation's front, which hides the time that
        the intermediate takes to reach the RAM. That needs a page for a second intermediate.
        """
        count, writer = product.count, self.writer(product)
        width = self.words(product.n) * self.slots
        one_key = product.h.ndim == 1
        operands, intermediates = self.layout.turns(
            product.n, is_product_form=isinstance(product.r, ProductForm), one_key=one_key
        )

        def headers(opcode: str, **fields: int) -> Words:
            cycle = [
                writer.header(
                    opcode,
                    operand=turn % operands,
                    intermediate=turn % intermediates,
                    **fields,
                )
                for turn in range(min(count, operands * intermediates))
            ]
            return np.array(cycle).take(np.arange(count) % len(cycle), axis=0)

        def pass_over(opcode: str, entries: list[Words], **fields: int) -> list[Words]:
            length = self.groups(sum(block.shape[-1] for block in entries)) * self.taps
            return [headers(opcode, entries=length, **fields), *self.payload(*entries, filler=SKIP)]

        load = [headers("load"), *writer.operand(product.h, width + self.lanes)]
        body = [Columns(1, _rows(load, slice(1)))] if one_key else []
        front = [] if one_key else load
        addend = writer.addend()

        if isinstance(product.r, ProductForm):
            r1, r2, r3 = map(entry_blocks, product.r.factors)
            of_t = [flagged(block, OF_INTERMEDIATE) for block in r2]
            fronts = [*front, *pass_over("factor", r1)]
            backs = [*pass_over("product", of_t + r3, reads_intermediate=True), *addend]
            if intermediates == 1:
                body.append(Columns(count, fronts + backs))
            else:
                body += [
                    Columns(1, _rows(fronts, slice(1))),
                    Columns(count - 1, _rows(fronts, slice(1, None)) + _rows(backs, slice(-1))),
                    Columns(1, _rows(backs, slice(-1, None))),
                ]
        else:
            entries = commands.list_blocks(product)
            body.append(Columns(count, [*front, *pass_over("product", entries), *addend]))
        return writer.frame(body)

    def cpp_design(self) -> str:
        return (
            f"sparse::Design<{self.lanes}, {self.taps}, {self.bus_bits}, {self.max_n}, "
            f"{self.coefficient_bits}, RamKind::k{self.ram.capitalize()}>"
        )

    @classmethod
    def sweep_axes(cls, n: int, q: int) -> dict[str, Choices]:
        # Never below the defaults, so that the chosen overlay runs every SVES set too.
        return {
            "lanes": sorted({8, 16, 32, 48, 64, 96, 128, 192, 256} | fewest_lanes(n, 384)),
            "taps": [1, 2, 4],
            "ram": ["block", "lut"],
            "max_n": [max(n, cls.max_n)],
            "bus_bits": [64, 128, 256, 512],
            "coefficient_bits": [max(q.bit_length() - 1, cls.coefficient_bits)],
        }

    def steady_clocks(
        self, n: int, weights: Sequence[int], result_bits: int, key_per_operation: bool
    ) -> float:
        return steady_clocks(self.layout, self.taps, result_bits, n, weights, key_per_operation)

    def clocks_alone(self, n: int, weights: Sequence[int]) -> float:
        pace = 2 if halves_finisher(self.layout, self.taps) else 1
        return call_clocks(self.last_sum_alone(n, weights, pace))

    def last_sum_alone(self, n: int, weights: Sequence[int], pace: int) -> int:
        """Its clock in a call of one product, whose list follows BEGIN and the continued key."""
        header = arrival(1 + (1 + self.words(n + self.lanes)) + 1)
        # Meanwhile the blocks' stride is reduced modulo N, which outlasts the load of a tiny ring.
        header = max(header, arrival(1) + self.lanes // n + _START_STEPS - RAM_DISTANCE)
        return header + last_sum(self.layout, self.taps, n, weights, pace)

    def area_parts(self, family: str) -> dict[str, Area]:
        lanes, taps, slots, bits = self.lanes, self.taps, self.slots, self.coefficient_bits
        layout, width = self.layout, slots * bits
        position_bits = self.max_n.bit_length()
        buffers = bram18(DEEP_CHANNEL_WORDS, width + 1)
        buffers += bram18(2 * (1 << position_bits) // slots, slots * (position_bits + 2))

        # As hls/lib/rotator.hpp: each stage takes a LUT and a flip-flop a bit. So do the
        # accumulators, and the closed block takes a flip-flop.
        rotator = sum(lanes + (1 << low) - 1 for low in range(1, layout.shift_bits, 2))
        tree = (taps - 1) * slots
        lut = taps * (rotator + lanes + slots * multiplexer_luts(lanes // slots)) + tree
        ff = taps * (rotator + 2 * lanes + slots) + tree

        finisher = (4 if halves_finisher(layout, taps) else 8) * width
        banks, rows = taps * layout.banks, layout.rows
        if self.ram == "block":
            ram = Area(lut=0, ff=0, bram18=banks * bram18(rows, width), dsp=0)
        else:
            ram = logic(banks * lutram_luts(rows, width, family), banks * width)
        return {
            "control": logic(700 + 70 * taps, 700 + 70 * taps),
            "bus": Area(lut=12 * width + finisher, ff=19 * width + finisher, bram18=buffers, dsp=0),
            "lanes": logic(bits * lut, bits * ff),
            "ram": ram,
        }


def _rows(blocks: Sequence[Block], rows: slice) -> list[Block]:
    return [block[rows] if block.ndim == 2 else block for block in blocks]
