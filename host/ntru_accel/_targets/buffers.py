"""Memory that the host shares with a compute unit, and the pool that reuses it."""

from __future__ import annotations

import abc
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .._hardware.calls import Words
from .._support.wiping import secret_copy

POINTERS = ("commands", "results")
COUNTS = ("command_words", "result_words")
"""With POINTERS before them, the kernel's arguments in order."""

# A page. It also holds an identify call and its answer on the widest bus, so a design that is
# wider than the host believes stays within its buffers.
SMALLEST_BYTES = 4096


class Buffer(abc.ABC):
    """The host and the device each see their own copy, until a flush or an invalidate.

    No view of `memory` leaves this class: once it is freed, even printing one ends the process.
    """

    address: int
    """As the unit sees it. XRT keeps its own to itself."""

    def __init__(self, memory: NDArray[np.uint8]) -> None:
        self._memory = memory
        self.size = len(memory)
        self._used = self.size  # Both copies are zero from here on.

    def write(self, words: Words) -> None:
        self.mark_used(words.nbytes)
        self._memory[: words.nbytes] = np.ascontiguousarray(words).view(np.uint8).ravel()
        self._flush(0, words.nbytes)

    def expect(self, size: int, word_bytes: int) -> None:
        """Get ready for results. An earlier call's status must not pass for theirs."""
        status = size - word_bytes
        if status < self._used:
            self._memory[status:size] = 0
            self._flush(status, size)  # Or the cache might later write it over the new status.
        self.mark_used(size)

    def read(self, size: int) -> NDArray[np.uint8]:
        self._invalidate(0, size)
        return secret_copy(self._memory[:size])

    def mark_used(self, size: int) -> None:
        self._used = max(self._used, size, SMALLEST_BYTES)

    def wipe(self) -> None:
        if self._used:
            self._memory[: self._used] = 0
            self._flush(0, self._used)
            self._used = 0

    def release(self) -> None:
        try:
            self.mark_used(self.size)
            self.wipe()
        finally:
            self._memory = np.empty(0, np.uint8)
            self._free()

    @abc.abstractmethod
    def _flush(self, start: int, stop: int) -> None:
        """Bring these bytes from the host to the device."""

    @abc.abstractmethod
    def _invalidate(self, start: int, stop: int) -> None:
        """Bring these bytes from the device to the host."""

    @abc.abstractmethod
    def _free(self) -> None: ...


class Unit(abc.ABC):
    """One copy of the kernel. It runs one call at a time."""

    name: str

    @abc.abstractmethod
    def allocate(self, pointer: str, size: int) -> Buffer:
        """Return memory that this argument can reach, or raise MemoryError."""

    @abc.abstractmethod
    def start(self, buffers: Sequence[Buffer], counts: Sequence[int]) -> None:
        """Start a call, with the values of POINTERS and COUNTS."""

    @abc.abstractmethod
    def is_idle(self) -> bool:
        """Never blocks, and can be asked any number of times."""

    def outcome(self) -> int | None:
        """The clocks of the call that has ended, if it counts any. Raises if a transfer failed."""
        return None

    def reset(self) -> bool:
        """Stop any call, if it can. After True, it is idle and touches no memory."""
        return False

    @abc.abstractmethod
    def close(self) -> None: ...


def size_for(needed: int) -> int:
    """Powers of two, so that a buffer seldom grows."""
    return max(SMALLEST_BYTES, 1 << (needed - 1).bit_length())


class Pool:
    """Each unit's two pairs of buffers: it works on one while the host serves the other."""

    def __init__(self, units: Sequence[Unit]) -> None:
        self.units = units
        self._buffers: dict[tuple[int, str], Buffer] = {}

    def unit_for(self, call_index: int) -> Unit:
        return self.units[call_index % len(self.units)]

    def buffer_for(self, call_index: int, pointer: str, needed: int) -> Buffer:
        key = call_index % (2 * len(self.units)), pointer
        if key in self._buffers and self._buffers[key].size < needed:
            self._buffers.pop(key).release()
        if key not in self._buffers:
            self._buffers[key] = self.unit_for(call_index).allocate(pointer, size_for(needed))
            self._buffers[key].wipe()
        return self._buffers[key]

    def wipe(self) -> None:
        for buffer in self._buffers.values():
            buffer.wipe()

    def empty(self) -> None:
        while self._buffers:
            self._buffers.popitem()[1].release()

    def close(self) -> None:
        try:
            self.empty()
        finally:
            self.close_units()

    def close_units(self) -> None:
        for unit in self.units:
            unit.close()
