"""The public face of a design point."""

from __future__ import annotations

import dataclasses
import functools
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from .._files import user_path
from .._operations.operands import integer_array
from .._operations.product import checked_degree
from .._support.errors import InvalidInput, Unsupported
from .._support.names import checked_name
from .._support.paths import OVERLAYS
from .._support.tables import html_table
from . import overlay_files, overlay_names, toml_files
from .engine import Engine
from .engines import ENGINES

OverlaySource: TypeAlias = "str | os.PathLike[str] | Overlay"


class _Keys:
    """Those of the shipped engines, so that a type checker accepts them on any overlay."""

    engine: str
    bus_bits: int
    coefficient_bits: int
    compute_units: int
    lanes: int
    taps: int
    max_n: int
    ram: str
    n: int
    shift: int
    padded: bool
    mod3: str
    datapath: str
    values: int
    index_cores: int
    mask_cores: int
    hashes: str
    parameter_set: str
    folds: int


@dataclass(frozen=True, repr=False)
class Overlay(_Keys):
    """A design point. Each key of its file is an attribute. Get one from `load` or `create`."""

    _engine: Engine
    name: str = dataclasses.field(compare=False)
    description: str = dataclasses.field(default="", compare=False)

    def __post_init__(self) -> None:
        vars(self).update(self._engine.settings(), coefficient_bits=self._engine.coefficient_bits)

    @staticmethod
    def load(overlay: str | os.PathLike[str] | Overlay) -> Overlay:
        """Return a shipped overlay or a point of a sweep by its name, or read a TOML file."""
        if isinstance(overlay, Overlay):
            return overlay
        if not isinstance(overlay, str | os.PathLike):
            raise InvalidInput(f"an overlay is a name or a path, not {type(overlay).__name__}")
        if isinstance(overlay, str) and overlay.lower() in shipped_overlays():
            return shipped_overlays()[overlay.lower()]
        path = user_path(overlay)
        if isinstance(overlay, str) and not os.path.isfile(path) and (keys := _keys_in(overlay)):
            try:
                return Overlay.create(**keys)
            except InvalidInput as error:
                raise InvalidInput(f"overlay {overlay!r}: {error}") from None
        return _read(path)

    @staticmethod
    def create(*, name: str | None = None, **keys: Any) -> Overlay:
        """Make a design point from the keys of an overlay file, `engine` among them.

        It is named as a sweep would name it, unless you give a `name`.
        """
        engine, description = overlay_files.parse(keys)
        overlay = named(engine)
        return Overlay(
            engine,
            overlay.name if name is None else checked_name(name),
            description or overlay.description,
        )

    def replace(self, *, name: str | None = None, **keys: Any) -> Overlay:
        """Return the design point that differs in these keys. `create` names it."""
        changes = toml_files.with_plain_keys(keys)
        return Overlay.create(name=name, **{**self._engine.settings(), **changes})

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the description as a TOML file, which `Overlay.load` reads back."""
        overlay_files.write(path, self._engine, self.description)

    @property
    def constant_time(self) -> bool:
        """Whether the clocks of a product depend only on N and the weights."""
        return self._engine.constant_time

    def floor(self, n: int, weights: Sequence[int]) -> int:
        """The fewest clocks in which this engine's arithmetic could do one product.

        `weights` holds the count of non-zero coefficients: one for a sparse polynomial, three for
        a product form.
        """
        counts = integer_array(weights, "weights")
        if counts.shape not in ((1,), (3,)) or counts.min() < 0:
            raise InvalidInput(f"weights must be one or three counts, not {counts.tolist()}")
        try:
            return self._engine.floor(checked_degree(n), counts.tolist())
        except Unsupported as limit:
            raise Unsupported(f"overlay {self.name} {limit}") from None

    def __repr__(self) -> str:
        settings = " ".join(f"{key}={value}" for key, value in self._engine.settings().items())
        return f"<Overlay {self.name!r} {settings}>"

    def _repr_html_(self) -> str:
        rows = {"description": self.description, **self._engine.settings()}
        return html_table(f"Overlay {self.name}", {**rows, "constant time": self.constant_time})


def engine_of(overlay: Overlay) -> Engine:
    return overlay._engine


def with_settings(overlay: Overlay, **settings: Any) -> Overlay:
    """Under the same name and description."""
    return dataclasses.replace(overlay, _engine=dataclasses.replace(overlay._engine, **settings))


def from_table(name: str, table: Mapping[str, Any]) -> Overlay:
    engine, description = overlay_files.parse(table)
    return Overlay(engine, name, description)


@functools.cache
def shipped_overlays() -> Mapping[str, Overlay]:
    """By name, in the order of `ENGINES` and then smaller numbers first."""

    def place(overlay: Overlay) -> tuple[int, list[int]]:
        numbers = [int(digits) for digits in re.findall(r"\d+", overlay.name)]
        return list(ENGINES).index(overlay.engine), numbers

    overlays = sorted(map(_read, OVERLAYS.glob("*.toml")), key=place)
    return {overlay.name: overlay for overlay in overlays}


def named(engine: Engine) -> Overlay:
    """The shipped overlay that equals it, or else under a name that spells its settings."""
    if shipped := _shipped_by_engine().get(engine):
        return shipped
    if (units := engine.compute_units) == 1:
        return Overlay(engine, overlay_names.spelled(engine))
    return Overlay(engine, f"{named(dataclasses.replace(engine, compute_units=1)).name}-cu{units}")


def with_units(overlay: Overlay, units: int) -> Overlay:
    return named(dataclasses.replace(overlay._engine, compute_units=units))


@functools.cache
def _shipped_by_engine() -> Mapping[Engine, Overlay]:
    return {overlay._engine: overlay for overlay in shipped_overlays().values()}


def _keys_in(name: str) -> dict[str, Any] | None:
    core, _, units = name.lower().rpartition("-cu")
    if core in shipped_overlays() and re.fullmatch("[0-9]{1,9}", units):
        return {**shipped_overlays()[core]._engine.settings(), "compute_units": int(units)}
    return overlay_names.keys_in(name.lower())


def _read(path: Path) -> Overlay:
    return toml_files.read(path, "overlay", shipped_overlays, from_table)
