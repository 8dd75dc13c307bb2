"""What every project for AMD's tools has. It builds without this package.

Only checked numbers and a board's checked keys go into its Tcl and configuration files. Paths in
them are relative, and the names of the overlay and the board are in no script, so they stay text.
"""

from __future__ import annotations

import abc
import contextlib
import dataclasses
import json
import os
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from string import Template
from typing import Any, ClassVar

from ..._files import GeneratedFolder
from ..._hardware import Overlay
from ..._hardware.boards import Board
from ..._support import errors
from ..._support.errors import BuildError, InvalidInput
from ..._tools import runner, system
from .. import floorplan
from ..area_model import AreaOf, estimate_area
from ..manifest import Manifest, default_folder, unit_names
from ..synthesis import Report
from . import flow
from .fit import check_fit

_HERE = Path(__file__).parent
_CLOCKS_MHZ = {"zynq": (10, 333.4), "alveo": (60, 500)}
_SCRIPTS = {"ip": (), "bitstream": ("block_design.tcl", "board.tcl"), "xclbin": ("link.cfg",)}


@dataclass(frozen=True, kw_only=True)
class BaseProject(abc.ABC):
    flow_name: ClassVar[str]
    """One of the manifest's FLOWS. It is also the origin of the report."""

    overlay: Overlay
    board: Board
    clock_mhz: float
    area_of: AreaOf = estimate_area

    def __post_init__(self) -> None:
        slowest, fastest = _CLOCKS_MHZ[self.board.kind]
        if not slowest <= self.clock_mhz <= fastest:
            raise InvalidInput(
                f"the clock of {self.board.name} must be from {slowest} to {fastest:.0f} MHz, "
                f"not {self.clock_mhz:g}"
            )
        self._check_options()
        check_fit(self.overlay, self.board, self.area_of)

    @property
    @abc.abstractmethod
    def product(self) -> str:
        """A key of `flow.SUFFIXES`."""

    @property
    def default_folder(self) -> Path:
        return default_folder(self.overlay, self.board)

    def write(self, folder: Path, *, force: bool = False) -> None:
        """Write the project, in place of an earlier one's unedited files but of nothing else."""
        settings, generated = self._settings(), GeneratedFolder(folder, "project")
        files = {flow.SETTINGS.as_posix(): json.dumps(settings, indent=2) + "\n", runner.LOCK: ""}
        files |= {**_flow_package(), "build.py": template("build.py"), **self._files()}
        adopt = () if generated.has_record() else _unrecorded_files(folder, files)
        generated.check(files, force=force, adopt=adopt)
        taken = [name for name in (runner.LOGS, runner.WORK) if os.path.lexists(folder / name)]
        if taken and not (force or adopt or generated.has_record()):
            raise InvalidInput(
                f"{folder} holds {', '.join(taken)}, in which this build would write: "
                "name another folder with --out, or pass --force"
            )
        flow.check_replaceable(folder, settings, force=force)
        with runner.locked(folder) if folder.is_dir() else contextlib.nullcontext():
            generated.write(files, force=force, adopt=adopt)

    @abc.abstractmethod
    def _check_options(self) -> None: ...

    @abc.abstractmethod
    def _files(self) -> dict[str, str]:
        """The sources, the scripts and the README."""

    @abc.abstractmethod
    def _settings(self) -> dict[str, object]:
        """From `_settings_with`."""

    def _seats(self) -> dict[str, floorplan.Seat]:
        """The HP port or memory bank of each compute unit, and its SLR."""
        area = self.area_of(self.overlay, self.board.family)
        seats = floorplan.seats(self.overlay, area, self.board)
        return dict(zip(unit_names(self.overlay), seats, strict=False))

    def _tcl_files(self, variables: Mapping[str, object]) -> dict[str, str]:
        """settings.tcl with these among its variables, and for a Zynq the block design."""
        tcl, files = {"part": self.board.part, **variables}, {}
        if self.product == "bitstream":
            tcl |= {key: getattr(self.board, key) for key in ("family", "platform", "port_bits")}
            tcl |= {"flow": self.flow_name, "clock_mhz": f"{self.clock_mhz:g}"}
            tcl["units"] = " ".join(f"{unit} {seat.port}" for unit, seat in self._seats().items())
            files = {name: template(name) for name in _SCRIPTS["bitstream"]}
        lines = (f"set ntru({key}) {{{value}}}\n" for key, value in tcl.items())
        return {**files, "settings.tcl": "".join(lines)}

    def _readme(self, contents: Mapping[str, str]) -> str:
        return Template(template("README.md")).substitute(
            board=self.board.name,
            tool=self.flow_name.capitalize(),
            suffixes=" and ".join(f"`{suffix}`" for suffix in flow.SUFFIXES[self.product]),
            contents="".join(f"| {paths} | {text} |\n" for paths, text in contents.items()),
        )

    def _settings_with(
        self, *, cosim: bool = False, lenient: bool = False, **manifest_fields: Any
    ) -> dict[str, object]:
        """With a manifest that lacks only what the tools will tell."""
        report = dict.fromkeys(field.name for field in dataclasses.fields(Report)) | {
            "format_version": Report.format_version,
            "overlay": self.overlay.name,
            "family": self.board.family,
            "origin": self.flow_name,
            "compute_units": self.overlay.compute_units,
        }
        mhz = self.clock_mhz if self.clock_mhz % 1 else int(self.clock_mhz)
        manifest_fields.update(flow=self.flow_name, clock_mhz=mhz, report=report)
        if self.product == "bitstream":
            manifest_fields.update(ports=[seat.port for seat in self._seats().values()])
        manifest = Manifest.of(self.overlay, self.board, None, **manifest_fields)
        return {
            "product": self.product,
            "platform": self.board.platform,
            "cosim": cosim,
            "lenient": lenient,
            "manifest": dataclasses.asdict(manifest),
        }


def _flow_package() -> dict[str, str]:
    """`flow`, with the modules that it imports from other packages moved in beside its own."""
    shared = [Path(str(module.__file__)) for module in (errors, runner, system)]
    return {
        f"flow/{path.name}": re.sub(
            r"(?m)^from \.+_(support|tools)\.?", "from .", source_text(path)
        )
        for path in (*shared, *(_HERE / "flow").glob("*.py"))
    }


def _unrecorded_files(folder: Path, names: Collection[str]) -> set[str]:
    """If release 0.1.0, which kept no record, wrote a project here: those that may be its files."""
    try:
        product = flow.read_settings(folder)["product"]
    except BuildError:
        return set()
    scripts = {name for each in _SCRIPTS.values() for name in each}
    return {*names} - scripts | {*_SCRIPTS[product]}


def source_text(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def template(name: str) -> str:
    return source_text(_HERE / "templates" / name)
