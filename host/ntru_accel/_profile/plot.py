"""The picture of a profile: a row for each stage, in the order of the graph."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from .._files.pictures import Picture, as_text, with_print_defaults

# isort: split
from matplotlib import rcParams

_STATES = {"busy": "#0072b2", "starved": "#dde1e6", "blocked": "#e69f00"}  # After Okabe and Ito.
_LIMITING, _PLAIN = "#d55e00", "#6b7580"
_ROW_INCHES = 0.19  # In 10-point type. The picture grows with its type.


def draw(title: str, stages: Sequence[Any], limiting: Collection[str], made_with: str) -> Picture:
    has_area = stages[0].lut is not None
    scale = rcParams["font.size"] / 10
    size = 9.6 * scale, (1.5 + _ROW_INCHES * max(len(stages), 8)) * scale
    picture = Picture(figsize=size, dpi=110, constrained_layout=True)
    with_print_defaults(picture, made_with)
    picture.suptitle(as_text(title))
    widths = [3, 1, 1.5] if has_area else [3, 1]
    clocks, sensitivity, *area = axes = picture.subplots(
        1, len(widths), sharey=True, gridspec_kw={"width_ratios": widths}
    )
    names = [stage.name for stage in stages]

    left = np.zeros(len(stages))
    for state, colour in _STATES.items():
        percent = [100 * getattr(stage, state) for stage in stages]
        clocks.barh(names, percent, left=left, color=colour, label=state)
        left += percent
    clocks.set(xlim=(0, 100), ylim=(len(stages) - 0.4, -0.6), xlabel=as_text("% of clocks (emu)"))
    clocks.legend(loc="lower left", bbox_to_anchor=(0, 1), ncol=3, frameon=False, borderaxespad=0)
    for label, name in zip(clocks.get_yticklabels(), names, strict=True):
        if name in limiting:
            label.set(color=_LIMITING, fontweight="bold")

    colours = [_LIMITING if name in limiting else _PLAIN for name in names]
    sensitivity.barh(names, [100 * stage.sensitivity for stage in stages], color=colours)
    sensitivity.set(xlim=(0, 100), xlabel=as_text("sensitivity, % (emu)"))
    for ax in area:
        bars = ax.barh(names, [stage.lut for stage in stages], color=colours)
        ax.bar_label(bars, [f"{stage.lut:,}" for stage in stages], padding=2, fontsize="x-small")
        ax.set(xlabel="LUTs (yosys)", xmargin=0.2)
    for ax in axes:
        ax.tick_params(labelsize="small")
        ax.tick_params(axis="y", length=0)
        ax.spines[["top", "right"]].set_visible(False)
    return picture
