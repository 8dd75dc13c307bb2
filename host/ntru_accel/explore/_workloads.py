"""The operation whose clocks a sweep counts."""

from __future__ import annotations

import dataclasses
import functools
from dataclasses import dataclass

import numpy as np

from .._display import html_table
from .._errors import InvalidInput
from .._overlay import Overlay
from .._ring.operands import ProductForm, Sparse
from .._ring.product import Product, checked_degree, checked_modulus
from ..sves import _parameters as sves
from ..textbook import _parameters as textbook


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
        n, weights = checked_degree(self.n), np.atleast_1d(np.array(self.weights, object)).tolist()
        is_count = [type(w) is not bool and isinstance(w, int | np.integer) for w in weights]
        if len(weights) not in (1, 3) or not all(is_count) or not all(0 <= w <= n for w in weights):
            raise InvalidInput(
                f"weights must be one or three counts from 0 to N = {n}, not {self.weights!r}"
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
        raise InvalidInput(f"unknown workload {name!r}; choose from {', '.join(WORKLOADS)}")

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
        return overlay._limit_exceeded(self.n, self.q, sample(self).r)


@functools.lru_cache(maxsize=8)
def sample(workload: Workload) -> Product:
    """Two operations: enough to see what each further one adds to the commands."""
    return workload._batch(2)


_NAMED = (
    *(Workload(s.n, tuple(2 * d for d in s.d), sves.Q, name=s.name) for s in sves.SETS),
    *(Workload(s.n, tuple(map(sum, s.r)), s.q, name=s.name) for s in textbook.SETS.values()),
)
WORKLOADS = tuple(workload.name for workload in _NAMED)
