"""Throughput against batch size, a panel for each operation."""

from __future__ import annotations

from .._files.pictures import Picture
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


def draw(report: Report) -> Picture:
    operations = report.operations
    figure = Picture(figsize=(5 + 3 * len(operations), 4.6), layout="constrained")
    figure.suptitle(report.workload, x=0.01, ha="left", fontweight="bold")
    panels = figure.subplots(1, len(operations), sharey=True, squeeze=False)[0]
    colours: dict[str, str] = {}
    legend = {}
    for panel, operation in zip(panels, operations, strict=True):
        for curve in report.curves(operation):
            first = curve[0]
            kind = f"projected at {first.clock_mhz:g} MHz" if first.projected else "measured"
            label = f"{first.label}: {kind}".replace("$", r"\$")
            (legend[label],) = panel.loglog(
                [each.batch for each in curve],
                [each.operations_per_second for each in curve],
                "--" if first.projected else "o-",
                color=colours.setdefault(label, f"C{len(colours)}"),
                markersize=4,
            )
        panel.set_title(_TITLES[operation], loc="left")
        panel.set_xlabel("operations in a batch")
        panel.grid(color="#e6e9ec")
        panel.spines[["top", "right"]].set_visible(False)
        for axis in (panel.xaxis, panel.yaxis):
            axis.set_major_formatter(ticker.EngFormatter())
    panels[0].set_ylabel("operations a second")
    panels[-1].legend(
        legend.values(), legend, loc="upper left", bbox_to_anchor=(1, 1), frameon=False
    )
    return figure
