"""The Pareto picture of one board, and the fronts of several."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any

from .._files.pictures import as_text
from .._hardware import shipped_overlays
from .._hardware.boards import Board
from .._hardware.engines import ENGINES
from .._operations.product import Product
from .._support.errors import InvalidInput
from ._canvas import GREY, Canvas, in_brief
from ._findings import Findings, versions_of, versions_text
from ._points import RESOURCE_LABELS, Point, front
from ._shipped_clocks import clock_note_in_brief

# isort: split
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")  # Okabe and Ito's
_MARKERS = ("o", "^", "s", "D", "v", "P", "X")
_DASHES = ("-", "--", ":", "-.")
_GOLD = "#f5c518"
# Points further than this beyond the board would only squeeze the others.
_MOST_BOARDS = 1.4
_DOTS_A_DECADE = 40  # Closer dots would only darken the picture, and swell a vector file.


def draw(findings: Findings, ax: Axes | None, area: str) -> Figure:
    setting, best = findings.setting, findings.best
    board, task = setting.board, setting.task
    canvas = Canvas(ax, area, versions_text(findings.versions))
    capacity = 1 if area == "share" else getattr(board.capacity, area)
    points = _using(findings.points, area)
    points = [p for p in points if getattr(p, area) <= _MOST_BOARDS * capacity] or points
    if canvas.is_small:  # What is slower than the smallest point is of no use.
        slowest = min(points, key=canvas.spot).operations_per_second / 2
        points = [point for point in points if point.operations_per_second >= slowest]
    shown = set(points)
    candidates = [point for point in findings.candidates if point in shown]
    steps = front(candidates, area)
    whole = front((point for point in candidates if point.whole), area)

    units, clock = task.units.capitalize(), f"{setting.clock_mhz:g} MHz"
    if canvas.is_small:
        canvas.frame(points, 1.3 * capacity, f"{units}/s")
        name = task.workload.name or task.workload
        has_partial = task.kind is not Product and not all(point.whole for point in points)
        caveats = "* products only" * has_partial, findings.set_aside_in_brief
        canvas.title(
            f"{name} on {board.name}, projected at {clock}", "; ".join(filter(None, caveats))
        )
    else:
        canvas.frame(points, 1.3 * capacity, f"{units} a second, projected at {clock}")
        engines = {point.overlay.engine for point in (*steps, *whole)}
        slower = clock_note_in_brief(board, setting.clock_mhz, engines)
        caveats = findings.set_aside_in_brief, slower
        canvas.title(f"{task.workload} on {board.name}", "; ".join(filter(None, caveats)))
    _capacity(canvas, board, capacity)
    keys = _scatter(canvas, points)

    if steps:
        edge = canvas.ax.get_xlim()[1]
        label = "Pareto front" + ("" if findings.allow_variable_time else ", constant time")
        style = {"color": canvas.ink, "zorder": 2}
        keys.append(canvas.steps(steps, edge, label=label, **style))
        if canvas.is_small:
            keys[-1] = Line2D([], [], label="front", linewidth=1, **style)
        if not set(whole) <= set(steps):
            style |= {
                "linestyle": "--",
                "label": "whole" if canvas.is_small else "front of whole operations",
            }
            keys.append(canvas.steps(whole, edge, **style))

    named = (*steps, *whole) if canvas.is_small else points
    labels = {point: point.name for point in named if point.name in shipped_overlays()}
    if best and best in shown:
        size = 2.2 * canvas.mark_size
        star = _key("best that fits", "*", color=_GOLD, mec=canvas.ink, mew=0.7, ms=size)
        star.set(data=canvas.places([best]), zorder=5)
        canvas.ax.add_line(star)
        keys += [] if canvas.is_small else [star]
        rate = f"\n{in_brief(best.operations_per_second)}/s, limit: {best.limited_by}"
        labels.pop(best, None)
        labels = {best: best.name + ("" if canvas.is_small else rate), **labels}
    return canvas.finish(keys, labels)


def draw_boards(findings: Sequence[Findings], ax: Axes | None, area: str) -> Figure:
    canvas = Canvas(ax, area, versions_text(versions_of(findings)))
    fronts = [
        front((p for p in each.candidates if p.fits and getattr(p, area) > 0), area)
        for each in findings
    ]
    task = findings[0].setting.task
    points = _using([point for each in fronts for point in each], area)
    rate = "/s" if canvas.is_small else " a second"
    bests = [each.best for each in findings if each.best and getattr(each.best, area)]
    canvas.frame([*points, *bests], 0, task.units.capitalize() + rate)
    name = (canvas.is_small and task.workload.name) or task.workload
    has_partial = task.kind is not Product and not all(point.whole for point in points)
    caveats = "some points do only products" * has_partial, findings[0].set_aside_in_brief
    canvas.title(f"{name}, projected", "; ".join(filter(None, ("marks: best points", *caveats))))

    keys = []
    styles = map(itertools.cycle, (_COLOURS, _MARKERS, _DASHES))
    for each, steps, colour, marker, dashes in zip(findings, fronts, *styles, strict=False):
        if not steps:
            continue
        style = {"color": colour, "linestyle": dashes}
        mark = {"marker": marker, "ms": 1.2 * canvas.mark_size}
        best = [each.best] if each.best and getattr(each.best, area) else []
        # The best point is chosen by its share, so by another measure it may lie off the front.
        canvas.steps(steps, max(canvas.places(best)[0], default=0), **style)
        canvas.ax.plot(*canvas.places(best), color=colour, zorder=4, **mark)
        label = f"{each.setting.board.name}, {each.setting.clock_mhz:g} MHz"
        # Matplotlib leaves out a label that begins with an underscore.
        keys.append(Line2D([], [], label=f" {as_text(label)}", **style, **mark))
    canvas.avoid(bests)
    return canvas.finish(keys, {} if canvas.is_small else {best: best.name for best in bests})


def _using(points: Sequence[Point], area: str) -> list[Point]:
    if not (using := [point for point in points if getattr(point, area) > 0]):
        raise InvalidInput(
            f"there is no point to draw that uses a {RESOURCE_LABELS.get(area, 'LUT')}"
        )
    return using


def _capacity(canvas: Canvas, board: Board, capacity: float) -> None:
    ax, edges = canvas.ax, {capacity: "whole board"}
    # Only a share includes the AXI logic. With SLRs, no one share decides what fits.
    if canvas.area == "share" and not board.slrs and board.usable_share < 1:
        edges = {capacity: "", board.usable_share: "usable"}
    place: dict[str, Any] = {"xycoords": ("data", "axes fraction"), "textcoords": "offset points"}
    for x, text in edges.items():
        ax.axvspan(x, ax.get_xlim()[1], color=GREY, alpha=0.09, linewidth=0, zorder=0)
        ax.axvline(x, color=GREY, linewidth=0.8, linestyle="-" if x == capacity else "--", zorder=1)
        ax.annotate(text, (x, 0), (-2, 4), rotation=90, ha="right", size=canvas.text_size, **place)


def _scatter(canvas: Canvas, points: Sequence[Point]) -> list[Line2D]:
    """Shape and colour give the engine, and fill the origin. Returns the legend's keys."""
    groups: dict[tuple[str, bool, bool], dict[object, Point]] = {}
    for point in points:
        cell = tuple(round(_DOTS_A_DECADE * math.log10(each)) for each in canvas.spot(point))
        dots = groups.setdefault((point.overlay.engine, point.constant_time, point.confirmed), {})
        dots.setdefault(point if point.confirmed else cell, point)

    size, keys = canvas.mark_size, []
    measured = {"ms": size, "mec": canvas.ink, "mew": 0.5, "zorder": 4}
    modelled = {"ms": 0.55 * size, "mfc": "none", "mew": 0.5, "alpha": 0.65, "zorder": 1}
    looks = zip(ENGINES, itertools.cycle(_COLOURS), itertools.cycle(_MARKERS))
    for engine, colour, marker in looks:
        own = {
            kind[1:]: list(group.values()) for kind, group in groups.items() if kind[0] == engine
        }
        for (constant_time, confirmed), group in own.items():
            style = (measured if confirmed else modelled) | {"color": colour, "linestyle": "none"}
            canvas.ax.plot(*canvas.places(group), marker=marker if constant_time else "x", **style)
            canvas.avoid(group if confirmed else [])
        if drawn := [point for group in own.values() for point in group]:
            is_partial = drawn[0].operation != "product" and not any(p.whole for p in drawn)
            text = engine + is_partial * ("*" if canvas.is_small else ", products only")
            keys.append(_key(text, marker, color=colour, **measured))

    origins = {confirmed for *_, confirmed in groups}
    if True in origins and not canvas.is_small:
        keys.append(_key("filled: RTL and Yosys", "o", color=GREY, **measured))
    if False in origins:
        keys.append(_key("hollow: model", "o", color=GREY, **modelled | {"alpha": 1}))
    if not all(constant_time for _, constant_time, _ in groups):
        keys.append(_key("variable time", "x", color=GREY, ms=0.7 * size, mew=0.7))
    return keys


def _key(text: str, marker: str, **style: Any) -> Line2D:
    return Line2D([], [], linestyle="none", marker=marker, label=text, **style)
