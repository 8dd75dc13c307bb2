"""Finds the targets that this machine has, and measures each at growing batch sizes."""

from __future__ import annotations

import platform
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from .. import _runtime
from .._hardware import Overlay, engine_of, shipped_overlays
from .._runtime.device import Device, backend_of, phases_of
from .._support.errors import DeviceError, Error, MissingTool, Unsupported
from .._targets.by_name import TARGETS, TRANSPORTS
from .._tools.native import processor_fact
from .._workloads import Workload, kind_named, limit
from .cases import Case, Series, series_of
from .report import Measurement, Report

_GROWTH = 8
_LONG_CALL_SECONDS = 0.1  # After such a call, a larger batch would show nothing new.
_LARGEST_SIMULATED, _LARGEST_ON_BITS = 512, 8
_SLOW_TARGETS = {
    "rtl": "it is slow to build, and counts the clocks that emu does",
    "bits": "it simulates every LUT, which is slow",
}
_LARGEST_COEFFICIENTS = 1 << 29
_TIMED_SECONDS, _FEWEST_RUNS, _MOST_RUNS = 0.1, 3, 99


@dataclass(frozen=True)
class Plan:
    workload: Workload
    operations: Sequence[str]
    targets: Sequence[str]
    """If empty, all that are present."""
    overlays: Sequence[Overlay]
    """If empty, the shipped ones that can run the workload in constant time."""
    clock_mhz: float
    max_batch: int


def measure(plan: Plan, announce: Callable[[str], None]) -> Report:
    report = Report(str(plan.workload), [], {})
    for device in _opened(plan, report.skipped):
        name = f"{device.target} {device.overlay.name}" if device.overlay else device.target
        for operation in plan.operations:
            announce(f"{name}: {operation}")
            try:
                for series in series_of(plan.workload, operation, device):
                    report.measurements.extend(_measurements(plan, device, series))
            except Unsupported as refusal:
                report.skipped[f"{name}, {operation}"] = str(refusal)
    if not report.measurements:
        causes = "; ".join(f"{name}: {cause}" for name, cause in report.skipped.items())
        raise Unsupported(f"nothing could be measured. {causes}")
    return report


def _opened(plan: Plan, skipped: dict[str, str]) -> Iterator[Device]:
    """A target that was asked for must be there. Others are left out, with the reason."""
    kinds = [kind_named(plan.workload, operation) for operation in plan.operations]
    overlays = plan.overlays or [
        overlay
        for overlay in shipped_overlays().values()
        if overlay.constant_time
        and any(limit(engine_of(overlay), plan.workload, kind) is None for kind in kinds)
    ]
    for target in plan.targets or TARGETS:
        if target in _SLOW_TARGETS and not plan.targets:
            skipped[target] = _SLOW_TARGETS[target]
            continue
        if target in TRANSPORTS and not overlays:
            skipped[target] = "no shipped overlay runs this workload in constant time"
        for overlay in overlays if target in TRANSPORTS else [None]:
            try:
                device = _runtime.open(target, overlay)
            except MissingTool as error:
                if plan.targets:
                    raise
                skipped[target] = str(error)
                break
            except Error as error:  # A board need not have every bitstream.
                if plan.targets and (overlay is None or plan.overlays):
                    raise
                skipped[target if overlay is None else f"{target} {overlay.name}"] = str(error)
                continue
            with device:
                yield device


def _measurements(plan: Plan, device: Device, series: Series) -> Iterator[Measurement]:
    backend = backend_of(device)
    largest = min(plan.max_batch, _LARGEST_COEFFICIENTS // plan.workload.n)
    if backend.is_simulator:
        largest = min(largest, _LARGEST_ON_BITS if device.target == "bits" else _LARGEST_SIMULATED)
    processor = processor_fact("model name") or platform.processor() or platform.machine()
    batch = 1
    while True:
        case = series.case(batch)
        if not case.is_right(case.call()):
            raise DeviceError(
                f"target {device.target} gave a wrong result for {series.operation} on "
                f"{plan.workload}, in a batch of {batch}"
            )
        overlay = device.overlay.name if device.overlay else None
        labels = device.target, overlay, series.operation, series.memory, batch, backend.origin
        assert device.last_run is not None
        if backend.is_simulator:
            clocks, mhz = device.last_run.cycles, backend.clock_mhz or plan.clock_mhz
            seconds = clocks / (mhz * 1e6)
            yield Measurement(*labels, None, seconds, clocks=clocks, clock_mhz=mhz)
        else:
            seconds, phases = _median_run(case, device)
            hardware = backend.hardware or (None if overlay else processor)
            split = _split(seconds, {} if series.is_one_piece else phases)
            yield Measurement(*labels, hardware, seconds, *split)
        if batch == largest or seconds > _LONG_CALL_SECONDS:
            return
        batch = min(batch * _GROWTH, largest)


def _median_run(case: Case, device: Device) -> tuple[float, dict[str, float]]:
    runs: list[tuple[float, dict[str, float]]] = []
    total = 0.0
    while len(runs) < _FEWEST_RUNS or (total < _TIMED_SECONDS and len(runs) < _MOST_RUNS):
        case.call()
        assert device.last_run is not None
        runs.append((device.last_run.seconds, dict(phases_of(device))))
        total += device.last_run.seconds
    return sorted(runs, key=lambda run: run[0])[len(runs) // 2]


def _split(seconds: float, phases: dict[str, float]) -> tuple[float | None, float | None, float]:
    """Packing, transfer and compute. None for a phase that the target does not tell apart."""
    if "device" not in phases:
        return None, None, seconds
    packing = seconds - phases["device"] + phases.get("packing", 0)
    return packing, phases.get("transfer"), phases.get("compute", phases["device"])
