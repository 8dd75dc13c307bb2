"""Design points of the overlay in hls/schemes/sves, which runs whole SVES operations."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from ..boards import Area
from ..counting import bram18
from ..engine import setting
from .sparse import SparseEngine

_MIN_N = 256
# Rows and bits of the block RAMs outside the engines: the graph's deep channels, then its stages'.
_MEMORIES = (
    *((8192, 19), (4096, 14), (4096, 14), (4096, 5), (2048, 17), (1024, 19)),
    *[(2048, 11)] * 3,
    *[(512, 11)] * 4,
    *((512, 15), (512, 8), (2048, 23)),
)


@dataclass(frozen=True, kw_only=True)
class SvesEngine(SparseEngine):
    """Plain products run on the first of its two sparse engines, as on a sparse overlay."""

    name: ClassVar[str] = "sves"
    operations_at_once: ClassVar[int] = 4096  # The host's work is only copying.

    coefficient_bits: int = setting((11,), 11, tag="-bits{}")
    lanes: int = setting(range(4, 193), tag="-{}")
    taps: int = setting((1, 2), 1, tag="x{}")
    max_n: int = setting(range(_MIN_N, 2041), 1499, tag="-n{}")

    def takes(self, opcode: str, n: int) -> bool:
        return opcode in ("encrypt", "decrypt") and _MIN_N <= n <= self.max_n

    def cpp_design(self) -> str:
        return (
            f"sves::Design<{self.lanes}, {self.taps}, {self.bus_bits}, {self.max_n}, "
            f"RamKind::k{self.ram.capitalize()}>"
        )

    @classmethod
    def sweep_axes(cls, n: int, q: int) -> dict[str, Sequence[int] | Sequence[str]]:
        # Its other stages move a value a clock, so more lanes than these gain little.
        return {"lanes": [16, 32, 64], "max_n": [max(n, cls.max_n)]}

    def area_parts(self, family: str) -> dict[str, Area]:
        parts = super().area_parts(family)
        for name in ("lanes", "ram"):
            parts[name] = Area(*(2 * amount for amount in parts[name]))
        lists = bram18(2 * (1 << self.max_n.bit_length()) // self.slots, 13 * self.slots)
        memories = lists + sum(bram18(*shape) for shape in _MEMORIES)
        return {**parts, "scheme": Area(lut=10_500, ff=11_000, bram18=memories, dsp=0)}
