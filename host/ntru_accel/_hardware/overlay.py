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

from .._files import read_small_file, user_path
from .._operations.operands import integer_array
from .._operations.product import checked_degree
from .._support.errors import InvalidInput, Unsupported
from .._support.paths import OVERLAYS
from .._support.tables import html_table
from . import overlay_files
from .engine import Engine
from .engines import ENGINES

OverlaySource: TypeAlias = "str | os.PathLike[str] | Overlay"

_MAX_FILE_BYTES = 1 << 16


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


@dataclass(frozen=True, repr=False)
class Overlay(_Keys):
    """A design point. Each key of its file is an attribute. Get one from `Overlay.load`."""

    _engine: Engine
    name: str = dataclasses.field(compare=False)
    description: str = dataclasses.field(default="", compare=False)

    def __post_init__(self) -> None:
        vars(self).update(self._engine.settings())

    @staticmethod
    def load(overlay: str | os.PathLike[str] | Overlay) -> Overlay:
        """Return a shipped overlay by its name, or read a TOML file."""
        if isinstance(overlay, Overlay):
            return overlay
        if not isinstance(overlay, str | os.PathLike):
            raise InvalidInput(f"an overlay is a name or a path, not {type(overlay).__name__}")
        if isinstance(overlay, str) and overlay.lower() in shipped_overlays():
            return shipped_overlays()[overlay.lower()]
        return _read(user_path(overlay))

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


def _read(path: Path) -> Overlay:
    try:
        data = read_small_file(path, _MAX_FILE_BYTES, "an overlay description")
    except FileNotFoundError:
        raise InvalidInput(
            f"no overlay {str(path)!r}: name a TOML file or one of {', '.join(shipped_overlays())}"
        ) from None
    except OSError as error:
        raise InvalidInput(f"cannot read overlay {str(path)!r}: {error.strerror}") from None
    try:
        return from_table(path.stem, overlay_files.table_in(data))
    except ValueError as error:  # Ours or TOML's.
        raise InvalidInput(f"overlay {str(path)!r}: {error}") from None
