"""The one rule for what fits a board, and the port and SLR that each compute unit gets."""

from __future__ import annotations

import functools
from collections import Counter
from typing import NamedTuple

from .._hardware import Overlay
from .._hardware.boards import Area, Board, Slr
from .area_model import axi_area

_NOUNS = ("LUTs", "flip-flops", "BRAM18s", "DSPs")


class Seat(NamedTuple):
    port: str
    slr: int | None


def seats(overlay: Overlay, core: Area, board: Board) -> tuple[Seat, ...]:
    """One for each unit that fits, each with its AXI logic. Fewer units take the first ones."""
    return _seats(_with_axi(overlay, core, board), board)


def fits(overlay: Overlay, core: Area, board: Board) -> bool:
    return overlay.compute_units <= len(seats(overlay, core, board))


def shortage(overlay: Overlay, core: Area, board: Board) -> str | None:
    """Say why it does not fit, if it does not."""
    if fits(overlay, core, board):
        return None
    units, unit = overlay.compute_units, _with_axi(overlay, core, board)
    if units > board.max_units:
        noun = "HP ports" if board.kind == "zynq" else "memory banks"
        return (
            f"it has {units} compute units, and the board's {len(board.ports)} {noun} serve "
            f"{board.max_units}"
        )
    usable = f"{100 * board.usable_share:g}% is usable"
    lacking = [
        f"about {units * each:,} {noun} of {capacity:,}"
        for noun, each, capacity in zip(_NOUNS, unit, board.capacity, strict=True)
        if units * each / capacity > board.usable_share
    ]
    if lacking:
        return f"with its AXI logic it needs {' and '.join(lacking)}, of which {usable}"
    return (
        f"a unit must lie within one SLR, of which {usable}, and the SLRs have room for "
        f"{len(seats(overlay, core, board))} of its {units}"
    )


def board_shares(overlay: Overlay, core: Area, board: Board) -> dict[str, float]:
    """What all units take of each resource of the chip, each with its AXI logic."""
    amounts = zip(Area._fields, _with_axi(overlay, core, board), board.capacity, strict=True)
    return {name: overlay.compute_units * each / capacity for name, each, capacity in amounts}


def _with_axi(overlay: Overlay, core: Area, board: Board) -> Area:
    return Area(*map(sum, zip(core, axi_area(overlay, board), strict=True)))


@functools.lru_cache(maxsize=16)
def _seats(unit: Area, board: Board) -> tuple[Seat, ...]:
    """Every port gets a unit first. Each further unit goes where it leaves the most room."""
    regions = board.slrs or (Slr(board.capacity),)
    on_port: Counter[str] = Counter()
    in_region = [0] * len(regions)
    taken: list[Seat] = []
    while len(taken) < board.max_units:
        offers = []
        for number, region in enumerate(regions):
            amounts = zip(unit, region.capacity, strict=True)
            share = max((in_region[number] + 1) * each / capacity for each, capacity in amounts)
            port = min(region.ports or board.ports, key=on_port.__getitem__)
            if share <= board.usable_share and on_port[port] < board.units_per_port:
                rank = len(board.ports) if on_port[port] else board.ports.index(port)
                offers.append((rank, share, number, port))
        if not offers:
            break
        *_, number, port = min(offers)
        in_region[number] += 1
        on_port[port] += 1
        taken.append(Seat(port, number if board.slrs else None))
    return tuple(taken)
