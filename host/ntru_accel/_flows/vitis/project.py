"""A project in which Vitis HLS makes the hardware from the kernel's C++."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from string import Template

from ..._support.errors import InvalidInput
from ..._support.paths import HLS
from ..design import design_header, kernel_sources
from ..floorplan import Seat
from ..manifest import KERNEL, TOPS
from ..vectors import bench_cases
from .base import BaseProject, source_text, template

_CONTENTS = {
    "`src/`": "The kernel, its top and its self-checking bench. `design.hpp` is the design point.",
    "`hls.tcl`, `settings.tcl`": "HLS for releases before 2024.1.",
    "`hls_config.cfg`": "HLS for 2024.1 and later.",
}
_CONTENTS_BY_PRODUCT = {
    "ip": {},
    "bitstream": {"`board.tcl`, `block_design.tcl`": "Vivado, from the IP to the bitstream."},
    "xclbin": {"`link.cfg`": "The clock, the compute units, their banks and their SLRs."},
}


@dataclass(frozen=True, kw_only=True)
class Project(BaseProject):
    flow_name = "vitis"

    top: str = "memory-mapped"
    mode: str = "hw"
    cosim: bool = True
    lenient: bool = False  # A missed II or an ignored pragma is only a warning.

    def _check_options(self) -> None:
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

    @property
    def product(self) -> str:
        if self.top == "axi-stream":
            return "ip"
        return "bitstream" if self.board.kind == "zynq" else "xclbin"

    @property
    def default_folder(self) -> Path:
        """Only a build that a board can load takes the folder where the drivers look."""
        folder = super().default_folder
        return folder.with_name(f"{folder.name}-{self.top}") if self.product == "ip" else folder

    def _files(self) -> dict[str, str]:
        source = self.top.replace("-", "_")
        hls = {
            "function": TOPS[self.top],
            "source": source,
            "part": self.board.part,
            "period_ns": f"{1000 / self.clock_mhz:.3f}",
            "flow_target": "vitis" if self.product == "xclbin" else "vivado",
            "format": "xo" if self.product == "xclbin" else "ip_catalog",
        }
        files = self._tcl_files(hls)
        files["hls.tcl"] = template("hls.tcl")
        files["hls_config.cfg"] = Template(template("hls_config.cfg")).substitute(hls)
        if self.product == "xclbin":
            files["link.cfg"] = Template(template("link.cfg")).substitute(
                clock_mhz=int(self.clock_mhz), connectivity=_connectivity(self._seats())
            )
        files["README.md"] = self._readme(_CONTENTS | _CONTENTS_BY_PRODUCT[self.product])
        return files | {f"src/{name}": text for name, text in self._sources(source).items()}

    def _sources(self, source: str) -> dict[str, str]:
        """Laid out so that no include path is needed."""
        tops = ("bench.hpp", f"{source}.hpp", f"{source}.cpp", f"{source}_bench.cpp")
        return {
            **{
                str(path.relative_to(HLS)): source_text(path)
                for path in kernel_sources(self.overlay)
            },
            **{name: source_text(HLS / "shell" / "tops" / name) for name in tops},
            "design.hpp": design_header(self.overlay),
            "calls.txt": "".join(case.text() for case in bench_cases(self.overlay)),
        }

    def _settings(self) -> dict[str, object]:
        return self._settings_with(cosim=self.cosim, lenient=self.lenient, mode=self.mode)


def _connectivity(seats: dict[str, Seat]) -> str:
    lines = [f"nk={KERNEL}:{len(seats)}"]  # The linker numbers the units as unit_names does.
    for unit, (bank, slr) in seats.items():
        lines += [f"sp={unit}.{argument}:{bank}" for argument in ("commands", "results")]
        if slr is not None:
            lines.append(f"slr={unit}:SLR{slr}")
    return "\n".join(lines)
