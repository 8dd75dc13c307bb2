"""Places and routes overlays on a Lattice ECP5, the one FPGA that open tools can time in full.

Usage: place_and_route.py [OVERLAY ...]. Reports and logs are kept in build/timing, and a step
whose inputs have not changed is not run again.
"""

import json
import sys
from pathlib import Path

import ntru_accel as na
from ntru_accel._flows import verilog
from ntru_accel._tools.programs import YOSYS, yowasp
from ntru_accel._tools.runner import Runner, locked

TARGET_MHZ = 100
NEXTPNR = yowasp("nextpnr", "make timing", "nextpnr_ecp5")
# The slowest speed grade. Out of context, since the core has more ports than the chip has pins.
PART = ["--45k", "--package", "CABGA381", "--speed", "6", "--out-of-context"]


def route(overlay):
    folder = Path("build", "timing", overlay.name)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "core.v").write_text("".join(path.read_text() for path in verilog.build(overlay)))
    script = f"read_verilog core.v; synth_ecp5 -top {verilog.TOP} -json work/core.json"
    synthesis = YOSYS.step("synthesis", ["-p", script], inputs=["core.v"], outputs=["core.json"])
    options = ["--freq", str(TARGET_MHZ), "--timing-allow-fail", "--seed", "1"]
    files = ["--json", "work/core.json", "--report", "work/report.json"]
    routing = NEXTPNR.step(
        "routing", [*PART, *options, *files], after=[synthesis], outputs=["report.json"]
    )
    with locked(folder):
        runner = Runner(folder)
        runner.finish(synthesis)
        runner.finish(routing)
    return json.loads((runner.work / "report.json").read_text())


def main():
    slow = []
    print("| Overlay | MHz | LUT4 | FF | Block RAM |\n|---|---|---|---|---|")
    for name in sys.argv[1:] or ["sparse-16", "sparse-64"]:
        report = route(na.Overlay.load(name))
        (clock,) = report["fmax"].values()
        cells = ("TRELLIS_COMB", "TRELLIS_FF", "DP16KD")
        used = " | ".join(f"{report['utilization'][cell]['used']:,}" for cell in cells)
        print(f"| {name} | {clock['achieved']:.1f} | {used} |", flush=True)
        if clock["achieved"] < TARGET_MHZ:
            slow.append(name)
    if slow:
        sys.exit(f"under {TARGET_MHZ} MHz: {', '.join(slow)}")


if __name__ == "__main__":
    main()
