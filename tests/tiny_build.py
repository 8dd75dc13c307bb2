"""The one build that the tests take from C++ to bits. It is made once, and kept in the cache."""

import functools
from pathlib import Path
from typing import NamedTuple

import ntru_accel as na
from ntru_accel._flows import axi_shell
from ntru_accel._flows.manifest import Manifest
from ntru_accel._flows.xc7 import flow, steps, toolchain
from ntru_accel._hardware.boards import board_named
from ntru_accel._tools.cache import cached
from ntru_accel._tools.programs import CLANG, CXX, YOSYS
from support import require, unavailable

DESCRIPTION = 'engine = "sparse"\nlanes = 8\ntaps = 1\nbus_bits = 64\nmax_n = 443\n'
BOARD = board_named("pynq-z2")


class TinyBuild(NamedTuple):
    overlay: na.Overlay
    bitstream: Path  # With its manifest beside it.
    netlist: Path  # Yosys's JSON.
    placement: Path  # nextpnr's JSON.


def open_tools():
    try:
        return toolchain.installed()
    except na.MissingTool as error:
        unavailable(str(error))


@functools.cache
def tiny_overlay():
    def write(folder):
        (folder / "tiny.toml").write_text(DESCRIPTION)

    return na.Overlay.load(cached("tiny-overlay", [DESCRIPTION], write) / "tiny.toml")


@functools.cache
def tiny_build():
    require(CXX, CLANG, YOSYS)
    tools, overlay = open_tools(), tiny_overlay()
    request = flow.Request(overlay=overlay, board=BOARD, seeds=1)
    # The modules that write bits. Those that read them have their own tests, which use this build.
    writers = ["flow.py", "steps.py", "primitives.py", "frames.py"]
    writers += ["placement.py", "annealer.cpp", "packed_cells.py", "problem.hpp"]
    writers += ["routes.py", "router.cpp", "chip.hpp", "nets.hpp", "spreading.hpp"]
    inputs = [Path(flow.__file__).with_name(name) for name in writers]
    inputs += [flow.verilog_digest(axi_shell.zynq_sources(overlay, BOARD)), str(tools.packages)]
    folder = cached("tiny-build", inputs, lambda scratch: flow.build(request, scratch))
    bitstream, work = folder / "tiny.bit", folder / "work"
    placement = work / steps.placed_name(Manifest.read(bitstream).seed)
    return TinyBuild(overlay, bitstream, work / steps.NETLIST, placement)
