"""Brings explore's shipped measurements up to date, fits the area model, and prints the errors.

Clocks are counted again only where the Verilog has changed, and areas only where the Verilog, the
synthesis script or Yosys has. After the points that it lists, it measures whichever are the best on
the Zynq boards. It saves after every point, so it can be interrupted.
"""

import argparse
import dataclasses
import json
import os
import warnings
from concurrent.futures import ThreadPoolExecutor, as_completed
from itertools import product

import numpy as np

import ntru_accel as na
from ntru_accel import explore, kem
from ntru_accel._files import write_text
from ntru_accel._flows import area_model
from ntru_accel._hardware import engine_of, named, shipped_overlays, with_units
from ntru_accel._hardware.boards import boards
from ntru_accel._workloads import latency, rate, rated_kinds
from ntru_accel.explore import Table, Workload, _measuring, _sweep_files
from ntru_accel.explore._fingerprints import Fingerprints
from ntru_accel.explore._records import SCRIPT, YOSYS_VERSION
from ntru_accel.explore._tasks import Task, labelled

# Doubling a scale costs as much as missing one point by this share. It holds near 1 the scales that
# the points say little about.
PULL_TO_THE_COUNT = 0.02


def point(engine, **settings):
    return na.Overlay.create(engine=engine, **settings)


# The fit never sees these.
HELD_OUT = [
    point("sparse", lanes=16, taps=2, bus_bits=64),
    point("sparse", lanes=48),
    point("sparse", lanes=32, ram="lut", max_n=509),
    na.Overlay.load("rotor-509"),
    point("rotor", n=89, shift=12, bus_bits=64, coefficient_bits=9),
    point("mac", lanes=48, max_n=509, coefficient_bits=12),
]
# Small ones, which synthesise quickly, beside the shipped overlays and the boards' best points.
FITTED = [
    point("sparse", lanes=8, bus_bits=64),
    point("sparse", lanes=16, taps=4),
    point("sparse", lanes=32, bus_bits=256),
    point("sparse", lanes=16, ram="lut"),
    point("rotor", n=67, datapath="filter"),
    point("mac", lanes=16, bus_bits=64),
]
SHIPPED = [with_units(overlay, 1) for overlay in shipped_overlays().values()]
POINTS = list(dict.fromkeys([*SHIPPED, *FITTED, *HELD_OUT]))
# A workload, an operation, and whether only the points that run it whole take part.
BEST_FOR = [
    ("EES743EP1", "product", False),
    *product(["EES743EP1"], ["encrypt", "decrypt"], [False, True]),
    ("ntruhrss701", "product", False),
    *product(["ntruhrss701"], ["encapsulate", "decapsulate"], [False, True]),
]

NAMES = ["EES443EP1", "EES743EP1", "NTRU167", "NTRU251", "NTRU401", "NTRU1171", "NTRU1171-product"]
NAMES += ["ntruhrss701"]
SHAPES = [(67, 20), (67, 44), (89, 20), (107, 10), (107, 30), (131, 40), (167, 110)]
SHAPES += [(251, 16), (509, 254), (701, 467)]
WORKLOADS = [
    dataclasses.replace(workload, key_per_operation=each)
    for workload in [*map(Workload.named, NAMES), *(Workload(*shape, q=128) for shape in SHAPES)]
    for each in (False, True)
]


SCHEMES = ["EES443EP1", "EES743EP1", "EES1171EP1", *kem.PARAMETER_SETS]
TASKS = [Task(workload) for workload in WORKLOADS]
TASKS += [Task(w, kind) for w in map(Workload.named, SCHEMES) for kind in rated_kinds(w)[1:]]
MOST_CLOCKS = 20_000  # Nobody would choose a point for a workload that takes it more.


def tasks_of(core):
    able = [task for task in TASKS if task.limit(core) is None]
    return [t for t in able if rate(engine_of(core), t.kind, t.workload).clocks <= MOST_CLOCKS]


def refreshed(core, old, families=("xc7", "xcup")):
    tasks, now = tasks_of(core), Fingerprints()
    if old is None or old.verilog != _measuring.verilog_digest(core):
        record = _measuring.measure(core, tasks, families)
    else:
        if {SCRIPT, YOSYS_VERSION} & set(old.changes(now)):
            old = dataclasses.replace(old, areas={})
        missing = [task for task in tasks if task.label(core) not in old.clocks]
        families = [family for family in families if family not in old.areas]
        record = old.stamped(now)
        if missing or families:
            record = record.updated_by(_measuring.measure(core, missing, families))
    return dataclasses.replace(record, held_out=core in HELD_OUT)


def fit(records):
    """The scales with the least squared relative error on these areas, for the parts they have."""
    scales = {}
    for engine in sorted({record.core.engine for record in records}):
        points = [
            (engine_of(record.core).area_parts(family), area)
            for record in records
            if record.core.engine == engine
            for family, area in record.areas.items()
        ]
        scales[engine] = {}
        for resource in area_model.SCALED:
            counts = [
                {
                    name: getattr(part, resource) / getattr(area, resource)
                    for name, part in parts.items()
                }
                for parts, area in points
            ]
            names = list(dict.fromkeys(name for each in counts for name in each if each[name]))
            shares = [[each.get(name, 0) for name in names] for each in counts]
            matrix = np.vstack([shares, PULL_TO_THE_COUNT * np.eye(len(names))])
            wanted = [1.0] * len(shares) + [PULL_TO_THE_COUNT] * len(names)
            solution = np.linalg.lstsq(matrix, wanted, rcond=None)[0]
            scales[engine][resource] = dict(zip(names, solution.round(3).tolist(), strict=True))
    return scales


def shipped():
    return {record.core: record for record in _sweep_files.read(_sweep_files.SHIPPED)}


def save(*new):
    """A point that is not listed, but was once the best, stays until it is outdated."""
    records, now = shipped() | {record.core: record for record in new}, Fingerprints()
    kept = [records.pop(core) for core in POINTS if core in records]
    kept += [record for record in records.values() if new or not record.changes(now)]
    draft = _sweep_files.SHIPPED.with_suffix(".new")  # `write_text` replaces no sweep file.
    draft.write_text("".join(record.line() for record in kept), encoding="ascii")
    draft.replace(_sweep_files.SHIPPED)
    scales = fit([record for record in kept if not (record.held_out or record.changes(now))])
    write_text(area_model.FIT_FILE, json.dumps(scales, indent=2) + "\n")
    area_model._shipped_scales.cache_clear()
    for record in new:
        print(f"{named(engine_of(record.core)).name} is up to date", flush=True)


def unmeasured_best():
    """A core and its board's family, or None. Each measurement can change which points are best."""
    for workload, operation, whole in BEST_FOR:
        for board in (board for board in boards().values() if board.kind == "zynq"):
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                best = explore.sweep(workload, board, operation=operation, whole=whole).best
            if not best.confirmed:
                return with_units(best.overlay, 1), board.family
    return None


def measured_tasks(record):
    """By label, each with the q that it was measured at, which a label leaves out."""
    products = {task.label(record.core): task for task in map(Task, WORKLOADS)}
    return {label: products.get(label) or labelled(label) for label in record.clocks}


def errors(record):
    """For each family, the models' relative errors in each resource, the clocks and the latency."""
    core, tasks = record.core, measured_tasks(record)
    models = {label: (engine_of(core), t.kind, t.workload) for label, t in tasks.items()}
    pace = [rate(*models[k]).clocks / clocks - 1 for k, clocks in record.clocks.items()]
    alone = [latency(*models[k]) / clocks - 1 for k, clocks in record.latencies.items()]
    worst = [max(each, key=abs, default=0) for each in (pace, alone)]
    for family, measured in record.areas.items():
        pairs = zip(measured, area_model.estimate_area(core, family), strict=True)
        yield family, [*((b - a) / max(a, 1) for a, b in pairs), *worst]


def error_rows(record):
    name, fitted = named(engine_of(record.core)).name, "no" if record.held_out else "yes"
    for family, (*areas, pace, alone) in errors(record):
        cells = (f"{a:,} ({b:+.1%})" for a, b in zip(record.areas[family], areas, strict=True))
        yield name, family, fitted, *cells, f"{pace:+.1%}", f"{alone:+.1%}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true", help="measure all, changed or not")
    parser.add_argument("--clocks", action="store_true", help="count all clocks, for a new encoder")
    parser.add_argument("--jobs", type=int, default=min(4, os.cpu_count()), help="points at once")
    parser.add_argument("only", nargs="*", metavar="NAME", help="just these points, in this order")
    arguments = parser.parse_args()
    stored = {} if arguments.all else shipped()
    if arguments.clocks:
        stored = {core: dataclasses.replace(old, clocks={}) for core, old in stored.items()}

    pool = ThreadPoolExecutor(arguments.jobs)
    try:
        cores = list(map(na.Overlay.load, arguments.only)) or POINTS
        for done in as_completed(pool.submit(refreshed, core, stored.get(core)) for core in cores):
            stored[done.result().core] = done.result()
            save(done.result())
    finally:
        pool.shutdown(cancel_futures=True)
    if not arguments.only:
        while best := unmeasured_best():
            core, family = best
            stored[core] = refreshed(core, stored.get(core), [family])
            save(stored[core])
        save()
    current = _sweep_files.shipped(Fingerprints()).current.values()
    headings = ("Point", "Family", "Fitted", "LUT", "FF", "BRAM18", "DSP", "Clocks", "Latency")
    rows = tuple(row for record in current for row in error_rows(record))
    print(Table("\nYosys's figures, and the models' errors", headings, rows))


if __name__ == "__main__":
    main()
