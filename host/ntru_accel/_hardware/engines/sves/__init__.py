"""The engine in hls/schemes/sves, which runs whole SVES operations."""

from __future__ import annotations

import functools
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeGuard

import numpy as np

from ...._operations.operation import Operation
from ...._operations.packed import Packed
from ...._operations.sves.key_pairs import generate_in_model
from ...._operations.sves.operations import Decryption, Encryption
from ...._operations.sves.parameters import LIBNTRU, Suite, set_named
from ...boards import Area
from ...calls import Batch
from ...counting import bram18
from ...engine import Choices, Rating, modelled, setting
from ..sparse import SparseEngine
from .commands import Records
from .timing import whole_clocks

_EXAMPLE_SET = "EES443EP1"  # The smallest, because co-simulation is slow.
_MIN_N = 256
_STAGE_RAMS = ((512, 15), (512, 8), (2048, 23))  # Rows and bits, outside the two engines.

DEEP_CHANNELS = Path(__file__).with_name("deep_channels.json")
"""The rows and bits of each, as benchmarks/deep_channels.py finds them in the netlist."""


@dataclass(frozen=True, kw_only=True)
class SvesEngine(SparseEngine):
    """Plain products run on the first of its two sparse engines, as on a sparse overlay."""

    name = "sves"
    folder = "schemes/sves"
    operations_at_once = 4096  # The host's work is only copying.

    coefficient_bits: int = setting((11,), 11, tag="-bits{}")
    lanes: int = setting(range(4, 193), tag="-{}")
    taps: int = setting((1, 2), 1, tag="x{}")
    max_n: int = setting(range(_MIN_N, 2041), 1499, tag="-n{}")

    def takes(self, operation: Operation) -> bool:
        return self._runs_whole(operation) or super().takes(operation)

    def _runs_whole(self, operation: Operation) -> TypeGuard[Encryption | Decryption]:
        return (
            isinstance(operation, Encryption | Decryption)
            and operation.h.ndim == 1
            and operation.suite.dialect == LIBNTRU
            and operation.suite.parameters.hash_name == "sha256"
            and _MIN_N <= operation.suite.parameters.n <= self.max_n
        )

    def batch(self, operation: Operation) -> Batch:
        return Records(self, operation) if self._runs_whole(operation) else super().batch(operation)

    def rate(self, operation: Operation) -> Rating:
        if not self._runs_whole(operation):
            return super().rate(operation)
        records, parameters = Records(self, operation), operation.suite.parameters
        length = (
            int(operation.messages.lengths.max()) if isinstance(operation, Encryption) else None
        )
        return Rating(
            whole_clocks(self, operation.suite, length),
            self.floor(parameters.n, [2 * d for d in parameters.d]),  # Each product has an engine.
            2 * records.record_slots,
            2 * records.result_slots,
            whole=True,
        )

    def examples(self) -> Iterator[Operation]:
        """Also an encryption, and the decryption of its ciphertext and of a damaged copy."""
        yield from super().examples()
        rng, suite = np.random.default_rng(0), Suite(set_named(_EXAMPLE_SET), LIBNTRU)
        f, h = generate_in_model(suite, rng.bytes)
        messages = Packed.of([rng.bytes(32)], suite.max_message_size)
        bs = Packed.of([rng.bytes(suite.b_size)], suite.b_size).data
        encryption = Encryption(count=1, suite=suite, h=h, messages=messages, bs=bs)
        if self.takes(encryption):
            (ciphertext, _), _ = modelled(encryption)
            both = Packed.of(np.concatenate([ciphertext, ciphertext ^ 1]), suite.ciphertext_size)
            yield encryption
            yield Decryption(count=2, suite=suite, h=h, f=f, ciphertexts=both)

    def cpp_design(self) -> str:
        return (
            f"sves::Design<{self.lanes}, {self.taps}, {self.bus_bits}, {self.max_n}, "
            f"RamKind::k{self.ram.capitalize()}>"
        )

    @classmethod
    def sweep_axes(cls, n: int, q: int) -> dict[str, Choices]:
        # Its other stages move a value a clock, so more lanes than these gain little.
        return {"lanes": [16, 32, 64], "max_n": [max(n, cls.max_n)]}

    def area_parts(self, family: str) -> dict[str, Area]:
        parts = super().area_parts(family)
        for name in ("lanes", "ram"):
            parts[name] = Area(*(2 * amount for amount in parts[name]))
        lists = bram18(2 * (1 << self.max_n.bit_length()) // self.slots, 13 * self.slots)
        memories = lists + sum(bram18(*shape) for shape in (*_STAGE_RAMS, *_deep_channels()))
        return {**parts, "scheme": Area(lut=10_500, ff=11_000, bram18=memories, dsp=0)}


@functools.cache
def _deep_channels() -> list[list[int]]:
    return list(json.loads(DEEP_CHANNELS.read_text(encoding="utf-8")).values())
