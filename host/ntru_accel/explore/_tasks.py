"""One kind of operation on one workload, and the label that sweep files keep its clocks under."""

from __future__ import annotations

import reprlib
from typing import NamedTuple

from .._hardware import Overlay, engine_of
from .._operations.operation import Operation
from .._operations.product import Product
from .._operations.sves.operations import Decryption, Encryption
from .._operations.sves.parameters import set_named
from .._support.errors import InvalidInput
from .._workloads import OPERATIONS, Workload, kind_named, limit, runs_whole

_WHOLE = "whole"


class Task(NamedTuple):
    workload: Workload
    kind: type[Operation] = Product

    def limit(self, core: Overlay) -> str | None:
        return limit(engine_of(core), self.workload, self.kind)

    def label(self, core: Overlay) -> str:
        """Stored labels cannot change. The clocks of a product depend little on q, if at all."""
        workload = self.workload
        if self.kind is Product:
            weights = "+".join(map(str, workload.weights))
            return f"{workload.n}/{weights}/{'each' if workload.key_per_operation else 'one'}"
        if not runs_whole(engine_of(core), self.kind, workload):
            return f"{workload.name}/{self.kind.kind}"
        operation = "" if self.kind is Encryption else f"/{self.kind.kind}"
        return f"{workload.name}{operation}/{_WHOLE}"

    def __str__(self) -> str:
        return f"{self.units.capitalize()} of {self.workload}"

    @property
    def needs_sha1(self) -> bool:
        is_sves = self.kind in (Encryption, Decryption)
        return is_sves and set_named(self.workload.name).hash_name == "sha1"

    @property
    def units(self) -> str:
        """What a rate counts."""
        return {"encapsulate": "encapsulations", "decapsulate": "decapsulations"}.get(
            self.kind.kind, "products" if self.kind is Product else f"{self.kind.kind}ions"
        )


def is_whole(label: str) -> bool:
    return label.endswith(f"/{_WHOLE}")


def operation_in(label: str) -> str:
    named = [part for part in label.split("/")[1:] if part in OPERATIONS]
    return named[0] if named else Encryption.kind if is_whole(label) else Product.kind


def labelled(label: str, q: int = 4) -> Task:
    """A task that sweep files keep under this label. Every design takes the default q."""
    if (operation := operation_in(label)) != Product.kind:
        workload = Workload.named(label.partition("/")[0])
        return Task(workload, kind_named(workload, operation))
    try:
        n, weights, keys = label.split("/")
        counts = tuple(map(int, weights.split("+")))
        return Task(Workload(int(n), counts, q, key_per_operation=keys == "each"))
    except ValueError:
        raise InvalidInput(f"{reprlib.repr(label)} labels no workload") from None
