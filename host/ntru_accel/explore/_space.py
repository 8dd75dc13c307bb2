"""Which design points a sweep covers, and what they are called."""

from __future__ import annotations

import dataclasses
import itertools
import math
import reprlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .._hardware import Overlay, engine_of, shipped_overlays, with_settings
from .._hardware.boards import Board
from .._hardware.engine import Engine, describe_choices
from .._hardware.engines import ENGINES
from .._support.errors import InvalidInput, Unsupported
from .._workloads import Workload, limit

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
        values = list(map(_plain, listed))
        for value in values or [None]:
            if not any(type(value) is type(valid[0]) and value in valid for valid in choices[key]):
                sets = [set(valid) for valid in choices[key]]
                widest = [v for v in choices[key] if not any(set(v) < other for other in sets)]
                wanted = " or ".join(dict.fromkeys(map(describe_choices, widest)))
                raise InvalidInput(f"{key} must be {wanted}, not {reprlib.repr(value)}")
        result[key] = list(dict.fromkeys(values))
    return result


def _plain(value: object) -> object:
    if isinstance(value, str):
        return value.strip().lower()
    return value.item() if isinstance(value, np.generic) else value


def cores(
    workload: Workload, axes: Axes, measured: Iterable[Overlay], counts: int
) -> list[Overlay]:
    """Each engine's grid, with the shipped and measured points, where they can run the workload.

    Each will be rated in `counts` numbers of compute units.
    """
    refusals: dict[str, str] = {}
    grids = {name: _engine_axes(name, workload, axes) for name in axes.get("engine", ENGINES)}
    sizes = [math.prod(map(len, own.values())) for own in grids.values()]
    if max(sizes) > MAX_COMBINATIONS:
        raise InvalidInput(f"the axes have over {MAX_COMBINATIONS:,} combinations: narrow them")
    known = dict.fromkeys(
        core for core in (*shipped_overlays().values(), *measured) if _lies_on(core, axes)
    )
    if max(sum(sizes), len(known)) * counts > MAX_POINTS:
        raise InvalidInput(f"the sweep would have over {MAX_POINTS:,} points: narrow its axes")
    found = [*known, *_grid(grids, refusals)]
    able = []
    for core in dict.fromkeys(found):
        if refusal := limit(engine_of(core), workload):
            if core not in known:  # A measured point's limits are not those of its engine.
                refusals[core.engine] = f"it {refusal}"
            refusals.setdefault(core.engine, f"it {refusal}")
        else:
            able.append(named(core))
    if not able:
        reasons = "; ".join(f"{engine}: {reason}" for engine, reason in refusals.items())
        raise Unsupported(f"no design point on these axes can run {workload}. {reasons}")
    return sorted(able, key=lambda core: tuple(engine_of(core).settings().values()))


def unit_counts(board: Board, axes: Axes) -> Sequence[int]:
    """By default, the powers of two for which the board has memory ports."""
    return axes.get("compute_units", [1 << bit for bit in range(len(board.ports).bit_length())])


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


def named(core: Overlay) -> Overlay:
    """The shipped overlay that equals it, or else under a name that spells its settings."""
    for shipped in shipped_overlays().values():
        if shipped == core:
            return shipped
    shared = {field.name for field in dataclasses.fields(Engine)}
    name = core.engine
    for field in sorted(
        dataclasses.fields(engine_of(core)), key=lambda field: field.name in shared
    ):
        value = getattr(core, field.name)
        # Always with the bus, which no shipped name has, so that the two kinds never clash.
        if value != field.default or field.name == "bus_bits":
            name += (field.metadata["tag"] or f"-{field.name}{{}}").format(value)
    return dataclasses.replace(core, name=name)


def replicated(core: Overlay, units: int) -> Overlay:
    if units == 1:
        return core
    return dataclasses.replace(
        with_settings(core, compute_units=units), name=f"{core.name}-cu{units}", description=""
    )
