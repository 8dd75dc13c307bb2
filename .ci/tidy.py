"""Runs clang-tidy over the C++, in each of its readings, for one overlay of each graph."""

import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import distribution
from pathlib import Path

from ntru_accel._flows import verilog
from ntru_accel._flows.design import write_design
from ntru_accel._flows.xc7 import placement
from ntru_accel._hardware import Overlay, engine_of, shipped_overlays
from ntru_accel._operations.kem import parameters as kem
from ntru_accel._operations.sves import parameters as sves
from ntru_accel._support.paths import CUDA, HLS
from ntru_accel._support.paths import NATIVE as HOST
from ntru_accel._targets.cuda import products, schemes
from ntru_accel._tools.programs import VERILATOR

CLANG_TIDY = Path(sys.executable).with_name("clang-tidy")
AMD_HEADERS = distribution("hls4ml").locate_file("hls4ml/templates/vivado/ap_types")
NATIVE = ["-DNTRU_EMU", f"-I{HLS / 'dataflow' / 'sim' / 'include'}"]
STAND_INS = Path(__file__).parents[1] / "tests" / "kernel" / "include"
LOWERED = ["-DNTRU_LOWER", f"-I{HLS / 'dataflow' / 'sim' / 'include'}", "-xc++-header"]
VITIS = ["-isystem", str(AMD_HEADERS), "-isystem", str(STAND_INS)]
VITIS += ["-Wno-unknown-pragmas", "-Wno-unused-label"]
GPU = ["-xc++", "-std=c++17", "-include", str(CUDA.parent / "tests" / "cuda" / "emulation.hpp")]
SUITE = sves.Suite(sves.set_named("EES443EP1"), sves.LIBNTRU)
PROGRAMS = [
    *(products.program(kernel, 251, 1) for kernel in products.KERNELS),
    *(schemes.program(kind, SUITE) for kind in ("encrypt", "decrypt")),
    *(
        schemes.program(kind, kem.set_named("ntruhps2048509"))
        for kind in ("encapsulate", "decapsulate")
    ),
]


def verilated(overlay: Overlay, folder: Path) -> list[str]:
    """Make the Vtop.h that the RTL bench includes, and return the flags that find it."""
    options = ["--cc", "--trace", "--prefix", "Vtop", "--Mdir", "model", "-Wno-fatal"]
    VERILATOR.run([*options, *verilog.build(overlay)], deadline=600, cwd=folder)
    include = Path(VERILATOR.run(["--getenv", "VERILATOR_ROOT"], deadline=60).strip(), "include")
    folders = (folder / "model", include, include / "vltstd")
    return ["-std=c++14", "-DVM_TRACE=1", *(f"-isystem{path}" for path in folders)]


def jobs(scratch: Path) -> list[tuple[Path, list[str]]]:
    options = {program.file: program.options for program in PROGRAMS} | {
        "rsa.cu": ["-DRSA_BITS=1024"]
    }
    found = [(kernel, [*GPU, *options[kernel.name]]) for kernel in sorted(CUDA.glob("*.cu"))]
    native = [*sorted(HOST.glob("*.cpp")), HOST.parents[1] / "tests" / "native" / "replay.cpp"]
    found += [(source, ["-std=c++17", f"-I{HOST}"]) for source in native]
    # libstdc++ 12's stable_sort calls a function that it has deprecated itself.
    solvers = sorted(Path(placement.__file__).parent.glob("*.cpp"))
    found += [(source, ["-std=c++17", "-Wno-deprecated-declarations"]) for source in solvers]
    for overlay in {engine_of(each).graph: each for each in shipped_overlays().values()}.values():
        (folder := scratch / overlay.name).mkdir()
        write_design(overlay, folder)
        common = ["-std=c++14", f"-I{folder}", f"-I{HLS}"]
        found.append((HLS / "dataflow" / "sim" / "emulator.cpp", [*common, *NATIVE]))
        if overlay.engine == "sparse":
            found.append((folder / "design.hpp", [*common, *LOWERED]))
            found.append((HLS / "dataflow" / "rtl" / "bench.cpp", verilated(overlay, folder)))
            found += [
                (top, [*common, *VITIS]) for top in sorted((HLS / "shell" / "tops").glob("*.cpp"))
            ]
    return found


def passes(job: tuple[Path, list[str]]) -> bool:
    source, flags = job
    command = [CLANG_TIDY, "--quiet", source, "--", "-Wall", "-Wextra", "-pedantic-errors", *flags]
    outcome = subprocess.run(command, capture_output=True, text=True, timeout=900)
    if outcome.returncode:
        print(outcome.stdout, outcome.stderr)
    return outcome.returncode == 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(2) as pool:
        sys.exit(not all(list(pool.map(passes, jobs(Path(folder))))))
