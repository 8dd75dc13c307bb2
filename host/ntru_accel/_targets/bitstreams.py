"""Finding a built overlay, and checking its files before they reach a board."""

from __future__ import annotations

import contextlib
import glob
import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from .._files import read_small_file, user_path
from .._flows import shipped_builds
from .._flows.manifest import Manifest, check_size, default_folder
from .._flows.xc7 import bitfile
from .._hardware import Overlay, engine_of, named
from .._hardware.boards import PART, Board, chip_of
from .._hardware.boards import boards as shipped_boards
from .._hardware.shell_registers import unit_address
from .._support.errors import InvalidInput

SEARCH_PATH = "NTRU_ACCEL_BITSTREAMS"


def found(overlay: Overlay, boards: Sequence[Board]) -> list[Path]:
    """The builds in the first place that has any, the package last. `boards` are of one kind."""
    name = overlay.name + boards[0].suffixes[0]
    folders = [default_folder(overlay, board) for board in boards]
    for root in _roots():
        for places in ([Path()], [Path(folder.name) for folder in folders], folders):
            if files := [path for place in places if os.path.isfile(path := root / place / name)]:
                return files
        if files := _built_for_other_boards(root, overlay, boards):
            return files
    builds = (shipped_builds.find(overlay, board) for board in boards)
    return list(dict.fromkeys(filter(None, builds)))


def _built_for_other_boards(root: Path, overlay: Overlay, boards: Sequence[Board]) -> list[Path]:
    """For one with the same chip, or for a user's own if we cannot tell what this machine is."""
    name, chips = glob.escape(overlay.name), {chip_of(board.part) for board in boards}
    pattern, files = f"{name}-*/{name}{boards[0].suffixes[0]}", []
    for path in sorted(root.glob(pattern)) or sorted(root.glob(f"build/{pattern}")):
        with contextlib.suppress(InvalidInput):
            manifest = Manifest.read(path)
            is_own = len(boards) > 1 and manifest.board not in shipped_boards()
            is_in_place = path.parent.name == f"{overlay.name}-{manifest.board}"
            if is_in_place and (is_own or chip_of(manifest.built_part() or "") in chips):
                files.append(path)
    return files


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
        flow = " --flow open" if all(each.family == "xc7" for each in boards) else ""
        is_spelled = named(engine_of(overlay)).name == overlay.name
        source = shlex.quote(overlay.name if is_spelled else f"{overlay.name}.toml")
        raise InvalidInput(
            f"no {overlay.name}{boards[0].suffixes[0]} in {' or '.join(map(str, _roots()))}, nor "
            f"in {overlay.name}-{board} or build/{overlay.name}-{board} there. Make it with "
            f"`ntru-accel build {source} --board {board}{flow}`{choices}, or name it with "
            f"bitstream=, --bitstream or a folder in {SEARCH_PATH}"
        )
    return files[0]


def plain(bitstream: Path) -> Path:
    """The package keeps its builds compressed."""
    is_packed = bitstream.name.endswith(".bit.xz") and bitstream.is_file()
    return shipped_builds.unpacked(bitstream) if is_packed else bitstream


def manifest_of(
    bitstream: Path, boards: Sequence[Board], *, alone: bool = False
) -> Manifest | None:
    """Check that a build is whole and of the kind for `boards`. None if it has no manifest.

    With `alone`, the target needs no other file than the bitstream.
    """
    first, *others = boards[0].suffixes
    if bitstream.suffix != first:
        raise InvalidInput(f"this target loads a {first} file, not {bitstream}")
    if not os.path.isfile(bitstream):
        raise InvalidInput(f"no file {bitstream}: `ntru-accel build` makes it")
    check_size(bitstream)
    manifest_path = bitstream.with_suffix(".json")
    manifest = Manifest.read(bitstream) if os.path.lexists(manifest_path) else None
    if alone or (manifest is not None and manifest.flow == "open"):
        return manifest
    for companion in map(bitstream.with_suffix, others):
        if not os.path.isfile(companion):
            raise InvalidInput(
                f"{companion} is missing: copy it from the build, beside the {first}. The open "
                f"flow makes none, and its builds need {manifest_path.name} for their clock"
            )
        check_size(companion)
    return manifest


def part_built_for(bitstream: Path, manifest: Manifest | None) -> str:
    """That of the manifest, or else of the header. It must be one that the open flow knows."""
    if manifest is not None:
        part = manifest.built_part() or manifest.board
    else:  # Vivado's header has no speed grade, and the bits do not depend on it.
        part = bitfile.read_header(_bytes_of(bitstream), str(bitstream)).part
        part = f"xc{part.removeprefix('xc').partition('-')[0]}-1"
    if chip_of(part) not in bitfile.CHIPS or not re.fullmatch(PART, part):
        built = chip_of(part) if manifest is None else manifest.board
        raise InvalidInput(
            f"{bitstream} is built for a {built}, not for a board with an "
            f"{' or '.join(bitfile.CHIPS)}"
        )
    return part


def checked_bits(bitstream: Path, part: str) -> bytes:
    """The open flow writes no CRC, so the FPGA itself would take damaged frames."""
    bits = _bytes_of(bitstream)
    bitfile.check(bits, str(bitstream), part)
    return bits


def unit_addresses(overlay: Overlay, manifest: Manifest | None) -> Sequence[int]:
    """Those of the registers, in a build with our own AXI shell."""
    if manifest is None or manifest.unit_addresses is None:
        return [unit_address(unit) for unit in range(overlay.compute_units)]
    return manifest.unit_addresses


def _bytes_of(bitstream: Path) -> bytes:
    try:
        return read_small_file(bitstream, bitfile.LARGEST_BYTES, "a 7-series bitstream")
    except OSError as error:
        raise InvalidInput(f"cannot read {bitstream}: {error.strerror}") from None


def _roots() -> list[Path]:
    named = filter(None, os.environ.get(SEARCH_PATH, "").split(os.pathsep))
    return [*(user_path(folder).absolute() for folder in named), Path.cwd()]
