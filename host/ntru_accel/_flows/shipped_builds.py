"""The builds that come with the package: BOARD/NAME.bit.xz, with NAME.json, beside the overlays."""

from __future__ import annotations

import lzma
from collections.abc import Iterable
from pathlib import Path

from .._files import write_tree
from .._hardware import Overlay, shipped_overlays
from .._hardware.boards import Board, boards
from .._support.errors import InvalidInput
from .._support.paths import OVERLAYS
from .._tools.cache import cached
from .._tools.system import read_table
from .manifest import Manifest

_MOST_BYTES = 128 << 20


def find(overlay: Overlay, board: Board) -> Path | None:
    """The compressed build of this design point, whatever the overlay is called."""
    names = [name for name, shipped in shipped_overlays().items() if shipped == overlay]
    return next(filter(Path.is_file, _places(names, board)), None)


def clocks_mhz(board: Board) -> dict[str, float]:
    """The clock of each of this board's builds, by overlay."""
    places = filter(Path.is_file, _places(shipped_overlays(), board))
    manifests = (read_table(_manifest_of(place)) for place in places)
    return {manifest["overlay"]: manifest["clock_mhz"] for manifest in manifests}


def unpacked(compressed: Path) -> Path:
    """The plain .bit in the cache, with its manifest beside it."""
    name, manifest = compressed.stem, _manifest_of(compressed)
    if not manifest.is_file():
        raise InvalidInput(f"{compressed} has no {manifest.name} beside it: copy that too")

    def unpack_into(folder: Path) -> None:
        try:
            with lzma.open(compressed) as file:
                bits = file.read(_MOST_BYTES)
        except (lzma.LZMAError, EOFError) as error:
            raise InvalidInput(f"{compressed} is damaged ({error}): reinstall ntru-accel") from None
        (folder / name).write_bytes(bits)
        (folder / manifest.name).write_bytes(manifest.read_bytes())

    bitstream = cached("shipped", [compressed, manifest], unpack_into) / name
    Manifest.read(bitstream)
    return bitstream


def store(bitstream: Path) -> Path:
    """Make a build the shipped one of its overlay and board."""
    manifest = Manifest.read(bitstream)
    compressed = _place(manifest.overlay, manifest.board)
    bits, text = lzma.compress(bitstream.read_bytes()), bitstream.with_suffix(".json").read_bytes()
    write_tree({compressed: bits, _manifest_of(compressed): text}, replace=True)
    return compressed


def _places(overlays: Iterable[str], board: Board) -> list[Path]:
    """These builds use no pin, so they serve every board with the same part."""
    alike = [name for name, other in boards().items() if other.part == board.part]
    return [_place(overlay, name) for overlay in overlays for name in alike]


def _place(overlay: str, board: str) -> Path:
    return OVERLAYS / board / f"{overlay}.bit.xz"


def _manifest_of(compressed: Path) -> Path:
    return compressed.with_suffix("").with_suffix(".json")
