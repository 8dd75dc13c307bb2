"""Overlay descriptions: one design point each, from which everything else derives."""

from .overlay import Overlay, OverlaySource, engine_of, from_table, shipped_overlays, with_settings

__all__ = [
    "Overlay",
    "OverlaySource",
    "engine_of",
    "from_table",
    "shipped_overlays",
    "with_settings",
]
