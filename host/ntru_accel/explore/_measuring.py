"""Clocks from Verilator and area from Yosys, for one compute unit."""

from __future__ import annotations

import dataclasses
import functools
import re
from collections.abc import Sequence

from .. import _runtime
from .._hardware import Overlay, engine_of
from .._hardware.boards import Area
from .._operations.operation import Operation
from .._operations.product import Product
from .._runtime.device import Device
from .._tools.programs import CLANG, CXX, VERILATOR, YOSYS
from .._workloads import Sample, Workload, runs_whole, sample
from ._fingerprints import Fingerprints, files_digest
from ._records import Record
from ._tasks import Task

# Multiples of 6, a whole turn of the sparse engine's buffers. Clocks that depend on r need more
# operations for their mean to settle.
_WARM_UP, _COUNTED, _COUNTED_IF_VARIABLE = 6, 12, 240
_WARM_UP_IF_WHOLE = 20  # Many more are in flight.
# A shorter call may be held up by something other than its operations.
_LEAST_WARM_UP_CLOCKS = 1000


def require_tools() -> None:
    for tool in (CXX, CLANG, VERILATOR, YOSYS):
        tool.command()


def measure(core: Overlay, tasks: Sequence[Task], families: Sequence[str]) -> Record:
    from .._flows.synthesis import synthesise  # The lowering is large, and a model needs none.

    # Stamped first, so that an edit made meanwhile leaves the record outdated.
    areas = dict.fromkeys(families, Area(0, 0, 0, 0))
    record = Record(core=core, clocks={}, areas=areas, verilog="", source="")
    record = record.stamped(Fingerprints())
    verilog, clocks, latencies = verilog_digest(core), {}, {}
    if tasks:
        # No sample is a secret.
        with _runtime.open("rtl", core, allow_variable_time=True) as device:
            for task in tasks:
                clocks[task.label(core)] = steady_clocks(device, *task)
                latencies[task.label(core)] = latency(device, *task)
        record = dataclasses.replace(record, latencies=latencies, tools=_versions())
    for family in families:
        report = synthesise(core, family)
        areas[family] = Area(report.lut, report.ff, report.bram18, report.dsp)
    return dataclasses.replace(record, verilog=verilog, clocks=clocks, areas=areas)


def verilog_digest(core: Overlay) -> str:
    from .._flows import verilog

    return files_digest(verilog.build(core))


def steady_clocks(device: Device, workload: Workload, kind: type[Operation] = Product) -> float:
    """Clocks for each further operation of a batch, with the results checked against the model."""
    counted = _COUNTED if device.overlay.constant_time else _COUNTED_IF_VARIABLE
    warm_up = (
        _WARM_UP_IF_WHOLE if runs_whole(engine_of(device.overlay), kind, workload) else _WARM_UP
    )
    while True:
        batch = sample(kind, workload, warm_up + counted)
        start: int = Sample(batch.operation.rows(0, warm_up)).check(device).cycles
        if start >= _LEAST_WARM_UP_CLOCKS:
            return (batch.check(device).cycles - start) / counted
        warm_up *= 2


def latency(device: Device, workload: Workload, kind: type[Operation] = Product) -> int:
    """The clocks of a batch of one, with its key."""
    clocks: int = sample(kind, workload, 1).check(device).cycles
    return clocks


@functools.cache
def _versions() -> dict[str, str]:
    texts = {tool.name: tool.version() for tool in (CLANG, VERILATOR)}
    return {name: (re.findall(r"\d+(?:\.\d+)+", text) or [text])[0] for name, text in texts.items()}
