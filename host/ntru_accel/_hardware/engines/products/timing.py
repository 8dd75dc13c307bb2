"""The clocks that the decoder, the finisher and the framer add to a product that runs alone.

The driver does not pack a lone product, so its clocks do not depend on q.
"""

from __future__ import annotations

from ...counting import FRAMER_CLOCKS, HOP_CLOCKS

RAM_DISTANCE = 8  # NTRU_RAM_DISTANCE

_DECODER_CLOCKS = HOP_CLOCKS + 1  # It decodes a row in one step, and sends it in the next.
_FINISHER_CLOCKS = HOP_CLOCKS + 4  # kDepth


def arrival(row: int) -> int:
    """The clock in which an engine can take that row of a call. BEGIN is row 1.

    Each header is a row, and so is each word of a payload.
    """
    return row + _DECODER_CLOCKS + HOP_CLOCKS


def call_clocks(last_sum: float) -> float:
    """Of a call whose engine writes its last sum in that clock, to a finisher that keeps up."""
    return last_sum + _FINISHER_CLOCKS + FRAMER_CLOCKS
