"""The engine in hls/schemes/kem, which encapsulates and decapsulates for one parameter set."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeGuard

import numpy as np

from ...._operations.kem import filter_keys
from ...._operations.kem.operations import (
    Decapsulation,
    Encapsulation,
    KemOperation,
    KeyGeneration,
)
from ...._operations.kem.parameters import PARAMETER_SETS, SECRET_SIZE, Parameters, set_named
from ...._operations.operation import Host, Operation
from ...._operations.product import Product
from ...._support.errors import InvalidInput, Unsupported
from ...boards import Area
from ...calls import Batch
from ...counting import FILTER_GROUP, ceil_div
from ...engine import Choices, Engine, Rating, modelled, setting
from . import area, timing
from .commands import WORD_BYTES, Records, Sizes, has_key_each

_MOST_LANES = 1024


@dataclass(frozen=True, kw_only=True)
class KemEngine(Engine):
    """It makes no keys, and takes no plain products."""

    name = "kem"
    folder = "schemes/kem"
    operations_at_once = 4096  # The host's work is only copying.

    parameter_set: str = setting(PARAMETER_SETS, tag="-{}")
    folds: int = setting(range(1, 17), 1, tag="-fold{}")
    bus_bits: int = setting((8 * WORD_BYTES,), 8 * WORD_BYTES, tag="-bus{}")
    coefficient_bits: int = dataclasses.field(init=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "coefficient_bits", self.parameters.bits)
        if self.filter_lanes > _MOST_LANES:
            raise InvalidInput(
                f"{self.parameter_set} needs folds of at least 2: "
                f"Vitis builds no filter of over {_MOST_LANES:,} lanes"
            )

    @property
    def parameters(self) -> Parameters:
        return set_named(self.parameter_set)

    @property
    def largest_n(self) -> int:
        return self.parameters.n

    @property
    def filter_lanes(self) -> int:
        """Of each of its four filters."""
        return ceil_div(self.parameters.n, self.folds * FILTER_GROUP) * FILTER_GROUP

    @property
    def passes(self) -> int:
        return ceil_div(self.parameters.n, self.filter_lanes)

    @property
    def clocks_each(self) -> int:
        """In a long batch of either operation, with one key or many."""
        return self.passes * (self.parameters.n + FILTER_GROUP - 1)

    def cpp_design(self) -> str:
        parameters = self.parameters
        return f"kem::Design<{parameters.n}, {parameters.bits}, {parameters.weight}, {self.folds}>"

    def takes(self, operation: Operation) -> TypeGuard[Encapsulation | Decapsulation]:
        return (
            isinstance(operation, Encapsulation | Decapsulation)
            and operation.parameters == self.parameters
        )

    def limit(self, operation: Operation) -> str | None:
        if self.takes(operation):
            return None
        if isinstance(operation, KeyGeneration):
            return "makes no keys: give no device, and the host makes them"
        return self._only

    def product_limit(self, product: Product) -> str:
        return self._only

    @property
    def _only(self) -> str:
        return f"only encapsulates and decapsulates with {self.parameter_set}"

    def changes_for(self, operation: Operation) -> dict[str, int | str]:
        if not isinstance(operation, KemOperation):
            return {}
        folds = max(self.folds, ceil_div(operation.parameters.n, _MOST_LANES))
        return {"parameter_set": operation.parameters.name, "folds": folds}

    def check_host(self, operation: Operation, host: Host) -> None:
        if isinstance(operation, Decapsulation):
            filter_keys.library(host)

    def batch(self, operation: Operation) -> Batch:
        if not self.takes(operation):
            raise Unsupported(self._only)
        return Records(self.wire, operation, self.clocks_each)

    def rate(self, operation: Operation) -> Rating:
        if not self.takes(operation):
            raise Unsupported(self._only)
        sizes = Sizes.of(self.parameters, decapsulating=isinstance(operation, Decapsulation))
        bytes_in = sizes.data + sizes.key * has_key_each(operation)
        floor = self.passes * self.parameters.n  # Each product has a filter.
        return Rating(self.clocks_each, floor, bytes_in, sizes.result, whole=True)

    def latency(self, operation: Operation) -> float:
        if isinstance(operation, Decapsulation):
            return timing.decapsulation(self.parameters, self.filter_lanes)
        return timing.encapsulation(self.parameters, self.filter_lanes)

    def rate_product(self, product: Product) -> Rating:
        raise Unsupported(self._only)

    def floor(self, n: int, weights: Sequence[int]) -> int:
        raise Unsupported(self._only)

    def examples(self) -> Iterator[Operation]:
        """An encapsulation, and the decapsulation of its ciphertext and of a damaged copy."""
        rng, parameters = np.random.default_rng(0), self.parameters
        coins = rng.integers(256, size=(2, parameters.coins_size + SECRET_SIZE), dtype=np.uint8)
        keys, _ = modelled(KeyGeneration(count=1, parameters=parameters, coins=coins[:1]))
        h, f, fp, hq, s = (part[0] for part in keys)
        sending = Encapsulation(count=1, parameters=parameters, h=h, coins=coins[1:, SECRET_SIZE:])
        (ciphertext, _), _ = modelled(sending)
        both = np.concatenate([ciphertext, ciphertext ^ 1])
        yield sending
        yield Decapsulation(
            count=2, parameters=parameters, h=h, f=f, fp=fp, hq=hq, s=s, ciphertexts=both
        )

    @classmethod
    def sweep_axes(cls, n: int, q: int) -> dict[str, Choices]:
        sets = [each for each in map(set_named, PARAMETER_SETS) if (each.n, each.q) == (n, q)]
        return {"parameter_set": [each.name for each in sets], "folds": [1, 2, 3, 4, 6, 8, 16]}

    def area_parts(self, family: str) -> dict[str, Area]:
        return area.parts(self.parameters, self.filter_lanes, is_folded=self.passes > 1)
