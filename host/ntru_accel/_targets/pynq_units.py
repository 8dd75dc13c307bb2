"""PYNQ's contiguous memory, and a compute unit with the registers that Vitis gave it."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._hardware.shell_registers import Control, Register
from .._support.errors import DeviceError, InvalidInput
from .buffers import COUNTS, POINTERS, Buffer, Unit
from .handoff import Handoff
from .pynq_library import reported
from .shell_unit import is_idle


@dataclass(frozen=True)
class Memory:
    """What one bus master of a unit can reach."""

    pynq: Any
    device: Any
    unit: str
    ranges: Sequence[tuple[int, int]]
    """First and last addresses. Empty if they are not known."""
    address_bits: int

    def allocate(self, size: int) -> Buffer:
        try:
            # Uncached memory is many times slower to read.
            array = self.pynq.allocate((size,), np.uint8, target=self.device, cacheable=True)
        except (RuntimeError, OSError) as error:
            raise MemoryError(str(error)) from None
        first = int(array.device_address)
        last = first + size - 1
        mapped = not self.ranges or any(low <= first and last <= high for low, high in self.ranges)
        if not mapped or last >> self.address_bits:
            array.freebuffer()
            raise DeviceError(
                f"PYNQ placed a buffer at {first:#x}, which {self.unit} cannot reach: build with "
                "64-bit addresses and all of the DDR mapped, or keep contiguous memory below 2 GiB"
            )
        return _Buffer(array)


class VitisUnit(Unit):
    def __init__(
        self, pynq: Any, device: Any, name: str, description: dict[str, Any], handoff: Handoff
    ) -> None:
        self.name = name
        offsets = {
            register: int(details["address_offset"])
            for register, details in description.get("registers", {}).items()
        }
        self._offsets = {argument: _halves(offsets, argument) for argument in POINTERS + COUNTS}
        for argument, found in self._offsets.items():
            if not found:
                raise InvalidInput(
                    f"{name} has no register {argument}, so it is not our kernel, or else it is "
                    "from --flow vivado and needs its manifest beside it"
                )
        self._memories = {
            pointer: Memory(
                pynq, device, name, handoff.reach(name, pointer), 32 * len(self._offsets[pointer])
            )
            for pointer in POINTERS
        }
        if not all(memory.ranges for memory in self._memories.values()):
            warnings.warn(
                f"the .hwh has no memory map for {name}, so a buffer that it cannot reach would "
                "go unnoticed",
                stacklevel=2,
            )
        self._mmio = pynq.MMIO(description["phys_addr"], description["addr_range"], device=device)

    def allocate(self, pointer: str, size: int) -> Buffer:
        return self._memories[pointer].allocate(size)

    def start(self, buffers: Sequence[Buffer], counts: Sequence[int]) -> None:
        addresses = [buffer.address for buffer in buffers]
        for offsets, value in zip(self._offsets.values(), [*addresses, *counts], strict=True):
            for half, offset in enumerate(offsets):
                self._mmio.write(offset, int(value) >> 32 * half & 0xFFFFFFFF)
        self._mmio.write(int(Register.CONTROL), int(Control.START))

    def is_idle(self) -> bool:
        return is_idle(self._mmio)

    def close(self) -> None:
        """The registers are unmapped with their last reference."""


class _Buffer(Buffer):
    def __init__(self, array: Any) -> None:
        super().__init__(array.view(np.ndarray))
        self._array = array
        self.address = int(array.device_address)

    def _flush(self, start: int, stop: int) -> None:
        with reported("flush a buffer"):
            self._array[start:stop].flush()

    def _invalidate(self, start: int, stop: int) -> None:
        with reported("invalidate a buffer"):
            self._array[start:stop].invalidate()

    def _free(self) -> None:
        self._array.freebuffer()
        self._array = None


def _halves(offsets: dict[str, int], argument: str) -> list[int]:
    """An argument's registers, low half first. Vitis numbers them if there are two."""
    if argument in offsets:
        return [offsets[argument]]
    halves = [f"{argument}_1", f"{argument}_2"]
    return [offsets[half] for half in halves] if set(halves) <= set(offsets) else []
