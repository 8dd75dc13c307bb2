"""A benchmark's figures, as tables and as JSON."""

from __future__ import annotations

import dataclasses
import itertools
import json
from collections.abc import Iterator
from dataclasses import dataclass

from .._support.tables import Table

_VERSION = 1


@dataclass(frozen=True)
class Measurement:
    """One call of `batch` operations. Times are in seconds."""

    target: str
    overlay: str | None
    operation: str
    memory: str
    batch: int
    origin: str
    hardware: str | None
    seconds: float
    packing: float | None = None
    transfer: float | None = None
    compute: float | None = None
    clocks: int | None = None
    clock_mhz: float | None = None

    @property
    def projected(self) -> bool:
        return self.clocks is not None

    @property
    def operations_per_second(self) -> float:
        return self.batch / self.seconds

    @property
    def label(self) -> str:
        names = {"array": "arrays", "pinned": "pinned arrays", "gpu": "arrays on the GPU"}
        memory = names.get(self.memory)
        return ", ".join(filter(None, (self.target, self.overlay, memory)))


@dataclass(frozen=True)
class Report:
    workload: str
    measurements: list[Measurement]
    skipped: dict[str, str]
    """What was left out, and why."""

    def curves(self, operation: str) -> list[list[Measurement]]:
        """For each target, overlay and memory, the measurements from batch 1 up."""
        chosen = (each for each in self.measurements if each.operation == operation)
        curves: list[list[Measurement]] = []
        for each in chosen:
            if each.batch == 1:
                curves.append([])
            curves[-1].append(each)
        return curves

    @property
    def operations(self) -> list[str]:
        return list(dict.fromkeys(each.operation for each in self.measurements))

    def tables(self) -> Iterator[Table]:
        """Measured and projected figures never share a table."""
        curves = list(itertools.chain.from_iterable(map(self.curves, self.operations)))
        headings = ("Operation", "Target", "One, us", "Best batch", "Op/s")
        if rows := tuple(_row(curve) for curve in curves if not curve[0].projected):
            phases = ("Packing", "Transfer", "Compute", "Measured on")
            yield Table(f"Measured: {self.workload}", (*headings, *phases), rows)
        for mhz in dict.fromkeys(curve[0].clock_mhz for curve in curves if curve[0].projected):
            projected = [curve for curve in curves if curve[0].clock_mhz == mhz]
            title = f"Projected at {mhz:g} MHz, for the kernel alone"
            clocks = ("Clocks each", "Origin")
            yield Table(title, (*headings, *clocks), tuple(map(_row, projected)))

    def json(self, installation: str) -> str:
        document = {
            "version": _VERSION,
            "installation": installation,
            "workload": self.workload,
            "measurements": [
                dataclasses.asdict(each)
                | {"projected": each.projected, "operations_per_second": each.operations_per_second}
                for each in self.measurements
            ],
            "skipped": self.skipped,
        }
        return json.dumps(document, indent=1) + "\n"


def _row(curve: list[Measurement]) -> tuple[str, ...]:
    best = max(curve, key=lambda each: each.operations_per_second)
    rates = (
        f"{curve[0].seconds * 1e6:,.1f}",
        f"{best.batch:,}",
        f"{best.operations_per_second:,.0f}",
    )
    if best.clocks is not None:
        return best.operation, best.label, *rates, f"{best.clocks / best.batch:,.1f}", best.origin
    phases = best.packing, best.transfer, best.compute
    shares = ("" if seconds is None else f"{seconds / best.seconds:.0%}" for seconds in phases)
    return best.operation, best.label, *rates, *shares, best.hardware or best.origin
