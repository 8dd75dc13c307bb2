"""Clocks from Verilator and area from Yosys, for one compute unit."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from .. import _devices
from .._boards import Area
from .._devices.base import Device
from .._errors import DeviceError
from .._flows.tools import CLANG, CXX, VERILATOR, YOSYS
from .._overlay import Overlay
from .._ring.product import Product
from ._records import Record, code_digest, fingerprint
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


def measure(core: Overlay, workloads: Iterable[Workload], families: Iterable[str]) -> Record:
    from .._flows.synthesis import synthesise  # The lowering is large, and a model needs none.

    # First, so that an edit made meanwhile leaves the record stale.
    source, verilog = fingerprint(core), verilog_digest(core)
    with _devices.open("rtl", core) as device:
        clocks = {}
        for workload in workloads:
            clocks[workload._label] = steady_clocks(device, workload)
            if whole := WholeEncryptions.of(core, workload):
                clocks[whole.label] = whole.measured_clocks(device)
    reports = [synthesise(core, family) for family in families]
    areas = {each.family: Area(each.lut, each.ff, each.bram18, each.dsp) for each in reports}
    return Record(core, source, verilog, clocks, areas)


def verilog_digest(core: Overlay) -> str:
    from .._flows import verilog

    return code_digest(path.read_text() for path in verilog.build(core))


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
    if not np.array_equal(device.convolve(*operands), _devices.open("numpy").convolve(*operands)):
        raise DeviceError(f"target {device.target} and the NumPy model give different products")
    assert device.last_run is not None
    assert device.last_run.cycles is not None
    return device.last_run.cycles
