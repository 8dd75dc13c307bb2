"""Runs clang-tidy over the C++, in each of its readings, for one overlay of each engine."""

import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import distribution
from pathlib import Path

from ntru_accel._flows.design import write_design
from ntru_accel._overlay import shipped_overlays
from ntru_accel._paths import HLS

CLANG_TIDY = Path(sys.executable).with_name("clang-tidy")
AMD_HEADERS = distribution("hls4ml").locate_file("hls4ml/templates/vivado/ap_types")
NATIVE = ["-DNTRU_EMU", f"-I{HLS / 'sim' / 'include'}"]
VITIS = ["-isystem", str(AMD_HEADERS), "-Wno-unknown-pragmas", "-Wno-unused-label"]


def jobs(scratch: Path) -> list[tuple[Path, list[str]]]:
    found = []
    for engine, overlay in {each.engine: each for each in shipped_overlays().values()}.items():
        (scratch / engine).mkdir()
        write_design(overlay, scratch / engine)
        common = ["-std=c++14", f"-I{scratch / engine}", f"-I{HLS}"]
        found.append((HLS / "sim" / "emulator.cpp", [*common, *NATIVE]))
        if engine == "sparse":
            found += [(top, [*common, *VITIS]) for top in sorted((HLS / "tops").glob("*.cpp"))]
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
