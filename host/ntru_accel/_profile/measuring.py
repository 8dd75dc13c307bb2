"""From an overlay and a workload to a `Profile`."""

from __future__ import annotations

import dataclasses
import reprlib
from collections.abc import Mapping

from .. import _workloads
from .._flows.synthesis import check_family
from .._hardware import Overlay, OverlaySource, engine_of
from .._hardware.boards import Area
from .._hardware.remedies import refusal
from .._operations.operation import Operation
from .._operations.product import Product
from .._support.errors import InvalidInput, MissingTool, Unsupported
from .._workloads import DEFAULT_WORKLOAD, Workload
from . import pace
from .cells import Cells
from .critical_path import critical_path
from .pace import BUS, Shares
from .report import Profile, Stage

_TIED = 0.9  # Of the highest sensitivity.


def profile(
    overlay: OverlaySource,
    workload: str | Workload = DEFAULT_WORKLOAD,
    *,
    operation: str | None = None,
    area: bool = True,
    family: str = "xc7",
) -> Profile:
    """Measure each stage of an overlay while it runs a long batch.

    `operation` is by default "encrypt" or "decapsulate" where that runs whole, else "convolve".
    The area and the critical path need Yosys, for minutes the first time; `area=False` skips them.
    """
    check_family(family)
    design = Overlay.load(overlay)
    engine = engine_of(design)
    workload = _workloads.parse_workload(workload)
    kind = _kind(design, workload, operation)

    def batch(count: int) -> Operation:
        return _workloads.sample(kind, workload, count).operation

    paced = pace.measure(design, batch, about=engine.rate(batch(2)).clocks)
    wider_bus_clocks = _workloads.clocks_with_wider_bus(engine, kind, workload)
    limiting = _limiting(paced.stages)
    bottleneck = limiting[0] if wider_bus_clocks is None else BUS

    cells, missing = None, "left out on request"
    if area:
        try:
            cells = Cells(design, family)
        except MissingTool as error:
            missing = str(error)
    areas = cells.areas() if cells else {}
    return Profile(
        overlay=design.name,
        workload=str(workload),
        operation=_name(kind),
        compute_units=design.compute_units,
        clocks=paced.clocks,
        bottleneck=bottleneck,
        also_limiting=tuple(name for name in limiting if name != bottleneck),
        wider_bus_clocks=wider_bus_clocks,
        family=family,
        area_origin="yosys" if cells else None,
        area_missing=None if cells else missing,
        stages=tuple(
            _stage(name, shares, areas.get(name), design.compute_units)
            for name, shares in paced.stages.items()
        ),
        fifos=paced.fifos,
        critical_path=critical_path(cells) if cells else None,
    )


def _kind(overlay: Overlay, workload: Workload, name: str | None) -> type[Operation]:
    engine, rated = engine_of(overlay), _workloads.rated_kinds(workload)
    samples = [_workloads.sample(kind, workload, 1).operation for kind in rated]
    kinds = {_name(type(sample)): type(sample) for sample in samples if engine.takes(sample)}
    if not kinds:
        raise Unsupported(refusal(overlay, samples[0]))
    if name is None:
        name = next(each for each in ("encrypt", "decapsulate", *kinds) if each in kinds)
    name = "convolve" if name == Product.kind else name
    if not isinstance(name, str) or name not in kinds:
        raise InvalidInput(
            f"overlay {overlay.name} can {' or '.join(kinds)} for {workload}, "
            f"not {reprlib.repr(name)}"
        )
    return kinds[name]


def _name(kind: type[Operation]) -> str:
    return "convolve" if kind is Product else kind.kind


def _limiting(stages: Mapping[str, Shares]) -> list[str]:
    """Stages in lockstep are equally sensitive. The bus leads, then the busiest, then the first."""
    highest = max(shares.sensitivity for shares in stages.values())
    tied = [name for name, shares in stages.items() if shares.sensitivity >= _TIED * highest]
    return sorted(tied, key=lambda name: (name != BUS, -round(stages[name].busy, 2)))


def _stage(name: str, shares: Shares, area: Area | None, units: int) -> Stage:
    amounts = {} if area is None else {key: units * each for key, each in area._asdict().items()}
    return Stage(name=name, **amounts, **dataclasses.asdict(shares))
