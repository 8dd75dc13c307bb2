"""Why an overlay refuses an operation, and what can run it."""

from __future__ import annotations

import contextlib
import dataclasses
import json
from typing import Any

from .._operations.operation import Operation
from .._operations.product import Product, hardest_product
from .._support.errors import InvalidInput
from .engine import Engine
from .overlay import Overlay, engine_of, shipped_overlays, with_settings


def refusal(overlay: Overlay, operation: Operation, built: Engine | None = None) -> str | None:
    limit = (built or engine_of(overlay)).limit(operation)
    if limit is None:
        return None
    remedy = _remedy_of_its_kind(overlay, operation) or _remedy(overlay, hardest_product(operation))
    return f"overlay {overlay.name} {limit}; {remedy}"


def _remedy_of_its_kind(refusing: Overlay, operation: Operation) -> str | None:
    """For an engine that is built for one parameter set, name the overlay of the right one."""
    changed = with_settings(refusing, **engine_of(refusing).changes_for(operation))
    if not engine_of(changed).takes(operation):
        return None
    if changed in shipped_overlays().values():
        name = next(name for name, each in shipped_overlays().items() if each == changed)
        return f"overlay {name} can run this"
    return f"an overlay file with {_keys(changed)} can run this"


def _remedy(refusing: Overlay, product: Product) -> str:
    """Name a shipped overlay, or else an overlay file, preferably one like `refusing`."""
    shipped = shipped_overlays().values()
    for overlay in shipped:
        if engine_of(overlay).takes(product):
            return f"overlay {overlay.name} can run this"
    for overlay in (refusing, *shipped):
        with contextlib.suppress(InvalidInput):  # Its engine does not reach that far.
            widened = _widened(overlay, product.n, product.q)
            if engine_of(widened).takes(product):
                return f"no shipped overlay can run this, but a file with {_keys(widened)} can"
    return "no overlay can run this, but target numpy can"


def _widened(overlay: Overlay, n: int, q: int) -> Overlay:
    settings = engine_of(overlay).settings()
    needed = {"max_n": n, "coefficient_bits": q.bit_length() - 1}
    changes: dict[str, Any] = {
        key: value
        for key, value in needed.items()
        if key in settings and value > int(settings[key])
    }
    return with_settings(overlay, **changes)


def _keys(overlay: Overlay) -> str:
    """What its file must say."""
    defaults = {field.name: field.default for field in dataclasses.fields(engine_of(overlay))}
    return ", ".join(
        f"{key} = {json.dumps(value)}"
        for key, value in engine_of(overlay).settings().items()
        if value != defaults.get(key)
    )
