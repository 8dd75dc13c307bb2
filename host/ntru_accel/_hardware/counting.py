"""What the engines' models share: the cost of memories, multiplexers and common stages."""

from __future__ import annotations

from collections.abc import Iterable

from .boards import Area

DEEP_CHANNEL_WORDS = 512  # Of the channels that the graphs keep in block RAM.

FIFO_CLOCKS = 2  # From writing a token until it can be read.
HOP_CLOCKS = FIFO_CLOCKS + 1  # The same, until a stage that holds it in a register acts on it.
# From the last result's way into the framer until the host has the status and the end token.
FRAMER_CLOCKS = HOP_CLOCKS + 3 + FIFO_CLOCKS

FILTER_GROUP = 16  # A filter's lanes change over to the next product so many at a time.

_BRAM18_SHAPES = ((512, 36), (1024, 18), (2048, 9), (4096, 4))  # Rows and bits.
_LUTRAM_GROUPS = {"xc7": (4, 3), "xcup": (8, 7)}  # So many LUTs hold 64 rows of so many bits.


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def filter_delay(lanes: int) -> int:
    """From writing a filter's first operands until it writes its first result.

    The lanes fill, the line runs a group behind them, and the sum has a register.
    """
    return HOP_CLOCKS + lanes + FILTER_GROUP + 1


def fewest_lanes(n: int, most: int, slots: Iterable[int] = (4, 8, 16, 32)) -> set[int]:
    """For each count of blocks that N can be cut into, the fewest lanes in whole bus words."""
    every = (s * ceil_div(n, s * blocks) for s in slots for blocks in range(1, ceil_div(n, s) + 1))
    return {lanes for lanes in every if lanes <= most}


def logic(lut: int, ff: int) -> Area:
    return Area(lut=lut, ff=ff, bram18=0, dsp=0)


def bram18(rows: int, bits: int) -> int:
    return min(ceil_div(rows, depth) * ceil_div(bits, width) for depth, width in _BRAM18_SHAPES)


def lutram_luts(rows: int, bits: int, family: str) -> int:
    luts, width = _LUTRAM_GROUPS[family]
    layers = ceil_div(rows, 64)
    return layers * ceil_div(bits, width) * luts + bits * multiplexer_luts(layers)


def multiplexer_luts(choices: int) -> int:
    """For one bit. A 6-input LUT chooses among four, so each does away with three choices."""
    return ceil_div(choices - 1, 3)
