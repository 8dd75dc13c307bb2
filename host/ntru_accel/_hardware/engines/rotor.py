"""Design points of the rotor in hls/engines/rotor."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..._operations.operands import Sparse
from ..._operations.product import Multiplier, Product
from ..._support.errors import InvalidInput, Unsupported
from ..boards import Area
from ..calls import Words
from ..counting import DEEP_CHANNEL_WORDS, bram18, ceil_div, logic, multiplexer_luts
from ..overlay import Overlay, setting
from . import rotor_commands as wire

_LARGEST_ARRAY = 1024  # that Vitis partitions into registers
_PIPELINE_BOUND = 64


@dataclass(frozen=True, kw_only=True, repr=False)
class RotorOverlay(Overlay):
    engine: ClassVar[str] = "rotor"

    n: int = setting(range(16, _LARGEST_ARRAY), tag="-{}", slot="max_n")
    shift: int = setting(range(1, _LARGEST_ARRAY), 1, tag="-s{}")
    padded: bool = setting((False, True), False, tag="-padded")
    mod3: str = setting(("table", "folding"), "table", tag="-{}")

    def __post_init__(self) -> None:
        super().__post_init__()
        largest = min(self.n, _LARGEST_ARRAY - self.n)
        if self.shift > largest:
            raise InvalidInput(
                f"shift must be at most {largest} for n = {self.n}, not {self.shift}"
            )

    @property
    def constant_time(self) -> bool:
        return self.padded or self.shift == 1

    def _limit_exceeded(self, n: int, q: int, r: Multiplier) -> str | None:
        limit = super()._limit_exceeded(n, q, r)
        if limit is None and isinstance(r, Sparse) and _repeats_an_index(r):
            return "takes a ternary r, so no index may be repeated"
        return limit

    def _shape_exceeded(self, n: int, weights: Sequence[int]) -> str | None:
        if n != self.n:
            return f"takes only N = {self.n}, not {n}"
        if len(weights) != 1:
            return "takes a ternary r, not a product form"
        return None

    def _floor(self, n: int, weights: Sequence[int]) -> int:
        if limit := self._shape_exceeded(n, weights):
            raise Unsupported(f"overlay {self.name} {limit}")
        return self._padded_clocks(weights[0]) if self.constant_time else weights[0]

    def _padded_clocks(self, weight: int) -> int:
        """The most clocks that any r of this weight takes. An empty list is sent as one skip."""
        terms = max(1, weight)
        return terms + (self.n - terms) // self.shift

    def _clock_bound(self, n: int, weights: Sequence[int]) -> int:
        # A key, a list, an addend and a result each cross the bus.
        return self._padded_clocks(weights[0]) + 4 * self._words(n) + _PIPELINE_BOUND

    def _encode(self, product: Product) -> Words:
        return wire.encode(product, self)

    def _cpp_design(self) -> str:
        return (
            f"rotor::Design<{self.n}, {self.shift}, {str(self.padded).lower()}, {self.bus_bits}, "
            f"{self.coefficient_bits}, Mod3By{self.mod3.capitalize()}>"
        )

    @classmethod
    def _sweep_axes(cls, n: int, q: int) -> dict[str, Sequence[int] | Sequence[str]]:
        # Above 2N, decryption's product of two ternary polynomials cannot wrap.
        bits = max(q - 1, 2 * n).bit_length()
        return {
            "n": [n],
            "shift": [1, 2, 4, 8, 16],
            "padded": [False, True],
            "bus_bits": [64, 128, 256, 512],
            "coefficient_bits": [bits],
        }

    def _steady_clocks(self, n: int, weights: Sequence[int], key_per_operation: bool) -> float:
        terms, words = max(1, weights[0]), self._words(n)
        turning = self._padded_clocks(terms) if self.constant_time else self._mean_clocks(terms)
        key, key_header = (words, 1) if key_per_operation else (0, 0)
        return max(
            key + turning,
            key_header + key + 1 + terms,  # The lister.
            key_header + key + 1 + self._words(terms) + words,  # The command bus.
        )

    def _mean_clocks(self, weight: int) -> float:
        """Over all r of this weight. Each gap exceeds k with chance C(N - k, w) / C(N, w)."""
        k = np.arange(self.n - weight)
        exceeds = np.cumprod(np.concatenate([[1.0], 1 - weight / (self.n - k)]))
        return weight * float(exceeds[:: self.shift].sum())

    def _area_parts(self, family: str) -> dict[str, Area]:
        n, slots, bits = self.n, self._slots, self.coefficient_bits
        payload = slots * max(bits, n.bit_length() + 2)
        channels = bram18(DEEP_CHANNEL_WORDS, slots * bits + 1)
        channels += bram18(DEEP_CHANNEL_WORDS, payload + 2 * n.bit_length() + 6)
        # Neighbouring lanes share their multiplexers, which makes a barrel of 4:1 stages.
        stages = ceil_div((self.shift - 1).bit_length(), 2)
        drain = slots * multiplexer_luts(self._words(n))
        return {
            "control": logic(700, 700),
            "bus": Area(lut=18 * slots * bits, ff=17 * slots * bits, bram18=channels, dsp=0),
            "lanes": logic(bits * (n + drain), bits * 3 * n),
            "shifter": logic(bits * n * stages, 0),
        }


def _repeats_an_index(r: Sparse) -> bool:
    rows = () if r.batch is None else (r.batch,)
    halves = [np.broadcast_to(half, (*rows, half.shape[-1])) for half in (r.plus, r.minus)]
    return bool(np.any(np.diff(np.sort(np.concatenate(halves, axis=-1))) == 0))
