"""Rough treatment at length: `make soak`. It stops with an error at the first fault."""

import argparse
import faulthandler
import itertools
import os
import signal
import sys
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import psutil
from tables import table

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

import ntru_accel as na
from ntru_accel import sves
from ntru_accel._hardware import calls, shipped_overlays
from ntru_accel._runtime import backend_of
from pools import loopback_client, wait_until
from soak_checks import Blow, check_kem, check_products, check_sves, log_uniform, require
from streams import corrupted, exchange, sound_call, whole_operations

SHIPPED = tuple(name for name, each in shipped_overlays().items() if each.engine != "kem")
RTL_OVERLAYS = ("sparse-16", "rotor-251-s4", "sparse-64")
SVES_OVERLAYS = ("sves-64", "sparse-64", "sparse-16", "sparse-256x2")
KEM_OVERLAY, KEM_SETS = "mac-701", ("ntruhps2048509", "ntruhps2048677", "ntruhrss701")
# Percentages. An SVES stream takes a hundred times the clocks of the others.
CORRUPTED_SHARES = {"sparse-64": 38, "sparse-256x2": 10, "rotor-251-s4": 25, "mac-701": 25}
CORRUPTED_SVES_SHARE = 2
# The model takes 15 times as long to check the KEM as to check SVES.
SVES_TO_KEM = 19
SWAPS = 20 * len(SHIPPED)
OPERATIONS_BETWEEN_BLOWS = 10_000
CARRY_ON_SECONDS = 10
HANG_SECONDS = 600
MOST_GROWTH = 16 << 20
KINDS = ("products", "sves", "kem")


def expect_progress():
    faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)


def overlapping(rng):
    return {"overlap": True, "seed": rng.integers(1 << 32)}


def in_batches(check, device, rng, count, largest):
    """A fresh key, of a random set, for each batch."""
    done = Counter()
    while (left := count - done.total()) > 0:
        expect_progress()
        done += check(device, rng, min(left, log_uniform(rng, 2, largest)))
    return done


def both_schemes(device, rng, count):
    done = in_batches(check_kem, device, rng, count // (1 + SVES_TO_KEM), largest=2000)
    return done + in_batches(check_sves, device, rng, count - done.total(), largest=20_000)


def swapping(device, overlays, rng, count, swaps):
    """Also return the resident memory after each swap."""
    done, memory = Counter(), []
    for name in itertools.islice(itertools.cycle(overlays), swaps):
        expect_progress()
        device.load(name)
        done += check_products(device, rng, -(-count // swaps))
        memory.append(psutil.Process().memory_info().rss)
    return done, memory


def emulated(rng, count):
    with na.open("emu", **overlapping(rng)) as device:
        done, memory = swapping(device, SHIPPED, rng, count, SWAPS)
    # Medians, since the allocator holds on to a large batch for a while.
    _, early, _, _, late = map(np.median, np.array_split(memory, 5))
    figures = f"{early / 2**20:.0f} MiB early on, {late / 2**20:.0f} MiB at the end"
    require(late - early < MOST_GROWTH, f"memory grows: {figures}")
    return done, f"{SWAPS} swaps; {figures}"


def stalled(rng, count):
    done = Counter()
    for stalls in (0.1, 0.6):
        with na.open("rtl", RTL_OVERLAYS[0], stalls=stalls, seed=rng.integers(1 << 32)) as device:
            done += swapping(device, RTL_OVERLAYS, rng, count // 2, 2 * len(RTL_OVERLAYS))[0]
    return done, ""


def shared(rng, count):
    rngs = [np.random.default_rng(seed) for seed in rng.integers(1 << 32, size=2)]
    with na.open("emu", **overlapping(rng)) as device, ThreadPoolExecutor(2) as threads:
        halves = threads.map(lambda own: check_products(device, own, count // 2), rngs)
        return sum(halves, Counter()), ""


def schemes_on_overlays(rng, count):
    with na.open("emu", KEM_OVERLAY, **overlapping(rng)) as device:
        done = in_batches(partial(check_kem, sets=KEM_SETS), device, rng, count // 5, largest=100)
        for name in SVES_OVERLAYS:
            device.load(name)
            share = (count - count // 5) * (5 if name == "sves-64" else 1) // 8
            done += in_batches(check_sves, device, rng, share, largest=200)
    return done, ""


def schemes_on_cpu(rng, count):
    done = Counter()
    for options, quarters in (({}, 3), ({"allow_variable_time": True}, 1)):
        with na.open("cpu", **options) as device:
            done += both_schemes(device, rng, count * quarters // 4)
    return done, "a quarter with `allow_variable_time`"


def local_pools(rng, count):
    with na.pool(na.open("emu", **overlapping(rng)) for _ in range(2)) as pool:
        done = swapping(pool, SHIPPED, rng, count // 2, 2 * len(SHIPPED))[0]
    with na.pool(na.open("cpu", threads=1) for _ in range(2)) as pool:
        return done + both_schemes(pool, rng, count // 2), ""


def survive(pool, client, rng, count, harm):
    """Send a worker a signal in the middle of a stream. Also return the longest wait."""
    expect_progress()
    wait_until(lambda: len(client.nthreads()) == 2)
    address, pid = list(client.run(os.getpid).items())[rng.integers(2)]
    pool.load(rng.choice(SVES_OVERLAYS[:2]) if pool.overlay else None)
    backend = backend_of(pool)
    backend._share = backend.chunk = max(1, count // 100)  # Work is in flight, and more to come.
    blow = Blow(partial(os.kill, pid, harm), CARRY_ON_SECONDS)
    try:
        done = check_sves(pool, rng, count, blow=blow)
    finally:
        if harm == signal.SIGSTOP:
            os.kill(pid, signal.SIGCONT)
    if harm == signal.SIGKILL:
        wait_until(lambda: address not in client.nthreads())
    return done, blow.longest_wait


def dask_pools(rng, count):
    """Each route meets each signal, with workers of each target."""
    warnings.filterwarnings("ignore", "dropped worker .*: no answer: it has left")
    rounds = max(1, round(count * 0.4 / OPERATIONS_BETWEEN_BLOWS / 4))
    done, waits = Counter(), []
    for direct in (False, True):
        with loopback_client(2, direct=direct) as client:
            with na.dask_pool(client, "cpu", threads=1) as pool:
                done += in_batches(check_kem, pool, rng, count // 100, largest=2000)
                for harm in (signal.SIGKILL, signal.SIGSTOP) * rounds:
                    more, wait = survive(pool, client, rng, OPERATIONS_BETWEEN_BLOWS, harm)
                    done, waits = done + more, [*waits, wait]
            wait_until(lambda: len(client.nthreads()) == 2)
            with na.dask_pool(client, "emu", **overlapping(rng)) as pool:
                for harm in (signal.SIGKILL, signal.SIGSTOP):
                    more, wait = survive(pool, client, rng, 400, harm)
                    done, waits = done + more, [*waits, wait]
                done += swapping(pool, SHIPPED, rng, count * 3 // 10, len(SHIPPED))[0]
    blows = len(waits) // 2
    return done, f"{blows} workers killed, {blows} frozen; the longest wait is {max(waits):.1f} s"


def corrupt(device, sound, rng, count):
    """Follow each damaged call with a sound one. Return the statuses seen."""
    expect_progress()
    expected = [exchange(device, call).results for call in sound]
    for results in expected:
        calls.check_status(results)
    statuses = set()
    for call, results in itertools.islice(
        itertools.cycle(zip(sound, expected, strict=True)), count
    ):
        statuses.add(calls.status_of(exchange(device, corrupted(call, rng)).results))
        require(None not in statuses, f"{device} gave no status")
        is_right = np.array_equal(exchange(device, call).results, results)
        require(is_right, f"{device} is wrong after a corrupted stream")
    check_products(device, rng, 100)
    return statuses


def corrupting(rng, count):
    statuses = set()
    for name, share in CORRUPTED_SHARES.items():
        with na.open("emu", name) as device:
            shapes = itertools.product([5, 37, 65], [(5,), (3, 2, 2)])
            if device.overlay.engine == "rotor":
                shapes = [(device.overlay.n, (weight,)) for weight in (1, 5, 20)]
            sound = [sound_call(device.overlay, rng, n, weights, 2) for n, weights in shapes]
            statuses |= corrupt(device, sound, rng, count * share // 100)
    key = sves.PrivateKey.generate("EES443EP1", rng=rng)
    with na.open("emu", "sves-64") as device:
        batches = [whole_operations(device.overlay, key, [5, 9], way, rng) for way in (False, True)]
        sound = [batch.call(slice(2)) for batch in batches]
        statuses |= corrupt(device, sound, rng, count * CORRUPTED_SVES_SHARE // 100)
    return Counter(), f"{count:,} streams; each ends in one of {len(statuses)} statuses"


TRIALS = {
    "`emu`, every shipped overlay": (emulated, 8_300_000),
    "`rtl`, with stalls": (stalled, 10_000),
    "Two threads on one `emu`": (shared, 50_000),
    "Schemes on overlays": (schemes_on_overlays, 20_000),
    "Schemes on `cpu`": (schemes_on_cpu, 820_000),
    "`pool` of `emu` or `cpu`": (local_pools, 400_000),
    "`dask_pool` of `emu` or `cpu`": (dask_pools, 400_000),
    "Corrupted streams on `emu`": (corrupting, 100_000),
}


def cpu_seconds():
    """With the workers that have ended."""
    return sum(os.times()[:4])


def cells(done, notes, start):
    return *(f"{done[kind]:,}" for kind in KINDS), notes, f"{cpu_seconds() - start:.0f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scale", type=float, default=1, help="multiplies every count")
    parser.add_argument("--only", nargs="+", choices=[x.__name__ for x, _ in TRIALS.values()])
    arguments = parser.parse_args()
    rng, total = np.random.default_rng(arguments.seed), Counter()
    warnings.filterwarnings("error", "dropped")  # Only a worker that is struck may be.
    headings = "Trial", "Products", "SVES operations", "KEM operations", "Notes", "CPU seconds"
    with table(*headings, figure="Soak") as row:
        for name, (trial, count) in TRIALS.items():
            if arguments.only and trial.__name__ not in arguments.only:
                continue
            print(f"{name} ...", file=sys.stderr, flush=True)
            expect_progress()
            start = cpu_seconds()
            done, notes = trial(rng, round(count * arguments.scale))
            row(name, *cells(done, notes, start))
            total += done
        real = (total["sves"] + total["kem"]) / total.total()
        notes = f"{total.total():,} operations, {real:.1%} at real parameter sets"
        row("All", *cells(total, notes, 0))


if __name__ == "__main__":
    main()
