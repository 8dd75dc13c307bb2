"""Rebuilds the bitstreams that come with the package, each from the seed that won before.

Other Verilog or other tools make a seed a new lottery, so --seeds N tries N and keeps the best.
"""

import argparse
import time
from pathlib import Path

from ntru_accel import Overlay
from ntru_accel._flows import shipped_builds
from ntru_accel._flows.manifest import Manifest
from ntru_accel._flows.xc7 import flow
from ntru_accel._hardware.boards import board_named

SEEDS = {
    ("sparse-16", "pynq-z2"): 1,
    ("sparse-64", "pynq-z2"): 1,
    ("sves-64", "pynq-z2"): 1,
    ("kem-701-fold4", "pynq-z2"): 1,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overlays", nargs="*", help="only these")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--out", type=Path, default=Path("build", "shipped"))
    arguments = parser.parse_args()
    for (name, board), seed in SEEDS.items():
        if arguments.overlays and name not in arguments.overlays:
            continue
        request = flow.Request(
            overlay=Overlay.load(name),
            board=board_named(board),
            first_seed=seed,
            seeds=arguments.seeds,
        )
        start = time.monotonic()
        bitstream = flow.build(request, arguments.out / f"{name}-{board}", force=True)
        manifest = Manifest.read(bitstream)
        print(
            f"{shipped_builds.store(bitstream)}: seed {manifest.seed}, {manifest.clock_mhz:g} MHz "
            f"of an estimated {manifest.estimated_mhz:g}, in {time.monotonic() - start:.0f} s"
        )


if __name__ == "__main__":
    main()
