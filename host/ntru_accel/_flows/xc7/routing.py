"""What drives each wire, given a bitstream's features, and how long that takes."""

from __future__ import annotations

import functools
import re
from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from .database import LOGIC, Database, Tile
from .features import Matches
from .netlist import CLOCK, Refused
from .wiring import NONE, wiring_of

BUFFERED_CLOCK = -2
"""The source of a wire that has FCLK0 through a global clock buffer."""

_LONGEST_ROUTE = 1000  # In switches. One across the whole part has under a hundred.
_GUARDED_TILES = ("CLK_", "HCLK_", "BRAM_L", "BRAM_R")
_BUFFER_FEATURES = {"IN_USE", "ZINV_CE0", "ZINV_S0", "IS_IGNORE1_INVERTED"}


class Routing:
    def __init__(self, features: list[Matches], database: Database) -> None:
        self.database, self.wiring = database, wiring_of(database)
        self.settings: dict[str, dict[str, int]] = defaultdict(dict)
        """By tile, the features that are no switches. NAME[i] is bit i of NAME's number."""
        self._switches: dict[int, tuple[int, int]] = {}  # The tile and pip that drive a node.
        self._sources: dict[int, int] = {}
        self._tree: list[
            tuple[int, int, int]
        ] = []  # A node, its parent and the pip; parents first.
        self._pip_sources: list[int] = self.wiring.pips["source"].tolist()
        for matches in features:
            pips, parts = _meanings(database, matches.kind, matches.block, tuple(matches.names))
            pip = pips[matches.feature]
            numbers = np.array([self.wiring.tile_numbers[tile.name] for tile in matches.tiles])
            self._close(numbers[matches.tile[pip != NONE]], pip[pip != NONE])
            rest = matches.tile[pip == NONE].tolist(), matches.feature[pip == NONE].tolist()
            for tile, feature in zip(*rest, strict=True):
                settings, (name, index) = self.settings[matches.tiles[tile].name], parts[feature]
                settings[name] = settings.get(name, 0) | 1 << index

    def source(self, node: int) -> int:
        """The site's output wire that drives a node; or 0, 1, BUFFERED_CLOCK, or NONE if none."""
        wiring = self.wiring
        route: list[tuple[int, int, int, int]] = []
        while (source := self._sources.get(node)) is None:
            tile, pip = self._switches.get(node) or (
                wiring.idle_tiles.item(node),
                wiring.idle_pips.item(node),
            )
            if pip == NONE:
                self._sources[node] = wiring.outputs.item(node)
                self._tree.append((node, node, NONE))
            elif len(route) == _LONGEST_ROUTE:
                raise Refused(f"{self._name(tile, pip)} is in a loop of wires")
            else:
                parent = wiring.nodes.item(wiring.first_wires.item(tile) + self._pip_sources[pip])
                route.append((node, parent, tile, pip))
                node = parent
        for node, parent, tile, pip in reversed(route):
            self._sources[node] = NONE  # In case a buffer's own output is routed to its enable.
            if source != NONE and wiring.tiles[tile].kind.startswith(_GUARDED_TILES):
                source = self._through_buffers(source, tile, pip)
            self._sources[node] = source
            self._tree.append((node, parent, pip))
        return source

    def wire_source(self, tile: Tile, wire: str) -> int:
        return self.source(self.wiring.node(tile, wire))

    def delays(self) -> dict[int | None, float]:
        """To each node that has been traced: each switch's own delay, and the Elmore delay."""
        nodes, parents, numbers = np.array(self._tree).T
        metal, pips = self.wiring.metal[nodes], self.wiring.pips[numbers]
        is_root = numbers == NONE
        order = np.argsort(nodes)
        above: list[int] = order[np.searchsorted(nodes, parents, sorter=order)].tolist()

        loads: list[float] = metal["femtofarads"].tolist()
        passes, inputs = pips["passes"].tolist(), pips["femtofarads"].tolist()
        for i in np.flatnonzero(~is_root)[::-1].tolist():
            loads[above[i]] += loads[i] if passes[i] else inputs[i]
        load = np.array(loads)
        driver_ohms = np.where(is_root, metal["driver_ohms"], pips["ohms"])
        femtoseconds = driver_ohms * load + metal["ohms"] * (load - metal["femtofarads"] / 2)
        ns: list[float] = (np.where(is_root, 0, pips["ns"]) + femtoseconds * 1e-6).tolist()
        for i in np.flatnonzero(~is_root).tolist():
            ns[i] += ns[above[i]]
        return {None: 0.0, **dict(zip(nodes.tolist(), ns, strict=True))}

    def _close(self, tiles: NDArray[np.intp], pips: NDArray[np.intp]) -> None:
        wiring = self.wiring
        nodes = wiring.nodes[wiring.first_wires[tiles] + wiring.pips["destination"][pips]]
        idle = wiring.idle_pips[nodes]
        taken = (idle != NONE) & wiring.pips["always"][idle]
        columns = (nodes.tolist(), tiles.tolist(), pips.tolist(), taken.tolist())
        for node, tile, pip, is_taken in zip(*columns, strict=True):
            if is_taken or node in self._switches:
                raise Refused(f"{self._name(tile, pip)} has two drivers")
            self._switches[node] = tile, pip

    def _ends(self, number: int, pip: int) -> tuple[Tile, str, str]:
        tile = self.wiring.tiles[number]
        names = self.wiring.wire_names(tile.kind)
        return tile, names[self._pip_sources[pip]], names[self.wiring.pips["destination"].item(pip)]

    def _name(self, number: int, pip: int) -> str:
        tile, _, destination = self._ends(number, pip)
        return f"{tile.name}.{destination}"

    def _through_buffers(self, source: int, number: int, pip: int) -> int:
        """Some switches conduct only if a buffer that has bits of its own is on."""
        tile, start, end = self._ends(number, pip)
        settings, known = self.settings[tile.name], self.database.segbits(tile.kind)
        guards = (f"{start}_ACTIVE", f"{start}_USED", f"ENABLE_BUFFER.{start}")
        needed = {guard for guard in guards if guard in known}
        site, high_pins = None, []
        if match := re.fullmatch(r"CLK_BUFG_BUFGCTRL(\d+)_O", end):
            if source < 2 or self.wiring.locate(source)[1] != f"PS7_{CLOCK}":
                raise Refused(f"{tile.name}.{end}: no model of a clock that is not FCLK0")
            site, source = f"BUFGCTRL.BUFGCTRL_X0Y{match[1]}.", BUFFERED_CLOCK
            needed |= {site + name for name in _BUFFER_FEATURES}
            # The second input's select and enable are inverted, so high is off.
            high_pins = [f"CLK_BUFG_R_BUFGCTRL{match[1]}_{p}" for p in ("CE0", "S0", "CE1", "S1")]
        elif match := re.fullmatch(r"CLK_HROW_CK_HCLK_OUT_([LR])(\d+)", end):
            site = f"BUFHCE.BUFHCE_X{'LR'.index(match[1])}Y{match[2]}."
            needed |= {f"{site}IN_USE", f"{site}ZINV_CE"}
            high_pins = [f"CLK_HROW_BUFHCE_CE_{match[1]}{match[2]}"]
        elif match := re.fullmatch(r"CLK_BUFG_REBUF_R_CK_(GCLK\d+)_\w+", end):
            needed |= {f"{match[1]}_ENABLE_ABOVE", f"{match[1]}_ENABLE_BELOW"}
        elif match := re.match(r"BRAM_CASCOUT_ADDR(ARD|BWR)", end):
            needed.add(f"CASCOUT_{match[1]}_ACTIVE")
        for name in sorted(needed - settings.keys()):
            raise Refused(f"{tile.name}.{end} does not conduct without {name}")
        for name in sorted(settings.keys() - needed):
            if site and name.startswith(site):
                raise Refused(f"{tile.name}: no model of {name}")
        for pin in high_pins:
            if self.wire_source(tile, pin) != 1:
                raise Refused(f"{tile.name}.{pin}: no model of a clock buffer that is switched")
        return source


@functools.cache
def _meanings(
    database: Database, kind: str, block: str, names: tuple[str, ...]
) -> tuple[NDArray[np.intp], list[tuple[str, int]]]:
    """For each feature: its pip or NONE, and its name and index as a bit of a setting."""
    pips = wiring_of(database).switched_pips(kind) if block == LOGIC else {}
    parts = [name.rstrip("]").partition("[") for name in names]
    return (
        np.array([pips.get(name, NONE) for name in names]),
        [(name, int(index or 0)) for name, _, index in parts],
    )
