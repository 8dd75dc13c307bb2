"""Flips random bits of an open-flow build, and fails if the proof passes a change of logic."""

import argparse
import gc
import sys
import time
from collections import Counter
from pathlib import Path

from tables import table

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from bit_flips import KINDS, Build
from ntru_accel._flows.manifest import Manifest
from ntru_accel._flows.xc7 import steps
from ntru_accel._tools.runner import WORK


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bitstream", type=Path, help="in the folder where it was built")
    parser.add_argument("--each", type=int, default=25, help="changes of each kind")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()

    bitstream, work = arguments.bitstream, arguments.bitstream.with_name(WORK)
    placement = work / steps.placed_name(Manifest.read(bitstream).seed)
    build = Build(bitstream, work / steps.NETLIST, placement)
    gc.freeze()  # Or each collection would walk through both JSON files.
    start = time.process_time()
    build.prove(build.frames)
    print(f"The unchanged bits are read and proved in {time.process_time() - start:.1f} s of CPU.")

    missed = []
    headings = ("Flip", "Changes", "Refused in reading", "Refused in comparing", "Passed")
    with table(*headings, "Others passed", "Others refused") as row:
        for kind in arguments.kinds:
            changes, others = Counter(), Counter()
            for flip in build.flips(kind, arguments.seed):
                (changes if flip.changes_logic else others)[flip.refused_by] += 1
                if flip.changes_logic and not flip.refused_by:
                    missed.append(flip.feature)
                if changes.total() == arguments.each:
                    break
            refusals = changes["reading"], changes["proof"], changes[None]
            row(kind, changes.total(), *refusals, others[None], others["proof"])
    if missed:
        sys.exit(f"The proof passed changes to {', '.join(missed)}")


if __name__ == "__main__":
    main()
