"""Design points of the rotor in hls/ntru/rotor."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from .._errors import InvalidInput, Unsupported
from .._ring.operands import Sparse
from .._ring.product import Multiplier, Product
from .._wire import rotor as wire
from .._wire.calls import Words
from .base import Overlay, setting

_LARGEST_ARRAY = 1024  # that Vitis partitions into registers
_PIPELINE_BOUND = 64


@dataclass(frozen=True, kw_only=True, repr=False)
class RotorOverlay(Overlay):
    engine: ClassVar[str] = "rotor"

    n: int = setting(range(16, _LARGEST_ARRAY))
    shift: int = setting(range(1, _LARGEST_ARRAY), 1)
    padded: bool = setting((False, True), False)
    mod3: str = setting(("table", "folding"), "table")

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

    def _identity(self) -> dict[str, int | str]:
        return {**super()._identity(), "max_n": self.n}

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


def _repeats_an_index(r: Sparse) -> bool:
    rows = () if r.batch is None else (r.batch,)
    halves = [np.broadcast_to(half, (*rows, half.shape[-1])) for half in (r.plus, r.minus)]
    return bool(np.any(np.diff(np.sort(np.concatenate(halves, axis=-1))) == 0))
