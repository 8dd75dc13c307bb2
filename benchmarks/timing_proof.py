"""Proves of whole overlays that no secret changes a handshake, as docs/timing-proof.md explains."""

import argparse
import sys
import tempfile
from pathlib import Path

from tables import table

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from handshakes.subjects import Kernel, products, whole_kem
from ntru_accel import Overlay
from ntru_accel._hardware import engine_of
from ntru_accel._operations.kem.parameters import Parameters

OVERLAYS = ["sparse-16", "sparse-64"]
FOLDED_TOY = Parameters("a toy HRSS", 37, 8, is_hrss=True)
SMALL_N = 43  # For the rehearsal. The proof covers every N that an overlay takes.


def subject_of(overlay):
    if overlay.engine == "kem":
        return whole_kem(engine_of(overlay).parameters, overlay.folds)
    return products(overlay, SMALL_N, (9,), (3, 4, 2))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overlays", nargs="*", help="names or files, of engine sparse or kem")
    named = parser.parse_args().overlays
    subjects = {each.name: subject_of(each) for each in map(Overlay.load, named or OVERLAYS)}
    if not named:
        subjects["KEM, N = 37, folded"] = whole_kem(FOLDED_TOY, folds=2)
    verdicts = set()
    with table("kernel", "bits of state", "reached by secrets", "verdict") as add:
        for name, subject in subjects.items():
            with tempfile.TemporaryDirectory() as folder:
                kernel = Kernel(Path(folder), subject)
            fault = "a handshake" if kernel.leaked else kernel.prove()
            verdicts.add(verdict := f"{fault} may differ" if fault else "proved")
            add(name, len(kernel.core.next), len(kernel.changed), verdict)
    return verdicts != {"proved"}


if __name__ == "__main__":
    sys.exit(main())
