"""Brings explore's shipped measurements up to date, fits the area model, and prints the errors.

Clocks are counted again only where the Verilog has changed, and areas only where the Verilog, the
synthesis script or Yosys has. It saves after every point, so it can be interrupted.
"""

import argparse
import dataclasses
import json
import os
from concurrent.futures import ThreadPoolExecutor, as_completed

import numpy as np

import ntru_accel as na
from ntru_accel._files import write_text
from ntru_accel._flows import area_model
from ntru_accel._hardware import engine_of, named, shipped_overlays
from ntru_accel._workloads import rate
from ntru_accel.explore import Table, Workload, _measuring, _sweep_files
from ntru_accel.explore._fingerprints import Fingerprints
from ntru_accel.explore._records import SCRIPT, YOSYS_VERSION
from ntru_accel.explore._tasks import Task

FAMILY = area_model.FITTED_FAMILY
# Doubling a scale costs as much as missing one point by this share. It holds near 1 the scales that
# the points say little about.
PULL_TO_THE_COUNT = 0.02


def point(engine, **settings):
    return na.Overlay.create(engine=engine, **settings)


# The fit never sees these.
HELD_OUT = [
    point("sparse", lanes=16, taps=2, bus_bits=64),
    point("rotor", n=167, shift=3, padded=True, bus_bits=64, coefficient_bits=7),
    point("sparse", lanes=48),
    point("rotor", n=107, shift=6, coefficient_bits=10),
    point("sparse", lanes=32, ram="lut", max_n=509),
    point("sparse", lanes=64, taps=2),
    na.Overlay.load("rotor-509"),
    point("rotor", n=89, shift=12, bus_bits=64, coefficient_bits=9),
    point("rotor", n=131, shift=5, padded=True, coefficient_bits=8),
    point("mac", lanes=48, max_n=509, coefficient_bits=12),
]
# Small ones, which synthesise quickly. Between them and the shipped overlays every key varies.
FITTED = [
    point("sparse", lanes=8, bus_bits=64),
    point("sparse", lanes=32, bus_bits=64),
    point("sparse", lanes=32, taps=2),
    point("sparse", lanes=16, taps=4),
    point("sparse", lanes=32, bus_bits=256),
    point("sparse", lanes=16, ram="lut"),
    point("sparse", lanes=24, max_n=251, coefficient_bits=9),
    point("rotor", n=107, shift=2, bus_bits=64, coefficient_bits=8),
    point("rotor", n=67, shift=4, padded=True, bus_bits=256, mod3="folding"),
    point("rotor", n=67, shift=16, coefficient_bits=8),
    point("rotor", n=67, datapath="filter"),
    point("rotor", n=167, datapath="filter", bus_bits=64, coefficient_bits=9),
    point("mac", lanes=16, bus_bits=64),
    point("mac", lanes=12, max_n=127, bus_bits=64, coefficient_bits=14),
    point("mac", lanes=32, max_n=251, bus_bits=256),
]
POINTS = list(dict.fromkeys([*shipped_overlays().values(), *FITTED, *HELD_OUT]))

NAMES = ["EES443EP1", "EES743EP1", "NTRU167", "NTRU251", "NTRU401", "NTRU1171", "NTRU1171-product"]
SHAPES = [(67, 20), (67, 44), (89, 20), (107, 10), (107, 30), (131, 40), (167, 110)]
SHAPES += [(251, 16), (509, 254)]
WORKLOADS = [
    dataclasses.replace(workload, key_per_operation=each)
    for workload in [*map(Workload.named, NAMES), *(Workload(*shape, q=128) for shape in SHAPES)]
    for each in (False, True)
]


def refreshed(core, old):
    workloads = [task for task in map(Task, WORKLOADS) if task.limit(core) is None]
    now = Fingerprints()
    changes = old.changes(now) if old else []
    if old is None or old.verilog != _measuring.verilog_digest(core):
        record = _measuring.measure(core, workloads, [FAMILY])
    else:
        missing = [workload for workload in workloads if workload.label(core) not in old.clocks]
        families = [FAMILY] if {SCRIPT, YOSYS_VERSION} & set(changes) else []
        record = old.stamped(now)
        if missing or families:
            record = record.updated_by(_measuring.measure(core, missing, families))
    return dataclasses.replace(record, held_out=core in HELD_OUT)


def fit(measured):
    """The scales with the least squared relative error on these areas, for the parts they have."""
    scales = {}
    for engine in sorted({overlay.engine for overlay in measured}):
        points = {o: engine_of(o).area_parts(FAMILY) for o in measured if o.engine == engine}
        scales[engine] = {}
        for resource in area_model.SCALED:
            every = (item for parts in points.values() for item in parts.items())
            names = list(dict.fromkeys(name for name, part in every if getattr(part, resource)))
            shares = [
                [getattr(parts[name], resource) / getattr(measured[o], resource) for name in names]
                for o, parts in points.items()
            ]
            matrix = np.vstack([shares, PULL_TO_THE_COUNT * np.eye(len(names))])
            wanted = [1.0] * len(shares) + [PULL_TO_THE_COUNT] * len(names)
            solution = np.linalg.lstsq(matrix, wanted, rcond=None)[0]
            scales[engine][resource] = dict(zip(names, solution.round(3).tolist(), strict=True))
    return scales


def shipped():
    return {record.core: record for record in _sweep_files.read(_sweep_files.SHIPPED)}


def save(record):
    records = {**shipped(), record.core: record}
    kept = [records[core] for core in POINTS if core in records]
    draft = _sweep_files.SHIPPED.with_suffix(".new")  # `write_text` replaces no sweep file.
    draft.write_text("".join(record.line() for record in kept), encoding="ascii")
    draft.replace(_sweep_files.SHIPPED)
    scales = fit({each.core: each.areas[FAMILY] for each in kept if not each.held_out})
    write_text(area_model.FIT_FILE, json.dumps(scales, indent=2) + "\n")
    area_model._shipped_scales.cache_clear()


def errors(core, record):
    measured, model = record.areas[FAMILY], area_model.estimate_area(core, FAMILY)
    areas = [
        f"{a:,} ({b / a - 1:+.1%})" if a else "0" for a, b in zip(measured, model, strict=True)
    ]
    rated = {t.label(core): t for t in map(Task, WORKLOADS) if t.label(core) in record.clocks}
    clocks = max(
        abs(rate(engine_of(core), task.kind, task.workload).clocks / record.clocks[label] - 1)
        for label, task in rated.items()
    )
    return core.name, "no" if record.held_out else "yes", *areas, f"{clocks:.1%}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true", help="measure all, changed or not")
    parser.add_argument("--clocks", action="store_true", help="count all clocks, for a new encoder")
    parser.add_argument("--jobs", type=int, default=min(4, os.cpu_count()), help="points at once")
    parser.add_argument("only", nargs="*", metavar="NAME", help="just these points, in this order")
    arguments = parser.parse_args()
    by_name = {core.name: core for core in POINTS}
    stored = {} if arguments.all else shipped()
    if arguments.clocks:
        stored = {core: dataclasses.replace(old, clocks={}) for core, old in stored.items()}
    cores = [by_name[name] for name in arguments.only or by_name]
    pool = ThreadPoolExecutor(arguments.jobs)
    try:
        for done in as_completed(pool.submit(refreshed, core, stored.get(core)) for core in cores):
            save(done.result())
            print(f"{named(engine_of(done.result().core)).name} is up to date", flush=True)
    finally:
        pool.shutdown(cancel_futures=True)
    records = shipped()
    headings = ("Point", "Fitted", "LUT", "FF", "BRAM18", "DSP", "Clocks")
    rows = tuple(errors(core, records[core]) for core in POINTS if core in records)
    print(Table("\nYosys's figures, and the models' errors", headings, rows))


if __name__ == "__main__":
    main()
