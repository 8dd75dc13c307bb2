"""The points of a sweep file as they were measured, whatever today's code makes of them."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import os
from typing import Any

from .._flows.area_model import AreaOf, estimate_area, unfitted_parts
from .._hardware import Overlay, engine_of, named, with_settings
from .._hardware.boards import Area, Board, boards
from .._support.errors import Error
from .._workloads import DEFAULT_WORKLOAD
from . import _sweep_files
from ._fingerprints import Fingerprints
from ._points import MODEL, Point, Unit, modelled_unit, rated
from ._records import Measurements, Record, RetiredDesign
from ._tasks import is_whole, labelled

_DEFAULT_PRODUCTS = "743/22+22+30/one"
_UNKNOWN = "unknown"


def read(path: str | os.PathLike[str]) -> list[Point]:
    """A point for each line of a sweep file, in order, with its stored figures. It runs no tool.

    A point is `outdated` if the kernel, the lowering or the synthesis has changed since.
    """
    records = _sweep_files.read(_sweep_files.checked_path(path), missing_ok=False)
    now = Fingerprints()
    # A line may leave out an area that an earlier one has for the same Verilog.
    areas: dict[tuple[Overlay | RetiredDesign, str], Record] = {}
    points = []
    for record in records:
        if record.areas:
            areas[record.core, record.verilog] = record
        elif earlier := areas.get((record.core, record.verilog)):
            record = dataclasses.replace(
                record,
                areas=earlier.areas,
                scripts=earlier.scripts,
                yosys_version=earlier.yosys_version,
            )
        points.append(_point(record, outdated=bool(record.changes(now))))
    return points


def known_areas(file: str | os.PathLike[str] | None, *, missing_ok: bool = True) -> AreaOf:
    """The areas that a sweep with this file would use: Yosys's where it can, else the model's."""
    records = _sweep_files.read(_sweep_files.SHIPPED)
    if file is not None:
        records += _sweep_files.read(_sweep_files.checked_path(file), missing_ok=missing_ok)
    known = Measurements(records, Fingerprints()).current

    def area_of(overlay: Overlay, family: str) -> Area:
        record = known.get(with_settings(overlay, compute_units=1))
        return (record and record.areas.get(family)) or estimate_area(overlay, family)

    return area_of


def _point(record: Record, *, outdated: bool) -> Point:
    core: Any = named(engine_of(record.core)) if isinstance(record.core, Overlay) else record.core
    board, label = _board_of(record), _leading_label(record)
    unit = Unit(
        clocks=record.clocks.get(label, float("nan")),
        clocks_origin="rtl" if record.clocks else _UNKNOWN,
        area=record.areas.get(board.family) or next(iter(record.areas.values()), Area(0, 0, 0, 0)),
        area_origin="yosys" if record.areas else _UNKNOWN,
        workload=label,
        latency=record.latencies.get(label, 0),
        latency_origin="rtl" if label in record.latencies else _UNKNOWN,
        record=record,
    )
    failure = None
    if isinstance(core, RetiredDesign):
        failure = f"this release does not accept the design: {core._reason}"
    else:
        if not record.areas:
            area, unfitted = estimate_area(core, board.family), unfitted_parts(core, board.family)
            unit = unit._replace(area=area, area_origin=MODEL, unfitted=unfitted)
        if model := _modelled(core, label):
            unit = unit._replace(
                bytes_in=model.bytes_in, bytes_out=model.bytes_out, limit=model.limit
            )
            if not unit.latency:
                unit = unit._replace(latency=model.latency, latency_origin=MODEL)
        else:
            failure = f"this release cannot run workload {label!r} on the design"
    point = rated(core, unit, board, record.clock_mhz or board.clock_mhz)
    return dataclasses.replace(
        point,
        fits=point.fits and not isinstance(core, RetiredDesign),
        failure=failure,
        outdated=outdated,
    )


@functools.lru_cache(maxsize=256)
def _modelled(core: Overlay, label: str) -> Unit | None:
    with contextlib.suppress(Error):
        # A label has no q, on which the bytes depend. Most workloads have the design's largest.
        task = labelled(label, 1 << core.coefficient_bits)
        if task.limit(core) is None:
            return modelled_unit(core, task, "xc7")
    return None


def _board_of(record: Record) -> Board:
    """That of the sweep which measured it, if we ship that, or else one of its area's family."""
    family = next(iter(record.areas), "xc7")
    return boards().get(record.board) or boards()["kv260" if family == "xcup" else "pynq-z2"]


def _leading_label(record: Record) -> str:
    """A sweep stores one workload a line, and shows whole encryptions where it counted them."""
    wholes = list(filter(is_whole, record.clocks))
    preferred = [f"{DEFAULT_WORKLOAD}/whole", *wholes, _DEFAULT_PRODUCTS, *record.clocks]
    return next((label for label in preferred if label in record.clocks), "")
