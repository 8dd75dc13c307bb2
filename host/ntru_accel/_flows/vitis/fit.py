"""Refusing a design that does not fit, before the tools spend hours on it."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator
from typing import Any

from ..._hardware import Overlay, engine_of, shipped_overlays, with_settings
from ..._hardware.boards import Board, boards
from ..._support.errors import InvalidInput, Unsupported
from .. import floorplan
from ..area_model import AreaOf, estimate_area


def check_fit(overlay: Overlay, board: Board, area_of: AreaOf = estimate_area) -> None:
    area = area_of(overlay, board.family)
    if (shortage := floorplan.shortage(overlay, area, board)) is None:
        return
    if overlay.compute_units <= board.max_units:
        is_modelled = area == estimate_area(overlay, board.family)
        shortage += f" (origin: {'model' if is_modelled else 'yosys'})"
    remedies = list(_smaller_settings(overlay, board, area_of))
    if others := [name for name, other in boards().items() if _fits(overlay, other, area_of)]:
        remedies.append(f"board {' or '.join(others)}")
    if shipped := [name for name, o in shipped_overlays().items() if _fits(o, board, area_of)]:
        remedies.append(f"overlay {' or '.join(shipped)}")
    if share := _least_share(overlay, board, area_of):
        like = f'like = "{board.name}" and ' if board.name in boards() else ""
        remedies.append(f"a board file with {like}usable_share = {share:g}")
    advice = f". These would: {'; '.join(remedies)}" if remedies else ""
    raise Unsupported(f"overlay {overlay.name} does not fit {board.name}: {shortage}{advice}")


def _fits(overlay: Overlay, board: Board, area_of: AreaOf) -> bool:
    return floorplan.fits(overlay, area_of(overlay, board.family), board)


def _least_share(overlay: Overlay, board: Board, area_of: AreaOf) -> float | None:
    shares = (percent / 100 for percent in range(int(100 * board.usable_share) + 1, 101))
    return next((s for s in shares if _fits(overlay, board.replace(usable_share=s), area_of)), None)


def _smaller_settings(overlay: Overlay, board: Board, area_of: AreaOf) -> Iterator[str]:
    """For each key, the nearest value that is enough of a change by itself."""
    for key, choices in engine_of(overlay).choices().items():
        current = getattr(overlay, key)
        # Lower values are smaller, but for a few keys, such as a fold, higher ones are.
        lower = [value for value in reversed(choices) if value < current]
        higher = [value for value in choices if value > current]
        for value in lower + higher:
            change: dict[str, Any] = {key: value}
            with contextlib.suppress(InvalidInput):  # It does not go with the other keys.
                if _fits(with_settings(overlay, **change), board, area_of):
                    yield f"{key} = {json.dumps(value)}"
                    break
