"""What sweep files keep a workload's clocks under. Labels are stored, so they cannot change."""

from __future__ import annotations

import reprlib

from .._operations.operation import Operation
from .._operations.product import Product
from .._support.errors import InvalidInput
from .._workloads import Workload

WHOLE_SUFFIX = "/whole"  # After a set's name, it labels the clocks of whole encryptions.


def label_of(workload: Workload, kind: type[Operation] = Product) -> str:
    """Clocks do not depend on q."""
    if kind is not Product:
        return workload.name + WHOLE_SUFFIX
    weights = "+".join(map(str, workload.weights))
    return f"{workload.n}/{weights}/{'each' if workload.key_per_operation else 'one'}"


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
