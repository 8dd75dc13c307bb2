"""Whole operations a second on the CPU and the GPU, by `ntru-accel bench`, and on each board.

It needs a GPU, unless it is given a folder that holds SET.json from `bench` for each set.
"""

import argparse
import json
import tempfile
from pathlib import Path

from tables import report

from ntru_accel import explore
from ntru_accel._cli import main
from ntru_accel._hardware.boards import boards

COLUMNS = {"EES743EP1": ("encrypt", "decrypt"), "ntruhrss701": ("encapsulate", "decapsulate")}
ROWS = {
    ("cpu", "array"): "arrays",
    ("cuda", "array"): "arrays in ordinary memory",
    ("cuda", "pinned"): "pinned arrays",
    ("cuda", "gpu"): "arrays on the GPU",
}


def bench(folder):
    for name, operations in COLUMNS.items():
        flags = [f"--operation={each}" for each in operations] + ["--target=cpu", "--target=cuda"]
        assert (
            main(["bench", name, *flags, "--max-batch=524288", f"--json={folder / name}.json"]) == 0
        )


def millions(rate):
    return f"{rate / 1e6:#.3g}".rstrip(".") if rate else ""


def measured(folder):
    files = (json.loads((folder / f"{name}.json").read_text()) for name in COLUMNS)
    found = [each for file in files for each in file["measurements"]]
    for (target, memory), how in ROWS.items():
        mine = [each for each in found if (each["target"], each["memory"]) == (target, memory)]
        rates = (
            max((m["batch"] / m["seconds"] for m in mine if m["operation"] == operation), default=0)
            for operations in COLUMNS.values()
            for operation in operations
        )
        yield f"{mine[0]['hardware']}, {how}", *map(millions, rates), mine[0]["origin"]


def projected():
    for name, board in boards().items():
        points = [
            explore.sweep(workload, board, operation=operation, whole=True).best
            for workload, operations in COLUMNS.items()
            for operation in operations
        ]
        stated = " ".join(f"{point.clocks_origin} {point.area_origin}" for point in points)
        origins = {"model", "rtl", "yosys"} & set(stated.split())
        rates = (millions(point.operations_per_second) for point in points)
        yield (
            f"{name} at {board.clock_mhz:g} MHz",
            *rates,
            f"projected: {', '.join(sorted(origins))}",
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    with tempfile.TemporaryDirectory() as scratch:
        if (folder := parser.parse_args().folder) is None:
            bench(folder := Path(scratch))
        rows = [*measured(folder), *projected()]
    columns = [f"{name} {operation}" for name, pair in COLUMNS.items() for operation in pair]
    title = "Million whole operations a second"
    report(title, ("Device", *columns, "Origin"), rows, figure=title, machine="the devices named")
