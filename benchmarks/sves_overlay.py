"""The SVES overlays: clocks by dialect and operation, and what is left for the host."""

import itertools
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

OVERLAYS = ["sves-64", "sves-z2"]
SETS = ["EES443EP1", "EES743EP1", "EES1171EP1"]
OPERATIONS = ["encrypt", "decrypt", "encrypt_to"]
BATCH = 16384
TURNS = 9
TARGET_RATIO = 5


def operations(name, count, dialect="libntru"):
    key = sves.PrivateKey.generate(name, dialect=dialect)
    public, messages = key.public_key(), [os.urandom(32) for _ in range(count)]
    ciphertexts = public.encrypt_batch(messages)
    return {
        "encrypt": partial(public.encrypt_batch, messages),
        "decrypt": partial(key.decrypt_batch, ciphertexts),
        "encrypt_to": partial(sves.encrypt_to, [public.to_bytes()] * count, messages, name),
    }


def clocks(device, name, dialect, operation, count):
    """Of a batch in which no encryption was sent again, which would add a call."""
    while True:
        operations(name, count, dialect)[operation](device=device)
        if operation == "decrypt" or device.last_run.products == count:
            return device.last_run.cycles


def print_clocks():
    headings = "Overlay", "Set", "Dialect", "Encrypt", "Decrypt", "A key each", "One alone"
    with table(*headings) as row:
        for overlay, name, dialect in itertools.product(OVERLAYS, SETS, ("libntru", "reference")):
            with na.open("emu", overlay) as device:
                of = partial(clocks, device, name, dialect)
                steady = [(of(each, 36) - of(each, 24)) / 12 for each in OPERATIONS]
                alone = f"{of('encrypt', 1):,} / {of('decrypt', 1):,}"
            row(f"`{overlay}`", name, dialect, *(f"{each:,.0f}" for each in steady), alone)


def instant_overlay():
    """It emulates each size of call once, and from then on repeats that answer at once."""
    device = na.open("emu", "sves-z2")
    emulate, answers = backend_of(device).transport.exchange, {}

    def exchange(calls):
        for call in calls:
            size = len(call.commands), call.result_words
            if size not in answers:
                (answers[size],) = emulate([call])
            yield Reply(answers[size].results, None)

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


def print_host_times():
    ratios, devices = [], [na.open("cpu", threads=1), instant_overlay()]
    headings = "Operation", "Output", "`cpu`, µs", "Host of `sves-z2`, µs", "Ratio"
    with table(*headings, figure="The host of an SVES overlay") as row:
        for operation, work in operations("EES743EP1", BATCH).items():
            for output in ("list", "array"):
                alone, helped = host_seconds(partial(work, output=output), devices)
                ratios.append(alone / helped)
                times = f"{alone * 1e6:.2f}", f"{helped * 1e6:.2f}"
                row(operation, output, *times, f"{ratios[-1]:.1f}")
    if min(ratios[:4]) < TARGET_RATIO:  # With a key each, checking the keys is most of the work.
        sys.exit(f"the host's time is over 1/{TARGET_RATIO} of target cpu's")


def main():
    print_clocks()
    print_host_times()


if __name__ == "__main__":
    main()
