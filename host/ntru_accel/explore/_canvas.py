"""Logarithmic axes of throughput against area, from one column of a paper to a whole screen.

Every size of text follows rcParams, and every mark differs in shape as well as in colour.
"""

from __future__ import annotations

import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from .._files.pictures import Picture, with_print_defaults
from .._support.errors import InvalidInput
from .._support.latex import escaped
from ._points import RESOURCE_LABELS, Point

# isort: split
from matplotlib import rcParams, ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.transforms import Bbox

GREY = "#6b7580"

_COLUMN_INCHES = 4.5  # In less width, texts are brief.
_EMS_A_CHARACTER = 0.56
# From a point to its label, in ems, best first. Above the front there is room.
_LABEL_OFFSETS = (
    *((-1, 0.8), (-1.2, 1.3), (0.8, 1), (1, -1), (-2, 0.8), (-1.4, 2.5), (1.4, 2.5), (1.4, -2.5)),
    *((-4, 0.8), (-1.4, 4.4), (1.4, 4.4), (1.4, -4.4), (-1.4, 6.3), (1.4, 6.3)),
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
        self.is_narrow = self._inches < _COLUMN_INCHES
        self.text_size = "x-small" if self.is_narrow and rcParams["font.size"] > 8 else "small"
        self.mark_size = rcParams["lines.markersize"] * (0.7 if self.is_narrow else 1)
        self._avoided: list[tuple[Sequence[tuple[float, float]], float]] = []

    def spot(self, point: Point) -> tuple[float, float]:
        return getattr(point, self.area), point.operations_per_second

    def places(self, points: Sequence[Point]) -> tuple[list[float], list[float]]:
        return [getattr(p, self.area) for p in points], [p.operations_per_second for p in points]

    def frame(self, points: Sequence[Point], right: float, rate: str) -> None:
        """Room for the points and for an area of `right`, with headroom for the legend."""
        ax, (xs, ys) = self.ax, self.places(points)
        headroom = (max(ys) / min(ys)) ** (0.22 if self.is_narrow else 0.12)
        ax.set(xscale="log", xlim=(min(xs) / 1.45, max(*xs, right) * 1.1))
        ax.set(yscale="log", ylim=(min(ys) / 1.4, max(ys) * 1.9 * headroom))
        for axis, (low, high) in ((ax.xaxis, ax.get_xlim()), (ax.yaxis, ax.get_ylim())):
            decades = math.log10(high / low) * (1.6 if self.is_narrow else 1)
            steps = (1, 2, 5) if decades < 3 else (1, 3) if decades < 4.5 else (1,)
            axis.set_major_locator(ticker.LogLocator(subs=steps, numticks=20))
            axis.set_major_formatter(ticker.FuncFormatter(in_brief))
            axis.set_minor_locator(ticker.NullLocator())
        if self.area == "share":
            ax.xaxis.set_major_formatter(ticker.FuncFormatter(lambda x, _: f"{100 * x:g}%"))
            long = "Share of the board's scarcest resource, with AXI logic"
            ax.set_xlabel("Share of the board" if self.is_narrow else long)
        else:
            ax.set_xlabel(f"{RESOURCE_LABELS[self.area]}s, without AXI logic")
        ax.set_ylabel(rate)
        ax.grid(color=GREY, alpha=0.18, linewidth=0.6)
        ax.set_axisbelow(True)

    def title(self, *lines: str) -> None:
        size = "small" if self.is_narrow else "medium"
        width = int(72 * self._inches / (_EMS_A_CHARACTER * _points(size)))
        wrapped = "\n".join(textwrap.fill(line, max(width, 20)) for line in lines if line)
        self.ax.set_title(as_text(wrapped), loc="left", size=size)

    def steps(self, front: Sequence[Point], *, to_the_edge: bool, **style: Any) -> Line2D:
        xs, ys = self.places(front)
        if to_the_edge:
            xs, ys = [*xs, self.ax.get_xlim()[1]], [*ys, ys[-1]]
        for index in range(len(xs) - 1):
            corner = xs[index + 1], ys[index]
            self._avoided += [([corner, (xs[end], ys[end])], 1) for end in (index, index + 1)]
        width = rcParams["lines.linewidth"] * 0.75
        return self.ax.step(xs, ys, where="post", linewidth=width, **style)[0]

    def avoid(self, points: Sequence[Point]) -> None:
        self._avoided += [([self.spot(point)], self.mark_size / 2) for point in points]

    def finish(self, keys: Sequence[Artist], labels: Mapping[Point, str]) -> Figure:
        """Add the legend, and each label that finds room. The first always appears."""
        placing: dict[str, Any] = {"loc": "upper left", "labelspacing": 0.15, "borderpad": 0.1}
        if self._is_ours and not self.is_narrow:
            placing = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.14), "ncol": 3}
        elif len(keys) > 4:
            placing |= {"ncol": 2, "columnspacing": 0.6, "handlelength": 1.6}
        legend = self.ax.legend(
            handles=keys, fontsize=self.text_size, frameon=False, handletextpad=0.3, **placing
        )
        legend.set_in_layout("bbox_to_anchor" in placing)
        self.figure.draw_without_rendering()  # A layout engine settles the axes only now.
        ruler = RendererAgg(1, 1, self.figure.dpi)  # type: ignore[no-untyped-call]
        self.avoid(list(labels))
        self._avoided += [([self.spot(point)], 1.2 * self.mark_size) for point in list(labels)[:1]]
        taken = [legend.get_window_extent(ruler), *(self._box(*each) for each in self._avoided)]
        for number, (point, text) in enumerate(labels.items()):
            self._label(point, text, ruler, taken, is_needed=number == 0)
        return self.figure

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
                "ha": "right" if x < 0 else "left",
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
    for unit, size in ((" M", 1e6), (" k", 1e3)):
        if value >= 0.9995 * size:
            return f"{value / size:.3g}{unit}"
    return f"{value:.3g}"


def as_text(text: str) -> str:
    """A name is text, not TeX."""
    if rcParams["text.usetex"]:
        return "\n".join(map(escaped, text.split("\n")))
    return text.replace("$", r"\$")


def _points(size: str) -> float:
    return FontProperties(size=size).get_size_in_points()
