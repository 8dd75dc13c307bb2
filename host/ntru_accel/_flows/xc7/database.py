"""Project X-Ray's database: where a part's tiles are, and what each configuration bit means."""

from __future__ import annotations

import functools
import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from ..._files import read_small_file
from ..._support.errors import BuildError

LOGIC, CONTENTS = BLOCKS = ("CLB_IO_CLK", "BLOCK_RAM")
"""The two kinds of frame. The second holds what block RAMs start with."""

_LARGEST_FILE_BYTES = 128 << 20  # The xc7z020's largest has 13 MB.


class Bit(NamedTuple):
    frame: int
    position: int
    value: int


class Span(NamedTuple):
    """A tile's bits: the same words of successive frames."""

    address: int
    frames: int
    first_word: int
    words: int


class Tile(NamedTuple):
    name: str
    kind: str
    x: int
    y: int
    spans: dict[str, Span]  # By block.
    sites: tuple[str, ...]

    def site(self, prefix: str, index: int) -> str:
        """The part's name for the tile's first or second SLICE or RAMB18."""
        names = (name for name in self.sites if name.startswith(f"{prefix}_"))
        return sorted(names, key=lambda name: (len(name), name))[index]


class Database:
    """`folder` is a family's, such as zynq7. Each file is read when it is first needed."""

    def __init__(self, folder: Path, part: str) -> None:
        self.folder, self.part, self.die = folder, part, part[:7]
        self.part_file = folder / part / "part.yaml"
        self._segbits: dict[tuple[str, str], dict[str, tuple[Bit, ...]]] = {}
        self._pseudo_pips: dict[str, dict[str, str]] = {}

    def read_json(self, name: str) -> Any:
        try:
            return json.loads(self._read(name))
        except ValueError as error:
            raise BuildError(f"{self.folder / name} is damaged: {error}") from error

    @functools.cached_property
    def tiles(self) -> dict[str, Tile]:
        def span(bits: dict[str, Any]) -> Span:
            return Span(int(bits["baseaddr"], 16), bits["frames"], bits["offset"], bits["words"])

        return {
            name: Tile(
                name,
                tile["type"],
                tile["grid_x"],
                tile["grid_y"],
                # An alias borrows another type's features at an offset. Only I/O tiles have one.
                {block: span(bits) for block, bits in tile["bits"].items() if "alias" not in bits},
                tuple(tile["sites"]),
            )
            for name, tile in self.read_json(f"{self.die}/tilegrid.json").items()
        }

    @functools.cached_property
    def tiles_by_kind(self) -> dict[str, list[Tile]]:
        kinds: dict[str, list[Tile]] = {}
        for tile in self.tiles.values():
            kinds.setdefault(tile.kind, []).append(tile)
        return kinds

    @functools.cached_property
    def frame_rows(self) -> dict[int, int]:
        """For each frame address, which of a bitstream's frames it is."""
        halves = self.read_json(f"{self.part}/part.json")["global_clock_regions"]
        rows: dict[int, int] = {}
        padding = 0
        for number, block in enumerate(BLOCKS):
            for bottom, half in enumerate(("top", "bottom")):
                for row in range(len(halves[half]["rows"])):
                    bus = halves[half]["rows"][str(row)]["configuration_buses"][block]
                    columns = bus["configuration_columns"]
                    for column in range(len(columns)):
                        first = number << 23 | bottom << 22 | row << 17 | column << 7
                        for minor in range(columns[str(column)]["frame_count"]):
                            rows[first + minor] = len(rows) + padding
                    padding += 2
        return rows

    @functools.cached_property
    def required_features(self) -> list[str]:
        """What every bitstream for this part must set, as TILE.NAME."""
        return self._read(f"{self.part}/required_features.fasm").split()

    @functools.cached_property
    def ps_inputs(self) -> list[str]:
        """The PS7's pins that the fabric drives, but for those of the factory's tests."""
        return [
            f"{name}{bit}" if port["width"] > 1 else name
            for name, port in self.read_json("ps7_ports.json").items()
            if (port["class"], port["direction"]) == ("normal", "input")
            for bit in range(port["width"])
        ]

    def segbits(self, kind: str, block: str = LOGIC) -> dict[str, tuple[Bit, ...]]:
        """Each feature of a kind of tile, and its bits, counted from the start of the tile."""
        if (kind, block) not in self._segbits:
            suffix = ".block_ram" if block == CONTENTS else ""
            self._segbits[kind, block] = {
                re.sub(r"\[0+(?=\d)", "[", name): tuple(map(_bit, bits))
                for name, bits in self._table(f"segbits_{kind.lower()}{suffix}.db")
            }
        return self._segbits[kind, block]

    def pseudo_pips(self, kind: str) -> dict[str, str]:
        """The connections without bits, as DESTINATION.SOURCE: "always", "default" or "hint"."""
        if kind not in self._pseudo_pips:
            rows = self._table(f"ppips_{kind.lower()}.db")
            self._pseudo_pips[kind] = {name: how for name, (how,) in rows}
        return self._pseudo_pips[kind]

    def feature_bits(self, tile: str, name: str) -> list[Bit] | None:
        """A feature's bits, by frame address. A pseudo pip has none. None if it is unknown."""
        if tile not in self.tiles:
            return None
        kind = self.tiles[tile].kind
        for block in BLOCKS:
            span = self.tiles[tile].spans.get(block)
            if span and (bits := self.segbits(kind, block).get(name)):
                first = 32 * span.first_word
                return [Bit(span.address + b.frame, first + b.position, b.value) for b in bits]
        return [] if name in self.pseudo_pips(kind) else None

    def _table(self, name: str) -> list[tuple[str, list[str]]]:
        lines = self._read(name).splitlines() if (self.folder / name).exists() else []
        return [(first.partition(".")[2], rest) for first, *rest in map(str.split, lines)]

    def _read(self, name: str) -> str:
        try:
            data = read_small_file(self.folder / name, _LARGEST_FILE_BYTES, "a database file")
        except OSError as error:
            raise BuildError(f"cannot read {self.folder / name}: {error.strerror}") from error
        return data.decode("ascii", "replace")


@functools.cache
def open_database(folder: Path, part: str) -> Database:
    return Database(folder, part)


@functools.cache
def _bit(text: str) -> Bit:
    frame, position = text.lstrip("!").split("_")
    return Bit(int(frame), int(position), int(text[0] != "!"))
