"""An overlay's area with no tool. Origin: model.

Each engine counts its parts. The scales in area_fit.json, from `make measured-points`, bring each
part's LUTs and flip-flops to what Yosys makes of it. Block RAMs and DSPs are only counted.
"""

from __future__ import annotations

import functools
import json
from collections.abc import Callable
from pathlib import Path

from .._hardware import Overlay, engine_of
from .._hardware.boards import Area, Board
from .._hardware.counting import DEEP_CHANNEL_WORDS, bram18

Scales = dict[str, dict[str, dict[str, float]]]  # By engine, resource and part.
AreaOf = Callable[[Overlay, str], Area]  # Of one compute unit, on a family.

FIT_FILE = Path(__file__).with_name("area_fit.json")

SCALED = ("lut", "ff")

SHELL_AREAS = {
    64: Area(lut=782, ff=1077, bram18=2, dsp=0),
    128: Area(lut=891, ff=1210, bram18=4, dsp=0),
    256: Area(lut=976, ff=1471, bram18=8, dsp=0),
    512: Area(lut=1275, ff=1990, bram18=15, dsp=0),
}
"""A unit's AXI shell with the GP0 bridge, by bus width. From benchmarks/axi_shell.py (yosys)."""


def estimate_area(overlay: Overlay, family: str) -> Area:
    """One compute unit, without its AXI adapters."""
    parts = engine_of(overlay).area_parts(family)
    scales = _shipped_scales().get(overlay.engine, {})

    def total(resource: str) -> int:
        scale = scales.get(resource, {})
        counts: dict[str, int] = {name: getattr(part, resource) for name, part in parts.items()}
        return round(sum(scale.get(name, 1) * count for name, count in counts.items()))

    return Area(*map(total, Area._fields))


def unfitted_parts(overlay: Overlay, family: str) -> tuple[str, ...]:
    """The parts whose LUTs or flip-flops are only counted, since no measurement has scaled them."""
    scales = _shipped_scales().get(overlay.engine, {})
    return tuple(
        name
        for name, part in engine_of(overlay).area_parts(family).items()
        if any(getattr(part, each) and name not in scales.get(each, {}) for each in SCALED)
    )


def axi_area(overlay: Overlay, board: Board) -> Area:
    """What joins one unit to the board: our shell where the open flow builds, else a guess."""
    if (board.kind, board.family) == ("zynq", "xc7"):
        return SHELL_AREAS[overlay.bus_bits]
    # Two masters with a burst buffer each, the control registers and a port of the interconnect.
    return Area(
        lut=2000 + 6 * overlay.bus_bits,
        ff=3000 + 10 * overlay.bus_bits,
        bram18=2 * bram18(DEEP_CHANNEL_WORDS, overlay.bus_bits),
        dsp=0,
    )


@functools.cache
def _shipped_scales() -> Scales:
    scales: Scales = json.loads(FIT_FILE.read_text(encoding="utf-8"))
    return scales
