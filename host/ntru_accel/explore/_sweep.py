"""A sweep: the model's answer at once, and measurements in its place as they are made."""

from __future__ import annotations

import dataclasses
import os
import warnings
from collections.abc import Iterable, Mapping
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._flows import floorplan, yosys_script
from .._hardware import Overlay
from .._hardware.boards import Area, Board
from .._operations.product import Product
from .._support.errors import BuildError, DeviceError, InvalidInput, OutdatedWarning, Unsupported
from .._support.tables import Table
from .._workloads import DEFAULT_WORKLOAD, Workload, kind_named, parse_workload, reading_of
from . import _measuring, _reports, _space, _sweep_files
from ._findings import Findings
from ._fingerprints import Fingerprints
from ._points import Point, Setting, front
from ._records import Measurements
from ._tasks import Task

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MAX_MHZ = 1000
# Area that buys less than this, which is the cycle model's tolerance, is not worth having.
_NEGLIGIBLE_GAIN = 0.02


def sweep(
    workload: str | Workload = DEFAULT_WORKLOAD,
    board: str | os.PathLike[str] | Board = "pynq-z2",
    *,
    operation: str | None = None,
    whole: bool = False,
    axes: Mapping[str, Any] | None = None,
    clock_mhz: float | None = None,
    allow_variable_time: bool = False,
    file: str | os.PathLike[str] | None = None,
) -> Sweep:
    """Rate design points for a workload on a board. It runs no tool.

    Every point is rated by one `operation`: by default a product, or for the KEM a decapsulation.
    With `whole`, only overlays that run it with no step of the host's take part.

    `axes` gives the values to try for any key of an overlay file. `file` holds earlier
    measurements, and `Sweep.confirm` adds to it. Outdated ones are set aside, with a warning.
    """
    workload = parse_workload(workload)
    task, target = Task(workload, kind_named(workload, operation)), Board.load(board)
    if whole and task.kind is Product:
        raise InvalidInput("only a scheme's operation can run whole: name one, such as encrypt")
    if not isinstance(axes, Mapping | None) or not all(isinstance(key, str) for key in axes or {}):
        raise InvalidInput("axes maps keys of an overlay file to values, as {'lanes': [16, 32]}")
    path = None if file is None else _sweep_files.checked_path(file)
    clock = target.clock_mhz if clock_mhz is None else clock_mhz
    if not isinstance(clock, int | float) or not 1 <= clock <= _MAX_MHZ:
        raise InvalidInput(f"the clock must be from 1 to {_MAX_MHZ} MHz, not {clock!r}")
    setting = Setting(task, target, clock)
    result = Sweep(setting, _space.checked_axes(axes or {}), allow_variable_time, path, whole)
    if result._notices:
        warnings.warn(" ".join(result._notices), OutdatedWarning, stacklevel=2)
    return result


def shipped_notices(shipped: Measurements) -> list[str]:
    if not shipped.outdated:
        return []
    notice = shipped.notice("the shipped measurements")
    return [f"{notice} The models, which were made to match them, may be wrong too."]


def best_of(points: Iterable[Point]) -> Point | None:
    """The smallest that fits and is within 2% of the fastest that does."""
    fitting = front(point for point in points if point.fits)
    enough = (1 - _NEGLIGIBLE_GAIN) * fitting[-1].operations_per_second if fitting else 0
    return next((point for point in fitting if point.operations_per_second >= enough), None)


def findings_of(sweep: Sweep) -> Findings:
    return sweep._findings()  # noqa: SLF001


class Sweep:
    """Design points for one operation of one workload on one board. Get one from `sweep`."""

    def __init__(
        self,
        setting: Setting,
        axes: _space.Axes,
        allow_variable_time: bool,
        file: Path | None,
        whole: bool,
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
        for core in _space.cores(setting.task, axes, self._known.current, counts, whole=whole):
            self._rate(core)

    @property
    def workload(self) -> Workload:
        return self._setting.task.workload

    @property
    def operation(self) -> str:
        return self._setting.task.kind.kind

    @property
    def board(self) -> str:
        return self._setting.board.name

    @property
    def versions(self) -> dict[str, str]:
        """Ours, and those of the tools that the figures rest on. Every export has them."""
        records = filter(None, map(self._known.current.get, self._points))
        tools: dict[str, set[str]] = {"Yosys": {yosys_script.VERSION}}
        for record in records:
            for tool, version in {**record.tools, "Yosys": record.yosys_version}.items():
                tools.setdefault(tool, set()).add(version)
        listed = {tool: " and ".join(sorted(versions)) for tool, versions in tools.items()}
        return {"ntru-accel": metadata.version("ntru-accel"), **listed}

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
        return _front_of(self._candidates())

    @property
    def whole_front(self) -> tuple[Point, ...]:
        """The front among the points that run the operation whole."""
        return _front_of([point for point in self._candidates() if point.whole])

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
        return _reports.table(self._findings(), self.front if points is None else _listed(points))

    def plot(self, ax: Axes | None = None, *, area: str = "share") -> Figure:
        """Draw throughput against `area`: "share" of the board, "lut", "ff", "bram18" or "dsp"."""
        from ._plot import draw  # It needs Matplotlib.

        return draw(self._findings(), ax, area)

    def save_json(self, path: str | os.PathLike[str]) -> None:
        _reports.save_json(path, self._findings())

    def save_csv(self, path: str | os.PathLike[str]) -> None:
        _reports.save_csv(path, [self._findings()])

    def save_latex(
        self, path: str | os.PathLike[str], points: Point | Iterable[Point] | None = None
    ) -> None:
        """Write a table for a paper, by default of a dozen points of the front up to the best."""
        findings = self._findings()
        chosen = _reports.highlights(findings) if points is None else _listed(points)
        _reports.save_latex(path, [findings], chosen)

    def __repr__(self) -> str:
        task, findings = self._setting.task, self._findings()
        parts = [f"{task.units} of {task.workload} on {self.board}", findings.set_aside_in_brief]
        return f"<Sweep of {len(self.points)} points: {'; '.join(filter(None, parts))}>"

    def _repr_html_(self) -> str:
        return self.table()._repr_html_()

    def _findings(self) -> Findings:
        outdated = {record.core for record in (*self._shipped.outdated, *self._own.outdated)}
        notes = [reading_of(self.workload), *self._notices]
        return Findings(
            setting=self._setting,
            points=self.points,
            candidates=self._candidates(),
            front=self.front,
            best=self._best(),
            allow_variable_time=self._allow_variable_time,
            once_measured={
                p for core, own in self._points.items() if core in outdated for p in own
            },
            set_aside=self.set_aside,
            shipped_set_aside=self.shipped_set_aside,
            notes=list(filter(None, notes)),
            versions=self.versions,
        )

    def _candidates(self) -> list[Point]:
        most = self._setting.board.max_units
        return [
            point
            for point in self.points
            if point.failure is None
            and point.overlay.compute_units <= most
            and (point.constant_time or self._allow_variable_time)
        ]

    def _best(self) -> Point | None:
        return best_of(self._candidates())

    def _why_no_best(self) -> str:
        board = self._setting.board
        if self.front:
            least = self.front[0]
            units = least.overlay.compute_units
            core = Area(*(getattr(least, resource) // units for resource in Area._fields))
            shortage = floorplan.shortage(least.overlay, core, board)
            return f"no point fits {board.name}: the smallest, {least.name}, does not: {shortage}"
        return (
            f"no point can be chosen: each has failed, has more than the {board.max_units} compute "
            f"units that {board.name} serves, or is not constant time"
        )

    def _waiting(self, which: str | list[Point]) -> list[Overlay]:
        """The cores of the chosen points that are still to be measured."""
        if which == "best":
            points: Iterable[Point] = filter(None, [self._best()])
        elif which == "front":
            points = [point for point in self.front if point.fits]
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
            record = _measuring.measure(core, [self._setting.task], families)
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


def _front_of(points: list[Point]) -> tuple[Point, ...]:
    fitting = front(point for point in points if point.fits)
    # SLRs may refuse a point of a smaller share, which must not hide one that fits.
    edge = fitting[-1].share if fitting else 0
    return front([*fitting, *(point for point in points if not point.fits and point.share > edge)])


def _listed(points: object) -> list[Point]:
    listed: list[Any] = list(points) if isinstance(points, Iterable) else [points]
    if not all(isinstance(point, Point) for point in listed):
        raise InvalidInput("expected a point of this sweep, or several")
    return listed
