"""Overlay descriptions: one design point each, from which everything else derives."""

from .base import Overlay
from .files import OverlaySource, shipped_overlays

__all__ = ["Overlay", "OverlaySource", "shipped_overlays"]
