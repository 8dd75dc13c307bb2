"""Prints what the AXI shell costs in clocks and in area, as Markdown tables."""

import sys
from pathlib import Path

from tables import table

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import ntru_accel as na
from ntru_accel._flows.area_model import SHELL_AREAS
from ntru_accel._workloads import Workload
from shell.figures import area, clocks
from support import SHAPES

BATCH = 128
LATENCIES = (1, 40)  # Clocks from an address to its data, and from the last data to its response.


def main():
    waits = (f"Latency {latency} (rtl)" for latency in LATENCIES)
    with table("Overlay", "Shape", "Keys", "Core (emu)", "Port (model)", *waits) as row:
        for overlay in map(na.Overlay.load, ("sparse-16", "sparse-64")):
            for shape, (n, weights) in SHAPES.items():
                for keys in ("one", "each"):
                    workload = Workload(n, weights, key_per_operation=keys == "each")
                    runs = [clocks(overlay, workload, BATCH, latency) for latency in LATENCIES]
                    cells = (f"{run.shell:,} (+{run.added:.2%})" for run in runs)
                    row(overlay.name, shape, keys, runs[0].core, runs[0].port, *cells)

    with table("Bus bits", "LUT", "FF", "BRAM18", title="Area (yosys)") as row:
        measured = {bus_bits: area(bus_bits) for bus_bits in SHELL_AREAS}
        for bus_bits, each in measured.items():
            row(bus_bits, each.lut, each.ff, each.bram18)
    if measured != SHELL_AREAS:
        sys.exit("copy these areas to SHELL_AREAS in _flows/area_model.py")


if __name__ == "__main__":
    main()
