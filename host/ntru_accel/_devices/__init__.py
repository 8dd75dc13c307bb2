"""Targets by name."""

from __future__ import annotations

from .._errors import InvalidInput
from .base import Device
from .model import ModelDevice


def open(target: str) -> Device:
    """Open a device."""
    if target != "numpy":
        raise InvalidInput(f"unknown target {target!r}")
    return ModelDevice()


def default_device() -> Device:
    """What a scheme uses when its caller names no device."""
    return ModelDevice()
