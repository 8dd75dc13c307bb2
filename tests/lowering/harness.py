"""Small kernels of the tests' own, lowered alone or run natively and as RTL."""

import ctypes
from pathlib import Path

import numpy as np

from ntru_accel._flows import emulator, lowering, verilator, verilog
from ntru_accel._support.paths import HLS
from ntru_accel._targets.simulator import _Call
from ntru_accel._targets.waveform import Trace
from ntru_accel._tools.programs import CXX, VERILATOR
from support import require

KERNELS = Path(__file__).parent / "kernels"
LIMBS = 8  # of a bus word in kernels/boundary.hpp


def lower_stage(folder, step, members="", before=""):
    """The Verilog of a stage whose step has `ram`, `in` and `out`, and has read `x` if `got`."""
    header = folder / "stage.hpp"
    header.write_text(f"""\
#include "lib/bits.hpp"
{before}
struct Stage {{
  using Ram = ntru::RamShape<ap_uint<8>, 2, 12, ntru::RamKind::kBlock>;
  bool done = false;
  ap_uint<8> r = 0;
  {members}
  void step(ntru::Banks<Ram>& ram, ntru::In<ap_uint<8>>& in, ntru::In<ap_uint<8>>& other,
            ntru::Out<ap_uint<8>>& out) {{
    NTRU_INLINE
    ap_uint<8> x;
    const bool got = in.read_nb(x);
    {step}
  }}
}};
""")
    request = lowering.Request("stage", "::Stage", ["in", "other", "out"])
    return lowering.lower(header, [request])["stage"].verilog


def compile_native(folder, source):
    require(CXX)
    header, library = folder / "design.hpp", folder / "native.so"
    header.write_text(source)
    includes = [f"-I{path}" for path in (folder, HLS, HLS / "dataflow" / "sim" / "include")]
    flags = ["-std=c++14", "-DNTRU_EMU", "-fwrapv", "-w", "-shared", "-fPIC"]
    flags += ["-fvisibility=hidden", *includes]
    CXX.run([*flags, HLS / "dataflow" / "sim" / "emulator.cpp", "-o", library], deadline=300)
    return ctypes.CDLL(str(library))


class Twins:
    """One graph, compiled by the native compiler and lowered to Verilator."""

    def __init__(self, folder, source, boundary=KERNELS / "boundary.hpp"):
        require(VERILATOR)
        self.native = compile_native(folder, (boundary.read_text() if boundary else "") + source)
        self.netlist = emulator.read_netlist(self.native, "the test")
        self.sources = verilog.write_graph(folder / "design.hpp", self.netlist, folder)
        self.rtl = self.build()

    def build(self, waveform=False):
        return ctypes.CDLL(str(verilator.build_files(self.sources, waveform)))


def run(library, commands, result_words, *, stalls=0.0, seed=0, waveform=None, limit=10**6):
    """Returns the results, the clocks and the error text."""
    results = np.zeros((result_words, commands.shape[1]), np.uint64)
    call = _Call(
        commands=commands.ctypes.data,
        results=results.ctypes.data,
        command_words=len(commands),
        result_words=result_words,
        stall_chance=round(stalls * 65536),
        seed=seed,
        clock_limit=limit,
    )
    if waveform is None:
        library.ntru_run(ctypes.byref(call))
    else:
        with waveform.open("wb") as file:
            library.ntru_run_traced(ctypes.byref(call), ctypes.byref(Trace(file.fileno())))
    return results, call.clocks, call.error.decode()


def random_words(rng, count):
    """Half the limbs are near zero or all ones, where comparisons and carries go wrong."""
    shape = (count, LIMBS)
    noise = rng.integers(0, 1 << 64, shape, np.uint64)
    small = rng.integers(-4, 5, shape).astype(np.uint64)
    return np.where(rng.random(shape) < 0.5, noise, small)
