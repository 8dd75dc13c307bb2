"""Compiles an overlay's Verilog into the shared library behind target `rtl`."""

from __future__ import annotations

import platform
import tempfile
from collections.abc import Sequence
from contextvars import copy_context  # It tells a thread where the logs go.
from pathlib import Path

from .._hardware import Overlay
from .._support.paths import HLS
from .._support.threads import Threads
from .._tools.cache import cached
from .._tools.includes import with_includes
from .._tools.programs import CXX, VERILATOR
from . import verilog

_LIBRARY = "simulator.so"
_BENCH = HLS / "dataflow" / "rtl" / "bench.cpp"
_DEADLINE_SECONDS = 1800

# Registers and RAM start as noise, so that a result which depends on their old contents is wrong.
_VERILATOR_FLAGS = (
    *("--cc", "--Mdir", ".", "--prefix", "Vtop", "--timescale", "1ns/1ns"),
    *("--x-initial", "unique", "--x-assign", "unique", "-Wno-fatal", "-Wno-lint", "-Wno-style"),
    *("--output-split", "0", "--output-split-cfuncs", "1000"),
)
_TRACE_FLAGS = ("--trace", "--trace-max-width", "4096")
# Hidden symbols let the libraries of several overlays share a process.
_CXX_FLAGS = ("-std=c++14", "-fPIC", "-fvisibility=hidden", "-w", "-DVL_USER_FATAL")


def build(overlay: Overlay, waveform: bool = False) -> Path:
    VERILATOR.command()  # Before the lowering spends any time.
    return build_files(verilog.build(overlay), waveform)


def build_files(
    sources: Sequence[Path], waveform: bool = False, *, top: str = verilog.TOP, bench: Path = _BENCH
) -> Path:
    """The default bench needs a top with the channels `commands`, `result_count` and `results`."""
    toolchain: list[str | Path] = [
        *(VERILATOR.version(), *CXX.command(), CXX.version(), platform.machine()),
        Path(__file__),
    ]

    def compile_into(folder: Path) -> None:
        root = VERILATOR.run(["--getenv", "VERILATOR_ROOT"], deadline=60).strip()
        include = Path(root, "include")
        flags = [*_CXX_FLAGS, f"-I{include}", f"-I{include / 'vltstd'}"]
        # A thread builds the runtime, and then shares in compiling the model.
        with tempfile.TemporaryDirectory(dir=folder) as name, Threads(1) as beside:
            scratch = Path(name)
            runtime = beside.submit(_runtime, flags, toolchain)
            each_clock, once = _verilate(sources, top, scratch, waveform)
            flags = [*flags, "-I.", f"-I{bench.parent}", f"-DVM_TRACE={int(waveform)}"]
            setup = beside.submit(
                copy_context().run, _compile, scratch, "setup", [*once, bench], [*flags, "-O0"]
            )
            model = _compile(scratch, "model", each_clock, [*flags, "-O1"])
            objects = (model, setup.result(), runtime.result())
            link: list[str | Path] = ["-shared", "-pthread", *objects, "-o", folder / _LIBRARY]
            CXX.run(link, deadline=_DEADLINE_SECONDS)

    bench_sources = with_includes(bench, generated=["Vtop.h"])
    inputs = [*sources, *bench_sources, f"{top} waveform={waveform}", *toolchain]
    return cached("rtl", inputs, compile_into) / _LIBRARY


def _verilate(
    sources: Sequence[Path], top: str, folder: Path, waveform: bool
) -> tuple[list[Path], ...]:
    """Returns the C++ files that run each clock, and those that need no optimising."""
    # Copies, because Verilator expands `$` in the paths that it is given.
    for source in sources:
        (folder / source.name).write_bytes(source.read_bytes())
    flags = [*_VERILATOR_FLAGS, *(_TRACE_FLAGS if waveform else ()), "--top-module", top]
    names = [path.name for path in sources]
    VERILATOR.run([*flags, *names], deadline=_DEADLINE_SECONDS, cwd=folder)
    files = sorted(folder.glob("Vtop*.cpp"))
    once = [path for path in files if "__Slow" in path.name or "__Trace" in path.name]
    return [path for path in files if path not in once], once


def _runtime(flags: list[str], toolchain: list[str | Path]) -> Path:
    """Verilator's own library, which all designs share."""

    def compile_into(folder: Path) -> None:
        parts = [Path(f"verilated{part}.cpp") for part in ("", "_threads", "_vcd_c")]
        _compile(folder, "runtime", parts, [*flags, "-O1"])

    return cached("verilated", toolchain, compile_into) / "runtime.o"


def _compile(folder: Path, name: str, parts: Sequence[Path], flags: Sequence[str]) -> Path:
    """Compile `parts` as one unit, so that Verilator's large headers are read once."""
    unit, output = folder / f"{name}.cpp", folder / f"{name}.o"
    unit.write_text("".join(f'#include "{part.name}"\n' for part in parts))
    arguments = [*flags, "-c", unit.name, "-o", output.name]
    CXX.run(arguments, deadline=_DEADLINE_SECONDS, cwd=folder)
    return output
