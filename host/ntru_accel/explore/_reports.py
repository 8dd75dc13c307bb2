"""The findings of one sweep or several, as tables and as files."""

from __future__ import annotations

import dataclasses
import json
import os
from collections.abc import Sequence
from typing import Any

from .._files import whole_file, write_text
from .._support.latex import latex_table
from .._support.tables import Table, csv_text
from ._findings import Findings, versions_of, versions_text
from ._points import RESOURCE_LABELS, Point
from ._records import settings_of
from ._shipped_clocks import clock_notes

_REPORT_FORMAT = 1
_HOST_NOTE = (
    "Points marked 'products only' are rated by the ring products of each operation. The host "
    "must do the rest, which is not counted."
)
_PAPER_ROWS = 12
_ROW_LEAVES_OUT = ("overlay", "workload", "board", "measured_clocks", "measured_areas")
_FIGURES = (
    *("Op/s", "Limit", "Clocks", "Origin", "Latency, us", *RESOURCE_LABELS.values(), "Origin"),
    *("LUT x us", "Share", "Note"),
)


def table(findings: Findings, points: Sequence[Point]) -> Table:
    setting = findings.setting
    title = f"{setting.task} on {setting.board.name}, projected at {setting.clock_mhz:g} MHz"
    rows = tuple((point.name, *_figures(findings, point)) for point in points)
    return Table(title, ("Point", *_FIGURES), rows, _notes([findings], points))


def table_of_best(findings: Sequence[Findings]) -> Table:
    bests = [(each, each.best) for each in findings if each.best]
    rows = tuple(
        (best.board, best.name, f"{best.clock_mhz:g}", *_figures(each, best, mark_best=False))
        for each, best in bests
    )
    title = f"{findings[0].setting.task}, projected for the best point on each board"
    notes = _notes(findings, [best for _, best in bests])
    return Table(title, ("Board", "Point", "MHz", *_FIGURES), rows, (*notes, *_no_best(findings)))


def save_json(path: str | os.PathLike[str], findings: Findings | Sequence[Findings]) -> None:
    if isinstance(findings, Findings):
        report = _report(findings)
    else:
        report = {"format_version": _REPORT_FORMAT, "versions": versions_of(findings)}
        report["sweeps"] = list(map(_report, findings))
    with whole_file(path, replace=True) as file:
        file.writelines(map(str.encode, json.JSONEncoder(indent=1).iterencode(report)))
        file.write(b"\n")


def save_csv(path: str | os.PathLike[str], findings: Sequence[Findings]) -> None:
    rows = []
    for each in findings:
        on_front, workload = set(each.front), str(each.setting.task.workload)
        shared = {"workload": workload, "board": each.setting.board.name}
        shared["versions"] = versions_text(each.versions)
        rows += [
            {**_row(p), "on_front": p in on_front, **shared, **settings_of(p.overlay)}
            for p in each.points
        ]
    write_text(path, csv_text(rows))


def save_latex(
    path: str | os.PathLike[str], findings: Sequence[Findings], points: Sequence[Point]
) -> None:
    setting, has_boards = findings[0].setting, len(findings) > 1
    names = ("Board", "MHz") * has_boards + ("Design",)
    headings = (*names, *RESOURCE_LABELS.values())
    headings += ("Clocks", "Latency, µs", "Op/s", "LUT × µs", "Origin")  # noqa: RUF001
    rows = tuple(
        (
            *(point.board, f"{point.clock_mhz:g}") * has_boards,
            point.name + "†" * _is_partial(point) + "‡" * (not point.constant_time),
            *(f"{getattr(point, resource):,}" for resource in RESOURCE_LABELS),
            f"{point.clocks:,.1f}",
            f"{point.latency_us:,.2f}",
            f"{point.operations_per_second:,.0f}" + "*" * _is_capped(point),
            f"{point.area_time:,.0f}",
            "/".join(
                dict.fromkeys(o.split()[-1] for o in (point.clocks_origin, point.area_origin))
            ),
        )
        for point in points
    )
    marks = {
        "* Limited by the board's peak bandwidth.": any(map(_is_capped, points)),
        "† Ring products only: the host does the rest.": any(map(_is_partial, points)),
        "‡ Its time depends on the secret.": any(not p.constant_time for p in points),
    }
    notes = (
        *(note for note, applies in marks.items() if applies),
        "Origin: clocks from a model or from RTL simulation, and area from a model or from Yosys, "
        "without AXI logic. Several compute units (-cu) are one unit, multiplied. Clocks are for "
        "each further operation, over all units.",
        *_caveats(findings, points),
        *_no_best(findings),
        f"Made with {versions_text(versions_of(findings))}.",
    )
    place = f" on {setting.board.name} at {setting.clock_mhz:g} MHz, projected."
    title = (
        f"{setting.task}{', projected for the best point on each board.' if has_boards else place}"
    )
    write_text(path, latex_table(Table(title, headings, rows, notes), len(names)))


def highlights(findings: Findings) -> list[Point]:
    """The front up to its best point, thinned to rates that are evenly spread."""
    best = findings.best
    front = [p for p in findings.front if best is None or p.share <= best.share]
    if len(front) <= _PAPER_ROWS:
        return front
    slowest, fastest = (front[end].operations_per_second for end in (0, -1))
    rates = (slowest * (fastest / slowest) ** (n / (_PAPER_ROWS - 1)) for n in range(_PAPER_ROWS))
    nearest = (min(front, key=lambda p: abs(p.operations_per_second - rate)) for rate in rates)
    return list(dict.fromkeys(nearest))


def _figures(findings: Findings, point: Point, *, mark_best: bool = True) -> tuple[str, ...]:
    notes = {
        "best": mark_best and point == findings.best,
        "whole": point.whole,
        "products only": _is_partial(point),
        "does not fit": not point.fits,
        "variable time": not point.constant_time,
        "failed": point.failure is not None,
        "outdated": point.outdated,
        "outdated measurement set aside": point in findings.once_measured and not point.confirmed,
        f"area not fitted: {' and '.join(point.unfitted)}": bool(point.unfitted),
    }
    return (
        f"{point.operations_per_second:,.0f}",
        point.limited_by,
        f"{point.clocks:,.1f}",
        point.clocks_origin,
        f"{point.latency_us:,.2f}",
        *(f"{getattr(point, resource):,}" for resource in RESOURCE_LABELS),
        point.area_origin,
        f"{point.area_time:,.0f}",
        f"{point.share:.0%}",
        ", ".join(note for note, applies in notes.items() if applies),
    )


def _is_partial(point: Point) -> bool:
    return point.operation != "product" and not point.whole


def _is_capped(point: Point) -> bool:
    return point.limited_by not in ("kernel", "bus")


def _notes(findings: Sequence[Findings], points: Sequence[Point]) -> tuple[str, ...]:
    return (_HOST_NOTE,) * any(map(_is_partial, points)) + _caveats(findings, points)


def _caveats(findings: Sequence[Findings], points: Sequence[Point]) -> tuple[str, ...]:
    """The sweeps' notes, and the slower clocks of shipped bitstreams with these points' engines."""
    notes: list[str] = []
    for each in findings:
        board = each.setting.board
        engines = {point.overlay.engine for point in points if point.board == board.name}
        notes += [*each.notes, *clock_notes(board, each.setting.clock_mhz, engines)]
    return tuple(dict.fromkeys(notes))


def _no_best(findings: Sequence[Findings]) -> list[str]:
    return [f"No point fits {each.setting.board.name}." for each in findings if not each.best]


def _report(findings: Findings) -> dict[str, Any]:
    on_front, task = set(findings.front), findings.setting.task
    return {
        "format_version": _REPORT_FORMAT,
        "versions": findings.versions,
        "workload": dataclasses.asdict(task.workload),
        "operation": task.kind.kind,
        "board": findings.setting.board.name,
        "best": findings.best and findings.best.name,
        "set_aside": findings.set_aside,
        "shipped_set_aside": findings.shipped_set_aside,
        "notes": _notes([findings], findings.points),
        "points": [
            {**_row(p), "on_front": p in on_front, "overlay": settings_of(p.overlay)}
            for p in findings.points
        ],
    }


def _row(point: Point) -> dict[str, Any]:
    figures = {key: value for key, value in vars(point).items() if key not in _ROW_LEAVES_OUT}
    figures["unfitted"] = ", ".join(point.unfitted)
    figures |= {"latency_us": point.latency_us, "area_time": point.area_time}
    return {"name": point.name, "constant_time": point.constant_time, **figures}
