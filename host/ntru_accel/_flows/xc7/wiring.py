"""A part's wires and switches as arrays, made from the database once and then kept in the cache.

A wire belongs to one tile, and a node is all the wires that are one piece of metal. A pip is a
switch from one wire of a tile to another. Wires are numbered from 2, which leaves 0 and 1 for the
constants.
"""

from __future__ import annotations

import bisect
import functools
import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._tools.cache import cached
from .database import Database, Tile

NONE = -1

PIP = np.dtype(
    [
        ("source", "i4"),  # Wires, counted from the tile's first.
        ("destination", "i4"),
        ("ns", "f4"),
        ("ohms", "f4"),
        ("femtofarads", "f4"),  # The load on the source, unless the pip is a pass transistor.
        ("passes", "?"),
        ("always", "?"),  # It conducts whatever the bits say.
    ]
)
METAL = np.dtype([("ohms", "f4"), ("femtofarads", "f4"), ("driver_ohms", "f4")])

_SLOW_MAXIMUM = 3  # Of a delay's four figures: the fast corner's least and most, then the slow's.
_IDEAL: dict[str, Any] = {}  # A switch with no delay and no load.
_MODELLED_SITES = ("SLICEL", "SLICEM", "PS7")


class Wiring:
    def __init__(self, database: Database, folder: Path) -> None:
        def array(name: str) -> NDArray[Any]:
            return np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r"))

        self.tiles = list(database.tiles.values())
        self.tile_numbers = {tile.name: number for number, tile in enumerate(self.tiles)}
        self.first_wires = array("first_wires")  # By tile.
        self.nodes = array("nodes")  # By wire.
        self.pips = array("pips")
        # By node:
        self.metal = array("metal")
        self.outputs = array("outputs")  # The site's output that is on it, a constant, or NONE.
        self.idle_tiles = array("idle_tiles")  # With `idle_pips`, what drives it if no bit is set.
        self.idle_pips = array("idle_pips")
        self._first_wires: list[int] = self.first_wires.tolist()
        self._kinds = json.loads((folder / "kinds.json").read_bytes())
        self._wire_numbers: dict[str, dict[str, int]] = {}

    def wire_names(self, kind: str) -> list[str]:
        names: list[str] = self._kinds[kind]["wires"]
        return names

    def node(self, tile: Tile, wire: str) -> int:
        if tile.kind not in self._wire_numbers:
            self._wire_numbers[tile.kind] = {w: i for i, w in enumerate(self.wire_names(tile.kind))}
        first = self._first_wires[self.tile_numbers[tile.name]]
        return int(self.nodes.item(first + self._wire_numbers[tile.kind][wire]))

    def locate(self, wire: int) -> tuple[Tile, str]:
        number = bisect.bisect_right(self._first_wires, wire) - 1
        tile = self.tiles[number]
        return tile, self.wire_names(tile.kind)[wire - self._first_wires[number]]

    def switched_pips(self, kind: str) -> dict[str, int]:
        """The pips that have bits, by the name of their feature."""
        pips: dict[str, int] = self._kinds[kind]["switched"]
        return pips

    def sites(self, kind: str) -> list[tuple[str, dict[str, tuple[str, float]]]]:
        """The type of each slice or PS7 in a tile, and the wire and delay of each of its pins."""
        sites: list[tuple[str, dict[str, tuple[str, float]]]] = self._kinds[kind]["sites"]
        return sites


@functools.cache
def wiring_of(database: Database) -> Wiring:
    patterns = (f"{database.die}/tile*.json", "tile_type_*.json", "segbits_*.db", "ppips_*.db")
    files = sorted(file for pattern in patterns for file in database.folder.glob(pattern))
    # Hashing 70 MB would take longer than all the rest. A new package has new times.
    stamps = [f"{file.name} {file.stat().st_size} {file.stat().st_mtime_ns}" for file in files]
    folder = cached(
        f"wiring-{database.die}",
        [Path(__file__), *stamps],
        functools.partial(_tabulate, database),
        notice=f"indexing the wires of the {database.die}, which is done once",
    )
    return Wiring(database, folder)


class _Kind:
    """A type of tile. Its pips are added to `pips`."""

    def __init__(self, database: Database, kind: str, pips: list[tuple[Any, ...]]) -> None:
        table = database.read_json(f"tile_type_{kind}.json")
        self.wires = {name: number for number, name in enumerate(table["wires"])}
        self.metal = np.zeros(len(self.wires), METAL)
        for name, wire in table["wires"].items():
            if wire:
                self.metal[self.wires[name]] = float(wire["res"]), float(wire["cap"]), 0
        self.outputs: list[int] = []
        self.sites = []
        for site in sorted(table["sites"], key=lambda site: site["x_coord"]):
            pins = {name: pin for name, pin in site["site_pins"].items() if pin}
            for pin in pins.values():
                if "res" in pin:
                    self.outputs.append(self.wires[pin["wire"]])
                    self.metal["driver_ohms"][self.outputs[-1]] = float(pin["res"])
            if site["type"] in _MODELLED_SITES:
                delays = {name: (pin["wire"], _ns(pin)) for name, pin in pins.items()}
                self.sites.append((site["type"], delays))

        self.switched: dict[str, int] = {}
        self.idle: list[int] = []
        features, pseudo = database.segbits(kind), database.pseudo_pips(kind)
        defaults = (name for name, how in pseudo.items() if how == "default")
        for name, switch in (dict.fromkeys(defaults, _IDEAL) | _pips(table)).items():
            destination, source = name.split(".")
            # The database leaves out the pseudo pips by which some columns reach the fabric.
            outward = kind.startswith("INT_INTERFACE_") and "LOGIC_OUTS" in destination
            always = pseudo.get(name) == "always" or outward
            # A RAMB36 shares its wires with its two halves, and only those have a model.
            if "FIFO36" in source:
                continue
            if any(bit.value for bit in features.get(name, ())):
                self.switched[name] = len(pips)
            elif always or name in features or pseudo.get(name) == "default":
                self.idle.append(len(pips))
            else:
                continue
            ohms, load = (float(switch.get(key) or 0) for key in ("res", "in_cap"))
            ends = self.wires[source], self.wires[destination]
            pips.append((*ends, _ns(switch), ohms, load, switch.get("passes", False), always))


def _pips(table: dict[str, Any]) -> dict[str, dict[str, Any]]:
    pips = {}
    for pip in table["pips"].values():
        source, destination = pip["src_wire"], pip["dst_wire"]
        passes = {"passes": bool(pip["is_pass_transistor"])}
        pips[f"{destination}.{source}"] = pip["src_to_dst"] | passes
        if pip["is_directional"] != "1":
            pips[f"{source}.{destination}"] = pip["dst_to_src"] | passes
    return pips


def _ns(element: dict[str, Any]) -> float:
    return float(element["delay"][_SLOW_MAXIMUM]) if element.get("delay") else 0.0


def _tabulate(database: Database, folder: Path) -> None:
    rows: list[tuple[Any, ...]] = []
    kinds = {name: _Kind(database, name, rows) for name in database.tiles_by_kind}
    pips = np.array(rows, PIP)
    tiles = list(database.tiles.values())
    bounds = np.cumsum([2, *(len(kinds[tile.kind].wires) for tile in tiles)], dtype=np.int32)
    kind_names = np.array([tile.kind for tile in tiles])
    members = {name: np.flatnonzero(kind_names == name) for name in kinds}
    nodes = _joined(int(bounds[-1]), _links(database, kinds, members, bounds))

    count = int(nodes.max()) + 1
    metal = np.zeros(count, METAL)
    outputs, idle_pips = np.full((2, count), NONE, np.int32)
    idle_tiles = np.zeros(count, np.int32)
    for name, kind in kinds.items():
        firsts = bounds[members[name], None]
        for quantity in ("ohms", "femtofarads", "driver_ohms"):
            wires = np.flatnonzero(kind.metal[quantity])
            np.add.at(metal[quantity], nodes[firsts + wires], kind.metal[quantity][None, wires])
        pins = firsts + np.array(kind.outputs, np.int32)
        outputs[nodes[pins]] = pins
        for value, wire in enumerate(("GND_WIRE", "VCC_WIRE")):
            if wire in kind.wires:
                outputs[nodes[firsts + kind.wires[wire]]] = value
        driven = nodes[firsts + pips["destination"][kind.idle]]
        idle_tiles[driven], idle_pips[driven] = members[name][:, None], kind.idle

    arrays = {"first_wires": bounds[:-1], "nodes": nodes, "pips": pips, "metal": metal}
    arrays |= {"outputs": outputs, "idle_tiles": idle_tiles, "idle_pips": idle_pips}
    for name, array in arrays.items():
        np.save(folder / name, array)
    names = {
        name: {"wires": list(kind.wires), "switched": kind.switched, "sites": kind.sites}
        for name, kind in kinds.items()
    }
    (folder / "kinds.json").write_text(json.dumps(names))


def _links(
    database: Database,
    kinds: dict[str, _Kind],
    members: dict[str, NDArray[np.intp]],
    first_wires: NDArray[np.int32],
) -> NDArray[np.int32]:
    """Two rows: the wires that meet across the edges of tiles."""
    tiles = list(database.tiles.values())
    x, y = np.array([(tile.x, tile.y) for tile in tiles]).T
    links = []
    for link in database.read_json(f"{database.die}/tileconn.json"):
        (dx, dy), (near, far) = link["grid_deltas"], link["tile_types"]
        if near in kinds and far in kinds:
            here, there = members[near], members[far]
            beside, at = (x[here] + dx) << 16 | (y[here] + dy) & 0xFFFF, x[there] << 16 | y[there]
            _, i, j = np.intersect1d(beside, at, assume_unique=True, return_indices=True)
            pairs = [(kinds[near].wires[a], kinds[far].wires[b]) for a, b in link["wire_pairs"]]
            firsts = first_wires[np.stack([here[i], there[j]])]
            wires = firsts[:, :, None] + np.array(pairs, np.int32).T[:, None, :]
            links.append(wires.reshape(2, -1))
    return np.concatenate(links, axis=1)


def _joined(count: int, links: NDArray[np.int32]) -> NDArray[np.int32]:
    """Number the connected components, by hooking each to a lower one until no link is left."""
    leaders = np.arange(count, dtype=np.int32)
    while links.size:
        leaders[links.max(axis=0)] = links.min(axis=0)
        while not np.array_equal(higher := leaders[leaders], leaders):
            leaders = higher
        links = leaders[links]
        links = links[:, links[0] != links[1]]
    numbers = np.cumsum(leaders == np.arange(count, dtype=np.int32), dtype=np.int32) - 1
    return numbers[leaders]
