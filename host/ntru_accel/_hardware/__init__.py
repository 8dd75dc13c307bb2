"""Overlay descriptions: one design point each, from which everything else derives."""

from .overlay import Overlay
from .overlay_files import OverlaySource, shipped_overlays

__all__ = ["Overlay", "OverlaySource", "shipped_overlays"]
