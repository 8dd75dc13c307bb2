"""One design point's area and projected throughput on a board."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from .._flows import floorplan
from .._flows.area_model import estimate_area, unfitted_parts
from .._hardware import Overlay, engine_of, with_units
from .._hardware.boards import Area, Board
from .._hardware.counting import ceil_div
from .._support.tables import html_table
from .._workloads import clocks_with_wider_bus, latency, rate
from ._records import Record
from ._tasks import Task, is_whole, operation_in

MODEL = "model"
RESOURCE_LABELS = {"lut": "LUT", "ff": "FF", "bram18": "BRAM18", "dsp": "DSP"}


@dataclass(frozen=True, kw_only=True)
class Point:
    """The figures cover all compute units together. docs/explore.md explains each."""

    overlay: Overlay
    clocks: float
    clocks_origin: str
    lut: int
    ff: int
    bram18: int
    dsp: int
    area_origin: str
    share: float
    scarcest: str
    fits: bool
    bytes_in: int
    bytes_out: int
    clock_mhz: float
    operations_per_second: float
    limited_by: str
    whole: bool
    failure: str | None
    operation: str = "product"
    latency: float = 0
    latency_origin: str = MODEL
    workload: str = ""
    board: str = ""
    unfitted: tuple[str, ...] = ()
    outdated: bool = False
    measured_clocks: Mapping[str, float] = field(default_factory=dict, compare=False, repr=False)
    measured_areas: Mapping[str, Area] = field(default_factory=dict, compare=False, repr=False)

    @property
    def name(self) -> str:
        return self.overlay.name

    @property
    def constant_time(self) -> bool:
        return self.overlay.constant_time

    @property
    def confirmed(self) -> bool:
        """Whether its clocks and its area both rest on measurements."""
        return self.clocks_origin.endswith("rtl") and self.area_origin.endswith("yosys")

    @property
    def latency_us(self) -> float:
        """Of one operation alone, in the kernel."""
        return self.latency / self.clock_mhz

    @property
    def area_time(self) -> float:
        """LUTs times the kernel's microseconds for each further operation."""
        return self.lut * self.clocks / self.clock_mhz

    def _repr_html_(self) -> str:
        area = ", ".join(f"{getattr(self, key):,} {text}" for key, text in RESOURCE_LABELS.items())
        rows = {
            "projected op/s": f"{self.operations_per_second:,.0f} at {self.clock_mhz:g} MHz",
            "limited by": self.limited_by,
            "clocks an operation": f"{self.clocks:,.1f} (origin: {self.clocks_origin})",
            "latency": f"{self.latency:,.0f} clocks (origin: {self.latency_origin})",
            "area": f"{area} (origin: {self.area_origin})",
            "parts with no fit": ", ".join(self.unfitted),
            "share of the board": f"{self.share:.0%} of its {RESOURCE_LABELS[self.scarcest]}",
            "operation": self.operation,
            "runs it whole": None if self.operation == "product" else self.whole,
            "fits": self.fits,
            "constant time": self.constant_time,
            "failure": self.failure,
            "outdated": self.outdated or None,
        }
        return html_table(self.name, rows)


class Unit(NamedTuple):
    """The figures of one compute unit. Its bytes are 0 where they are not known."""

    workload: str  # The label that `clocks` is kept under.
    clocks: float
    clocks_origin: str
    area: Area
    area_origin: str
    unfitted: tuple[str, ...] = ()
    bytes_in: int = 0
    bytes_out: int = 0
    limit: str = "kernel"  # What sets its clocks.
    latency: float = 0
    latency_origin: str = MODEL
    record: Record | None = None


@dataclass(frozen=True)
class Setting:
    """What a design point is judged in."""

    task: Task
    board: Board
    clock_mhz: float

    def points(
        self,
        core: Overlay,
        counts: Iterable[int],
        record: Record | None,
        failure: str | None = None,
    ) -> Iterator[Point]:
        """`core` in each number of compute units, from the record where that has a figure."""
        unit = modelled_unit(core, self.task, self.board.family)
        if record and (clocks := record.clocks.get(unit.workload)):
            unit = unit._replace(clocks=clocks, clocks_origin="rtl")
        if record and (alone := record.latencies.get(unit.workload)):
            unit = unit._replace(latency=alone, latency_origin="rtl")
        if record and (area := record.areas.get(self.board.family)):
            unit = unit._replace(area=area, area_origin="yosys", unfitted=())
        unit = unit._replace(record=record)
        for units in counts:
            yield rated(with_units(core, units), unit, self.board, self.clock_mhz, failure)


def modelled_unit(core: Overlay, task: Task, family: str) -> Unit:
    engine, (workload, kind) = engine_of(core), task
    rating = rate(engine, kind, workload)
    return Unit(
        task.label(core),
        rating.clocks,
        MODEL,
        estimate_area(core, family),
        MODEL,
        unfitted_parts(core, family),
        rating.bytes_in,
        rating.bytes_out,
        "bus" if clocks_with_wider_bus(engine, kind, workload) else "kernel",
        latency(engine, kind, workload),
    )


def rated(
    overlay: Overlay, unit: Unit, board: Board, clock_mhz: float, failure: str | None = None
) -> Point:
    """All of the overlay's compute units, on a board."""
    units = overlay.compute_units
    shares = floorplan.board_shares(overlay, unit.area, board)
    seats = floorplan.seats(overlay, unit.area, board)[:units]
    scarcest = max(shares, key=shares.__getitem__)
    rates = {unit.limit: units * clock_mhz * 1e6 / unit.clocks}
    if unit.bytes_in:
        sharing = max(
            ceil_div(units, len(board.ports)), *Counter(s.port for s in seats).values(), 1
        )
        # Every unit gets as much work, so the busiest port sets the pace.
        rates |= _bandwidth_limits(unit, units / sharing, board, clock_mhz)
    limited_by = min(rates, key=rates.__getitem__)

    def of_all(origin: str) -> str:
        return origin if units == 1 or origin == MODEL else f"derived from {origin}"

    return Point(
        overlay=overlay,
        clocks=unit.clocks / units,
        clocks_origin=of_all(unit.clocks_origin),
        **Area(*(units * amount for amount in unit.area))._asdict(),
        area_origin=of_all(unit.area_origin),
        share=shares[scarcest],
        scarcest=scarcest,
        fits=len(seats) == units,
        bytes_in=unit.bytes_in,
        bytes_out=unit.bytes_out,
        clock_mhz=clock_mhz,
        operations_per_second=rates[limited_by],
        limited_by=limited_by,
        whole=is_whole(unit.workload),
        operation=operation_in(unit.workload),
        latency=unit.latency,
        latency_origin=unit.latency_origin,
        failure=failure,
        workload=unit.workload,
        board=board.name,
        unfitted=unit.unfitted,
        measured_clocks=dict(unit.record.clocks) if unit.record else {},
        measured_areas=dict(unit.record.areas) if unit.record else {},
    )


def _bandwidth_limits(unit: Unit, ports: float, board: Board, clock_mhz: float) -> dict[str, float]:
    """Operations a second that each link could carry at its peak."""
    both, wider = unit.bytes_in + unit.bytes_out, max(unit.bytes_in, unit.bytes_out)
    port = board.port_bits / 8 * clock_mhz * 1e6 / wider
    # A byte passes through memory twice: once for the host, once for the kernel.
    limits = {
        "port": ports * min(port, board.port_limit_gb_per_s * 1e9 / (2 * both)),
        "memory": board.memory_gb_per_s * 1e9 / (2 * both),
    }
    if board.pcie_gb_per_s is not None:
        limits["PCIe"] = board.pcie_gb_per_s * 1e9 / wider
    return limits


def front(points: Iterable[Point], area: str = "share") -> tuple[Point, ...]:
    """From small to large, each point that is faster than all before it."""

    def place(point: Point) -> tuple[float, float, int]:
        return getattr(point, area), -point.operations_per_second, point.lut

    result: list[Point] = []
    for point in sorted(points, key=place):
        if not result or point.operations_per_second > result[-1].operations_per_second:
            result.append(point)
    return tuple(result)
