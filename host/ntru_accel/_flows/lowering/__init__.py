"""C++ stages to Verilog modules, by way of unoptimised LLVM IR. See docs/lowering.md."""

from __future__ import annotations

import importlib.metadata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..._support.errors import BuildError
from ..._support.paths import HLS
from ..._tools.programs import CLANG
from ..design import INCLUDE_FOLDERS
from . import timing_rules
from .debug_info import DebugInfo
from .emit import ModuleWriter
from .ir import Module
from .refusal import Refusal
from .stage import build_stage

# At -O0 every access in the source is still there, in order. wasm32 passes structs through memory
# instead of packing them into integers, and gives the same IR on every host.
_CLANG_FLAGS = (
    *("--target=wasm32", "-O0", "-g", "-fstandalone-debug", "-S", "-emit-llvm"),
    *("-std=c++14", "-ffreestanding", "-fno-exceptions", "-fno-rtti", "-DNTRU_LOWER"),
    "-fdebug-compilation-dir=/",  # Or files are named from the folder that they share with it.
)
_CLANG_DEADLINE_SECONDS = 300
_CALLERS_SHOWN = 3


@dataclass(frozen=True)
class Request:
    module: str  # The Verilog module to make.
    type: str  # The stage's C++ type, as named inside namespace ntru.
    channels: Sequence[str]  # In the order of the step's streams.


@dataclass(frozen=True)
class Lowered:
    verilog: str
    widths: dict[str, int]  # Of each channel's packed payload.
    sources: dict[str, list[str]]  # The C++ lines behind each signal, innermost first.


def inputs() -> list[str | Path]:
    """Everything besides the kernel that decides the Verilog, for cache keys."""
    CLANG.command()
    return [
        importlib.metadata.version("ziglang"),
        HLS / "dataflow" / "lower" / "ports.hpp",
        HLS / "dataflow" / "sim" / "include" / "ap_int.h",
        *sorted(Path(__file__).parent.glob("*.py")),
    ]


def lower(header: Path, requests: Sequence[Request]) -> dict[str, Lowered]:
    """Lower stages that `header` defines, by module. Scratch files go in its folder."""
    text = _compile(header, requests)
    module, debug = Module(text), DebugInfo(text)
    results = {}
    for index, request in enumerate(requests):
        try:
            stage = build_stage(module, debug, f"@ntru_entry_{index}", list(request.channels))
            timing_rules.check(stage)
        except Refusal as refusal:
            places = [Path(place).name for place in debug.places(refusal.trail)]
            where = ", called from ".join(places[: 1 + _CALLERS_SHOWN])
            at = f", at {where}" if where else ""
            raise BuildError(f"cannot lower {request.type}: {refusal}{at}") from None
        widths = {stream.channel: stream.width for stream in stage.streams}
        writer = ModuleWriter(stage)
        verilog = writer.text(request.module)
        sources = {signal: debug.places(trail) for signal, trail in writer.wires.trails.items()}
        results[request.module] = Lowered(verilog, widths, sources)
    return results


def _compile(header: Path, requests: Sequence[Request]) -> str:
    entries = "".join(
        f"using Stage{index} = {request.type};\n"
        f'extern "C" {{ auto ntru_entry_{index} = lower::entry<Stage{index}>(); }}\n'
        for index, request in enumerate(requests)
    )
    source, output = header.with_name("entries.cpp"), header.with_name("entries.ll")
    source.write_text(f'#include "{header.name}"\nnamespace ntru {{\n{entries}}}\n')
    arguments = [*_CLANG_FLAGS, *(f"-I{path}" for path in INCLUDE_FOLDERS), source.name]
    CLANG.run([*arguments, "-o", output.name], deadline=_CLANG_DEADLINE_SECONDS, cwd=header.parent)
    return output.read_text(errors="replace")
