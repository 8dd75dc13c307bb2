"""Throughput against batch size, a panel for each operation."""

from __future__ import annotations

from .._files.pictures import Picture, as_text
from .report import Report

# isort: split
from matplotlib import ticker

_TITLES = {
    "convolve": "r*h + m",
    "encrypt": "SVES encryption",
    "decrypt": "SVES decryption",
    "encapsulate": "KEM encapsulation",
    "decapsulate": "KEM decapsulation",
}
_MARKERS = "o^sDvPX<>*hp"  # Curves differ in these, and so read in grey.


def draw(report: Report) -> Picture:
    operations = report.operations
    figure = Picture(figsize=(5 + 3 * len(operations), 4.6), layout="constrained")
    figure.suptitle(report.workload, x=0.01, ha="left", fontweight="bold")
    panels = figure.subplots(1, len(operations), sharey=True, squeeze=False)[0]
    numbers: dict[str, int] = {}
    legend = {}
    for panel, operation in zip(panels, operations, strict=True):
        for curve in report.curves(operation):
            first = curve[0]
            kind = f"projected at {first.clock_mhz:g} MHz" if first.projected else "measured"
            label = as_text(f"{first.label}: {kind}")
            number = numbers.setdefault(label, len(numbers))
            (legend[label],) = panel.loglog(
                [each.batch for each in curve],
                [each.operations_per_second for each in curve],
                linestyle="--" if first.projected else "-",
                color=f"C{number}",
                marker=_MARKERS[number % len(_MARKERS)],
                markersize=4,
            )
        panel.set_title(_TITLES[operation], loc="left")
        panel.set_xlabel("operations in a batch")
        panel.grid(color="#e6e9ec")
        panel.spines[["top", "right"]].set_visible(False)
        for axis in (panel.xaxis, panel.yaxis):
            axis.set_major_formatter(ticker.EngFormatter())
            axis.set_minor_formatter(ticker.LogFormatter())  # Labels, if it spans under a decade.
    panels[0].set_ylabel("operations a second")
    has_projections = any(each.projected for each in report.measurements)
    panels[-1].legend(
        legend.values(),
        legend,
        title="Projections count only the kernel" if has_projections else None,
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
    )
    return figure
