"""Logarithmic axes of throughput against area, from one column of a paper to a whole screen.

Every size of text follows rcParams, and every mark differs in shape as well as in colour.
"""

from __future__ import annotations

import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from .._files.pictures import Picture, as_text, with_print_defaults
from .._support.errors import InvalidInput
from ._points import RESOURCE_LABELS, Point

# isort: split
from matplotlib import rcParams, rcParamsDefault, ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.transforms import Bbox

GREY = "#6b7580"

# Axes that are narrower or lower get brief texts. These inches grow with type above 10 points.
_ROOMY_INCHES = 4.5, 3.5
_MOST_HEADROOM = 0.5  # Of the axes' height.
_EMS_A_CHARACTER = 0.56
# From a point to its label, in ems, best first. Above the front there is room.
_LABEL_OFFSETS = (
    *((-1, 0.8), (-1.2, 1.3), (0.8, 1), (1, -1), (-2, 0.8), (-1.4, 2.5), (1.4, 2.5), (1.4, -2.5)),
    *((0, 1.3), (-4, 0.8), (-1.4, 4.4), (1.4, 4.4), (1.4, -4.4), (-1.4, 6.3), (1.4, 6.3)),
    *((-1.4, -2.5), (-1.4, -4.4), (-1.4, -6.3)),
)


class Canvas:
    def __init__(self, ax: Axes | None, area: str, made_with: str) -> None:
        if area != "share" and area not in RESOURCE_LABELS:
            raise InvalidInput(f"area must be share, {', '.join(RESOURCE_LABELS)}, not {area!r}")
        self._is_ours = ax is None
        if ax is None:
            picture = Picture(constrained_layout=True)
            FigureCanvasAgg(picture)
            ax = picture.add_subplot()
        nearest: Any = ax.figure  # It may be a subfigure.
        self.figure: Figure = nearest.figure
        with_print_defaults(self.figure, made_with)
        self.ax, self.area, self.ink = ax, area, rcParams["text.color"]
        self._inches = ax.bbox.width / self.figure.dpi
        scale = max(1, rcParams["font.size"] / 10)
        self.is_small = any(ax.bbox.size / self.figure.dpi / scale < _ROOMY_INCHES)
        self.text_size = "x-small" if self.is_small and rcParams["font.size"] > 8 else "small"
        self.mark_size = rcParams["lines.markersize"] * (0.7 if self.is_small else 1)
        self._highest = 1.0  # Of the rates.
        self._avoided: list[tuple[Sequence[tuple[float, float]], float]] = []

    def spot(self, point: Point) -> tuple[float, float]:
        return getattr(point, self.area), point.operations_per_second

    def places(self, points: Sequence[Point]) -> tuple[list[float], list[float]]:
        return [getattr(p, self.area) for p in points], [p.operations_per_second for p in points]

    def frame(self, points: Sequence[Point], right: float, rate: str) -> None:
        """Room for the points and for an area of `right`."""
        ax, (xs, ys) = self.ax, self.places(points)
        ax.set(xscale="log", xlim=(min(xs) / 1.45, max(*xs, right) * 1.1))
        ax.set(yscale="log", ylim=(min(ys) / 1.4, max(ys) * 1.9))
        self._highest = max(ys)
        self._ticks(ax.xaxis)
        self._ticks(ax.yaxis)
        if self.area == "share":
            ax.xaxis.set_major_formatter(lambda share, _: as_text(f"{100 * share:g}%"))
            long = "Share of the board's scarcest resource, with AXI logic"
            ax.set_xlabel("Share of the board" if self.is_small else long)
        else:
            ax.set_xlabel(f"{RESOURCE_LABELS[self.area]}s, without AXI logic")
        ax.set_ylabel(rate)
        ax.grid(color=GREY, alpha=0.18, linewidth=0.6)
        ax.set_axisbelow(True)

    def _ticks(self, axis: Axis) -> None:
        low, high = axis.get_view_interval()
        decades = math.log10(high / low) * (1.6 if self.is_small else 1)
        steps = (1, 2, 5) if decades < 3 else (1, 3) if decades < 4.5 else (1,)
        axis.set_major_locator(ticker.LogLocator(subs=steps, numticks=20))
        axis.set_major_formatter(in_brief)
        axis.set_minor_locator(ticker.NullLocator())

    def title(self, *lines: str) -> None:
        size = _unless_set("axes.titlesize", self.text_size if self.is_small else "medium")
        width = int(72 * self._inches / (_EMS_A_CHARACTER * _points(size)))
        wrapped = "\n".join(textwrap.fill(line, max(width, 20)) for line in lines if line)
        self.ax.set_title(
            as_text(wrapped), loc=_unless_set("axes.titlelocation", "left"), size=size
        )

    def steps(self, front: Sequence[Point], until: float = 0, **style: Any) -> Line2D:
        """The last step goes on to an area of `until`."""
        xs, ys = self.places(front)
        if until > xs[-1]:
            xs, ys = [*xs, until], [*ys, ys[-1]]
        for index in range(len(xs) - 1):
            corner = xs[index + 1], ys[index]
            self._avoided += [([corner, (xs[end], ys[end])], 1) for end in (index, index + 1)]
        width = rcParams["lines.linewidth"] * 0.75
        return self.ax.step(xs, ys, where="post", linewidth=width, **style)[0]

    def avoid(self, points: Sequence[Point]) -> None:
        self._avoided += [([self.spot(point)], self.mark_size / 2) for point in points]

    def finish(self, keys: Sequence[Artist], labels: Mapping[Point, str]) -> Figure:
        """Add the legend, and each label that finds room. The first always appears."""
        ax, is_below = self.ax, self._is_ours and not self.is_small
        ruler = RendererAgg(1, 1, self.figure.dpi)  # type: ignore[no-untyped-call]
        self.figure.draw_without_rendering()  # A layout engine settles the axes only now.
        legend = self._legend(keys, ruler, is_below=is_below)
        if is_below:
            self.figure.draw_without_rendering()
        lines = max((text.count("\n") + 1 for text in labels.values()), default=0)
        pixels = (1.2 + 1.25 * lines) * _points(self.text_size) * self.figure.dpi / 72
        if not is_below:
            pixels += ax.bbox.y1 - legend.get_window_extent(ruler).y0
        self._leave_headroom(min(pixels / ax.bbox.height, _MOST_HEADROOM))
        self.figure.draw_without_rendering()

        self.avoid(list(labels))
        self._avoided += [([self.spot(point)], 1.2 * self.mark_size) for point in list(labels)[:1]]
        taken = [each.get_window_extent(ruler) for each in (legend, *ax.texts)]
        taken += [self._box(*each) for each in self._avoided]
        marks = [self._box([self.spot(point)], 1.5 * self.mark_size) for point in list(labels)[:1]]
        for number, (point, text) in enumerate(labels.items()):
            # A line to a point beside the first one's mark would seem to name that mark.
            if number == 0 or not marks[0].contains(*ax.transData.transform(self.spot(point))):
                self._label(point, text, ruler, taken, is_needed=number == 0)
        return self.figure

    def _legend(self, keys: Sequence[Artist], ruler: RendererAgg, *, is_below: bool) -> Legend:
        """In as many columns as are of use and fit the axes' width."""
        ax, size = self.ax, _unless_set("legend.fontsize", self.text_size)
        style: dict[str, Any] = {"fontsize": size, "handletextpad": 0.3, "handlelength": 1.8}
        if is_below:
            label = ax.xaxis.label.get_window_extent(ruler)
            ems = (ax.bbox.y0 - label.y0) * 72 / self.figure.dpi / _points(size)
            style |= {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "borderaxespad": ems + 0.5}
            style |= {"columnspacing": 1, "frameon": False}
        else:
            style |= {"loc": "upper left", "labelspacing": 0.15, "borderpad": 0.1}
            style |= {"columnspacing": 0.6, "frameon": True, "edgecolor": "none"}
        for columns in (3, 2, 1):
            legend = ax.legend(handles=keys, ncol=columns, **style)
            if legend.get_window_extent(ruler).width < 0.97 * ax.bbox.width:
                break
        legend.set_in_layout(is_below)
        return legend

    def _leave_headroom(self, share: float) -> None:
        """Keep this share of the height free above the highest point."""
        low, high = self.ax.get_ylim()
        self.ax.set_ylim(top=max(high, low * (self._highest / low) ** (1 / (1 - share))))
        self._ticks(self.ax.yaxis)

    def _box(self, spots: Sequence[tuple[float, float]], pad_points: float) -> Bbox:
        pixels = self.ax.transData.transform(spots)
        box = Bbox([pixels.min(axis=0), pixels.max(axis=0)])
        return box.padded(pad_points * self.figure.dpi / 72)

    def _label(
        self, point: Point, text: str, ruler: RendererAgg, taken: list[Bbox], *, is_needed: bool
    ) -> None:
        ax, em, spot = self.ax, _points(self.text_size), self.spot(point)
        style: dict[str, Any] = {"textcoords": "offset points", "zorder": 6, "in_layout": False}
        note = ax.annotate(as_text(text), spot, (0, 0), size=self.text_size, **style)
        offers = []
        for rank, (x, y) in enumerate(_LABEL_OFFSETS):
            sides: dict[str, Any] = {
                "ha": "right" if x < 0 else "left" if x else "center",
                "va": "bottom" if y > 0 else "top",
            }
            note.xyann = x * em, y * em
            note.set(**sides)
            box = note.get_window_extent(ruler)
            is_inside = ax.bbox.contains(box.x0, box.y0) and ax.bbox.contains(box.x1, box.y1)
            is_hidden = not is_inside or box.overlaps(taken[0])  # That is the legend.
            offers.append((is_hidden, box.count_overlaps(taken), rank, note.xyann, sides, box))
        is_hidden, overlaps, _, offset, sides, box = min(offers, key=lambda offer: offer[:3])
        if (is_hidden or overlaps) and not is_needed:
            note.remove()
            return
        taken.append(box)
        note.xyann = offset
        backing = {"color": ax.get_facecolor(), "alpha": 0.8, "pad": 0.5, "linewidth": 0}
        note.set(bbox=backing, **sides)
        leader = {"arrowstyle": "-", "color": GREY, "linewidth": 0.6, "shrinkA": 0, "shrinkB": 3}
        ax.annotate("", spot, offset, arrowprops=leader, **style)


def in_brief(value: float, _place: object = None) -> str:
    for unit, size in ((" G", 1e9), (" M", 1e6), (" k", 1e3)):
        if value >= 0.9995 * size:
            return f"{value / size:.3g}{unit}"
    return f"{value:.3g}"


def _unless_set(key: Any, ours: str) -> Any:
    return ours if rcParams[key] == rcParamsDefault[key] else rcParams[key]


def _points(size: str | float) -> float:
    return FontProperties(size=size).get_size_in_points()
