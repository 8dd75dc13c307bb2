"""The rotor in hls/engines/rotor."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..._operations.operands import ProductForm, Sparse
from ..._operations.product import Multiplier, Product
from ..._support.errors import InvalidInput, Unsupported
from ..boards import Area
from ..calls import Words
from ..counting import (
    DEEP_CHANNEL_WORDS,
    FILTER_GROUP,
    HOP_CLOCKS,
    bram18,
    ceil_div,
    filter_delay,
    logic,
    multiplexer_luts,
)
from ..engine import Choices, setting
from .products import ProductEngine, two_operands
from .products.commands import SKIP, Columns, entries_of, every_entry
from .products.timing import arrival, call_clocks

_LARGEST_ARRAY = 1024  # that Vitis partitions into registers
_PIPELINE_BOUND = 64
_UNLOAD_STEPS = 3  # From the last move to the first sum: the turn, the product and its word.

_WIDEST_FILTER_BUS = 128
_FIRST_PROTOCOL_WITH_FILTER = 2
_TRIT_BITS = 2

_POSITION = np.uint16(SKIP)  # All of the field's bits.


@dataclass(frozen=True, kw_only=True)
class RotorEngine(ProductEngine):
    name = "rotor"
    folder = "engines/rotor"

    n: int = setting(range(16, _LARGEST_ARRAY), tag="-{}", slot="max_n")
    shift: int = setting(range(1, _LARGEST_ARRAY), 1, tag="-s{}")
    padded: bool = setting((False, True), False, tag="-padded")
    mod3: str = setting(("table", "folding"), "table", tag="-{}")
    datapath: str = setting(("ring", "filter"), "ring", tag="-{}")

    def __post_init__(self) -> None:
        super().__post_init__()
        largest = min(self.n, _LARGEST_ARRAY - self.n)
        if self.shift > largest:
            raise InvalidInput(
                f"shift must be at most {largest} for n = {self.n}, not {self.shift}"
            )
        if self._is_filter and (self.shift != 1 or self.padded):
            raise InvalidInput('a filter has no shift or padding: those need datapath = "ring"')
        if self._is_filter and self.bus_bits > _WIDEST_FILTER_BUS:
            raise InvalidInput(
                f"bus_bits must be at most {_WIDEST_FILTER_BUS} for a filter, not {self.bus_bits}: "
                'it gives one coefficient a clock. A wider bus needs datapath = "ring"'
            )

    def as_built(self, protocol_version: int) -> RotorEngine:
        """Builds of `rotor-509` from before the filter have the ring, and run the same products."""
        datapath = self.datapath if protocol_version >= _FIRST_PROTOCOL_WITH_FILTER else "ring"
        return dataclasses.replace(super().as_built(protocol_version), datapath=datapath)

    @property
    def _is_filter(self) -> bool:
        return self.datapath == "filter"

    @property
    def graph(self) -> str:
        return f"{self.folder}/filter/graph.hpp" if self._is_filter else super().graph

    @property
    def constant_time(self) -> bool:
        return self.padded or self.shift == 1

    def checked_weights(self, product: Product, r: Multiplier) -> tuple[int, ...]:
        weights = super().checked_weights(product, r)
        if isinstance(r, Sparse) and _repeats_an_index(r):
            raise Unsupported("takes a ternary r, so no index may be repeated")
        return weights

    def shape_exceeded(self, n: int, weights: Sequence[int]) -> str | None:
        if n != self.n:
            return f"takes only N = {self.n}, not {n}"
        if len(weights) != 1:
            return "takes a ternary r, not a product form"
        return None

    def floor(self, n: int, weights: Sequence[int]) -> int:
        if limit := self.shape_exceeded(n, weights):
            raise Unsupported(limit)
        return self._padded_clocks(weights[0]) if self.constant_time else weights[0]

    def _padded_clocks(self, weight: int) -> int:
        """The most clocks that any r of this weight takes. An empty list is sent as one skip."""
        terms = max(1, weight)
        return terms + (self.n - terms) // self.shift

    def clock_bound(self, n: int, weights: Sequence[int]) -> int:
        # A key, a list, an addend and a result each cross the bus.
        bound = self._padded_clocks(weights[0]) + 4 * self.words(n) + _PIPELINE_BOUND
        # A filter's sums leave only once all of r is in.
        return bound + (n + _PIPELINE_BOUND) * self._is_filter

    def encode(self, product: Product) -> Words:
        assert not isinstance(product.r, ProductForm)
        count, writer = product.count, self.writer(product)
        if self._is_filter:
            return two_operands.encode(writer, _TRIT_BITS if self.packs else None)
        if product.hides_weight and isinstance(product.r, np.ndarray):
            terms = every_entry(product.r[..., ::-1], count, np.zeros(product.n, np.uint16))
        else:
            terms = _run_lengths(entries_of(product.r, count))
        load = [writer.header("load"), *writer.operand(product.h)]
        header = writer.header("product", entries=terms.shape[1])
        each = [header, *self.payload(terms, filler=SKIP), *writer.addend()]
        if product.h.ndim == 1:
            return writer.frame([Columns(1, load), Columns(count, each)])
        return writer.frame([Columns(count, load + each)])

    def cpp_design(self) -> str:
        shared = f"{self.bus_bits}, {self.coefficient_bits}, Mod3By{self.mod3.capitalize()}"
        if self._is_filter:
            return f"rotor::FilterDesign<{self.n}, {shared}>"
        return f"rotor::Design<{self.n}, {self.shift}, {str(self.padded).lower()}, {shared}>"

    @classmethod
    def sweep_axes(cls, n: int, q: int) -> dict[str, Choices]:
        # Above 2N, decryption's product of two ternary polynomials cannot wrap.
        bits = max(q - 1, 2 * n).bit_length()
        return {
            "n": [n],
            "shift": [1, 2, 4, 8, 16],
            "padded": [False, True],
            "datapath": ["ring", "filter"],
            "bus_bits": [64, 128, 256, 512],
            "coefficient_bits": [bits],
        }

    def steady_clocks(
        self, n: int, weights: Sequence[int], result_bits: int, key_per_operation: bool
    ) -> float:
        if self._is_filter:
            return n + FILTER_GROUP - 1
        terms, words = max(1, weights[0]), self.words(n)
        key, key_header = (words, 1) if key_per_operation else (0, 0)
        return max(
            key + self._turning_clocks(weights[0]),
            key_header + key + 1 + terms,  # The lister.
            key_header + key + 1 + self.words(terms) + words,  # The command bus.
        )

    def clocks_alone(self, n: int, weights: Sequence[int]) -> float:
        words = self.words(n)
        if self._is_filter:
            lanes = ceil_div(n, FILTER_GROUP) * FILTER_GROUP
            first_operands = two_operands.first_read(words) + 1
            first_sum = first_operands + filter_delay(lanes) + HOP_CLOCKS  # Through the filler.
            # Here the finisher takes a value a clock, and still whole rows.
            return call_clocks(first_sum + words * self.slots - 1)
        # BEGIN, the load and the list's header come before its first term.
        first_move = arrival(1 + (1 + words) + 1 + 1) + HOP_CLOCKS
        last_move = first_move + self._turning_clocks(weights[0]) - 1
        return call_clocks(last_move + _UNLOAD_STEPS + words - 1)

    def _turning_clocks(self, weight: int) -> float:
        if self.constant_time:
            return self._padded_clocks(weight)
        return self._mean_clocks(weight) if weight else 1  # A skip has a gap of one.

    def _mean_clocks(self, weight: int) -> float:
        """Over all r of this weight. Each gap exceeds k with chance C(N - k, w) / C(N, w)."""
        k = np.arange(self.n - weight)
        exceeds = np.cumprod(np.concatenate([[1.0], 1 - weight / (self.n - k)]))
        return weight * float(exceeds[:: self.shift].sum())

    def area_parts(self, family: str) -> dict[str, Area]:
        n, slots, bits = self.n, self.slots, self.coefficient_bits
        if self._is_filter:
            return self._filter_parts()
        payload = slots * max(bits, n.bit_length() + 2)
        channels = bram18(DEEP_CHANNEL_WORDS, slots * bits + 1)
        channels += bram18(DEEP_CHANNEL_WORDS, payload + 2 * n.bit_length() + 6)
        # Neighbouring lanes share their multiplexers, which makes a barrel of 4:1 stages.
        stages = ceil_div((self.shift - 1).bit_length(), 2)
        drain = slots * multiplexer_luts(self.words(n))
        return {
            "control": logic(700, 700),
            "bus": Area(lut=21 * slots * bits, ff=26 * slots * bits, bram18=channels, dsp=0),
            "lanes": logic(bits * (n + drain), bits * 3 * n),
            "shifter": logic(bits * n * stages, 0),
        }

    def _filter_parts(self) -> dict[str, Area]:
        slots, bits, groups = self.slots, self.coefficient_bits, ceil_div(self.n, FILTER_GROUP)
        # The addends, two pages of each operand, and the delay between h's two turns.
        pages = 2 << (self.words(self.n) - 1).bit_length()
        memories = bram18(DEEP_CHANNEL_WORDS, slots * bits + 1) + bram18(self.n - 1, bits)
        memories += bram18(pages, slots * bits) + bram18(pages, slots * _TRIT_BITS)
        lanes = groups * FILTER_GROUP
        return {
            "filter control": logic(800, 800),
            "filter bus": Area(lut=12 * slots * bits, ff=16 * slots * bits, bram18=memories, dsp=0),
            "filter": logic(bits * (lanes + groups), (bits + _TRIT_BITS) * lanes + bits * groups),
        }


def _repeats_an_index(r: Sparse) -> bool:
    rows = () if r.batch is None else (r.batch,)
    halves = [np.broadcast_to(half, (*rows, half.shape[-1])) for half in (r.plus, r.minus)]
    return bool(np.any(np.diff(np.sort(np.concatenate(halves, axis=-1))) == 0))


def _run_lengths(entries: Words) -> Words:
    """Order each row from its highest term down, and give each the number of zeros below it.

    A skip takes the place of one of those zeros. A row's skips stand for its lowest zeros, so that
    each lies directly above another entry, as the rotor assumes.
    """
    count, weight = entries.shape
    if weight == 0:
        return np.full((count, 1), SKIP, np.uint16)
    ascending = np.take_along_axis(entries, np.argsort(entries & _POSITION, axis=1), axis=1)
    positions = (ascending & _POSITION).astype(np.int32)
    is_term = positions != SKIP
    skips = weight - np.count_nonzero(is_term, axis=1, keepdims=True)

    rank = np.arange(weight)
    zeros_under = positions - rank
    skips_under = np.minimum(zeros_under, skips)
    runs = np.diff(zeros_under - skips_under, axis=1, prepend=0).astype(np.uint16)

    terms = np.full((count, weight), SKIP, np.uint16)
    places = weight - 1 - (rank + skips_under)
    terms[np.nonzero(is_term)[0], places[is_term]] = (ascending & ~_POSITION | runs)[is_term]
    return terms
