"""A sweep: the model's answer at once, and measurements in its place as they are made."""

from __future__ import annotations

import dataclasses
import json
import os
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._files import whole_file, write_text
from .._flows.area_model import USABLE_SHARE
from .._hardware import Overlay
from .._hardware.boards import board_named
from .._support.errors import BuildError, DeviceError, InvalidInput, OutdatedWarning, Unsupported
from .._support.tables import Table, csv_text
from .._workloads import DEFAULT_WORKLOAD, Workload
from . import _measuring, _space, _sweep_files
from ._fingerprints import Fingerprints
from ._points import RESOURCE_LABELS, Point, Setting, front
from ._records import Measurements, settings_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_REPORT_FORMAT = 1
_MAX_MHZ = 1000
# Area that buys less than this, which is the cycle model's tolerance, is not worth having.
_NEGLIGIBLE_GAIN = 0.02


def sweep(
    workload: str | Workload = DEFAULT_WORKLOAD,
    board: str = "pynq-z2",
    *,
    axes: Mapping[str, Any] | None = None,
    clock_mhz: float | None = None,
    allow_variable_time: bool = False,
    file: str | os.PathLike[str] | None = None,
) -> Sweep:
    """Rate design points for a workload on a board. It runs no tool.

    `axes` gives the values to try for any key of an overlay file. `file` holds earlier
    measurements, and `Sweep.confirm` adds to it. Outdated ones are set aside, with a warning.
    """
    if not isinstance(workload, Workload):
        workload = Workload.named(workload)
    if not isinstance(board, str):
        raise InvalidInput(f"a board is a name, not {type(board).__name__}")
    if not isinstance(axes, Mapping | None) or not all(isinstance(key, str) for key in axes or {}):
        raise InvalidInput("axes maps keys of an overlay file to values, as {'lanes': [16, 32]}")
    path = None if file is None else _sweep_files.checked_path(file)
    target = board_named(board)
    clock = target.clock_mhz if clock_mhz is None else clock_mhz
    if not isinstance(clock, int | float) or not 1 <= clock <= _MAX_MHZ:
        raise InvalidInput(f"the clock must be from 1 to {_MAX_MHZ} MHz, not {clock!r}")
    setting = Setting(workload, target, clock)
    result = Sweep(setting, _space.checked_axes(axes or {}), allow_variable_time, path)
    if result._notices:
        warnings.warn(" ".join(result._notices), OutdatedWarning, stacklevel=2)
    return result


def shipped_notices(shipped: Measurements) -> list[str]:
    if not shipped.outdated:
        return []
    notice = shipped.notice("the shipped measurements")
    return [f"{notice} The models, which were made to match them, may be wrong too."]


class Sweep:
    """Design points for one workload on one board. Get one from `sweep`."""

    def __init__(
        self, setting: Setting, axes: _space.Axes, allow_variable_time: bool, file: Path | None
    ) -> None:
        self._setting = setting
        self._allow_variable_time = allow_variable_time
        self._file = file
        self._unit_counts = _space.unit_counts(setting.board, axes)
        now = Fingerprints()
        self._shipped = _sweep_files.shipped(now)
        self._own = Measurements([] if file is None else _sweep_files.read(file), now)
        self._notices = shipped_notices(self._shipped)
        if file is not None and self._own.outdated:
            self._notices.append(f"{self._own.notice(file.name)} explore.read returns every point.")
        self._known = Measurements([], now)
        for record in (*self._shipped.current.values(), *self._own.current.values()):
            self._known.add(record)
        self._points: dict[Overlay, tuple[Point, ...]] = {}
        counts = len(self._unit_counts)
        for core in _space.cores(setting.workload, axes, self._known.current, counts):
            self._rate(core)

    @property
    def workload(self) -> Workload:
        return self._setting.workload

    @property
    def board(self) -> str:
        return self._setting.board.name

    @property
    def set_aside(self) -> int:
        """How many points of the sweep file are outdated, and so not used."""
        return len(self._own.outdated)

    @property
    def shipped_set_aside(self) -> int:
        """How many of the shipped measurements are. Only a changed installation has any."""
        return len(self._shipped.outdated)

    @property
    def points(self) -> tuple[Point, ...]:
        return tuple(point for points in self._points.values() for point in points)

    @property
    def front(self) -> tuple[Point, ...]:
        """The points that no smaller one matches, from small to large. Not all of them fit."""
        return front(self._candidates())

    @property
    def best(self) -> Point:
        """The smallest point that fits and is within 2% of the fastest that does."""
        if (best := self._best()) is None:
            raise Unsupported(self._why_no_best())
        return best

    def __getitem__(self, name: str) -> Point:
        for point in self.points:
            if point.name == name:
                return point
        raise InvalidInput(f"this sweep has no point {name!r}; `points` lists those it has")

    __iter__ = None  # Or Python would iterate by asking for point 0.

    def confirm(
        self, which: str | Point | Iterable[Point] = "front", *, progress: bool = True
    ) -> Sweep:
        """Measure clocks in Verilator and area in Yosys, which takes minutes a point.

        `which` is "best", "front" (its points that fit), "all", or some points. A measurement can
        change which points are best, so this goes on until those are confirmed. A point that fails
        keeps the model's figures, gets a `failure` and leaves the front.
        """
        chosen = which if isinstance(which, str) else _listed(which)
        if not self._waiting(chosen):
            return self
        from tqdm import tqdm  # It is slow to import.

        _measuring.require_tools()
        if self._file is not None:
            _sweep_files.check_appendable(self._file)  # A bad path must not cost a synthesis.
        with tqdm(desc="Measuring", unit="core", disable=not progress, smoothing=0) as bar:
            while waiting := self._waiting(chosen):
                bar.total = bar.n + len(waiting)
                bar.set_postfix_str(waiting[0].name)
                self._measure(waiting[0])
                bar.update()
        return self

    def table(self, points: Point | Iterable[Point] | None = None) -> Table:
        """The figures of some points, by default those of the front."""
        headings = ("Point", "Op/s", "Limit", "Clocks", "Origin", *RESOURCE_LABELS.values())
        best = self._best()
        outdated = {record.core for record in (*self._shipped.outdated, *self._own.outdated)}
        lost = {p for core, own in self._points.items() if core in outdated for p in own}
        rows = tuple(
            (
                point.name,
                f"{point.operations_per_second:,.0f}",
                point.limited_by,
                f"{point.clocks:,.1f}",
                point.clocks_origin,
                *(f"{getattr(point, resource):,}" for resource in RESOURCE_LABELS),
                point.area_origin,
                f"{point.share:.0%}",
                _note(point, is_best=point == best, was_measured=point in lost),
            )
            for point in (self.front if points is None else _listed(points))
        )
        title = f"{self.workload} on {self.board}, projected at {self._setting.clock_mhz:g} MHz"
        return Table(title, (*headings, "Origin", "Share", "Note"), rows, tuple(self._notices))

    def plot(self, ax: Axes | None = None, *, area: str = "share") -> Figure:
        """Draw throughput against `area`: "share" of the board, "lut", "ff", "bram18" or "dsp"."""
        from ._plot import Scene, draw  # It needs Matplotlib.

        subtitle = "; ".join(filter(None, [str(self.workload), self._set_aside_in_brief()]))
        shown = self.points, self._candidates(), self._best()
        return draw(Scene(self._setting, subtitle, *shown, self._allow_variable_time), ax, area)

    def save_json(self, path: str | os.PathLike[str]) -> None:
        on_front = set(self.front)
        report = {
            "format_version": _REPORT_FORMAT,
            "workload": dataclasses.asdict(self.workload),
            "board": self.board,
            "best": (best := self._best()) and best.name,
            "set_aside": self.set_aside,
            "shipped_set_aside": self.shipped_set_aside,
            "notes": self._notices,
            "points": [
                {**p._row(), "on_front": p in on_front, "overlay": settings_of(p.overlay)}
                for p in self.points
            ],
        }
        with whole_file(path, replace=True) as file:
            file.writelines(map(str.encode, json.JSONEncoder(indent=1).iterencode(report)))
            file.write(b"\n")

    def save_csv(self, path: str | os.PathLike[str]) -> None:
        on_front = set(self.front)
        setting = {"workload": str(self.workload), "board": self.board}
        rows = [
            {**p._row(), "on_front": p in on_front, **setting, **settings_of(p.overlay)}
            for p in self.points
        ]
        write_text(path, csv_text(rows))

    def __repr__(self) -> str:
        parts = [f"{self.workload} on {self.board}", self._set_aside_in_brief()]
        return f"<Sweep of {len(self.points)} points: {'; '.join(filter(None, parts))}>"

    def _repr_html_(self) -> str:
        return self.table()._repr_html_()

    def _set_aside_in_brief(self) -> str:
        counts = {"stored": self.set_aside, "shipped": self.shipped_set_aside}
        listed = " and ".join(f"{count:,} {whose}" for whose, count in counts.items() if count)
        return listed and f"outdated points set aside: {listed}"

    def _candidates(self) -> list[Point]:
        ports = len(self._setting.board.ports)
        return [
            point
            for point in self.points
            if point.failure is None
            and point.overlay.compute_units <= ports
            and (point.constant_time or self._allow_variable_time)
        ]

    def _fitting_front(self) -> list[Point]:
        return [point for point in self.front if point.fits]

    def _best(self) -> Point | None:
        fitting = self._fitting_front()
        enough = (1 - _NEGLIGIBLE_GAIN) * fitting[-1].operations_per_second if fitting else 0
        return next((point for point in fitting if point.operations_per_second >= enough), None)

    def _why_no_best(self) -> str:
        if self.front:
            least = self.front[0]
            return (
                f"no point fits {self.board}: the smallest, {least.name}, needs {least.share:.0%} "
                f"of its {RESOURCE_LABELS[least.scarcest]}, and {USABLE_SHARE:.0%} is usable"
            )
        return (
            f"no point can be chosen: each has failed, needs more than {self.board}'s "
            f"{len(self._setting.board.ports)} memory ports, or is not constant time"
        )

    def _waiting(self, which: str | list[Point]) -> list[Overlay]:
        """The cores of the chosen points that are still to be measured."""
        if which == "best":
            points: Iterable[Point] = filter(None, [self._best()])
        elif which == "front":
            points = self._fitting_front()
        elif which == "all":
            points = self.points
        elif isinstance(which, list) and all(isinstance(point, Point) for point in which):
            points = [self[point.name] for point in which]
        else:
            raise InvalidInput("confirm takes a list of points, or one of best, front, all")
        core_of = {point.name: core for core, own in self._points.items() for point in own}
        open_points = (p for p in points if not p.confirmed and p.failure is None)
        return list(dict.fromkeys(core_of[point.name] for point in open_points))

    def _measure(self, core: Overlay) -> None:
        known, board = self._known.current.get(core), self._setting.board
        if known and known.changes(Fingerprints()):  # The code was edited after the sweep began.
            del self._known.current[core]
            known = None
        has_area = known is not None and board.family in known.areas
        families = [] if has_area else [board.family]
        try:
            record = _measuring.measure(core, [self.workload], families)
        except (BuildError, DeviceError) as error:
            self._rate(core, failure=str(error))
            return
        if known and has_area:  # So that the line stands alone.
            areas = {board.family: known.areas[board.family]}
            scripts = {board.family: known.scripts[board.family]}
            record = dataclasses.replace(record, areas=areas, scripts=scripts)
        record = dataclasses.replace(record, board=board.name, clock_mhz=self._setting.clock_mhz)
        self._known.add(record)
        self._rate(core)
        if self._file is not None:
            _sweep_files.append(self._file, record.line())

    def _rate(self, core: Overlay, failure: str | None = None) -> None:
        record = self._known.current.get(core)
        self._points[core] = tuple(self._setting.points(core, self._unit_counts, record, failure))


def _note(point: Point, *, is_best: bool, was_measured: bool) -> str:
    notes = {
        "best": is_best,
        "whole encryptions": point.whole,
        "does not fit": not point.fits,
        "variable time": not point.constant_time,
        "failed": point.failure is not None,
        "outdated": point.outdated,
        "outdated measurement set aside": was_measured and not point.confirmed,
        f"area not fitted: {' and '.join(point.unfitted)}": bool(point.unfitted),
    }
    return ", ".join(note for note, applies in notes.items() if applies)


def _listed(points: object) -> list[Point]:
    listed: list[Any] = list(points) if isinstance(points, Iterable) else [points]
    if not all(isinstance(point, Point) for point in listed):
        raise InvalidInput("expected a point of this sweep, or several")
    return listed
