"""What a projection must own up to: that a bitstream which we ship runs at a lower clock."""

from __future__ import annotations

from collections.abc import Container

from .._flows.shipped_builds import clocks_mhz
from .._hardware import shipped_overlays
from .._hardware.boards import Board
from .._hardware.engines import ENGINES


def clock_notes(board: Board, clock_mhz: float, engines: Container[str] = ENGINES) -> list[str]:
    if brief := clock_note_in_brief(board, clock_mhz, engines):
        return [f"On {board.name} these rates assume {clock_mhz:g} MHz; {brief} (origin: nextpnr)."]
    return []


def clock_note_in_brief(board: Board, clock_mhz: float, engines: Container[str] = ENGINES) -> str:
    """Clocks are compared to a tenth of a MHz, as people type them."""
    slower = [
        f"{name} ships at {round(mhz, 1):g} MHz"
        for name, mhz in clocks_mhz(board).items()
        if shipped_overlays()[name].engine in engines and round(mhz, 1) < round(clock_mhz, 1)
    ]
    return " and ".join(slower)
