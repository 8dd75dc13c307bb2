"""What the AXI shell costs: clocks against a memory that never stalls, and area."""

import ctypes
import functools
import json
import tempfile
from typing import NamedTuple

import numpy as np

import ntru_accel as na
from ntru_accel._flows import axi_shell, synthesis, verilator, verilog, yosys_script
from ntru_accel._hardware import engine_of
from ntru_accel._hardware.shell_registers import Control, Register
from ntru_accel._operations.product import Product
from ntru_accel._tools.cache import cached
from ntru_accel._tools.programs import YOSYS
from ntru_accel._workloads import sample
from shell.designs import BOARD, HERE, echo_core, overlay_with, write
from streams import exchange


@functools.cache
def _library(overlay):
    with tempfile.TemporaryDirectory() as folder:
        paths = write(axi_shell.axi_sources(overlay), folder)
        bench = HERE / "ideal_memory.cpp"
        library = ctypes.CDLL(verilator.build_files(paths, top=axi_shell.AXI_TOP, bench=bench))
    library.open_system.restype = ctypes.c_void_p
    return library


def _in_shell(overlay, call, latency):
    """The results, and the counter's clocks."""
    library, words = _library(overlay), len(call.commands)
    memory = np.zeros((words + call.result_words, call.commands.shape[1]), np.uint16)
    memory[:words] = call.commands
    system = ctypes.c_void_p(library.open_system(ctypes.c_void_p(memory.ctypes.data), latency))
    try:
        library.write_register(system, Register.RESULTS, call.commands.nbytes)
        library.write_register(system, Register.COMMAND_WORDS, words)
        library.write_register(system, Register.RESULT_WORDS, call.result_words)
        library.write_register(system, Register.CONTROL, Control.START)
        polls = (library.read_register(system, Register.CONTROL, 100) for _ in range(100_000))
        assert any(control & Control.IDLE for control in polls), "the call did not end"
        return memory[words:], library.read_register(system, Register.CLOCKS, 0)
    finally:
        library.close_system(system)


class Clocks(NamedTuple):
    core: int  # Of the bare core.
    port: int  # The beats that a 64-bit port must carry, the busier way.
    shell: int

    @property
    def added(self):
        """The shell's share, over whichever of the others is the limit."""
        return self.shell / max(self.core, self.port) - 1


def clocks(overlay, workload, batch, latency=1, *, wide_addend=False):
    """Of one call, whose results through the shell must equal the emulator's."""
    operation = sample(Product, workload, batch).operation
    if wide_addend:
        operation = Product.checked(operation.h, operation.r, operation.q, operation.h)
    call = engine_of(overlay).batch(operation).call(slice(0, batch))
    with na.open("emu", overlay=overlay) as device:
        bare = exchange(device, call)
        results, in_shell = _in_shell(overlay, call, latency)
        np.testing.assert_array_equal(results, bare.results)
    return Clocks(bare.cycles, max(call.commands.nbytes, results.nbytes) // 8, in_shell)


def area(bus_bits):
    """Of one unit's shell and the GP0 bridge, without the core, counted as `synth` counts."""
    sources = axi_shell.zynq_shell(overlay_with(bus_bits=bus_bits), BOARD) | echo_core(bus_bits)
    sources["ntru_top.v"] = "(* blackbox *)" + sources["ntru_top.v"]
    text = "".join(sources.values())
    whole = yosys_script.script("xc7").replace(verilog.TOP, axi_shell.ZYNQ_TOP)
    script = "".join(whole.partition("stat -json")[:2])  # Without the timing analysis.

    def run_into(folder):
        (folder / "core.v").write_text(text)
        YOSYS.run(["-q", "-p", script], deadline=600, cwd=folder)

    folder = cached("shell-area", [text, script, yosys_script.VERSION], run_into)
    report = json.loads((folder / yosys_script.CELLS).read_text())
    return synthesis.area_of(report["design"]["num_cells_by_type"])
