"""The Pareto picture."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from .._files.pictures import Picture
from .._flows.area_model import USABLE_SHARE
from .._hardware import shipped_overlays
from .._hardware.engines import ENGINES
from .._support.errors import InvalidInput
from ._points import RESOURCE_LABELS, Point, Setting, front

# isort: split
from matplotlib import patheffects, ticker
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.transforms import Bbox

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00")  # Okabe and Ito's
_INK, _GREY, _GOLD = "#1f2933", "#6b7580", "#f5c518"
_HALO = [patheffects.withStroke(linewidth=3, foreground="white")]
# Points further than this beyond the board would only squeeze the others.
_MOST_BOARDS = 1.4
# From a point to its label, in typographic points, best first. Above the front there is room.
_LABEL_OFFSETS = (
    *((-9, 7), (7, 9), (9, -9), (-18, 7), (-12, 22), (12, 22), (12, -22)),
    *((-34, 7), (-12, 38), (12, 38), (12, -38), (-12, 54), (12, 54)),
)


class Scene(NamedTuple):
    setting: Setting
    subtitle: str
    points: Sequence[Point]
    candidates: Sequence[Point]  # For the front.
    best: Point | None
    allow_variable_time: bool


def draw(scene: Scene, ax: Axes | None, area: str) -> Figure:
    if area != "share" and area not in RESOURCE_LABELS:
        raise InvalidInput(f"area must be share, {', '.join(RESOURCE_LABELS)}, not {area!r}")
    placing: dict[str, Any] = {"loc": "upper left"}
    if ax is None:
        placing = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.11), "ncol": 4}
        picture = Picture(figsize=(9.6, 6.2), dpi=110, facecolor="white")
        FigureCanvasAgg(picture)
        picture.subplots_adjust(left=0.085, right=0.98, top=0.895, bottom=0.18)
        ax = picture.add_subplot()
    capacity = 1 if area == "share" else getattr(scene.setting.board.capacity, area)
    points = [point for point in scene.points if getattr(point, area) > 0]
    if not points:
        raise InvalidInput(f"no point of this sweep uses a {RESOURCE_LABELS[area]}")
    points = [p for p in points if getattr(p, area) <= _MOST_BOARDS * capacity] or points
    shown = set(points)

    _frame(ax, scene, points, area, capacity)
    _capacity(ax, scene.setting.board.name, area, capacity)
    keys = _scatter(ax, points, area)
    steps = front((point for point in scene.candidates if point in shown), area)
    marks = [_box(ax, _spot(point, area), pad=5) for point in points if point.confirmed]
    if steps:
        xs, ys = _places(steps, area)
        label = "Pareto front" + ("" if scene.allow_variable_time else ", constant time")
        xs, ys = [*xs, ax.get_xlim()[1]], [*ys, ys[-1]]
        keys += ax.step(xs, ys, where="post", color=_INK, linewidth=1.3, zorder=2, label=label)
        for index in range(len(xs) - 1):
            corner = xs[index + 1], ys[index]
            marks += [_box(ax, corner, (xs[end], ys[end])) for end in (index, index + 1)]

    labels = {point: point.name for point in points if point.name in shipped_overlays()}
    if (best := scene.best) and best in shown:
        star = _key("best that fits", "*", _GOLD, edge=_INK, size=15)
        star.set(data=_places([best], area), zorder=5)
        keys.append(ax.add_line(star))
        rate = _rate(best.operations_per_second)
        labels.pop(best, None)
        labels = {best: f"{best.name}\n{rate} op/s, limit: {best.limited_by}", **labels}
    legend = ax.legend(handles=keys, fontsize=8.5, frameon=False, **placing)
    _label(ax, labels, area, legend, marks)
    figure: Any = ax.figure
    return figure.figure  # type: ignore[no-any-return]


def _places(points: Sequence[Point], area: str) -> tuple[list[float], list[float]]:
    return [getattr(p, area) for p in points], [p.operations_per_second for p in points]


def _spot(point: Point, area: str) -> tuple[float, float]:
    return getattr(point, area), point.operations_per_second


def _box(ax: Axes, *spots: tuple[float, float], pad: float = 2) -> Bbox:
    """Around them, in pixels."""
    pixels = ax.transData.transform(spots)
    return Bbox([pixels.min(axis=0), pixels.max(axis=0)]).padded(pad)


def _rate(value: float, _place: object = None) -> str:
    for unit, size in ((" M", 1e6), (" k", 1e3)):
        if value >= 0.9995 * size:
            return f"{value / size:.3g}{unit}"
    return f"{value:.3g}"


def _frame(ax: Axes, scene: Scene, points: Sequence[Point], area: str, capacity: float) -> None:
    xs, ys = _places(points, area)
    ax.set(xscale="log", xlim=(min(xs) / 1.45, max(*xs, capacity * 1.35) * 1.05))
    ax.set(yscale="log", ylim=(min(ys) / 1.4, max(ys) * 1.9))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5), numticks=20))
        axis.set_major_formatter(ticker.FuncFormatter(_rate))
        axis.set_minor_locator(ticker.NullLocator())
    if area == "share":
        ax.xaxis.set_major_formatter(ticker.FuncFormatter(lambda x, _: f"{100 * x:g}%"))
        ax.set_xlabel("Share of the board's scarcest resource, with an allowance for AXI logic")
    else:
        ax.set_xlabel(f"{RESOURCE_LABELS[area]}s of the stream cores")
    ax.set_ylabel(f"Projected operations a second at {scene.setting.clock_mhz:g} MHz")
    title = f"What area buys on {scene.setting.board.name}"
    ax.set_title(title, loc="left", weight="bold", pad=22, color=_INK)
    place: dict[str, Any] = {"xycoords": "axes fraction", "textcoords": "offset points"}
    subtitle = scene.subtitle.replace("$", r"\$")  # A name is text, not TeX.
    ax.annotate(subtitle, (0, 1), (0, 7), color=_GREY, **place)
    ax.grid(color="#e4e7eb", linewidth=0.7)
    ax.set_axisbelow(True)
    ax.tick_params(length=0, labelsize=9, colors=_INK)
    for side, spine in ax.spines.items():
        spine.set(visible=side in ("left", "bottom"), color=_GREY)


def _capacity(ax: Axes, board: str, area: str, capacity: float) -> None:
    edges = {capacity: f"all of {board}"}
    if area == "share":  # Only a share includes the AXI logic, and so decides what fits.
        edges[USABLE_SHARE] = "usable"
    place: dict[str, Any] = {"xycoords": ("data", "axes fraction"), "textcoords": "offset points"}
    for x, text in edges.items():
        ax.axvspan(x, ax.get_xlim()[1], color=_GREY, alpha=0.09, linewidth=0, zorder=0)
        ax.axvline(
            x, color=_GREY, linewidth=0.9, linestyle="-" if x == capacity else "--", zorder=1
        )
        ax.annotate(text, (x, 0), (-12, 6), rotation=90, fontsize=8.5, color=_GREY, **place)


def _scatter(ax: Axes, points: Sequence[Point], area: str) -> list[Line2D]:
    """Colour gives the engine, shape the timing, and fill the origin. Returns the legend's keys."""
    colours = {name: _COLOURS[index % len(_COLOURS)] for index, name in enumerate(ENGINES)}
    groups: dict[tuple[str, bool, str], list[Point]] = {}
    for point in points:
        origin = "measured" if point.overlay.compute_units == 1 else "derived"
        kind = point.overlay.engine, point.constant_time, origin if point.confirmed else "model"
        groups.setdefault(kind, []).append(point)
    for (engine, constant_time, origin), group in groups.items():
        style = _style(origin, colours[engine]) | {"marker": "o" if constant_time else "^"}
        ax.plot(*_places(group, area), linestyle="none", **style)

    engines, timings, origins = map(set, zip(*groups, strict=True))
    keys = [_key(f"{name} engine", "s", colours[name]) for name in colours if name in engines]
    texts = {
        "measured": "measured: RTL clocks, Yosys area",
        "derived": "derived: several measured units",
        "model": "model, in whole or part",
    }
    for origin, text in texts.items():
        if origin in origins:
            style = _style(origin, _GREY)
            keys.append(Line2D([], [], linestyle="none", marker="o", label=text, **style))
    if False in timings:
        keys.append(_key("time depends on the secret", "^", _GREY))
    return keys


def _style(origin: str, colour: str) -> dict[str, Any]:
    if origin == "measured":
        return {"color": colour, "markersize": 8.5, "markeredgecolor": "white", "zorder": 4}
    if origin == "derived":
        return {"color": colour, "markersize": 6, "markerfacecolor": "white", "zorder": 3}
    return {"color": colour, "markersize": 4, "markeredgewidth": 0, "alpha": 0.3, "zorder": 1}


def _key(text: str, marker: str, colour: str, edge: str = "white", size: float = 8) -> Line2D:
    return Line2D(
        [], [], linestyle="none", marker=marker, color=colour, mec=edge, ms=size, label=text
    )


def _label(
    ax: Axes, labels: dict[Point, str], area: str, legend: Legend, marks: list[Bbox]
) -> None:
    """Put each label in the first place where it covers no other, and none of the marks."""
    ruler = RendererAgg(1, 1, ax.figure.dpi)  # type: ignore[no-untyped-call]
    spots = {point: _spot(point, area) for point in labels}
    taken = [legend.get_window_extent(ruler), *marks]
    taken += [_box(ax, spot, pad=6) for spot in spots.values()]
    inside = ax.bbox
    for point, text in labels.items():
        style: dict[str, Any] = {"textcoords": "offset points", "fontsize": 8.5, "zorder": 6}
        note = ax.annotate(text, spots[point], (0, 0), color=_INK, path_effects=_HALO, **style)
        for offset in (*_LABEL_OFFSETS, _LABEL_OFFSETS[0]):
            note.xyann = offset
            note.set(
                ha="right" if offset[0] < 0 else "left", va="bottom" if offset[1] > 0 else "top"
            )
            box = note.get_window_extent(ruler)
            is_inside = inside.contains(box.x0, box.y0) and inside.contains(box.x1, box.y1)
            if is_inside and not box.count_overlaps(taken):
                break
        taken.append(box)
        leader = {"arrowstyle": "-", "color": _GREY, "linewidth": 0.6, "shrinkA": 0, "shrinkB": 4}
        ax.annotate("", spots[point], offset, arrowprops=leader, **style)
