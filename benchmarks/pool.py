"""Two `cpu` workers of one thread against one."""

import argparse
import os
import statistics
import sys
import time
from pathlib import Path

from tables import table

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

import ntru_accel as na
from ntru_accel import kem, sves
from ntru_accel._tools.native import usable_cores
from pools import loopback_client

TARGET = 1.6


def workloads(count):
    """Yield a name, a method and its batch."""
    messages = [os.urandom(32) for _ in range(count)]
    for name in ("EES743EP1", "EES1171EP1"):
        key = sves.PrivateKey.generate(name)
        public = key.public_key()
        sent = public.encrypt_batch(messages)
        yield f"{name} encrypt", public.encrypt_batch, messages
        yield f"{name} decrypt", key.decrypt_batch, sent
    key = kem.PrivateKey.generate("ntruhrss701")
    sent = key.public_key().encapsulate_batch(count).ciphertexts
    yield "ntruhrss701 decapsulate", key.decapsulate_batch, sent


def compare(row, kind, one, two, count, repeats):
    for name, method, batch in workloads(count):
        seconds = {one: [], two: []}
        for _ in range(1 + repeats):  # In turn, so that both meet the same noise.
            for device, times in seconds.items():
                start = time.perf_counter()
                method(batch, device=device)
                times.append(time.perf_counter() - start)
        slow, fast = (statistics.median(times[1:]) for times in seconds.values())
        ratio = f"{slow / fast:.2f}" + ("" if slow / fast >= TARGET else f" (under {TARGET})")
        row(kind, name, f"{count / slow:,.0f}", f"{count / fast:,.0f}", ratio)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=98_304, help="operations in a batch")
    parser.add_argument("--repeats", type=int, default=9)
    sizes = vars(parser.parse_args())
    print(
        f"Origin: cpu, {usable_cores()} cores, load average {os.getloadavg()[0]:.1f} at the start"
    )

    def local(workers):
        return na.pool(na.open("cpu", threads=1) for _ in range(workers))

    with table(
        "Pool",
        "Operation",
        "One worker, a second",
        "Two workers, a second",
        "Ratio",
        figure="Two workers against one",
    ) as row:
        with local(1) as one, local(2) as two:
            compare(row, "`pool`", one, two, **sizes)
        with (
            loopback_client(1) as small,
            loopback_client(2) as large,
            na.dask_pool(small, "cpu", threads=1) as one,
            na.dask_pool(large, "cpu", threads=1) as two,
        ):
            compare(row, "`dask_pool`", one, two, **sizes)


if __name__ == "__main__":
    main()
