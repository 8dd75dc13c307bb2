"""Overlay descriptions: one design point each, from which everything else derives."""

# ruff: noqa: F401
# mypy: implicit-reexport
from .overlay import (
    Overlay,
    OverlaySource,
    engine_of,
    from_table,
    named,
    shipped_overlays,
    with_settings,
    with_units,
)
