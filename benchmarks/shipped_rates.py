"""The projected rates of the shipped bitstreams, as docs/performance.md has them."""

from ntru_accel import explore
from ntru_accel._flows.shipped_builds import clocks_mhz
from ntru_accel._hardware import engine_of, shipped_overlays
from ntru_accel._hardware.boards import boards

WORKLOADS = ("EES443EP1", "EES743EP1", "EES1171EP1")


def rates():
    rows = []
    for board in boards().values():
        for name, mhz in clocks_mhz(board).items():
            axes = engine_of(shipped_overlays()[name]).settings()
            if axes["engine"] == "kem":  # It runs none of these workloads.
                continue
            points = [
                explore.sweep(workload, board.name, axes=axes, clock_mhz=mhz)[name]
                for workload in WORKLOADS
            ]
            assert all(
                (point.clocks_origin, point.limited_by) == ("rtl", "kernel") for point in points
            )
            cells = (f"{round(point.operations_per_second, -1):,.0f}" for point in points)
            rows.append((f"`{name}`", board.name, f"{mhz:.1f}", *cells))
    return explore.Table("", ("Overlay", "Board", "MHz (nextpnr)", *WORKLOADS), rows)


if __name__ == "__main__":
    print(rates())
