"""An overlay's Verilog inside the AXI shell of hls/shell/axi/, as texts by file name."""

from __future__ import annotations

import re
import textwrap

from .._hardware import Overlay
from .._hardware.boards import Board
from .._hardware.shell_registers import SHELL_FOLDER
from .._support.errors import Unsupported
from . import verilog

AXI_TOP = "ntru_axi"
ZYNQ_TOP = "ntru_zynq"

_UNIT_MODULES = ("axi", "registers", "reader", "writer", "bursts")
_ZYNQ_MODULES = ("zynq", "gp_bridge", "burst_cursor")

# The pins of an HP port that a unit has too. AXI3's lengths and the PS7's sizes are narrower.
_HP_SIGNALS = (
    *("araddr", "arlen[3:0]", "arsize[1:0]", "arburst", "arcache", "arprot", "arvalid", "arready"),
    *("rdata", "rresp", "rlast", "rvalid", "rready"),
    *("awaddr", "awlen[3:0]", "awsize[1:0]", "awburst", "awcache", "awprot", "awvalid", "awready"),
    *("wdata", "wstrb", "wlast", "wvalid", "wready", "bresp", "bvalid", "bready"),
)
# Its other inputs, with their widths. One ID for all bursts keeps them in order.
_HP_ZEROS = {
    **{"ARID": 6, "ARLOCK": 2, "ARQOS": 4, "RDISSUECAP1EN": 1},
    **{"AWID": 6, "AWLOCK": 2, "AWQOS": 4, "WRISSUECAP1EN": 1, "WID": 6},
}


def axi_sources(overlay: Overlay, port_bits: int = 64, address_bits: int = 32) -> dict[str, str]:
    """One compute unit, whose top is AXI_TOP."""
    return axi_shell(overlay, port_bits, address_bits) | _core(overlay)


def zynq_sources(overlay: Overlay, board: Board) -> dict[str, str]:
    """Every compute unit, wired to the PS7. The top is ZYNQ_TOP."""
    return zynq_shell(overlay, board) | _core(overlay)


def axi_shell(overlay: Overlay, port_bits: int = 64, address_bits: int = 32) -> dict[str, str]:
    """`axi_sources` without the core and its FIFO, so it runs no tool."""
    if not 64 <= port_bits <= overlay.bus_bits or port_bits.bit_count() != 1:
        raise Unsupported(
            f"the AXI shell's port must be a power of two from 64 bits to the {overlay.bus_bits} "
            f"of overlay {overlay.name}'s bus, not {port_bits}"
        )
    if not 32 <= address_bits <= 64:
        raise Unsupported(f"the AXI shell's addresses have 32 to 64 bits, not {address_bits}")
    return _modules(
        _UNIT_MODULES, BUS_BITS=overlay.bus_bits, PORT_BITS=port_bits, ADDRESS_BITS=address_bits
    )


def zynq_shell(overlay: Overlay, board: Board) -> dict[str, str]:
    """`zynq_sources` without the core and its FIFO, so it runs no tool."""
    check_zynq(overlay, board)
    ports = enumerate(board.ports[: overlay.compute_units])
    wiring = "\n".join(_hp_wiring(unit, port) for unit, port in ports)
    wrapper = _modules(_ZYNQ_MODULES, UNITS=overlay.compute_units, HP_PORTS=wiring)
    return axi_shell(overlay) | wrapper


def check_zynq(overlay: Overlay, board: Board) -> None:
    """Refuse what the PS7 wrapper cannot serve."""
    if (board.kind, board.family) != ("zynq", "xc7"):
        raise Unsupported(f"the PS7 wrapper is for Zynq-7000 boards, and {board.name} is not one")
    if overlay.compute_units > len(board.ports):
        raise Unsupported(
            f"overlay {overlay.name} has {overlay.compute_units} compute units, and each needs one "
            f"of the {len(board.ports)} HP ports of a {board.name}: lower compute_units"
        )


def _core(overlay: Overlay) -> dict[str, str]:
    return {path.name: path.read_text(encoding="utf-8") for path in verilog.build(overlay)}


def _modules(names: tuple[str, ...], **macros: int | str) -> dict[str, str]:
    def filled_in(name: str) -> str:
        text = (SHELL_FOLDER / f"{name}.v").read_text(encoding="utf-8")
        return re.sub(r"`NTRU_(\w+)", lambda macro: str(macros[macro[1]]), text)

    return {f"ntru_{name}.v": filled_in(name) for name in names}


def _hp_wiring(unit: int, port: str) -> str:
    nets = {"ACLK": "clk"}
    nets |= {signal.partition("[")[0].upper(): f"units[{unit}].{signal}" for signal in _HP_SIGNALS}
    nets |= {pin: f"{width}'d0" for pin, width in _HP_ZEROS.items()}
    pins = " ".join(f".{port.replace('_', '')}{pin}({net})," for pin, net in nets.items())
    return textwrap.fill(pins, 100, initial_indent=" " * 6, subsequent_indent=" " * 6)
