"""The engine in hls/schemes/sves, which runs whole SVES operations."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeGuard

import numpy as np

from ...._operations.operation import Operation
from ...._operations.packed import Packed
from ...._operations.sves.key_pairs import generate_in_model
from ...._operations.sves.operations import Decryption, Encryption
from ...._operations.sves.parameters import LIBNTRU, REFERENCE, Suite, set_named
from ...boards import Area
from ...calls import Batch
from ...counting import fewest_lanes
from ...engine import Choices, Rating, modelled, setting
from ..sparse import SparseEngine
from ..sparse.timing import SUMS_SLACK, halves_finisher
from .area import scheme_parts
from .commands import Records
from .timing import Clocks, plain_call_clocks

_EXAMPLE_SET = "EES443EP1"  # The smallest, because co-simulation is slow.
_MIN_N = 256
_MOST_LANES = 192


@dataclass(frozen=True, kw_only=True)
class SvesEngine(SparseEngine):
    """Plain products run on the first of its two sparse engines, as on a sparse overlay."""

    name = "sves"
    folder = "schemes/sves"
    operations_at_once = 4096  # The host's work is only copying.

    coefficient_bits: int = setting((11,), 11, tag="-bits{}")
    lanes: int = setting(range(4, _MOST_LANES + 1), tag="-{}")
    taps: int = setting((1, 2), 1, tag="x{}")
    max_n: int = setting(range(_MIN_N, 2041), 1499, tag="-n{}")
    values: int = setting((2, 4), 2, tag="-values{}")
    index_cores: int = setting(range(1, 5), 2, tag="-index{}")
    mask_cores: int = setting(range(1, 5), 1, tag="-mask{}")
    hashes: str = setting(("sha256", "both"), "sha256", tag="-hashes{}")

    def identity(self) -> dict[str, int | str]:
        """A build of protocol 1 lacks the last four settings, and stands for their defaults."""
        answer = super().identity()
        if self.protocol_version == 1:
            later = ("values", "index_cores", "mask_cores", "hashes")
            answer |= {key: 0 for key in later if answer[key] == getattr(SvesEngine, key)}
        return answer

    @property
    def chunk_slots(self) -> int:
        return 1 if self.protocol_version == 1 else self.values

    def operand_length(self, n: int) -> int:
        """Of a polynomial that is continued for an engine."""
        return self.words(n) * self.slots + self.lanes

    def takes(self, operation: Operation) -> bool:
        return self._runs_whole(operation) or super().takes(operation)

    def _runs_whole(self, operation: Operation) -> TypeGuard[Encryption | Decryption]:
        if not isinstance(operation, Encryption | Decryption):
            return False
        suite, parameters = operation.suite, operation.suite.parameters
        if suite.dialect not in (LIBNTRU, REFERENCE):
            return False
        if self.protocol_version == 1 and (suite.dialect != LIBNTRU or operation.h.ndim == 2):
            return False
        return self.hashes in (parameters.hash_name, "both") and parameters.n <= self.max_n

    def batch(self, operation: Operation) -> Batch:
        return Records(self, operation) if self._runs_whole(operation) else super().batch(operation)

    def rate(self, operation: Operation) -> Rating:
        if not self._runs_whole(operation):
            return super().rate(operation)
        records, parameters = Records(self, operation), operation.suite.parameters
        return Rating(
            Clocks(self, operation).steady(),
            self.floor(parameters.n, [2 * d for d in parameters.d]),  # Each product has an engine.
            2 * records.row_slots,
            2 * records.result_slots,
            whole=True,
        )

    def latency(self, operation: Operation) -> float:
        if not self._runs_whole(operation):
            return super().latency(operation)
        return Clocks(self, operation).latency()

    def clocks_alone(self, n: int, weights: Sequence[int]) -> float:
        written = self.last_sum_alone(n, weights, pace=1)
        if halves_finisher(self.layout, self.taps):  # It holds up the engine if its channel fills.
            written = max(written, self.last_sum_alone(n, weights, pace=2) - SUMS_SLACK)
        return written + plain_call_clocks(self)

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
            f"RamKind::k{self.ram.capitalize()}, {self.values}, {self.index_cores}, "
            f"{self.mask_cores}, {str(self.hashes == 'both').lower()}>"
        )

    @classmethod
    def sweep_axes(cls, n: int, q: int) -> dict[str, Choices]:
        return {
            "lanes": sorted({16, 32, 64} | fewest_lanes(n, _MOST_LANES, [8])),
            "max_n": [max(n, cls.max_n)],
            "values": [2, 4],
            "index_cores": [1, 2, 3],
            "mask_cores": [1, 2, 3],
        }

    def area_parts(self, family: str) -> dict[str, Area]:
        parts = super().area_parts(family)
        for name in ("lanes", "ram"):
            parts[name] = Area(*(2 * amount for amount in parts[name]))
        return parts | scheme_parts(self)
