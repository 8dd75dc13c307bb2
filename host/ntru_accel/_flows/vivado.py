"""A Zynq project whose hardware is our own Verilog, the lowered core in the AXI shell.

It needs no HLS. The block design and the steps are those of a Vitis project, and `vitis.build`
writes and runs it.
"""

from __future__ import annotations

from dataclasses import dataclass

from .._hardware.boards import boards
from .._hardware.shell_registers import UNIT_SPAN, unit_address
from .._support.errors import Unsupported
from . import axi_shell
from .vitis import BaseProject
from .vivado_attributes import with_attributes

# Where the processor's control master begins, and the bits that reach all of its memory.
_FIRST_UNIT = {"xc7": unit_address(0), "xcup": 0xA000_0000}
_ADDRESS_BITS = {"xc7": 32, "xcup": 64}
_CONTENTS = {
    "`src/`": f"One compute unit in Verilog. Its top is `{axi_shell.AXI_TOP}`.",
    "`board.tcl`, `block_design.tcl`, `settings.tcl`": "Vivado, from there to the bitstream.",
}


@dataclass(frozen=True, kw_only=True)
class Project(BaseProject):
    flow_name = "vivado"

    @property
    def product(self) -> str:
        return "bitstream"

    def _check_options(self) -> None:
        if self.board.kind != "zynq":
            zynqs = ", ".join(name for name, board in boards().items() if board.kind == "zynq")
            raise Unsupported(
                f"flow vivado builds for a Zynq ({zynqs}): use --flow vitis for {self.board.name}"
            )

    def _files(self) -> dict[str, str]:
        port_bits = min(self.overlay.bus_bits, self.board.port_bits)
        sources = axi_shell.axi_sources(self.overlay, port_bits, _ADDRESS_BITS[self.board.family])
        variables = {
            "function": axi_shell.AXI_TOP,
            "addresses": " ".join(f"{address:#x}" for address in self._addresses()),
            "unit_span": f"{UNIT_SPAN:#x}",
        }
        return {
            **self._tcl_files(variables),
            **{f"src/{name}": text for name, text in with_attributes(sources).items()},
            "README.md": self._readme(_CONTENTS),
        }

    def _settings(self) -> dict[str, object]:
        return self._settings_with(unit_addresses=self._addresses())

    def _addresses(self) -> list[int]:
        shift = _FIRST_UNIT[self.board.family] - unit_address(0)
        return [unit_address(index) + shift for index in range(self.overlay.compute_units)]
