"""The sparse engine's cycle model: hls/engines/sparse/sequencer.hpp, a pass at a time.

A formula gives the floor. Where the bus, the drain and the RAM's write port compete, the order of
events matters, so this follows a short batch through the sequencer's rules. Times are the clocks in
which things happen.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence

from ...counting import DEEP_CHANNEL_WORDS, FIFO_CLOCKS, ceil_div
from ...protocol import SLOT_BITS
from ..products.timing import RAM_DISTANCE
from .layout import Layout

_WARM_UP, _COUNTED = 6, 6  # Operations.

_WORK_DEPTH = 4  # As in graph.hpp.
SUMS_SLACK = 2 * 32 - 3  # The clocks of work that the channel `sums` can hold.
_STALL_STEPS = 14  # From closing a block until its words can stop the sequencer.
_ISSUE_STEPS = 5  # kIssueSteps
_FINISH_STEPS = 7  # From draining a word until its addend's place in the channel is free.


def steady_clocks(
    layout: Layout, taps: int, bits: int, n: int, weights: Sequence[int], key_per_operation: bool
) -> float:
    """Commands come in the order that `SparseEngine.encode` gives them. Results have `bits`."""
    finisher = _HalfFinisher(layout, bits, n) if halves_finisher(layout, taps) else None
    sequencer = _Sequencer(layout, taps, n, finisher)
    is_product_form = len(weights) == 3
    operands, intermediates = layout.turns(
        n, is_product_form=is_product_form, one_key=not key_per_operation
    )
    interleaved = is_product_form and intermediates > 1
    ends = [0] * operands  # Of each product's pass.
    settled = 0
    for operation in range(_WARM_UP + _COUNTED):
        if key_per_operation:
            # It replaces the oldest key. Interleaved, the products' passes lag by one.
            sequencer.load(last_read=ends[interleaved - operands])
        if interleaved:
            ready, settled = settled, sequencer.factor(weights[0])
            if operation:
                ends.append(sequencer.product(weights[1] + weights[2], ready))
        else:
            ends.append(sequencer.whole_product(weights))
    ends = finisher.ends if finisher else ends
    return (ends[-1] - ends[-1 - _COUNTED]) / _COUNTED


def last_sum(layout: Layout, taps: int, n: int, weights: Sequence[int], pace: int) -> int:
    """The clocks from an idle engine's taking a product's first list header to its last sum.

    Where the sums' reader spends `pace` clocks on a word, each counts as that many sums.
    """
    sequencer = _Sequencer(layout, taps, n, None)
    opening = sequencer.commands.next_taken()
    sequencer.whole_product(weights)
    close, pitch = sequencer.products[0]
    words = ceil_div(n, layout.slots)
    further_blocks, in_last_block = divmod(words - 1, layout.block_words)
    # Either the reader is busy from the first block on, or it waits for the last.
    reading = max(pace * words, further_blocks * pitch + pace * (in_last_block + 1))
    first_sum = close + sequencer.drain_steps + 2 + FIFO_CLOCKS  # As a store, but in the datapath.
    return first_sum + reading - 1 - opening


def halves_finisher(layout: Layout, taps: int) -> bool:
    """As kFinisherLanes in point.hpp."""
    return layout.block_words * taps <= 8


class _Commands:
    """The decoder, the FIFO after it, and the loader's register for one word."""

    def __init__(self) -> None:
        self.decoded = 0
        self.taken = 0
        self._reads = [0] * _WORK_DEPTH

    def next_taken(self) -> int:
        """When the loader could take another word."""
        return max(self.decoded + 4, self._reads[0] + 4, self.taken + 1)

    def send(self, words: int, not_before: int = 0) -> None:
        followed = min(words, _WORK_DEPTH + 2)  # From there on, all moves a word a clock.
        for _ in range(followed):
            self.decoded = max(self.decoded, self._reads.pop(0)) + 1
            self._reads.append(max(self.decoded + 2, self.taken))
            self.taken = max(self._reads[-1] + 1, not_before)
        if rest := words - followed:
            self.decoded += rest
            self.taken += rest
            self._reads = [read + rest for read in self._reads]


class _HalfFinisher:
    """It takes two clocks a word. While its channel is full, the sequencer's time stands."""

    def __init__(self, layout: Layout, bits: int, n: int) -> None:
        self._words, self._block_words = ceil_div(n, layout.slots), layout.block_words
        self._flushes = (self._words - 1) * bits % SLOT_BITS + bits > SLOT_BITS
        self._stalls: deque[tuple[int, int]] = deque()  # When the engine stands, and how long.
        self._stalled = 0
        self.ends = [0]  # Of each product, with the stalls.

    def take(self, close: int, pitch: int) -> None:
        free = self.ends[-1]
        for done in range(0, self._words, self._block_words):
            length = min(self._block_words, self._words - done)
            free = max(free, close + self._stalled) + 2 * length
            if (stall := free - SUMS_SLACK - (close + self._stalled + length)) > 0:
                self._stalls.append((close + _STALL_STEPS, stall))
                self._stalled += stall
            close += pitch
        self.ends.append(free + 2 * self._flushes)

    def later(self, start: int, clocks: int) -> int:
        """The time after so many clocks of something that goes on while the engine stands."""
        end = start + clocks
        while self._stalls and self._stalls[0][0] < end:
            time, stall = self._stalls.popleft()
            if time >= start:
                end = max(time, end - stall)
        return end


class _Sequencer:
    def __init__(self, layout: Layout, taps: int, n: int, finisher: _HalfFinisher | None) -> None:
        self._finisher = finisher
        self._taps, self._slots = taps, layout.slots
        self._words = ceil_div(n, layout.slots)
        self._block_words = layout.block_words
        self.drain_steps = _ISSUE_STEPS + layout.rotate_steps + (taps - 1).bit_length()

        self.commands = _Commands()
        self._started = self._ended = self._drained = 0  # The latest pass.
        self._stores: deque[tuple[int, int]] = deque()  # When the write port is busy, and how long.
        self.products: list[tuple[int, int]] = []  # Each one's first close, and the pitch.

    def load(self, last_read: int) -> None:
        self.commands.send(1, not_before=last_read + _ISSUE_STEPS + 1)
        left = self._words + self._block_words
        port_free = 0
        while self._stores:  # An intermediate's words go first, and the key's fill the gaps.
            busy, length = self._stores[0]
            gap = max(0, busy - max(self.commands.next_taken(), port_free))
            if gap >= left:
                break
            self.commands.send(gap, port_free)
            left, port_free = left - gap, busy + length
            self._stores.popleft()
        self.commands.send(left, port_free)

    def factor(self, weight: int) -> int:
        """Return when a pass that reads the intermediate can start."""
        words = self._words + self._block_words
        close, pitch = self._run(weight, words, ready=0)
        for done in range(0, words, self._block_words):
            length = min(self._block_words, words - done)
            self._stores.append((close + self.drain_steps + 2, length))
            close += pitch
        return self._drained + self.drain_steps + RAM_DISTANCE - _ISSUE_STEPS + 1

    def whole_product(self, weights: Sequence[int]) -> int:
        """With no other between its passes. Return when the last ends."""
        if len(weights) == 1:
            return self.product(weights[0], ready=0)
        return self.product(weights[1] + weights[2], ready=self.factor(weights[0]))

    def product(self, weight: int, ready: int) -> int:
        """Return when the pass ends."""
        self.products.append(self._run(weight, self._words, ready))
        # The addend goes another way but holds up the decoder, the more so if its channel is full.
        if self._finisher is None:
            self.commands.decoded += self._words
        else:
            self._finisher.take(*self.products[-1])
            self.commands.decoded = self._finisher.later(self.commands.decoded, self._words)
        must_leave = len(self.products) * self._words - DEEP_CHANNEL_WORDS - 1
        if must_leave >= 0:
            close, pitch = self.products[must_leave // self._words]
            block, word = divmod(must_leave % self._words, self._block_words)
            gone = close + block * pitch + word + self.drain_steps + _FINISH_STEPS
            self.commands.decoded = max(self.commands.decoded, gone)
        return self._ended

    def _run(self, weight: int, words: int, ready: int) -> tuple[int, int]:
        """Take a list and run its pass. Return its first block's close, and the clocks a block."""
        groups = max(1, ceil_div(weight, self._taps))
        # The list before holds the buffer until its pass starts.
        self.commands.send(1 + ceil_div(groups * self._taps, self._slots), self._started + 1)
        self._started = max(self.commands.taken + RAM_DISTANCE - 1, self._ended, ready)

        first_close = max(self._started + groups, self._drained)
        pitch = max(groups, self._block_words)
        further_blocks = ceil_div(words, self._block_words) - 1
        self._ended = first_close + further_blocks * pitch
        self._drained = self._ended + words - further_blocks * self._block_words
        return first_close, pitch
