"""The manifest: `NAME.json` beside a built `NAME.bit` and `NAME.hwh`, or `NAME.xclbin`."""

from __future__ import annotations

import dataclasses
import hashlib
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._boards import Board
from .._errors import InvalidInput
from .._overlay import Overlay
from .._overlay.files import from_table
from .._wire import protocol

FORMAT = 1
MODES = ("hw", "hw_emu")
KERNEL = "ntru_kernel"
# The function of each top. Its files in hls/tops are named after the top.
TOPS = {"memory-mapped": KERNEL, "axi-stream": "ntru_stream"}

_REMEDY = "copy all of a build's files together, or run `ntru-accel build` again"
_JSON_TYPES: dict[str, type | tuple[type, ...]] = {
    "overlay": str,
    "settings": dict,
    "protocol_version": int,
    "board": str,
    "clock_mhz": (int, float),
    "mode": str,
    "sha256": dict,
    "report": (dict, type(None)),
}


def default_folder(overlay: Overlay, board: Board) -> Path:
    return Path("build", f"{overlay.name}-{board.name}")


def unit_names(overlay: Overlay) -> list[str]:
    """As the block design and the xclbin name the compute units."""
    return [f"{KERNEL}_{number}" for number in range(1, overlay.compute_units + 1)]


def sha256_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


@dataclass(frozen=True, kw_only=True)
class Manifest:
    format_version: int = FORMAT
    overlay: str
    settings: Mapping[str, int | str]  # The design point, as an overlay file gives it.
    protocol_version: int
    board: str
    clock_mhz: float
    mode: str  # One of MODES.
    sha256: Mapping[str, str]  # By suffix, so that a build's files can be renamed together.
    report: Mapping[str, Any] | None = None  # The fields of synthesis.Report.

    @classmethod
    def of(cls, overlay: Overlay, board: Board, bitstream: Path | None, **fields: Any) -> Manifest:
        """Describe `bitstream` and the files beside it. With None, they are yet to be built."""
        suffixes = () if bitstream is None else board.suffixes
        return cls(
            overlay=overlay.name,
            settings=overlay._settings(),
            protocol_version=protocol.VERSION,
            board=board.name,
            sha256={s: sha256_of(bitstream.with_suffix(s)) for s in suffixes if bitstream},
            **{"clock_mhz": board.clock_mhz, "mode": "hw", **fields},
        )

    def write(self, bitstream: Path) -> None:
        text = json.dumps(dataclasses.asdict(self), indent=2)
        bitstream.with_suffix(".json").write_text(text + "\n", encoding="utf-8")

    @classmethod
    def read(cls, bitstream: Path) -> Manifest:
        """Read the manifest beside `bitstream`, and check the protocol and every checksum."""
        path = bitstream.with_suffix(".json")
        manifest = cls(**_fields_in(path))
        if manifest.protocol_version != protocol.VERSION:
            raise InvalidInput(
                f"{bitstream} speaks protocol {manifest.protocol_version}, and this release "
                f"speaks {protocol.VERSION}: run `ntru-accel build` again"
            )
        if bitstream.suffix not in manifest.sha256:
            raise InvalidInput(f"{path} describes no {bitstream.suffix} file: {_REMEDY}")
        for suffix, wanted in manifest.sha256.items():
            file = path.parent / (path.stem + suffix)
            try:
                found = sha256_of(file)
            except OSError as error:
                raise InvalidInput(f"cannot read {file}: {error.strerror}; {_REMEDY}") from None
            if found != wanted:
                raise InvalidInput(f"{file} does not match its checksum in {path.name}: {_REMEDY}")
        return manifest

    def design(self) -> Overlay:
        """The overlay that was built. It equals any other of the same design point."""
        return from_table(self.overlay, self.settings)


def _fields_in(path: Path) -> dict[str, Any]:
    try:
        table = json.loads(path.read_bytes())
    except OSError as error:
        raise InvalidInput(f"cannot read manifest {path}: {error.strerror}; {_REMEDY}") from None
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"manifest {path} is not JSON: {error}; {_REMEDY}") from None
    if not isinstance(table, dict) or "format_version" not in table:
        raise InvalidInput(f"{path} is not a manifest of ntru-accel: {_REMEDY}")
    if table["format_version"] != FORMAT:
        raise InvalidInput(
            f"manifest {path} has format {table['format_version']!r}, and this release reads "
            f"format {FORMAT}: upgrade ntru-accel"
        )
    for key, types in _JSON_TYPES.items():
        if not isinstance(table.get(key), types):
            raise InvalidInput(f"manifest {path} has no valid {key}: {_REMEDY}")
    if not 0 < table["clock_mhz"] < math.inf:
        raise InvalidInput(f"manifest {path} has no valid clock_mhz: {_REMEDY}")
    if not all(suffix[1:].isalnum() for suffix in table["sha256"]):
        raise InvalidInput(f"manifest {path} has no valid sha256: {_REMEDY}")
    return {key: table.get(key) for key in _JSON_TYPES}
