"""The measured designs' projected throughput on each board, beside the papers' figures."""

from __future__ import annotations

from typing import NamedTuple

from .._hardware import engine_of, named, shipped_overlays, with_units
from .._hardware.boards import boards
from .._support.tables import Table
from .._workloads import Workload
from . import _sweep_files
from ._fingerprints import Fingerprints
from ._points import Point, Setting
from ._shipped_clocks import clock_notes
from ._sweep import best_of, shipped_notices
from ._tasks import Task


class Published(NamedTuple):
    workload: str
    authors: str
    device: str
    operations_per_second: float
    note: str


PUBLISHED = (
    # 163.22 Mbit/s, at 251 bits a block.
    Published("NTRU251", "Kamal and Youssef", "Virtex-E", 163.22e6 / 251, "s = 8, variable time"),
    Published("NTRU401", "Wong et al.", "GTX 1080", 951_238, "without transfers"),
    # 113 MB/s, read as 106-byte plaintexts. As ciphertexts it would be a tenth of that.
    Published("EES743EP1", "Yu et al.", "Stratix V", 113e6 / 106, "if its bytes are plaintext"),
    Published("NTRU1171", "Hermans et al.", "GTX 280", 25_025, "with transfers"),
    Published("NTRU1171-product", "Hermans et al.", "GTX 280", 221_845, "with transfers"),
)

_HEADINGS = ("Workload", "Device", "Design", "MHz", "Op/s", "Ratio", "Limit", "Origin")


def projections() -> Table:
    """For each paper's workload and each board, the best of the shipped and measured designs."""
    shipped = _sweep_files.shipped(Fingerprints())
    cores = [with_units(overlay, 1) for overlay in shipped_overlays().values()]
    cores = [named(engine_of(core)) for core in dict.fromkeys([*cores, *shipped.current])]
    # Of boards with the same part, the first stands for all.
    listed = list({board.part: board for board in reversed([*boards().values()])}.values())
    listed.sort(key=list(boards().values()).index)
    rows: list[tuple[str, ...]] = []
    for paper in PUBLISHED:
        rate = paper.operations_per_second
        origin = f"published; {paper.note}"
        rows.append(
            (paper.workload, paper.device, paper.authors, "", f"{rate:,.0f}", "", "", origin)
        )
        task = Task(Workload.named(paper.workload))
        able = [core for core in cores if core.constant_time and task.limit(core) is None]
        for board in listed:
            setting, counts = Setting(task, board, board.clock_mhz), range(1, board.max_units + 1)
            best = best_of(
                p for c in able for p in setting.points(c, counts, shipped.current.get(c))
            )
            assert best is not None
            rows.append(("", board.name, *_cells(best, rate)))
    title = "Projected ring operations a second, with one key, beside the published figures"
    notes = [note for board in listed for note in clock_notes(board, board.clock_mhz)]
    return Table(title, _HEADINGS, tuple(rows), (*shipped_notices(shipped), *notes))


def _cells(point: Point, published: float) -> tuple[str, ...]:
    rate = point.operations_per_second
    origin = point.clocks_origin if point.limited_by in ("kernel", "bus") else "peak bandwidth"
    figures = f"{point.clock_mhz:g}", f"{rate:,.0f}", f"{rate / published:.2f}x"
    return point.name, *figures, point.limited_by, origin
