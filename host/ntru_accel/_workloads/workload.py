"""The ring and the weights that a study is about."""

from __future__ import annotations

import dataclasses
import itertools
import reprlib
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._operations import textbook_sets as textbook
from .._operations.kem import parameters as kem
from .._operations.product import checked_degree, checked_modulus
from .._operations.sves import parameters as sves
from .._support.choices import checked_set_name
from .._support.errors import InvalidInput
from .._support.integers import is_integer
from .._support.tables import html_table

DEFAULT_WORKLOAD = "EES743EP1"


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
        if len(weights) not in (1, 3) or not all(is_integer(w) and 0 <= w <= n for w in weights):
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
        """One of `WORKLOADS`: the parameter sets of SVES, of the KEM and of textbook NTRU."""
        known = _NAMED[WORKLOADS.index(checked_set_name(name, "workload", WORKLOADS))]
        return dataclasses.replace(known, key_per_operation=key_per_operation)

    def __str__(self) -> str:
        weight = "" if self.name in kem.PARAMETER_SETS else "weight {weights}, "
        shape = ("N={N}, q={q}, " + weight + "{keys}").format_map(self._facts())
        return f"{self.name} ({shape})" if self.name else shape

    def _repr_html_(self) -> str:
        return html_table(f"Workload {self.name}", self._facts())

    def _facts(self) -> dict[str, object]:
        keys = "a key each" if self.key_per_operation else "one key"
        return {"N": self.n, "q": self.q, "weights": "+".join(map(str, self.weights)), "keys": keys}


def parse_workload(text: object, key_per_operation: bool = False) -> Workload:
    """One of `WORKLOADS`, N:WEIGHTS[:Q], or a `Workload` as it is."""
    if isinstance(text, Workload):
        return text
    if not isinstance(text, str):
        raise InvalidInput(f"a workload is a name or a Workload, not {type(text).__name__}")
    if ":" not in text:
        return Workload.named(text, key_per_operation=key_per_operation)
    try:
        (n,), weights, *rest = (tuple(map(int, part.split(","))) for part in text.split(":"))
        ((q,),) = rest or [(Workload.q,)]
    except ValueError:
        raise InvalidInput(f"a workload is N:WEIGHTS[:Q], as 743:22,22,30, not {text!r}") from None
    return Workload(n, weights, q, key_per_operation=key_per_operation)


def reading_of(workload: Workload) -> str | None:
    """How bare weights were understood, since papers often give the count of each sign."""
    if workload.name:
        return None
    *others, last = (f"{w} ({w - w // 2} of +1 and {w // 2} of -1)" for w in workload.weights)
    counts = f"r1, r2 and r3 of r1*r2 + r3 have {', '.join(others)} and" if others else "r has"
    return (
        f"Read as N = {workload.n} and q = {workload.q}, where {counts} {last} non-zero "
        "coefficients. If a paper gives d for each sign, the weight is 2d."
    )


_NAMED = (
    *(Workload(s.n, tuple(2 * d for d in s.d), sves.Q, name=s.name) for s in sves.SETS),
    # To hide its weight, the KEM's r counts as N entries.
    *(Workload(s.n, (s.n,), s.q, name=s.name) for s in map(kem.set_named, kem.PARAMETER_SETS)),
    *(Workload(s.n, tuple(map(sum, s.r)), s.q, name=s.name) for s in textbook.SETS.values()),
)
WORKLOADS = tuple(workload.name for workload in _NAMED)
