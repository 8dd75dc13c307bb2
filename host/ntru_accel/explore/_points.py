"""One design point's area and projected throughput on a board."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from .._boards import Area, Board
from .._display import html_table
from .._flows.area_model import USABLE_SHARE, board_shares, estimate_area
from .._overlay import Overlay
from ._records import Record
from ._space import replicated
from ._whole import WholeEncryptions
from ._workloads import Workload, sample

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

    @property
    def name(self) -> str:
        return self.overlay.name

    @property
    def constant_time(self) -> bool:
        return self.overlay.constant_time

    @property
    def confirmed(self) -> bool:
        """Whether neither its clocks nor its area come from the model."""
        return MODEL not in (self.clocks_origin, self.area_origin)

    def _row(self) -> dict[str, Any]:
        figures = {key: value for key, value in vars(self).items() if key != "overlay"}
        return {"name": self.name, "constant_time": self.constant_time, **figures}

    def _repr_html_(self) -> str:
        area = ", ".join(f"{getattr(self, key):,} {text}" for key, text in RESOURCE_LABELS.items())
        rows = {
            "projected op/s": f"{self.operations_per_second:,.0f} at {self.clock_mhz:g} MHz",
            "limited by": self.limited_by,
            "clocks an operation": f"{self.clocks:,.1f} (origin: {self.clocks_origin})",
            "area": f"{area} (origin: {self.area_origin})",
            "share of the board": f"{self.share:.0%} of its {RESOURCE_LABELS[self.scarcest]}",
            "whole encryptions": self.whole,
            "fits": self.fits,
            "constant time": self.constant_time,
            "failure": self.failure,
        }
        return html_table(self.name, rows)


@dataclass(frozen=True)
class Setting:
    """What a design point is judged in."""

    workload: Workload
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
        workload, board = self.workload, self.board
        if whole := WholeEncryptions.of(core, workload):
            label, modelled = whole.label, whole.modelled_clocks(core)
            bytes_in, bytes_out = whole.traffic()
        else:
            label = workload._label
            modelled = core._steady_clocks(workload.n, workload.weights, workload.key_per_operation)
            bytes_in, bytes_out = _traffic(core, workload)
        rtl = record.clocks.get(label) if record else None
        yosys = record.areas.get(board.family) if record else None
        clocks = rtl or modelled
        area = yosys or estimate_area(core, board.family)

        for units in counts:
            overlay = replicated(core, units)
            shares = board_shares(overlay, area, board)
            scarcest = max(shares, key=shares.__getitem__)
            rates = {"kernel": units * self.clock_mhz * 1e6 / clocks}
            rates |= self._bandwidth_limits(units, bytes_in, bytes_out)
            limited_by = min(rates, key=rates.__getitem__)
            derived = "" if units == 1 else "derived from "
            yield Point(
                overlay=overlay,
                clocks=clocks / units,
                clocks_origin=derived + "rtl" if rtl else MODEL,
                **Area(*(units * amount for amount in area))._asdict(),
                area_origin=derived + "yosys" if yosys else MODEL,
                share=shares[scarcest],
                scarcest=scarcest,
                fits=shares[scarcest] <= USABLE_SHARE and units <= len(board.ports),
                bytes_in=bytes_in,
                bytes_out=bytes_out,
                clock_mhz=self.clock_mhz,
                operations_per_second=rates[limited_by],
                limited_by=limited_by,
                whole=whole is not None,
                failure=failure,
            )

    def _bandwidth_limits(self, units: int, bytes_in: int, bytes_out: int) -> dict[str, float]:
        """Operations a second that each link could carry at its peak."""
        board, both, wider = self.board, bytes_in + bytes_out, max(bytes_in, bytes_out)
        port = board.port_bits / 8 * self.clock_mhz * 1e6 / wider
        # A byte passes through memory twice: once for the host, once for the kernel.
        limits = {
            "port": units * min(port, board.port_limit_gb_per_s * 1e9 / (2 * both)),
            "memory": board.memory_gb_per_s * 1e9 / (2 * both),
        }
        if board.pcie_gb_per_s is not None:
            limits["PCIe"] = board.pcie_gb_per_s * 1e9 / wider
        return limits


def _traffic(core: Overlay, workload: Workload) -> tuple[int, int]:
    """Bytes of commands and of results for each further operation, as the driver sends them."""
    two = sample(workload)
    bytes_in = core._encode(two).nbytes - core._encode(two.rows(0, 1)).nbytes
    return bytes_in, core._words(workload.n) * core.bus_bits // 8


def front(points: Iterable[Point], area: str = "share") -> tuple[Point, ...]:
    """From small to large, each point that is faster than all before it."""

    def place(point: Point) -> tuple[float, float, int]:
        return getattr(point, area), -point.operations_per_second, point.lut

    result: list[Point] = []
    for point in sorted(points, key=place):
        if not result or point.operations_per_second > result[-1].operations_per_second:
            result.append(point)
    return tuple(result)
