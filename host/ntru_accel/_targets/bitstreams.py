"""Finding a built overlay, and checking its files before they reach a board."""

from __future__ import annotations

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from .._files import user_path
from .._flows.manifest import Manifest, check_size, default_folder
from .._hardware import Overlay, shipped_overlays
from .._hardware.boards import Board
from .._support.errors import InvalidInput

SEARCH_PATH = "NTRU_ACCEL_BITSTREAMS"


def found(overlay: Overlay, boards: Sequence[Board]) -> list[Path]:
    """The builds in the first place that has any. `boards` are all of one kind."""
    name = overlay.name + boards[0].suffixes[0]
    folders = [default_folder(overlay, board) for board in boards]
    for root in _roots():
        for places in ([Path()], [Path(folder.name) for folder in folders], folders):
            if files := [path for place in places if os.path.isfile(path := root / place / name)]:
                return files
    return []


def find(overlay: Overlay, boards: Sequence[Board]) -> Path:
    files = found(overlay, boards)
    if len(files) > 1:
        raise InvalidInput(
            f"overlay {overlay.name} is built for several boards: name one of "
            f"{', '.join(map(str, files))} with bitstream= or --bitstream"
        )
    if not files:
        board = boards[0].name if len(boards) == 1 else "BOARD"
        choices = "" if len(boards) == 1 else f" (BOARD is {' or '.join(b.name for b in boards)})"
        shipped = shipped_overlays().get(overlay.name) == overlay
        source = shlex.quote(overlay.name if shipped else f"{overlay.name}.toml")
        raise InvalidInput(
            f"no {overlay.name}{boards[0].suffixes[0]} in {' or '.join(map(str, _roots()))}, nor "
            f"in {overlay.name}-{board} or build/{overlay.name}-{board} there. Make it with "
            f"`ntru-accel build {source} --board {board}`{choices}, or name it with bitstream=, "
            f"--bitstream or a folder in {SEARCH_PATH}"
        )
    return files[0]


def manifest_of(bitstream: Path, boards: Sequence[Board]) -> Manifest | None:
    """Check that a build is whole and of the kind for `boards`. None if it has no manifest."""
    first, *others = boards[0].suffixes
    if bitstream.suffix != first:
        raise InvalidInput(f"this target loads a {first} file, not {bitstream}")
    if not os.path.isfile(bitstream):
        raise InvalidInput(f"no file {bitstream}: `ntru-accel build` makes it")
    for companion in map(bitstream.with_suffix, others):
        if not os.path.isfile(companion):
            raise InvalidInput(
                f"{companion} is missing: copy it from the build, beside the {first}"
            )
    for suffix in boards[0].suffixes:
        check_size(bitstream.with_suffix(suffix))
    return Manifest.read(bitstream) if os.path.lexists(bitstream.with_suffix(".json")) else None


def _roots() -> list[Path]:
    named = filter(None, os.environ.get(SEARCH_PATH, "").split(os.pathsep))
    return [*(user_path(folder).absolute() for folder in named), Path.cwd()]
