"""From a bitstream's frames to the features that they set."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .bitfile import CHECK_MASK, CHECK_WORD, FRAME_WORDS, Frames
from .database import BLOCKS, Database, Tile
from .netlist import Refused

_FRAME_BITS = 32 * FRAME_WORDS


class Matches(NamedTuple):
    """In one kind of tile, `names[feature[i]]` is set in `tiles[tile[i]]`."""

    kind: str
    block: str
    tiles: list[Tile]
    names: list[str]
    tile: NDArray[np.intp]
    feature: NDArray[np.intp]


class _Patterns(NamedTuple):
    """A row for each feature, padded by repeating its first bit."""

    names: list[str]
    frame: NDArray[np.intp]
    position: NDArray[np.intp]
    is_set: NDArray[np.bool_]


def decode(frames: Frames, database: Database) -> list[Matches]:
    """The features that have a set bit, and all of whose bits match. They must explain each 1."""
    frames = frames.copy()
    frames[:, CHECK_WORD] &= np.uint32(0xFFFFFFFF ^ CHECK_MASK)
    unexplained = np.unpackbits(frames.astype("<u4").view(np.uint8), bitorder="little")
    found = []
    for kind, block, tiles, rows, words in _used_tiles(frames, database):
        patterns = _patterns(database, kind, block)
        if not patterns.names:
            continue
        # One byte holds the same bit of eight tiles.
        local = frames[rows[:, :, None], words[:, None, :]].astype("<u4").view(np.uint8)
        bits = np.packbits(np.unpackbits(local, axis=2, bitorder="little"), axis=0)
        flips = np.where(patterns.is_set, 0, 255).astype(np.uint8)
        matched = np.bitwise_and.reduce(bits[:, patterns.frame, patterns.position] ^ flips, axis=2)
        tile, feature = np.nonzero(np.unpackbits(matched, axis=0))
        starts = rows[tile, :1] * _FRAME_BITS + 32 * words[tile, :1]
        offsets = (patterns.frame * _FRAME_BITS + patterns.position)[feature]
        unexplained[starts + offsets] = 0
        found.append(Matches(kind, block, tiles, patterns.names, tile, feature))
    if unexplained.any():
        raise Refused(_unexplained(np.flatnonzero(unexplained), database))
    return found


def _used_tiles(
    frames: Frames, database: Database
) -> Iterator[tuple[str, str, list[Tile], NDArray[np.intp], NDArray[np.intp]]]:
    """For each kind and block: the tiles with any set bit, and each one's frames and words."""
    for kind, block, tiles, rows, words in _layout(database):
        used = np.flatnonzero(frames[rows[:, :, None], words[:, None, :]].any(axis=(1, 2)))
        if len(used):
            yield kind, block, [tiles[i] for i in used], rows[used], words[used]


@functools.cache
def _layout(
    database: Database,
) -> list[tuple[str, str, list[Tile], NDArray[np.intp], NDArray[np.intp]]]:
    layout = []
    for kind, of_kind in database.tiles_by_kind.items():
        for block in BLOCKS:
            if tiles := [tile for tile in of_kind if block in tile.spans]:
                spans = [tile.spans[block] for tile in tiles]
                rows = np.array([[database.frame_rows[span.address]] for span in spans])
                words = np.array([[span.first_word] for span in spans])
                frames, width = max(s.frames for s in spans), min(s.words for s in spans)
                layout.append(
                    (kind, block, tiles, rows + np.arange(frames), words + np.arange(width))
                )
    return layout


@functools.cache
def _patterns(database: Database, kind: str, block: str) -> _Patterns:
    features = {
        name: bits
        for name, bits in database.segbits(kind, block).items()
        if any(bit.value for bit in bits)
    }
    width = max(map(len, features.values()), default=1)
    rows = [bits + bits[:1] * (width - len(bits)) for bits in features.values()]
    table = np.array([n for row in rows for bit in row for n in bit], np.intp).reshape(-1, width, 3)
    return _Patterns(list(features), table[..., 0], table[..., 1], table[..., 2] == 1)


def _unexplained(bits: NDArray[np.intp], database: Database) -> str:
    row, position = divmod(int(bits[0]), _FRAME_BITS)
    owners = [
        f"{tile.name} (bit {row - rows[i, 0]:02}_{position - 32 * words[i, 0]:02})"
        for _, _, tiles, rows, words in _layout(database)
        for i in np.flatnonzero((rows == row).any(axis=1) & (words == position // 32).any(axis=1))
        for tile in [tiles[i]]
    ]
    others = f", nor {len(bits) - 1:,} more" if len(bits) > 1 else ""
    return (
        f"no feature of the database explains bit {position} of frame {row}, "
        f"in {' or '.join(owners) or 'no tile'}{others}"
    )
