"""A small sweep, and a stand-in for the tools that confirm it."""

import json

from ntru_accel import explore
from ntru_accel._hardware.boards import Area
from ntru_accel.explore import _records
from ntru_accel.explore._fingerprints import Fingerprints

LANES = [40, 56, 72]
AXES = {"engine": "sparse", "taps": 1, "ram": "block", "bus_bits": 128, "compute_units": 1}


class Tools:
    """Stands in for minutes of Verilator and Yosys. Its figures tell which point they are for."""

    def __init__(self):
        self.measured = []
        self.synthesised = []
        self.errors = {}
        self.clocks = {lanes: 50_000 / lanes for lanes in LANES}

    def measure(self, core, tasks, families):
        if core.lanes in self.errors:
            raise self.errors.pop(core.lanes)
        self.measured += [core.lanes] * bool(tasks)
        self.synthesised += [core.lanes] * len(families)
        clocks = {task.label(core): round(self.clocks[core.lanes], 3) for task in tasks}
        areas = dict.fromkeys(families, Area(core.lanes, 1, 1, 0))
        record = _records.Record(core=core, clocks=clocks, areas=areas, verilog="0" * 16, source="")
        return record.stamped(Fingerprints())


def sweep(file, workload="EES743EP1", board="pynq-z2", **options):
    return explore.sweep(workload, board, axes={**AXES, "lanes": LANES}, file=file, **options)


def confirmed(result):
    return [point.lut for point in result.points if point.confirmed]


def altered(line, *, without=(), **changes):
    """The line with other fields, and a checksum to match."""
    fields = {**json.loads(line), **changes}
    fields = {key: value for key, value in fields.items() if key not in ("crc32", *without)}
    return json.dumps({**fields, "crc32": _records._checksum(fields)}) + "\n"
