"""Measures the KEM overlays' clocks, and their host's time."""

import argparse
import itertools
import math
import time
from functools import partial

import numpy as np
from tables import table

import ntru_accel as na
from ntru_accel import kem
from ntru_accel._hardware import protocol
from ntru_accel._hardware.engines.kem.commands import WORD_BYTES
from ntru_accel._operations.kem.native import NativeSteps
from ntru_accel._operations.kem.parameters import set_named
from ntru_accel._runtime import backend_of
from ntru_accel._targets.board import BoardTransport
from ntru_accel._targets.buffers import Buffer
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


class Memory(Buffer):
    """A board's buffer, with no device behind it."""

    _flush = _invalidate = _free = lambda *_: None


def instant_board(name):
    """It answers at once, with zeros and success. Its buffers are filled, read and wiped."""
    device = na.open("emu", name)
    transport = backend_of(device).transport
    transport.call_bytes = BoardTransport.call_bytes
    memories = np.zeros((4, transport.call_bytes), np.uint8)
    buffers = [*map(Memory, memories)]

    def exchange(calls):
        for turn, call in zip(itertools.cycle((0, 2)), calls):
            size = call.result_words * WORD_BYTES
            buffers[turn].write(call.commands)
            buffers[turn + 1].expect(size, WORD_BYTES)
            memories[turn + 1].view(np.uint64)[call.result_words - 1] = protocol.MAGIC
            results = buffers[turn + 1].read(size).view(np.uint16)
            yield Reply(results.reshape(call.result_words, -1), None)
        for buffer in buffers:
            buffer.wipe()

    transport.exchange = exchange
    return device


def drawing(overlay):
    """Draw a batch's coins and do nothing else, in memory that stays in the cache."""
    parameters = set_named(overlay.parameter_set)
    steps, coins = NativeSteps(parameters), np.empty((64, parameters.coins_size), np.uint8)
    return lambda: [steps.draw_into(coins) for _ in range(BATCH // len(coins))]


def seconds_each(works):
    """Processor time for each operation. The works take turns."""
    best = [math.inf] * len(works)
    for _ in range(TURNS):
        for index, work in enumerate(works):
            start = time.process_time()
            work()
            best[index] = min(best[index], (time.process_time() - start) / BATCH)
    return best


def print_host_time():
    ratios = []
    with table(
        "Overlay",
        "Operation",
        "Drawing, µs",
        "`cpu`, µs",
        "Its host, µs",
        "Ratio",
        figure="The host of a KEM overlay",
    ) as row:
        for name in SHIPPED:
            devices = na.open("cpu", threads=1), instant_board(name)
            overlay = na.Overlay.load(name)
            for operation, work in operations(overlay, BATCH).items():
                works = [partial(work, device=device) for device in devices]
                draw = drawing(overlay) if operation == "encapsulate" else lambda: None
                drawn, *totals = seconds_each([draw, *works])
                alone, helped = (total - drawn for total in totals)
                ratios.append(alone / helped)
                cells = (f"{each * 1e6:.2f}" for each in (drawn, alone, helped))
                row(name, operation, *cells, f"{ratios[-1]:.1f}")
    if min(ratios) < TARGET_RATIO:
        print(f"Missed: the host's time should be at most 1/{TARGET_RATIO} of target cpu's.")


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
