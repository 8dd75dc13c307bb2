"""The shell round a stand-in core, with the signals that cocotbext-axi's models drive."""

from pathlib import Path
from typing import NamedTuple

import ntru_accel as na
from ntru_accel._flows import axi_shell
from ntru_accel._hardware.boards import board_named
from ntru_accel._hardware.overlay import with_settings
from ntru_accel._support.paths import HLS

HERE = Path(__file__).parent
BOARD = board_named("pynq-z2")


def signals(data, address, ids):
    """AXI4's, as the models want them: the width of each, and whether the master drives it."""
    request = {"id": ids, "addr": address, "len": 8, "size": 3, "burst": 2, "cache": 4, "prot": 3}
    channels = {
        **dict.fromkeys(("aw", "ar"), request),
        "w": {"data": data, "strb": data // 8, "last": 1},
        "b": {"id": ids, "resp": 2},
        "r": {"id": ids, "data": data, "resp": 2, "last": 1},
    }
    return {
        channel + name: (width, (channel in "br") == (name == "ready"))
        for channel, payload in channels.items()
        for name, width in {**payload, "valid": 1, "ready": 1}.items()
    }


def declare(prefix, name, width, modelled):
    kind, value = ("reg", " = 0") if modelled else ("wire", "")
    return f"{kind} [{width - 1}:0] {prefix}_{name}{value};"


def ps7():
    """Stands in for the PS7: its pins, at their real widths, lead to signals for the models."""
    ports = ["output [3:0] FCLKCLK, FCLKRESETN", "input [3:0] DDRARB"]
    body = ["reg clk, resetn;", "assign FCLKCLK = clk, FCLKRESETN = resetn;"]
    buses = {"gp": ("MAXIGP0", signals(32, 32, 12))}
    buses |= {f"hp{at}": (f"SAXIHP{at}", signals(64, 32, 6)) for at in range(4)}
    for prefix, (port, bus) in buses.items():
        ports.append(f"input {port}ACLK, {port}RDISSUECAP1EN, {port}WRISSUECAP1EN")
        ports += [f"input [1:0] {port}ARLOCK, {port}AWLOCK", f"input [5:0] {port}WID"]
        ports.append(f"input [3:0] {port}ARQOS, {port}AWQOS")
        for name, (width, from_master) in bus.items():
            modelled = from_master == (prefix == "gp")
            pin, net = port + name.upper(), f"{prefix}_{name}"
            pin_width = {"len": 4, "size": 2}.get(name[2:], width)
            ports.append(f"{'output' if modelled else 'input'} [{pin_width - 1}:0] {pin}")
            body.append(declare(prefix, name, width, modelled))
            body.append(f"assign {pin} = {net};" if modelled else f"assign {net} = {pin};")
    buffer = "module BUFG (input I, output O); assign O = I; endmodule"
    return "\n".join([buffer, f"module PS7 ({', '.join(ports)});", *body, "endmodule\n"])


def bench(port_bits, address_bits):
    """Round a lone unit, which has no IDs."""
    lite = {
        name: (width, from_master)
        for name, (width, from_master) in signals(32, 12, 1).items()
        if name.endswith(("addr", "data", "strb", "resp", "valid", "ready"))
    }
    body, pins = ["reg clk, resetn;"], [".aclk(clk), .aresetn(resetn)"]
    buses = ("gp", "s_axi_control", lite), ("hp0", "m_axi", signals(port_bits, address_bits, 1))
    for prefix, port, bus in buses:
        for name, (width, from_master) in bus.items():
            is_id = name in ("awid", "arid", "bid", "rid")
            body.append(declare(prefix, name, width, is_id or from_master == (prefix == "gp")))
            pins += [] if is_id else [f".{port}_{name}({prefix}_{name})"]
    return "\n".join(["module bench;", *body, f"ntru_axi unit ({', '.join(pins)});", "endmodule\n"])


class Design(NamedTuple):
    sources: dict[str, str]
    top: str
    overlay: na.Overlay


def overlay_with(**settings):
    return with_settings(na.Overlay.load("sparse-64"), **settings)


def echo_core(bus_bits):
    core = (HERE / "echo_core.v").read_text().replace("`BUS_BITS", str(bus_bits))
    return {"ntru_top.v": core, "ntru_fifo.v": (HLS / "dataflow/rtl/fifo.v").read_text()}


def zynq(bus_bits=128, units=1):
    overlay = overlay_with(bus_bits=bus_bits, compute_units=units)
    sources = axi_shell.zynq_shell(overlay, BOARD) | echo_core(bus_bits)
    return Design(sources | {"ps7.v": ps7()}, axi_shell.ZYNQ_TOP, overlay)


def unit(bus_bits=128, port_bits=64, address_bits=32):
    overlay = overlay_with(bus_bits=bus_bits)
    sources = axi_shell.axi_shell(overlay, port_bits, address_bits) | echo_core(bus_bits)
    return Design(sources | {"bench.v": bench(port_bits, address_bits)}, "bench", overlay)


def write(sources, folder):
    for name, text in sources.items():
        Path(folder, name).write_text(text)
    return [Path(folder, name) for name in sources]
