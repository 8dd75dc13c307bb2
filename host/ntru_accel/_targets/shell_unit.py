"""A compute unit behind our Verilog AXI shell, on a board or on target `bits`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Protocol

from .._hardware.shell_registers import Control, Register, bus_bits_in, fault_text
from .._support.errors import DeviceError
from .buffers import Buffer, Unit

# Each takes several clocks of the FPGA, so together far more than any open bursts need.
_POLLS_OF_A_RESET = 10_000


class Registers(Protocol):
    """As `pynq.MMIO`: 32-bit words, by their offsets in bytes."""

    def read(self, offset: int, /) -> int: ...

    def write(self, offset: int, word: int, /) -> None: ...


def is_idle(registers: Registers) -> bool:
    """Of a Vitis top too. DONE will not do: a read clears it, so Ctrl-C after one would lose it."""
    control = int(registers.read(int(Register.CONTROL)))
    return control & (Control.START | Control.IDLE) == Control.IDLE


class ShellUnit(Unit):
    def __init__(self, name: str, registers: Registers, allocate: Callable[[int], Buffer]) -> None:
        self.name = name
        self._registers, self._allocate = registers, allocate

    def allocate(self, pointer: str, size: int) -> Buffer:
        return self._allocate(size)

    def start(self, buffers: Sequence[Buffer], counts: Sequence[int]) -> None:
        commands, results = (divmod(buffer.address, 1 << 32) for buffer in buffers)
        self._write(Register.COMMANDS, commands[1])
        self._write(Register.COMMANDS_HIGH, commands[0])
        self._write(Register.RESULTS, results[1])
        self._write(Register.RESULTS_HIGH, results[0])
        self._write(Register.COMMAND_WORDS, counts[0])
        self._write(Register.RESULT_WORDS, counts[1])
        self._write(Register.CONTROL, Control.START)

    def is_idle(self) -> bool:
        return is_idle(self._registers)

    def outcome(self) -> int:
        if faults := self._read(Register.FAULTS):
            raise DeviceError(f"a call of {self.name} failed: {fault_text(faults)}")
        return self._read(Register.CLOCKS)

    def reset(self) -> bool:
        self._write(Register.RESET, 1)
        has_ended = any(not self._read(Register.RESET) for _ in range(_POLLS_OF_A_RESET))
        return has_ended and self.is_idle()

    def check_present(self) -> None:
        """After a load. It also undoes whatever a clock that was too fast has done."""
        if bus_bits_in(self._read(Register.SIGNATURE)) is None or not self.reset():
            raise DeviceError(
                f"the loaded design has no {self.name} in an AXI shell of ours: is it a build of "
                "this overlay?"
            )

    def close(self) -> None:
        """The registers are unmapped with their last reference."""

    def _read(self, register: Register) -> int:
        return int(self._registers.read(int(register)))

    def _write(self, register: Register, word: int) -> None:
        self._registers.write(int(register), int(word))  # PYNQ takes no subclass of int.
