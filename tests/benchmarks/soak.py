"""Rough treatment at length: `make soak`. It stops with an error at the first fault."""

import argparse
import faulthandler
import itertools
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
from tables import row, table

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import ntru_accel as na
from ntru_accel import sves
from ntru_accel._wire import calls
from streams import corrupted, exchange, sound_call, whole_operations
from support import random_dense, random_multiplier

MODEL = na.open("numpy")
EMU_OVERLAYS = ("sparse-16", "rotor-251-s4", "sparse-64", "mac-701", "sparse-256x2", "sves-64")
RTL_OVERLAYS = ("sparse-16", "rotor-251-s4", "sparse-64")
# Percentages. An SVES stream takes a hundred times the clocks of the others.
CORRUPTED_SHARES = {"sparse-64": 38, "sparse-256x2": 10, "rotor-251-s4": 25, "mac-701": 25}
CORRUPTED_SVES_SHARE = 2
HANG_SECONDS = 600
MOST_GROWTH = 16 << 20


def require(condition, fault):
    if not condition:
        sys.exit(f"FAILED: {fault}")


def expect_progress():
    faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)


def log_uniform(rng, low, high):
    return int(np.exp(rng.uniform(np.log(low), np.log(high + 1))))


def random_operands(overlay, rng, most):
    """Mostly small rings, where the hazards are; one batch in 30 may be as large as EES1171EP1."""
    n = log_uniform(rng, 2, 1171 if rng.integers(30) == 0 else 100)
    n = overlay.n if overlay.engine == "rotor" else min(n, overlay.max_n)
    q = 1 << int(rng.integers(2, overlay.coefficient_bits + 1))
    count = min(most, log_uniform(rng, 1, 1000))

    def batch():
        return count if rng.integers(3) else None

    kind = rng.integers(2 if overlay.engine == "rotor" else 3)  # It takes no product form.
    if kind == 0 and overlay.engine == "mac":
        r = random_dense(rng, n, batch(), q)
    elif kind == 0:
        r = (random_dense(rng, n, batch(), 3) - 1) * (rng.random(n) < 20 / n)
    else:
        weights = rng.integers(0, min(n, 12) + 1, 1 if kind == 1 else 3)
        r = random_multiplier(rng, n, weights.tolist(), batch())
    add = random_dense(rng, n, batch(), q) if rng.integers(2) else None
    return random_dense(rng, n, batch(), q), r, q, add


def check_operations(device, rng, count):
    while count > 0:
        h, r, q, add = random_operands(device.overlay, rng, count)
        right = np.array_equal(device.convolve(h, r, q, add), MODEL.convolve(h, r, q, add))
        require(right, f"{device} differs from the model at N = {h.shape[-1]}, q = {q}")
        count -= device.last_run.products


def swapping(device, overlays, rng, count, swaps):
    """Return the resident memory after each swap."""
    memory = []
    for name in itertools.islice(itertools.cycle(overlays), swaps):
        expect_progress()
        device.load(name)
        check_operations(device, rng, -(-count // swaps))
        memory.append(psutil.Process().memory_info().rss)
    return memory


def emulated(rng, count):
    with na.open("emu") as device:
        memory = swapping(device, EMU_OVERLAYS, rng, count, swaps=100)
    # Medians, since the allocator holds on to a large batch for a while.
    early, late = np.median(memory[20:40]), np.median(memory[80:])
    figures = f"{early / 2**20:.0f} MiB after 30 swaps, {late / 2**20:.0f} MiB after 90"
    require(late - early < MOST_GROWTH, f"memory grows: {figures}")
    return f"no mismatch; {figures}"


def stalled(rng, count):
    for stalls in (0.1, 0.6):
        with na.open("rtl", RTL_OVERLAYS[0], stalls=stalls, seed=rng.integers(1 << 32)) as device:
            swapping(device, RTL_OVERLAYS, rng, count // 2, swaps=2 * len(RTL_OVERLAYS))
    return "no mismatch"


def shared(rng, count):
    rngs = [np.random.default_rng(seed) for seed in rng.integers(1 << 32, size=2)]
    with na.open("emu") as device, ThreadPoolExecutor(2) as threads:
        list(threads.map(lambda own: check_operations(device, own, count // 2), rngs))
    return "no mismatch"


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
    check_operations(device, rng, 100)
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
    return f"each ends in one of {len(statuses)} statuses, and the next call is right"


TRIALS = {
    "Operations on `emu`, with 100 overlay swaps": (emulated, 1_000_000),
    "Operations on `rtl`, with stalls": (stalled, 10_000),
    "Operations of two threads on one `emu`": (shared, 50_000),
    "Corrupted streams on `emu`, over all engines": (corrupting, 100_000),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scale", type=float, default=1, help="multiplies every count")
    arguments = parser.parse_args()
    rng = np.random.default_rng(arguments.seed)
    table("Trial", "Count", "Outcome", "CPU seconds")
    for name, (trial, full_count) in TRIALS.items():
        expect_progress()
        count, start = round(full_count * arguments.scale), time.process_time()
        row(name, f"{count:,}", trial(rng, count), f"{time.process_time() - start:.0f}")


if __name__ == "__main__":
    main()
