"""The operation whose clocks a sweep counts."""

from __future__ import annotations

import dataclasses
import functools
import itertools
import reprlib
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._hardware import Overlay, engine_of
from .._operations import textbook_sets as textbook
from .._operations.operands import ProductForm, Sparse
from .._operations.product import Product, checked_degree, checked_modulus
from .._operations.sves import parameters as sves
from .._support.display import html_table
from .._support.errors import InvalidInput

DEFAULT_WORKLOAD = "EES743EP1"
WHOLE_SUFFIX = "/whole"  # After a set's name, it labels the clocks of whole encryptions.


@dataclass(frozen=True)
class Workload:
    """A long batch of r*h + m, the ring arithmetic of an encryption.

    `weights` counts the non-zero coefficients of r, or of each factor of a product form.
    """

    n: int
    weights: tuple[int, ...]
    q: int = 2048
    _: dataclasses.KW_ONLY
    key_per_operation: bool = False
    name: str = dataclasses.field(default="", compare=False)

    def __post_init__(self) -> None:
        n = checked_degree(self.n)
        given = self.weights[()] if isinstance(self.weights, np.ndarray) else self.weights
        is_many = isinstance(given, Iterable) and not isinstance(given, bytes | Set | Mapping)
        weights: list[Any] = list(itertools.islice(given, 4)) if is_many else [given]
        is_count = [type(w) is not bool and isinstance(w, int | np.integer) for w in weights]
        if len(weights) not in (1, 3) or not all(is_count) or not all(0 <= w <= n for w in weights):
            raise InvalidInput(
                f"weights must be one or three counts from 0 to N = {n}, "
                f"not {reprlib.repr(self.weights)}"
            )
        object.__setattr__(self, "n", n)
        object.__setattr__(self, "weights", tuple(map(int, weights)))
        object.__setattr__(self, "q", checked_modulus(self.q))
        object.__setattr__(self, "key_per_operation", bool(self.key_per_operation))

    @staticmethod
    def named(name: str, *, key_per_operation: bool = False) -> Workload:
        """An encryption in one of `WORKLOADS`, the SVES and textbook parameter sets."""
        for known in _NAMED:
            if isinstance(name, str) and known.name.lower() == name.strip().lower():
                return dataclasses.replace(known, key_per_operation=key_per_operation)
        raise InvalidInput(
            f"unknown workload {reprlib.repr(name)}; choose from {', '.join(WORKLOADS)}"
        )

    def __str__(self) -> str:
        return f"{self.name} ({self._shape})" if self.name else self._shape

    def _repr_html_(self) -> str:
        rows = {"N": self.n, "q": self.q, "weights": self._weights, "keys": self._keys}
        return html_table(f"Workload {self.name}", rows)

    @property
    def _weights(self) -> str:
        return "+".join(map(str, self.weights))

    @property
    def _keys(self) -> str:
        return "a key each" if self.key_per_operation else "one key"

    @property
    def _shape(self) -> str:
        return f"N={self.n}, q={self.q}, weight {self._weights}, {self._keys}"

    @property
    def _label(self) -> str:
        """What sweep files keep clocks under, so it cannot change. Clocks do not depend on q."""
        return f"{self.n}/{self._weights}/{'each' if self.key_per_operation else 'one'}"

    def _batch(self, count: int) -> Product:
        """Seeded operands, so that a measurement repeats exactly."""
        rng = np.random.default_rng(self.n)
        factors = []
        for weight in self.weights:
            order = np.argsort(rng.random((count, self.n)), axis=-1)
            factors.append(Sparse(order[:, weight // 2 : weight], order[:, : weight // 2]))
        r = factors[0] if len(factors) == 1 else ProductForm(*factors)
        h, m = rng.integers(0, self.q, (2, count, self.n))
        return Product.checked(h if self.key_per_operation else h[0], r, self.q, m)

    def _refusal(self, overlay: Overlay) -> str | None:
        return engine_of(overlay).limit(sample(self))


def labelled(label: str) -> Workload:
    """A workload that sweep files keep under this label, with a q that every design takes."""
    if label.endswith(WHOLE_SUFFIX):
        return Workload.named(label.removesuffix(WHOLE_SUFFIX))
    try:
        n, weights, keys = label.split("/")
        counts = tuple(map(int, weights.split("+")))
        return Workload(int(n), counts, 4, key_per_operation=keys == "each")
    except ValueError:
        raise InvalidInput(f"{reprlib.repr(label)} labels no workload") from None


@functools.lru_cache(maxsize=8)
def sample(workload: Workload) -> Product:
    """Two operations: enough to see what each further one adds to the commands."""
    return workload._batch(2)


_NAMED = (
    *(Workload(s.n, tuple(2 * d for d in s.d), sves.Q, name=s.name) for s in sves.SETS),
    *(Workload(s.n, tuple(map(sum, s.r)), s.q, name=s.name) for s in textbook.SETS.values()),
)
WORKLOADS = tuple(workload.name for workload in _NAMED)
