"""Refusing a design that clearly will not fit, before the tools spend hours on it."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from ..._hardware import Overlay, engine_of, shipped_overlays, with_settings
from ..._hardware.boards import Board, boards
from ..._support.errors import InvalidInput, Unsupported
from ..area_model import estimate_area

_LABELS = ("LUTs", "flip-flops", "BRAM18s", "DSPs")


def check_fit(overlay: Overlay, board: Board) -> None:
    shortage = _shortage(overlay, board)
    if shortage is None:
        return
    remedies = list(_smaller_settings(overlay, board))
    if others := [name for name, other in boards().items() if not _shortage(overlay, other)]:
        remedies.append(f"board {' or '.join(others)}")
    if shipped := [name for name, each in shipped_overlays().items() if not _shortage(each, board)]:
        remedies.append(f"overlay {' or '.join(shipped)}")
    raise Unsupported(
        f"overlay {overlay.name} does not fit {board.name}: {shortage}. "
        f"These would: {'; '.join(remedies)}"
    )


def _shortage(overlay: Overlay, board: Board) -> str | None:
    """The estimate leaves out the AXI logic, so what exceeds the whole chip is hopeless."""
    units = overlay.compute_units
    if units > len(board.ports):
        noun = "HP ports" if board.kind == "zynq" else "memory banks"
        return f"it has {units} compute units, and the board has {len(board.ports)} {noun} for them"
    areas = zip(_LABELS, estimate_area(overlay, board.family), board.capacity, strict=True)
    lacking = [
        f"about {units * each:,} {label} of {capacity:,}"
        for label, each, capacity in areas
        if units * each > capacity
    ]
    return f"it needs {' and '.join(lacking)} (origin: model)" if lacking else None


def _smaller_settings(overlay: Overlay, board: Board) -> Iterator[str]:
    """For each key, the nearest value that is enough of a change by itself."""
    for key, choices in engine_of(overlay).choices().items():
        current = getattr(overlay, key)
        for value in reversed(choices):
            if isinstance(value, int) and value >= current:
                continue
            change: dict[str, Any] = {key: value}
            with contextlib.suppress(InvalidInput):  # It does not go with the other keys.
                if not _shortage(with_settings(overlay, **change), board):
                    yield f"{key} = {value}" if isinstance(value, int) else f'{key} = "{value}"'
                    break
