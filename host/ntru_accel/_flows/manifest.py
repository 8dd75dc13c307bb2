"""The manifest: `NAME.json` beside a built `NAME.bit` (with any `NAME.hwh`) or `NAME.xclbin`."""

from __future__ import annotations

import dataclasses
import json
import re
import reprlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import NoneType
from typing import Any

from .._files import read_small_file, write_text
from .._hardware import Overlay, engine_of, from_table, protocol
from .._hardware.boards import PART, Board, boards
from .._support.errors import InvalidInput
from .._tools.system import sha256_of

FORMAT = 1
MODES = ("hw", "hw_emu")
FLOWS = ("vitis", "vivado", "open")
KERNEL = "ntru_kernel"
# The function of each top. Its files in hls/shell/tops are named after the top.
TOPS = {"memory-mapped": KERNEL, "axi-stream": "ntru_stream"}

_REMEDY = "copy all of a build's files together, or run `ntru-accel build` again"
_MANIFEST_BYTES = 1 << 20
# Several times the largest that our boards' tools write.
_BUILT_MIB = {".bit": 128, ".hwh": 8, ".xclbin": 512, ".zip": 512}
_FASTEST_MHZ = 10_000

_JSON_TYPES: dict[str, tuple[type, ...]] = {
    "overlay": (str,),
    "settings": (dict,),
    "protocol_version": (int,),
    "board": (str,),
    "clock_mhz": (int, float),
    "mode": (str,),
    "sha256": (dict,),
    "report": (dict, NoneType),
    # Release 0.1.0 wrote none of these.
    "overlapping_calls": (bool, NoneType),
    "target_mhz": (int, float, NoneType),
    "timing": (str, NoneType),
    "missed_ii": (dict, NoneType),
    "warnings": (list, NoneType),
    "flow": (str, NoneType),
    "part": (str, NoneType),
    "unit_addresses": (list, NoneType),
    "ports": (list, NoneType),
    "verilog_sha256": (str, NoneType),
    "estimated_mhz": (int, float, NoneType),
    "hold_violations": (int, NoneType),
    "seed": (int, NoneType),
    "tools": (dict, NoneType),
}


def default_folder(overlay: Overlay, board: Board) -> Path:
    return Path("build", f"{overlay.name}-{board.name}")


def unit_names(overlay: Overlay) -> list[str]:
    """As the block design and the xclbin name the compute units."""
    return [f"{KERNEL}_{number}" for number in range(1, overlay.compute_units + 1)]


def check_size(built: Path) -> None:
    """Refuse what no build's file can be, before we or a runtime read it."""
    if not built.is_file():
        raise InvalidInput(f"cannot read {built}: there is no such file; {_REMEDY}")
    limit = _BUILT_MIB[built.suffix]
    if built.stat().st_size > limit << 20:
        raise InvalidInput(f"{built} is over the limit of {limit} MiB for a {built.suffix} file")


@dataclass(frozen=True, kw_only=True)
class Manifest:
    format_version: int = FORMAT
    overlay: str
    settings: Mapping[str, int | str]  # The design point, as an overlay file gives it.
    protocol_version: int
    board: str
    clock_mhz: float  # The fastest at which it may run.
    mode: str  # One of MODES.
    sha256: Mapping[str, str]  # By suffix, so that a build's files can be renamed together.
    report: Mapping[str, Any] | None = None  # The fields of synthesis.Report.
    overlapping_calls: bool = False  # Whether a unit may start a call before its last has ended.
    target_mhz: float | None = None  # The clock that the tools aimed for.
    timing: str | None = None  # "met", "lowered" (to clock_mhz) or "unknown". None if not timed.
    missed_ii: Mapping[str, int | None] = dataclasses.field(default_factory=dict)  # By stage.
    warnings: Sequence[str] = dataclasses.field(default_factory=list)
    flow: str = "vitis"  # One of FLOWS. The others put our Verilog shell round the kernel.
    part: str | None = None  # The board's, which may be one that only its user knows.
    unit_addresses: Sequence[int] | None = None  # Of each unit's registers, in that shell.
    ports: Sequence[str] | None = None  # The HP port of each unit.
    verilog_sha256: str | None = None  # Of the kernel and the shell.
    # The rest is the open flow's.
    estimated_mhz: float | None = None  # The fastest clock by the timing analysis, with no margin.
    hold_violations: int | None = None
    seed: int | None = None  # The placer's.
    tools: Mapping[str, Mapping[str, str]] | None = None  # The version of each, and its hash.

    @classmethod
    def of(cls, overlay: Overlay, board: Board, bitstream: Path | None, **fields: Any) -> Manifest:
        """Describe `bitstream` and the files beside it. With None, they are yet to be built."""
        suffixes = () if bitstream is None else board.suffixes
        if fields.get("flow") == "open":  # Only Vivado writes a .hwh.
            suffixes = suffixes[:1]
        return cls(
            overlay=overlay.name,
            settings=engine_of(overlay).settings(),
            protocol_version=protocol.VERSION,
            board=board.name,
            part=board.part,
            sha256={s: sha256_of(bitstream.with_suffix(s)) for s in suffixes if bitstream},
            **{"clock_mhz": board.clock_mhz, "mode": "hw", "overlapping_calls": True, **fields},
        )

    def write(self, bitstream: Path) -> None:
        text = json.dumps(dataclasses.asdict(self), indent=2)
        write_text(bitstream.with_suffix(".json"), text + "\n")

    @classmethod
    def read(cls, bitstream: Path) -> Manifest:
        """Read the manifest beside `bitstream`, and check the protocol and every checksum."""
        path = bitstream.with_suffix(".json")
        manifest = cls(**_fields_in(path))
        if manifest.protocol_version not in protocol.VERSIONS:
            raise InvalidInput(
                f"{bitstream} speaks protocol {manifest.protocol_version}, and this release "
                f"speaks 1 to {protocol.VERSION}: upgrade ntru-accel, or build it again"
            )
        if bitstream.suffix not in manifest.sha256:
            raise InvalidInput(f"{path} describes no {bitstream.suffix} file: {_REMEDY}")
        for suffix, wanted in manifest.sha256.items():
            file = path.parent / (path.stem + suffix)
            try:
                check_size(file)
                found = sha256_of(file)
            except OSError as error:
                raise InvalidInput(f"cannot read {file}: {error.strerror}; {_REMEDY}") from None
            if found != wanted:
                raise InvalidInput(f"{file} does not match its checksum in {path.name}: {_REMEDY}")
        return manifest

    def built_part(self) -> str | None:
        """Where the manifest names none, that of the shipped board which it names."""
        return self.part or (boards()[self.board].part if self.board in boards() else None)

    def design(self) -> Overlay:
        """The overlay that was built. It equals any other of the same design point."""
        return from_table(self.overlay, self.settings)

    def holds(self, overlay: Overlay) -> bool:
        """Whether this is a build of that overlay, by this release or an earlier one."""
        built = engine_of(overlay).as_built(self.protocol_version)
        return built.settings() == engine_of(self.design()).settings()


def _fields_in(path: Path) -> dict[str, Any]:
    try:
        table = json.loads(read_small_file(path, _MANIFEST_BYTES, "a manifest"))
    except OSError as error:
        raise InvalidInput(f"cannot read manifest {path}: {error.strerror}; {_REMEDY}") from None
    except InvalidInput:
        raise
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"manifest {path} is not JSON: {error}; {_REMEDY}") from None
    if not isinstance(table, dict) or "format_version" not in table:
        raise InvalidInput(f"{path} is not a manifest of ntru-accel: {_REMEDY}")
    if table["format_version"] != FORMAT:
        raise InvalidInput(
            f"manifest {path} has format {reprlib.repr(table['format_version'])}, and this "
            f"release reads format {FORMAT}: upgrade ntru-accel"
        )
    for key, types in _JSON_TYPES.items():
        if type(table.get(key)) not in types or not _is_sound(key, table.get(key)):
            raise InvalidInput(f"manifest {path} has no valid {key}: {_REMEDY}")
    return {key: table[key] for key in _JSON_TYPES if table.get(key) is not None}


def _is_sound(key: str, value: Any) -> bool:
    match key:
        case "clock_mhz" | "estimated_mhz":
            return value is None or bool(0 < value < _FASTEST_MHZ)
        case "part":
            return value is None or re.fullmatch(PART, value) is not None
        case "flow":
            return value in (None, *FLOWS)
        case "unit_addresses":
            return all(type(each) is int and 0 <= each < 1 << 64 for each in value or ())
        case "ports":
            return all(isinstance(each, str) for each in value or ())
        case "mode":
            return value in MODES
        case "settings":
            return all(isinstance(each, int | str) for each in value.values())
        case "sha256":
            return set(value) <= set(_BUILT_MIB)
    return True
