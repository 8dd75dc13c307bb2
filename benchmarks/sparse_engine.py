"""Prints the sparse overlays' clocks, simulation speed and area as Markdown tables."""

import statistics
import sys
from pathlib import Path

import numpy as np
from tables import table

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import ntru_accel as na
from ntru_accel._flows.synthesis import synthesise
from support import SHAPES, random_dense, random_multiplier, steady_clocks

OVERLAYS = ["sparse-16", "sparse-64", "sparse-256x2"]
EMU_TARGET = 1e6  # clocks a second, for sparse-64


def clocks_a_second(target, name, rng):
    n, weights = SHAPES["EES743EP1"]
    batch = 500 if target == "emu" else 50
    h, r, m = random_dense(rng, n), random_multiplier(rng, n, weights, batch), random_dense(rng, n)
    rates = []
    with na.open(target, name) as device:
        for _ in range(5):
            device.convolve(h, r, 2048, m)
            rates.append(device.last_run.cycles / device.last_run.seconds)
    return statistics.median(rates)


def main():
    rng = np.random.default_rng(1)
    with table("Overlay", "Shape", "Floor (model)", "One key (rtl)", "A key each (rtl)") as row:
        for name in OVERLAYS:
            with na.open("rtl", name) as device:
                for shape, (n, weights) in SHAPES.items():
                    floor = device.overlay.floor(n, weights)
                    clocks = [
                        steady_clocks(device, rng, n, weights, key_per_operation=each)
                        for each in (False, True)
                    ]
                    row(name, shape, floor, *(f"{c:.0f} ({c / floor:.2f}x)" for c in clocks))

    rates = {}
    with table("Overlay", "emu, clocks a second", "rtl, clocks a second") as row:
        for name in OVERLAYS:
            rates[name] = [clocks_a_second(target, name, rng) for target in ("emu", "rtl")]
            row(name, *(f"{rate:,.0f}" for rate in rates[name]))

    with table("Overlay", "Family", "LUT", "FF", "BRAM18", "DSP", "Logic delay, ns") as row:
        for name in OVERLAYS:
            for family in ("xc7", "xcup"):
                area = synthesise(na.Overlay.load(name), family)
                delay = area.logic_delay_ns or ""
                row(name, family, area.lut, area.ff, area.bram18, area.dsp, delay)

    if rates["sparse-64"][0] < EMU_TARGET:
        sys.exit(f"emu steps sparse-64 at under {EMU_TARGET:,.0f} clocks a second")


if __name__ == "__main__":
    main()
