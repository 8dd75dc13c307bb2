"""Whole numbers as arguments."""

from __future__ import annotations

from typing import TypeGuard

import numpy as np

from .errors import InvalidInput


def is_integer(value: object) -> TypeGuard[int]:
    """Python's or NumPy's. True is a mistake rather than 1."""
    return isinstance(value, int | np.integer) and not isinstance(value, bool)


def checked_integer(value: object, name: str, least: int, most: int) -> int:
    if not is_integer(value):
        raise InvalidInput(f"{name} must be an integer, not {type(value).__name__}")
    if not least <= (number := int(value)) <= most:
        # Python refuses to print a number of thousands of digits.
        given = f", not {number}" if number.bit_length() <= 128 else ""
        raise InvalidInput(f"{name} must be from {least} to {most}{given}")
    return number
