"""What an Alveo card is worth in cores of libntru, for whole EES743EP1 encryptions.

The card's rate is explore's projection. libntru's time and the time that the host takes to feed the
card are both measured here, in turns, as processor time for 32-byte messages.
"""

import argparse
import os
import time
from pathlib import Path

import numpy as np
from host import best_of, libntru_turn, machine, timed
from tables import report

import ntru_accel as na
from ntru_accel import explore, sves
from ntru_accel._hardware import engine_of
from ntru_accel._hardware.calls import Call
from ntru_accel._runtime import Device, backend_of
from ntru_accel._targets.board import BoardTransport
from ntru_accel._targets.buffers import Buffer, Pool, Unit
from ntru_accel._targets.driver import OverlayBackend

SET = "EES743EP1"


class Memory(Buffer):
    def __init__(self, size):
        self.bytes = np.zeros(size, np.uint8)
        super().__init__(self.bytes)

    def _flush(self, *_):
        pass

    _invalidate = _free = _flush


class Card(BoardTransport):
    """The boards' own driver, in front of units that answer at once, as the emulator did before."""

    boards = describe = _program = _check_build = None

    def __init__(self):
        super().__init__()
        self.seconds = 0  # Spent on what a card does by itself.
        self._answers = {}

    def load(self, overlay, bitstream):
        self._emulator = na.open("emu", overlay.replace(compute_units=1))
        self._pool = Pool([InstantUnit(self) for _ in range(overlay.compute_units)])

    def _is_still_loaded(self):
        return True

    def answer(self, commands, results, counts):
        start = time.process_time()
        if counts not in self._answers:
            words = commands.bytes.view(np.uint16).reshape(
                -1, self._emulator.overlay.bus_bits // 16
            )
            call = Call(words[: counts[0]].copy(), counts[1], 1 << 30)
            replies = backend_of(self._emulator).transport.exchange([call])
            (self._answers[counts],) = [reply.results.view(np.uint8).flatten() for reply in replies]
        results.bytes[: len(self._answers[counts])] = self._answers[counts]
        self.seconds += time.process_time() - start


class InstantUnit(Unit):
    name = "a unit"

    def __init__(self, card):
        self._card = card

    def allocate(self, pointer, size):
        return Memory(size)

    def start(self, buffers, counts):
        self._card.answer(*buffers, tuple(counts))

    def is_idle(self):
        return True

    def close(self):
        pass


def feeding_turn(overlay, output):
    """Everything from the public call to the copies into and out of the card's buffers."""
    card = Card()
    device = Device(OverlayBackend("xrt", card))
    device.load(overlay)
    count = engine_of(overlay).operations_at_once * overlay.compute_units
    messages = np.frombuffer(os.urandom(32 * count), np.uint8).reshape(count, 32)
    if output == "list":
        messages = list(map(bytes, messages))
    key = sves.PrivateKey.generate(SET)

    def work():
        return key.public_key().encrypt_batch(messages, device=device, output=output)

    assert key.decrypt(bytes(work()[0])) == bytes(messages[0])
    assert device.last_run.path == "whole"
    attempts = device.last_run.products / count
    return timed(lambda: time.process_time() - card.seconds, work, count), attempts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libntru", type=Path, help="a libntru.so that was built with AVX2")
    parser.add_argument("--board", default="u250")
    parser.add_argument("--turns", type=int, default=15)
    options = parser.parse_args()
    best = explore.sweep(SET, options.board, operation="encrypt", whole=True).best
    # The host's work depends only on these keys, so a shipped core's emulator can answer.
    keys = {key: getattr(best.overlay, key) for key in ("bus_bits", "compute_units")}
    overlay = na.Overlay.load("sves-z2").replace(**keys)
    feeding = {output: feeding_turn(overlay, output) for output in ("array", "list")}
    peer = libntru_turn(str(options.libntru.absolute()), SET, "encrypt", 4096)
    turns = {"libntru": peer, **{output: turn for output, (turn, _) in feeding.items()}}
    seconds = best_of(options.turns, turns)

    def row(output):
        rate = best.operations_per_second / feeding[output][1]
        theirs, ours = seconds["libntru"], seconds[output]
        times = (f"{each * 1e6:.2f}" for each in (theirs, ours))
        cores = (f"{rate * each:.1f}" for each in (theirs, ours, theirs - ours))
        return f"`{best.name}`", f"`{output}`", f"{rate:,.0f}", *times, *cores

    print(machine())
    title = f"Limited by {best.limited_by}; clocks: {best.clocks_origin}; area: {best.area_origin}"
    headings = "Overlay", "Output", "Projected a second", "libntru, µs", "Host, µs"
    headings += "libntru's cores", "Cores that feed", "Net cores"
    figure = "A U250 in cores of libntru" if options.board == "u250" else None
    report(title, headings, map(row, feeding), figure=figure)


if __name__ == "__main__":
    main()
