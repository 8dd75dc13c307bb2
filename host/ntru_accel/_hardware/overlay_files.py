"""The format of overlay files."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._files import write_text
from .._support.errors import InvalidInput
from . import toml_files
from .engine import Engine, describe_choices
from .engines import ENGINES

FORMAT = 1


def write(path: str | os.PathLike[str], engine: Engine, description: str) -> None:
    import tomli_w  # A board that only loads overlays can do without.

    table = {"format": FORMAT, "description": description, **engine.settings()}
    write_text(path, tomli_w.dumps(table))


def parse(table: Mapping[str, Any]) -> tuple[Engine, str]:
    """A file's engine and description. Letter case counts in neither keys nor choices."""
    values = toml_files.with_plain_keys(table)
    description = values.pop("description", "")
    if not isinstance(description, str):
        raise InvalidInput("description must be text in quotes")
    values = {key: plain_value(value) for key, value in values.items()}

    toml_files.check_format(values, FORMAT)
    engine_name = values.pop("engine", None)
    if not isinstance(engine_name, str) or engine_name not in ENGINES:
        found = "it is missing" if engine_name is None else f"not {engine_name!r}"
        raise InvalidInput(f"engine must be {describe_choices(list(ENGINES))}; {found}")
    engine = ENGINES[engine_name]

    choices = engine.choices()
    valid = ["format", "description", "engine", *choices]
    toml_files.check_keys(values, valid, f"engine {engine_name}")
    for field in dataclasses.fields(engine):
        if field.metadata and field.default is dataclasses.MISSING and field.name not in values:
            raise InvalidInput(f"{field.name} is missing: {describe_choices(choices[field.name])}")
    return engine(**values), description


def plain_value(value: object) -> Any:
    if isinstance(value, str):
        return value.strip().lower()
    return value.item() if isinstance(value, np.generic) else value
