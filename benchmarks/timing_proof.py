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

OVERLAYS = ["sparse-16", "sparse-64", "rotor-509", "mac-701", "kem-677", "kem-701"]
SMALL_N = 43  # For the rehearsal. The proof covers every N that an overlay takes.


def subject_of(overlay):
    if overlay.engine == "kem":
        return whole_kem(engine_of(overlay).parameters, overlay.folds)
    if overlay.engine == "rotor":
        return products(overlay, overlay.n, (overlay.n // 2,))
    return products(overlay, SMALL_N, (9,), (3, 4, 2))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overlays", nargs="*", default=OVERLAYS, help="names or files; not SVES")
    verdicts = set()
    with table("overlay", "bits of state", "reached by secrets", "verdict") as add:
        for overlay in map(Overlay.load, parser.parse_args().overlays):
            with tempfile.TemporaryDirectory() as folder:
                kernel = Kernel(Path(folder), subject_of(overlay))
            fault = "a handshake" if kernel.leaked else kernel.prove()
            verdicts.add(verdict := f"{fault} may differ" if fault else "proved")
            add(overlay.name, len(kernel.core.next), len(kernel.changed), verdict)
    return verdicts != {"proved"}


if __name__ == "__main__":
    sys.exit(main())
