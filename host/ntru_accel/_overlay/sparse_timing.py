"""The sparse engine's cycle model: hls/ntru/sparse/sequencer.hpp, a pass at a time.

A formula gives the floor. Where the bus, the drain and the RAM's write port compete, the order of
events matters, so this follows a short batch through the sequencer's rules.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from typing import TYPE_CHECKING

from .counting import DEEP_CHANNEL_WORDS, ceil_div

if TYPE_CHECKING:
    from .sparse import SparseOverlay

_WARM_UP, _COUNTED = 4, 6  # Operations.

_RAM_DISTANCE = 8  # NTRU_RAM_DISTANCE
_ISSUE_STEPS = 6
_DECODER_LEAD = 1  # Clocks that the decoder gains while the loader waits, from the FIFO between.
_FINISH_STEPS = 7  # From picking a word until its addend's place in the channel is free.


def steady_clocks(
    overlay: SparseOverlay, n: int, weights: Sequence[int], key_per_operation: bool
) -> float:
    """Commands come in the order of _wire/sparse.py."""
    sequencer = _Sequencer(overlay, n)
    ends = []
    settled = 0
    for _ in range(_WARM_UP + _COUNTED):
        if key_per_operation:
            sequencer.load()
        if len(weights) == 1:
            sequencer.product(weights[0], ready=0)
        else:
            ready, settled = settled, sequencer.factor(weights[0])
            sequencer.product(weights[1] + weights[2], ready)
        ends.append(sequencer.last_close)
    return (ends[-1] - ends[-1 - _COUNTED]) / _COUNTED


class _Sequencer:
    """Times are the clocks in which things happen."""

    def __init__(self, overlay: SparseOverlay, n: int) -> None:
        self._overlay = overlay
        self._words = overlay._words(n)
        self._block_words = overlay._words(overlay.lanes)
        rotate_steps = 2 + (overlay.lanes + overlay._slots - 1).bit_length() // 2
        self._pick_steps = _ISSUE_STEPS + rotate_steps + (overlay.taps - 1).bit_length() + 1

        self.last_close = 0
        self._taken = 0  # The loader's latest word.
        self._lead = 0
        self._started = 0  # The latest pass.
        self._drained = 0
        self._stores: deque[tuple[int, int]] = deque()  # When the write port is busy, and how long.
        self._products: list[tuple[int, int]] = []  # Each one's first close, and the pitch.

    def load(self) -> None:
        self._taken += 1
        left = self._words + self._block_words
        while self._stores:
            first, length = self._stores[0]
            free = max(0, first - self._taken - 1)
            if free >= left:
                break
            self._stores.popleft()
            left -= free
            if first + length - 1 > self._taken:
                self._taken, self._lead = first + length - 1, _DECODER_LEAD
        self._taken += left

    def factor(self, weight: int) -> int:
        """Return when a pass that reads the intermediate can start."""
        words = self._words + self._block_words
        close, pitch = self._run(weight, words, ready=0)
        for done in range(0, words, self._block_words):
            length = min(self._block_words, words - done)
            self._stores.append((close + self._pick_steps + 2, length))
            close += pitch
        return self._drained + self._pick_steps + _RAM_DISTANCE - _ISSUE_STEPS + 1

    def product(self, weight: int, ready: int) -> None:
        self._products.append(self._run(weight, self._words, ready))
        # The addend holds up the next command, the more so if its channel is full.
        self._taken += self._words - self._lead
        self._lead = 0
        must_leave = len(self._products) * self._words - DEEP_CHANNEL_WORDS - 1
        if must_leave >= 0:
            close, pitch = self._products[must_leave // self._words]
            block, word = divmod(must_leave % self._words, self._block_words)
            left = close + block * pitch + word + self._pick_steps + _FINISH_STEPS
            self._taken = max(self._taken, left)

    def _run(self, weight: int, words: int, ready: int) -> tuple[int, int]:
        """Take a list and run its pass. Return its first block's close, and the clocks a block."""
        groups = self._overlay._groups(weight)
        if self._started > self._taken:  # The list before still held the buffer.
            self._taken, self._lead = self._started, _DECODER_LEAD
        self._taken += 1 + self._overlay._words(groups * self._overlay.taps)
        self._started = max(self._taken + _RAM_DISTANCE - 1, self.last_close, ready)

        first_close = max(self._started + groups, self._drained)
        pitch = max(groups, self._block_words)
        further_blocks = ceil_div(words, self._block_words) - 1
        self.last_close = first_close + further_blocks * pitch
        self._drained = self.last_close + words - further_blocks * self._block_words
        return first_close, pitch
