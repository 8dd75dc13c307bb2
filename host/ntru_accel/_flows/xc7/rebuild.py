"""Rebuilds a design's logic from its .bit file alone."""

from __future__ import annotations

import functools
import re

from . import bitfile, delays
from .block_rams import SITES, RamSite
from .database import Database, Tile
from .delays import Arc, Capture, Launch
from .features import decode
from .netlist import CLOCK, Refused
from .routing import BUFFERED_CLOCK, Routing
from .slices import Slice
from .tracing import Rebuilt, Tracer
from .wiring import NONE

__all__ = ["Rebuilt", "rebuild", "rebuild_frames"]

# The settings that have a model, by how the kind of tile starts. Any other is refused.
_MODELLED = {
    "CLB": r"SLICE._X.\.(?:[A-D]5?FF\.Z\w+|[A-D](?:5?FF|OUT)MUX\.(?!MC31)\w+|CARRY4\.\w+"
    r"|[A-D]LUT\.(?:INIT|RAM|SMALL|DI1MUX\.\w+)|(?:CE|SR)USEDMUX|FFSYNC|PRECYINIT\.\w+|WEMUX\.CE)",
    "BRAM_": r"CASCOUT_\w+|ZALMOST_\w+|RAMB18_Y.\.(?!DO._REG|FIFO_MODE)\w+",
    "CLK_": r"BUF(?:GCTRL|HCE)\..+|\w+_(?:ACTIVE|ENABLE_ABOVE|ENABLE_BELOW)",
    "HCLK_": r"ENABLE_BUFFER\.\w+|HCLK_CMT_\w+_(?:USED|ACTIVE)",
}
_AXI_PORT = re.compile(r"[MS]AXI(?:GP\d|HP\d|ACP)")
_PS_TILE = "PSS2"


def rebuild(data: bytes, name: str, database: Database) -> Rebuilt:
    """Raises InvalidInput if the file is damaged, and Refused if it holds what has no model."""
    frames = bitfile.check(data, name, database.part)
    try:
        return rebuild_frames(frames, database)
    except Refused as refusal:
        raise Refused(f"{name}: {refusal}") from None


def rebuild_frames(frames: bitfile.Frames, database: Database) -> Rebuilt:
    routing = Routing(decode(frames, database), database)
    _check_settings(routing.settings, database)
    netlist = _Device(routing).trace()
    slices = {
        (tile, *name.split(".")[:2])
        for tile, settings in routing.settings.items()
        for name in settings
        if name.startswith("SLICE") and (name.endswith((".INIT", ".RAM")) or "MUX." in name)
    }
    netlist.slices = len({(tile, site) for tile, site, _ in slices})
    netlist.lut_sites = sum(element.endswith("LUT") for _, _, element in slices)
    return netlist


def _check_settings(settings: dict[str, dict[str, int]], database: Database) -> None:
    for feature in database.required_features:
        tile, _, name = feature.partition(".")
        if name not in settings.get(tile, ()):
            raise Refused(f"{feature} is not set, and the part needs it")
    for tile, names in settings.items():
        kind = database.tiles[tile].kind
        for name in names:
            if not _has_model(kind, name) and f"{tile}.{name}" not in database.required_features:
                sites = ", ".join(database.tiles[tile].sites[:3]) or "no site"
                raise Refused(f"no model of {name} in {tile}, which has {sites}")


@functools.cache
def _has_model(kind: str, name: str) -> bool:
    return any(kind.startswith(start) and re.fullmatch(n, name) for start, n in _MODELLED.items())


class _Device:
    def __init__(self, routing: Routing) -> None:
        self._routing, self._tracer = routing, Tracer(routing, self._output)
        self._netlist = self._tracer.netlist
        (self._ps,) = routing.database.tiles_by_kind[_PS_TILE]
        self._sites: dict[tuple[str, int], Slice | RamSite] = {}
        self._slice_pins: dict[str, dict[str, tuple[int, str]]] = {}

    def trace(self) -> Rebuilt:
        netlist = self._netlist
        netlist.ps_outputs[CLOCK] = netlist.new_signal()
        for pin in self._routing.database.ps_inputs:
            source = self._routing.wire_source(self._ps, f"PS7_{pin}")
            if source == BUFFERED_CLOCK:
                netlist.ps_inputs[pin] = netlist.ps_outputs[CLOCK]
            elif source != NONE:
                arc = self._tracer.arc(self._ps, f"PS7_{pin}")
                netlist.ps_inputs[pin] = arc.signal
                if (clock := self._port_clock(pin)) is not None:
                    netlist.timing.captures.append(Capture(arc, "PS7", pin, clock, delays.PS_INPUT))
        return self._tracer.finish()

    def _port_clock(self, pin: str) -> int | None:
        """None for a port that has no clock, and for asynchronous pins such as the resets."""
        port = _AXI_PORT.match(pin)
        node = self._routing.wiring.node(self._ps, f"PS7_{port[0]}ACLK") if port else None
        return node if node and self._routing.source(node) == BUFFERED_CLOCK else None

    def _output(self, source: int) -> Arc:
        tile, wire = self._routing.wiring.locate(source)
        if tile.kind.startswith("CLB"):
            index, pin = self._slice_pin(tile, wire)
            return self._site(Slice, tile, index).output(pin)
        if ram := re.fullmatch(rf"BRAM_({'|'.join(SITES)})_(DO\w+)", wire):
            return self._site(RamSite, tile, SITES.index(ram[1])).output(ram[2])
        if wire.startswith("PS7_") and not wire.startswith("PS7_FCLKCLK"):
            pin = wire.removeprefix("PS7_")
            signal = self._netlist.ps_outputs[pin] = self._netlist.new_signal()
            if (clock := self._port_clock(pin)) is not None:
                self._netlist.timing.launches.append(Launch(signal, "PS7", clock, delays.PS_OUTPUT))
            return Arc(signal)
        raise Refused(f"no model of {tile.name}.{wire} as a source of data")

    def _site(self, model: type[Slice | RamSite], tile: Tile, index: int) -> Slice | RamSite:
        if (tile.name, index) not in self._sites:
            self._sites[tile.name, index] = model(self._tracer, tile, index)
        return self._sites[tile.name, index]

    def _slice_pin(self, tile: Tile, wire: str) -> tuple[int, str]:
        if tile.kind not in self._slice_pins:
            self._slice_pins[tile.kind] = {
                pin_wire: (index, pin)
                for index, (_, pins) in enumerate(self._routing.wiring.sites(tile.kind))
                for pin, (pin_wire, _) in pins.items()
            }
        return self._slice_pins[tile.kind][wire]
