"""What Vivado must be told about our Verilog. Only attributes change, and no logic."""

from __future__ import annotations

import re
from collections.abc import Mapping

from .axi_shell import AXI_TOP

_BUSES = ("s_axi_control", "m_axi")
_SIGNALS = {
    "aclk": "xilinx.com:signal:clock:1.0 aclk CLK",
    "aresetn": "xilinx.com:signal:reset:1.0 aresetn RST",
}
# A bus's parameters may stand at any of its ports. The interconnect is sized by the master's.
_PARAMETERS = {
    "aclk": f"ASSOCIATED_BUSIF {':'.join(_BUSES)}, ASSOCIATED_RESET aresetn",
    "aresetn": "POLARITY ACTIVE_LOW",
    "s_axi_control_awaddr": "PROTOCOL AXI4LITE",
    "m_axi_araddr": "PROTOCOL AXI4, MAX_BURST_LENGTH 16, SUPPORTS_NARROW_BURST 0, "
    "NUM_READ_OUTSTANDING 8, NUM_WRITE_OUTSTANDING 8",
}
_PORT = re.compile(r"(?m)^( *)(?:input|output) wire (?:\[[^]]*\] )?(\w+)")

# Each tool has its own name for a ROM of LUTs.
_LOGIC_ROM = '  (* rom_style = "logic" *) '
_EITHER_ROM = """\
`ifdef YOSYS
  (* rom_style = "logic" *)
`else
  (* rom_style = "distributed" *)
`endif
  """


def with_attributes(sources: Mapping[str, str]) -> dict[str, str]:
    """`sources` are those of `axi_shell.axi_sources`."""
    texts = {name: text.replace(_LOGIC_ROM, _EITHER_ROM) for name, text in sources.items()}
    top = f"{AXI_TOP}.v"
    return {**texts, top: _PORT.sub(_described_port, texts[top])}


def _described_port(declaration: re.Match[str]) -> str:
    indent, port = declaration.groups()
    bus, _, signal = port.rpartition("_")
    in_bus = f"xilinx.com:interface:aximm:1.0 {bus} {signal.upper()}" if bus in _BUSES else None
    attributes = {"INFO": _SIGNALS.get(port, in_bus), "PARAMETER": _PARAMETERS.get(port)}
    lines = [f'(* X_INTERFACE_{key} = "{text}" *)' for key, text in attributes.items() if text]
    return "".join(f"{indent}{line}\n" for line in lines) + declaration[0]
