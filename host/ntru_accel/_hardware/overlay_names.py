"""Names that spell a design point, such as sparse-48x2-bus128-cu2."""

from __future__ import annotations

import dataclasses
import functools
import re
from typing import Any

from .engine import Engine
from .engines import ENGINES


def spelled(engine: Engine) -> str:
    """Always with the bus, which no shipped name has, so that the two kinds never clash."""
    return engine.name + "".join(
        _tag(field).format(value)
        for field in _fields(type(engine))
        if (value := getattr(engine, field.name)) != field.default or field.name == "bus_bits"
    )


def keys_in(name: str) -> dict[str, Any] | None:
    """The keys of an overlay file that `name` spells, or None if it is no such name."""
    engine = ENGINES.get(name.partition("-")[0])
    if engine is None or not (found := _pattern(engine).fullmatch(name)):
        return None
    keys: dict[str, Any] = {"engine": engine.name}
    for field in _fields(engine):
        if (text := found[field.name]) is not None:
            kind = type(field.metadata["choices"][0])
            keys[field.name] = (not field.default) if kind is bool else kind(text)
    return keys


@functools.cache
def _fields(engine: type[Engine]) -> list[dataclasses.Field[Any]]:
    """The engine's own settings, then those that all share."""
    shared = {field.name for field in dataclasses.fields(Engine)}
    settings = [field for field in dataclasses.fields(engine) if field.metadata]
    return sorted(settings, key=lambda field: field.name in shared)


def _tag(field: dataclasses.Field[Any]) -> str:
    return field.metadata["tag"] or f"-{field.name}{{}}"


@functools.cache
def _pattern(engine: type[Engine]) -> re.Pattern[str]:
    pattern = engine.name
    for field in _fields(engine):
        before, has_value, after = _tag(field).partition("{}")
        choices = field.metadata["choices"]
        if type(choices[0]) is int:
            value = "[0-9]{1,9}"
        else:
            value = "|".join(re.escape(str(choice)) for choice in choices) if has_value else ""
        is_needed = field.default is dataclasses.MISSING or field.name == "bus_bits"
        piece = f"{re.escape(before)}(?P<{field.name}>{value}){re.escape(after)}"
        pattern += piece if is_needed else f"(?:{piece})?"
    return re.compile(pattern, re.IGNORECASE)
