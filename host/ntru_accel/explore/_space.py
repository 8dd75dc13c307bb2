"""Which design points a sweep covers."""

from __future__ import annotations

import itertools
import math
import reprlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from .._hardware import Overlay, engine_of, named, shipped_overlays, with_units
from .._hardware.boards import Board
from .._hardware.engine import describe_choices
from .._hardware.engines import ENGINES
from .._hardware.overlay_files import plain_value
from .._support.errors import InvalidInput, Unsupported
from .._workloads import Workload, runs_whole
from ._tasks import Task

Axes = dict[str, Sequence[Any]]

MAX_COMBINATIONS = 20_000  # For each engine, and so also the values on one axis.
MAX_POINTS = 100_000  # Of all engines, in each number of compute units.


def checked_axes(axes: Mapping[str, Any]) -> Axes:
    """Each key's values as a list. As in an overlay file, letter case does not count."""
    choices: dict[str, list[Sequence[Any]]] = {"engine": [list(ENGINES)]}
    for engine in ENGINES.values():
        for key, valid in engine.choices().items():
            choices.setdefault(key, []).append(valid)

    result: Axes = {}
    for given_key, given in axes.items():
        key = given_key.lower().replace("-", "_")
        if key not in choices:
            raise InvalidInput(
                f"unknown axis {reprlib.repr(given_key)}; choose from {', '.join(choices)}"
            )
        is_many = isinstance(given, Iterable) and not isinstance(given, str)
        listed = list(itertools.islice(given, MAX_COMBINATIONS + 1)) if is_many else [given]
        if len(listed) > MAX_COMBINATIONS:
            raise InvalidInput(f"axis {key} has over {MAX_COMBINATIONS:,} values: narrow it")
        values = list(map(plain_value, listed))
        for value in values or [None]:
            if not any(type(value) is type(valid[0]) and value in valid for valid in choices[key]):
                sets = [set(valid) for valid in choices[key]]
                widest = [v for v in choices[key] if not any(set(v) < other for other in sets)]
                wanted = " or ".join(dict.fromkeys(map(describe_choices, widest)))
                raise InvalidInput(f"{key} must be {wanted}, not {reprlib.repr(value)}")
        result[key] = list(dict.fromkeys(values))
    return result


def cores(
    task: Task, axes: Axes, measured: Iterable[Overlay], counts: int, *, whole: bool = False
) -> list[Overlay]:
    """Each engine's grid, with the shipped and measured points, where they can run the workload.

    Each will be rated in `counts` numbers of compute units.
    """
    if task.needs_sha1:  # The default would leave the hashing, and so all else, to the host.
        axes = {"hashes": ["both"], **axes}
    refusals: dict[str, str] = {}
    grids = {name: _engine_axes(name, task.workload, axes) for name in axes.get("engine", ENGINES)}
    sizes = [math.prod(map(len, own.values())) for own in grids.values()]
    if max(sizes) > MAX_COMBINATIONS:
        raise InvalidInput(f"the axes have over {MAX_COMBINATIONS:,} combinations: narrow them")
    shipped = (with_units(overlay, 1) for overlay in shipped_overlays().values())
    known = dict.fromkeys(core for core in (*shipped, *measured) if _lies_on(core, axes))
    if max(sum(sizes), len(known)) * counts > MAX_POINTS:
        raise InvalidInput(f"the sweep would have over {MAX_POINTS:,} points: narrow its axes")
    found = [*known, *_grid(grids, refusals)]
    able = []
    for core in dict.fromkeys(found):
        refusal = task.limit(core)
        if whole and not (refusal or runs_whole(engine_of(core), task.kind, task.workload)):
            refusal = "runs only its products"
        if refusal:
            if core not in known:  # A measured point's limits are not those of its engine.
                refusals[core.engine] = f"it {refusal}"
            refusals.setdefault(core.engine, f"it {refusal}")
        else:
            able.append(named(engine_of(core)))
    if not able:
        reasons = "; ".join(f"{engine}: {reason}" for engine, reason in refusals.items())
        raise Unsupported(
            f"no design point on these axes can run {task.units} of {task.workload}. {reasons}"
        )
    return sorted(able, key=lambda core: tuple(engine_of(core).settings().values()))


def unit_counts(board: Board, axes: Axes) -> Sequence[int]:
    return axes.get("compute_units", range(1, board.max_units + 1))


def _engine_axes(name: str, workload: Workload, axes: Axes) -> Axes:
    engine = ENGINES[name]
    own: Axes = {**engine.sweep_axes(workload.n, workload.q)}
    own |= {key: axes[key] for key in engine.choices() if key in axes}
    own.pop("compute_units", None)
    return own


def _grid(grids: Mapping[str, Axes], refusals: dict[str, str]) -> Iterator[Overlay]:
    for name, own in grids.items():
        for values in itertools.product(*own.values()):
            try:
                yield Overlay(ENGINES[name](**dict(zip(own, values, strict=True))), name)
            except InvalidInput as error:  # These values do not go together.
                refusals[name] = str(error)


def _lies_on(core: Overlay, axes: Axes) -> bool:
    settings = engine_of(core).settings()
    return all(
        settings[key] in values
        for key, values in axes.items()
        if key in settings and key != "compute_units"
    )
