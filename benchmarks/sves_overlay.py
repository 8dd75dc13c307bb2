"""Prints the whole-operation tables of docs/performance.md: clocks, and the host's time."""

import math
import os
import sys
import time
from functools import partial

from tables import table

import ntru_accel as na
from ntru_accel import sves
from ntru_accel._runtime import backend_of
from ntru_accel._targets.driver import Reply

SETS = ["EES443EP1", "EES743EP1", "EES1171EP1"]
BATCH = 16384
TURNS = 25
TARGET_RATIO = 5


def operations(name, count):
    key = sves.PrivateKey.generate(name)
    public, messages = key.public_key(), [os.urandom(32) for _ in range(count)]
    ciphertexts = public.encrypt_batch(messages)
    return {
        "encrypt": partial(public.encrypt_batch, messages),
        "decrypt": partial(key.decrypt_batch, ciphertexts),
    }


def steady_clocks(device, name, operation):
    """The least of three tries, since an encryption that is sent again adds a call."""
    cycles = {}
    for count in (20, 60):
        cycles[count] = math.inf
        for _ in range(3):
            operations(name, count)[operation](device=device)
            cycles[count] = min(cycles[count], device.last_run.cycles)
    return (cycles[60] - cycles[20]) / 40


def instant_overlay():
    """It emulates each size of call once, and from then on repeats that answer at once."""
    device = na.open("emu", "sves-64")
    emulate, answers = backend_of(device).transport.exchange, {}

    def exchange(calls):
        for call in calls:
            if call.result_words not in answers:
                (answers[call.result_words],) = emulate([call])
            yield Reply(answers[call.result_words].results, None)

    backend_of(device).transport.exchange = exchange
    return device


def host_seconds(work, devices):
    """Processor time of all threads, for each operation. The devices take turns."""
    best = [math.inf] * len(devices)
    for _ in range(TURNS):
        for index, device in enumerate(devices):
            start = time.process_time()
            work(device=device)
            best[index] = min(best[index], (time.process_time() - start) / BATCH)
    return best


def main():
    with na.open("rtl", "sves-64") as device, table("Set", "Encrypt (rtl)", "Decrypt (rtl)") as row:
        for name in SETS:
            row(name, *(f"{steady_clocks(device, name, op):,.0f}" for op in ("encrypt", "decrypt")))

    ratios = []
    with table("EES743EP1", "`cpu`, µs", "Host of `sves-64`, µs", "Ratio") as row:
        for operation, work in operations("EES743EP1", BATCH).items():
            alone, helped = host_seconds(work, [na.open("cpu", threads=1), instant_overlay()])
            ratios.append(alone / helped)
            row(operation, f"{alone * 1e6:.2f}", f"{helped * 1e6:.2f}", f"{ratios[-1]:.1f}")
    if min(ratios) < TARGET_RATIO:
        sys.exit(f"the host's time is over 1/{TARGET_RATIO} of target cpu's")


if __name__ == "__main__":
    main()
