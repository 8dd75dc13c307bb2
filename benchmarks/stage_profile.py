"""Prints overlays' bottlenecks, and checks the stages' area against `synth`'s."""

import sys

from tables import table

import ntru_accel as na
from ntru_accel._flows.synthesis import synthesise

OVERLAY = "sves-64"
SETS = ["EES443EP1", "EES743EP1", "EES1171EP1"]
TOLERANCE = 0.15


def main():
    with table("Set", "Operation", "Clocks (emu)", "Bottleneck", "Also at the limit") as row:
        for name in SETS:
            for operation in ("encrypt", "decrypt"):
                found = na.profile(OVERLAY, name, operation=operation)
                others = ", ".join(found.also_limiting)
                row(name, operation, f"{found.clocks:,.0f}", found.bottleneck, others)

    stages = sum(stage.lut for stage in found.stages)
    whole = synthesise(na.Overlay.load(OVERLAY)).lut
    print(f"\nThe stages have {stages:,} LUTs, and `synth` counts {whole:,} (origin: yosys).")
    if abs(stages / whole - 1) > TOLERANCE:
        sys.exit(f"they differ by over {TOLERANCE:.0%}")


if __name__ == "__main__":
    main()
