"""What a projection must own up to: that the bitstreams we ship run at a lower clock."""

from __future__ import annotations

from .._flows.shipped_builds import clocks_mhz
from .._hardware.boards import Board


def clock_notes(board: Board, clock_mhz: float) -> list[str]:
    slower = _slower_builds(board, clock_mhz)
    if not slower:
        return []
    listed = " and ".join(f"{name} at {mhz:g} MHz" for name, mhz in slower.items())
    return [
        f"On {board.name} these rates assume {clock_mhz:g} MHz. The shipped bitstreams run "
        f"{listed} (origin: nextpnr): sweep at that clock for their rates."
    ]


def clock_note_in_brief(board: Board, clock_mhz: float) -> str:
    clocks = sorted({*_slower_builds(board, clock_mhz).values()})
    listed = " or ".join(f"{mhz:g}" for mhz in clocks)
    return listed and f"shipped bitstreams run at {listed} MHz"


def _slower_builds(board: Board, clock_mhz: float) -> dict[str, float]:
    """To a tenth of a MHz, as people type a clock."""
    clocks = {name: round(mhz, 1) for name, mhz in clocks_mhz(board).items()}
    return {name: mhz for name, mhz in clocks.items() if mhz < round(clock_mhz, 1)}
