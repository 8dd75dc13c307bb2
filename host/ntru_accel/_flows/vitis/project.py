"""A project that builds without this package.

Only checked numbers and the boards' own data go into its Tcl and configuration files. Paths in them
are relative, and the overlay's name appears only in JSON, so no user's text is ever evaluated.
"""

from __future__ import annotations

import contextlib
import dataclasses
import json
import os
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from string import Template

from ..._files import GeneratedFolder
from ..._hardware import Overlay
from ..._hardware.boards import Board
from ..._support import errors
from ..._support.errors import BuildError, InvalidInput
from ..._support.paths import HLS
from ..._tools import runner, system
from ..design import design_header, kernel_sources
from ..manifest import KERNEL, TOPS, Manifest, default_folder, unit_names
from ..synthesis import Report
from . import flow
from .fit import check_fit
from .vectors import bench_cases

_HERE = Path(__file__).parent
_CLOCKS_MHZ = {"zynq": (10, 333.4), "alveo": (60, 500)}
_SCRIPTS = {"ip": (), "bitstream": ("block_design.tcl", "board.tcl"), "xclbin": ("link.cfg",)}


@dataclass(frozen=True, kw_only=True)
class Project:
    overlay: Overlay
    board: Board
    clock_mhz: float
    top: str = "memory-mapped"
    mode: str = "hw"
    cosim: bool = True
    lenient: bool = False  # A missed II or an ignored pragma is only a warning.
    """More for the bench: a scheme's own commands, each with the slots that it must give."""

    def __post_init__(self) -> None:
        slowest, fastest = _CLOCKS_MHZ[self.board.kind]
        if not slowest <= self.clock_mhz <= fastest:
            raise InvalidInput(
                f"the clock of {self.board.name} must be from {slowest} to {fastest:.0f} MHz, "
                f"not {self.clock_mhz:g}"
            )
        if self.product == "xclbin" and self.clock_mhz % 1:
            raise InvalidInput(f"the clock of {self.board.name} must be a whole number of MHz")
        if self.mode != "hw" and self.product != "xclbin":
            raise InvalidInput(f"mode {self.mode} needs an Alveo card and the memory-mapped top")
        if self.product == "ip" and self.overlay.compute_units > 1:
            raise InvalidInput(
                "the AXI-Stream IP is one compute unit: set compute_units = 1, "
                "and place it as often as you like"
            )
        if self.mode == "hw_emu" and self.overlay.name == "emconfig":
            raise InvalidInput("emulation has an emconfig.json of its own: rename the overlay")
        check_fit(self.overlay, self.board)

    @property
    def product(self) -> str:
        if self.top == "axi-stream":
            return "ip"
        return "bitstream" if self.board.kind == "zynq" else "xclbin"

    @property
    def default_folder(self) -> Path:
        """Only a build that a board can load takes the folder where the drivers look."""
        folder = default_folder(self.overlay, self.board)
        return folder.with_name(f"{folder.name}-{self.top}") if self.product == "ip" else folder

    def write(self, folder: Path, *, force: bool = False) -> None:
        """Write the project, in place of an earlier one's unedited files but of nothing else."""
        files, generated = self._files(), GeneratedFolder(folder, "project")
        adopt = () if generated.has_record() else _unrecorded_files(folder, files)
        generated.check(files, force=force, adopt=adopt)
        taken = [name for name in (runner.LOGS, runner.WORK) if os.path.lexists(folder / name)]
        if taken and not (force or adopt or generated.has_record()):
            raise InvalidInput(
                f"{folder} holds {', '.join(taken)}, in which this build would write: "
                "name another folder with --out, or pass --force"
            )
        flow.check_replaceable(folder, self._settings(), force=force)
        with runner.locked(folder) if folder.is_dir() else contextlib.nullcontext():
            generated.write(files, force=force, adopt=adopt)

    def _files(self) -> dict[str, str]:
        source = self.top.replace("-", "_")
        units = dict(zip(unit_names(self.overlay), self.board.ports, strict=False))
        hls = {
            "function": TOPS[self.top],
            "source": source,
            "part": self.board.part,
            "period_ns": f"{1000 / self.clock_mhz:.3f}",
            "flow_target": "vitis" if self.product == "xclbin" else "vivado",
            "format": "xo" if self.product == "xclbin" else "ip_catalog",
        }
        tcl: dict[str, object] = dict(hls)
        files = {flow.SETTINGS.as_posix(): json.dumps(self._settings(), indent=2) + "\n"}
        files[runner.LOCK] = ""
        files |= _flow_package()
        files |= {name: _template(name) for name in ("build.py", "hls.tcl")}
        files["hls_config.cfg"] = Template(_template("hls_config.cfg")).substitute(hls)

        implementation = ""
        if self.product == "bitstream":
            tcl |= {key: getattr(self.board, key) for key in ("family", "platform", "port_bits")}
            tcl["clock_mhz"] = f"{self.clock_mhz:g}"
            tcl["units"] = " ".join(f"{unit} {port}" for unit, port in units.items())
            files |= {name: _template(name) for name in _SCRIPTS["bitstream"]}
            implementation = (
                "| `board.tcl`, `block_design.tcl` | Vivado, from the IP to the bitstream. |\n"
            )
        elif self.product == "xclbin":
            files["link.cfg"] = Template(_template("link.cfg")).substitute(
                clock_mhz=int(self.clock_mhz), connectivity=_connectivity(units)
            )
            implementation = "| `link.cfg` | The clock, the compute units and their banks. |\n"
        files["settings.tcl"] = "".join(f"set ntru({key}) {{{tcl[key]}}}\n" for key in tcl)
        files["README.md"] = Template(_template("README.md")).substitute(
            board=self.board.name,
            suffixes=" and ".join(f"`{suffix}`" for suffix in flow.SUFFIXES[self.product]),
            implementation=implementation,
        )
        return files | {f"src/{name}": text for name, text in self._sources(source).items()}

    def _sources(self, source: str) -> dict[str, str]:
        """Laid out so that no include path is needed."""
        tops = ("bench.hpp", f"{source}.hpp", f"{source}.cpp", f"{source}_bench.cpp")
        return {
            **{str(path.relative_to(HLS)): _text(path) for path in kernel_sources(self.overlay)},
            **{name: _text(HLS / "shell" / "tops" / name) for name in tops},
            "design.hpp": design_header(self.overlay),
            "calls.txt": "".join(case.text() for case in bench_cases(self.overlay)),
        }

    def _settings(self) -> dict[str, object]:
        """With a manifest that lacks only what the tools will tell."""
        report = dict.fromkeys(field.name for field in dataclasses.fields(Report)) | {
            "format_version": Report.format_version,
            "overlay": self.overlay.name,
            "family": self.board.family,
            "origin": "vitis",
            "compute_units": self.overlay.compute_units,
        }
        mhz = self.clock_mhz if self.clock_mhz % 1 else int(self.clock_mhz)
        manifest = Manifest.of(
            self.overlay, self.board, None, clock_mhz=mhz, mode=self.mode, report=report
        )
        return {
            "product": self.product,
            "platform": self.board.platform,
            "cosim": self.cosim,
            "lenient": self.lenient,
            "manifest": dataclasses.asdict(manifest),
        }


def _flow_package() -> dict[str, str]:
    """`flow`, with the modules that it imports from other packages moved in beside its own."""
    shared = [Path(str(module.__file__)) for module in (errors, runner, system)]
    return {
        f"flow/{path.name}": re.sub(r"(?m)^from \.+_(support|tools)\.?", "from .", _text(path))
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


def _connectivity(banks: dict[str, str]) -> str:
    lines = [f"nk={KERNEL}:{len(banks)}"]  # The linker numbers the units as unit_names does.
    for unit, bank in banks.items():
        lines += [f"sp={unit}.{argument}:{bank}" for argument in ("commands", "results")]
    return "\n".join(lines)


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def _template(name: str) -> str:
    return _text(_HERE / "templates" / name)
