"""Clocks from Verilator and area from Yosys, for one compute unit."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

import numpy as np

from .. import _runtime
from .._hardware import Overlay
from .._hardware.boards import Area
from .._operations.product import Product
from .._runtime.device import Device
from .._support.errors import DeviceError
from .._tools.programs import CLANG, CXX, VERILATOR, YOSYS
from ._fingerprints import Fingerprints, files_digest
from ._records import Record
from ._whole import WholeEncryptions
from ._workloads import Workload

# Multiples of 6, a whole turn of the sparse engine's buffers. Clocks that depend on r need more
# operations for their mean to settle.
_WARM_UP, _COUNTED, _COUNTED_IF_VARIABLE = 6, 12, 240
# A shorter call may be held up by something other than its operations.
_LEAST_WARM_UP_CLOCKS = 1000


def require_tools() -> None:
    for tool in (CXX, CLANG, VERILATOR, YOSYS):
        tool.command()


def measure(core: Overlay, workloads: Sequence[Workload], families: Sequence[str]) -> Record:
    from .._flows.synthesis import synthesise  # The lowering is large, and a model needs none.

    # Stamped first, so that an edit made meanwhile leaves the record outdated.
    areas = dict.fromkeys(families, Area(0, 0, 0, 0))
    record = Record(core=core, clocks={}, areas=areas, verilog="", source="")
    record = record.stamped(Fingerprints())
    verilog, clocks = verilog_digest(core), {}
    if workloads:
        with _runtime.open("rtl", core) as device:
            for workload in workloads:
                clocks[workload._label] = steady_clocks(device, workload)
                if whole := WholeEncryptions.of(core, workload):
                    clocks[whole.label] = whole.measured_clocks(device)
    for family in families:
        report = synthesise(core, family)
        areas[family] = Area(report.lut, report.ff, report.bram18, report.dsp)
    return dataclasses.replace(record, verilog=verilog, clocks=clocks, areas=areas)


def verilog_digest(core: Overlay) -> str:
    from .._flows import verilog

    return files_digest(verilog.build(core))


def steady_clocks(device: Device, workload: Workload) -> float:
    """Clocks for each further operation of a batch, with the results checked against the model."""
    assert device.overlay is not None
    counted = _COUNTED if device.overlay.constant_time else _COUNTED_IF_VARIABLE
    warm_up = _WARM_UP
    while True:
        batch = workload._batch(warm_up + counted)
        start = _checked_clocks(device, batch.rows(0, warm_up))
        if start >= _LEAST_WARM_UP_CLOCKS:
            return (_checked_clocks(device, batch) - start) / counted
        warm_up *= 2


def _checked_clocks(device: Device, batch: Product) -> int:
    operands = batch.h, batch.r, batch.q, batch.add
    if not np.array_equal(device.convolve(*operands), _runtime.open("numpy").convolve(*operands)):
        raise DeviceError(f"target {device.target} and the NumPy model give different products")
    assert device.last_run is not None
    assert device.last_run.cycles is not None
    return device.last_run.cycles
