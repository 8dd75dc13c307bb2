"""Truth tables as integers: bit r is the output when input i is bit i of r."""

from __future__ import annotations

import functools

_CACHED = 1 << 16  # A design has a few thousand different tables.


@functools.lru_cache(_CACHED)
def rewired(table: int, pins: tuple[int, ...]) -> tuple[int, tuple[int, ...]]:
    """The table over new inputs, and which of those it depends on. It leaves the others out.

    Each of `pins` says what an old input is: the constant 0 or 1, or 2 + 2 * i for new input i,
    plus 1 if inverted.
    """
    count = max(pins, default=0) // 2
    rows = [0]
    for new in range(1, count + 1):
        toggled = sum(1 << old for old, pin in enumerate(pins) if pin >> 1 == new)
        rows += [row ^ toggled for row in rows]
    first = sum((pin & 1) << old for old, pin in enumerate(pins))
    values = [table >> (row ^ first) & 1 for row in rows]
    kept = []
    for new in range(count):
        if values[::2] == values[1::2]:
            values = values[::2]
        else:  # Move this input to the top, so that the next is the lowest.
            values = values[::2] + values[1::2]
            kept.append(new)
    return sum(value << row for row, value in enumerate(values)), tuple(kept)
