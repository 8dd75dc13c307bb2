"""Finding and reading overlay files."""

from __future__ import annotations

import dataclasses
import difflib
import functools
import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

from .._files import read_small_file, text_of, user_path, write_text
from .._support.errors import InvalidInput
from .._support.paths import OVERLAYS
from .engines.mac import MacOverlay
from .engines.rotor import RotorOverlay
from .engines.sparse import SparseOverlay
from .engines.sves import SvesOverlay
from .overlay import Overlay, describe_choices

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

OverlaySource: TypeAlias = "str | os.PathLike[str] | Overlay"

FORMAT = 1
ENGINES: dict[str, type[Overlay]] = {
    engine.engine: engine for engine in (SparseOverlay, RotorOverlay, MacOverlay, SvesOverlay)
}
_MAX_FILE_BYTES = 1 << 16
# An overlay has no nesting at all, and TOML's time and memory grow with its square.
_MOST_NESTING = 100
_LONGEST_WORD = 100
# A string that is left open matches too, so that no character is scanned twice.
_STRING_OR_COMMENT = re.compile(
    r'''"""(?:\\.?|[^\\])*?(?:"{3,5}|\Z)|"(?:\\.?|[^"\\\n])*"?'''
    r"""|'''.*?(?:'{3,5}|\Z)|'[^'\n]*'?|#[^\n]*""",
    re.DOTALL,
)


@functools.cache
def shipped_overlays() -> Mapping[str, Overlay]:
    """By name, in the order of `ENGINES` and then smaller numbers first."""

    def place(overlay: Overlay) -> tuple[int, list[int]]:
        numbers = [int(digits) for digits in re.findall(r"\d+", overlay.name)]
        return list(ENGINES).index(overlay.engine), numbers

    overlays = sorted(map(_read, OVERLAYS.glob("*.toml")), key=place)
    return {overlay.name: overlay for overlay in overlays}


def load(source: OverlaySource) -> Overlay:
    if isinstance(source, Overlay):
        return source
    if not isinstance(source, str | os.PathLike):
        raise InvalidInput(f"an overlay is a name or a path, not {type(source).__name__}")
    if isinstance(source, str) and source.lower() in shipped_overlays():
        return shipped_overlays()[source.lower()]
    return _read(user_path(source))


def save(overlay: Overlay, path: str | os.PathLike[str]) -> None:
    import tomli_w  # A board that only loads overlays can do without.

    table = {"format": FORMAT, "description": overlay.description, **overlay._settings()}
    write_text(path, tomli_w.dumps(table))


def from_table(name: str, table: Mapping[str, Any]) -> Overlay:
    """Build an overlay from the keys of a file. Letter case counts in neither keys nor choices."""
    values = {key.lower().replace("-", "_"): value for key, value in table.items()}
    if len(values) != len(table):
        raise InvalidInput("a key is given twice, in different spellings")
    description = values.pop("description", "")
    if not isinstance(description, str):
        raise InvalidInput("description must be text in quotes")
    values = {
        key: value.lower() if isinstance(value, str) else value for key, value in values.items()
    }

    version = values.pop("format", FORMAT)
    if version != FORMAT:
        raise InvalidInput(f"this release reads format {FORMAT}, a bare number, not {version!r}")
    engine_name = values.pop("engine", None)
    if not isinstance(engine_name, str) or engine_name not in ENGINES:
        found = "it is missing" if engine_name is None else f"not {engine_name!r}"
        raise InvalidInput(f"engine must be {describe_choices(list(ENGINES))}; {found}")
    engine = ENGINES[engine_name]

    choices = engine._choices()
    for key in values:
        if key not in choices:
            valid = ["format", "description", "engine", *choices]
            hints = [
                f" (did you mean {hint}?)" for hint in difflib.get_close_matches(key, valid, 1)
            ]
            raise InvalidInput(
                f"unknown key {key!r}{''.join(hints)}; "
                f"engine {engine_name} takes {', '.join(valid)}"
            )
    for field in dataclasses.fields(engine):
        if (
            field.name in choices
            and field.name not in values
            and field.default is dataclasses.MISSING
        ):
            raise InvalidInput(f"{field.name} is missing: {describe_choices(choices[field.name])}")
    return engine(name=name, description=description, **values)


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
        return from_table(path.stem, _table_in(text_of(data)))
    except ValueError as error:  # Ours or TOML's.
        raise InvalidInput(f"overlay {str(path)!r}: {error}") from None


def _table_in(text: str) -> dict[str, Any]:
    if "\0" in text:  # It may be a key, of which TOML's complaint would quote a byte.
        raise InvalidInput("this is not text; save it as UTF-8")
    bare = _STRING_OR_COMMENT.sub(" ", text)
    if sum(map(bare.count, ".[{")) > _MOST_NESTING:
        raise InvalidInput(
            f"over the limit of {_MOST_NESTING} dots and brackets; write lines such as lanes = 64"
        )
    if any(len(word) > _LONGEST_WORD for word in re.findall(r"\w+", bare)):
        raise InvalidInput(f"a key or number is over the limit of {_LONGEST_WORD} characters")
    return tomllib.loads(text)
