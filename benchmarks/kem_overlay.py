"""Measures the KEM overlays' clocks, and their host's time."""

import argparse
import math
import sys
import time
from functools import cache, partial
from unittest import mock

import numpy as np
from tables import table

import ntru_accel as na
from ntru_accel import kem
from ntru_accel._hardware import protocol
from ntru_accel._operations.kem.native import NativeSteps
from ntru_accel._runtime import backend_of
from ntru_accel._targets.driver import Reply

SHIPPED = ["kem-701", "kem-677"]
BATCH, TURNS = 4096, 40
TARGET_RATIO = 5


def operations(overlay, count):
    key = kem.PrivateKey.generate(overlay.parameter_set)
    sending = partial(key.public_key().encapsulate_batch, count, output="array")
    return {
        "encapsulate": sending,
        "decapsulate": partial(key.decapsulate_batch, sending().ciphertexts, output="array"),
    }


def clocks(device, count):
    for work in operations(device.overlay, count).values():
        work(device=device)
        yield device.last_run.cycles


def print_clocks(target, overlays):
    headings = "Each further encapsulation", "decapsulation", "One encapsulation", "decapsulation"
    with table(f"Clocks ({target})", *headings) as row:
        for overlay in overlays:
            with na.open(target, overlay) as device:
                alone, some, more = (np.array([*clocks(device, count)]) for count in (1, 2, 10))
                row(device.overlay.name, *(f"{each:,}" for each in (*(more - some) // 8, *alone)))


def instant_overlay(name):
    """It answers at once, with zeros and the status of success."""
    device, answer = na.open("emu", name), np.zeros((1 << 19, 4), np.uint16)
    answer[-1, 0] = protocol.MAGIC
    backend_of(device).transport.exchange = lambda calls: (
        Reply(answer[-call.result_words :], None) for call in calls
    )
    return device


def host_seconds(work, devices):
    """Processor time for each operation, with coins drawn once. The devices take turns."""
    best = [math.inf] * len(devices)
    draw = cache(partial(np.random.default_rng().integers, 0, 256, dtype=np.uint8))
    with mock.patch.object(NativeSteps, "fresh_coins", lambda self, *shape: draw(shape)):
        for _ in range(TURNS):
            for index, device in enumerate(devices):
                start = time.process_time()
                work(device=device)
                best[index] = min(best[index], (time.process_time() - start) / BATCH)
    return best


def print_host_time():
    ratios = []
    with table(
        "Overlay",
        "Operation",
        "`cpu`, µs",
        "Its host, µs",
        "Ratio",
        figure="The host of a KEM overlay",
    ) as row:
        for name in SHIPPED:
            devices = na.open("cpu", threads=1), instant_overlay(name)
            for operation, work in operations(na.Overlay.load(name), BATCH).items():
                alone, helped = host_seconds(work, devices)
                ratios.append(alone / helped)
                cells = f"{alone * 1e6:.2f}", f"{helped * 1e6:.2f}", f"{ratios[-1]:.1f}"
                row(name, operation, *cells)
    if min(ratios) < TARGET_RATIO:
        sys.exit(f"the host's time is over 1/{TARGET_RATIO} of target cpu's")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["clocks", "host"])
    only = parser.parse_args().only
    if only != "host":
        print_clocks("rtl", SHIPPED)
        print_clocks("emu", ["kem-701-fold4"])
    if only != "clocks":
        print_host_time()


if __name__ == "__main__":
    main()
