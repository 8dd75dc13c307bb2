"""The format of overlay files."""

from __future__ import annotations

import dataclasses
import difflib
import os
import re
import sys
from collections.abc import Mapping
from typing import Any

from .._files import text_of, write_text
from .._support.errors import InvalidInput
from .engine import Engine, describe_choices
from .engines import ENGINES

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

FORMAT = 1
# An overlay has no nesting at all, and TOML's time and memory grow with its square.
_MOST_NESTING = 100
_LONGEST_WORD = 100
# A string that is left open matches too, so that no character is scanned twice.
_STRING_OR_COMMENT = re.compile(
    r'''"""(?:\\.?|[^\\])*?(?:"{3,5}|\Z)|"(?:\\.?|[^"\\\n])*"?'''
    r"""|'''.*?(?:'{3,5}|\Z)|'[^'\n]*'?|#[^\n]*""",
    re.DOTALL,
)


def write(path: str | os.PathLike[str], engine: Engine, description: str) -> None:
    import tomli_w  # A board that only loads overlays can do without.

    table = {"format": FORMAT, "description": description, **engine.settings()}
    write_text(path, tomli_w.dumps(table))


def parse(table: Mapping[str, Any]) -> tuple[Engine, str]:
    """A file's engine and description. Letter case counts in neither keys nor choices."""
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

    choices = engine.choices()
    for key in values:
        if key not in choices:
            valid = ["format", "description", "engine", *choices]
            close = difflib.get_close_matches(key, valid, 1)
            hint = f" (did you mean {close[0]}?)" if close else ""
            raise InvalidInput(
                f"unknown key {key!r}{hint}; engine {engine_name} takes {', '.join(valid)}"
            )
    for field in dataclasses.fields(engine):
        if field.metadata and field.default is dataclasses.MISSING and field.name not in values:
            raise InvalidInput(f"{field.name} is missing: {describe_choices(choices[field.name])}")
    return engine(**values), description


def table_in(data: bytes) -> dict[str, Any]:
    text = text_of(data)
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
