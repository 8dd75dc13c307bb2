"""The logic of a 7-series design, as a bitstream holds it or as Yosys wrote it.

A signal is a number, and 0 and 1 are the constants. Everything is clocked by the rising edge of
FCLK0. A `place` is a site and an element in it, such as SLICE_X30Y7/AFF, or a cell of Yosys's.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from ..._support.errors import BuildError

UNDEFINED = -1
"""A signal or an initial value that Yosys left open. A bitstream has none."""
CLOCK = "FCLKCLK0"
WRITE_MODES = ("WRITE_FIRST", "READ_FIRST", "NO_CHANGE")
RAM_DATA_BITS, RAM_PARITY_BITS, RAM_ADDRESS_BITS = 16384, 2048, 14

# Truth tables
BUFFER, INVERTER, XOR = 0b10, 0b01, 0b0110
MULTIPLEXER = 0b11001010  # Its inputs are: if 0, if 1, the select.


class Refused(BuildError):
    """The bits hold something that has no model, or that differs from the design."""


class Gate(NamedTuple):
    """The output is bit sum(inputs[i] << i) of the table, or of a LUT RAM's present contents."""

    output: int
    table: int
    inputs: tuple[int, ...]  # None to six.
    place: str
    lut_ram: int | None = None  # An index into `Netlist.lut_rams`.


class FlipFlop(NamedTuple):
    """At the edge, q becomes `reset_value` if `reset`, or else `d` if `enable`."""

    q: int
    d: int
    enable: int
    reset: int
    reset_value: int
    initial: int
    place: str


class LutRam(NamedTuple):
    """A column of 32 or 64 bits. At the edge, if `enable`, the bit at `address` becomes `data`."""

    contents: int
    enable: int
    address: tuple[int, ...]  # The lowest bit first, here and in every other bus.
    data: int
    place: str


class RamPort(NamedTuple):
    """A word of 1, 2, 4, 9, 18 or 36 bits is its data bits, then a parity bit for each byte.

    Its first data bit is at `address` rounded down to a whole word, and its first parity bit at an
    eighth of that. The outputs are registers that start at 0, and `reset` clears them if `enable`.
    """

    enable: int
    reset: int
    write_mode: str
    address: tuple[int, ...]  # All 14 pins.
    data: tuple[int, ...]  # Empty if the port never writes.
    write_enables: tuple[int, ...]  # One for each bit of `data`.
    outputs: tuple[int, ...]


class BlockRam(NamedTuple):
    """A RAMB18E1."""

    ports: tuple[RamPort, RamPort]
    contents: int  # The data bits, and above them the parity bits.
    delayed_write: bool  # Whether a READ_FIRST port's old word reaches the other port too.
    place: str
    undefined: int = 0  # The bits of `contents` that Yosys left open.


@dataclass
class Netlist:
    signal_count: int = 2
    gates: list[Gate] = field(default_factory=list)  # Each comes after those that it reads.
    flip_flops: list[FlipFlop] = field(default_factory=list)
    lut_rams: list[LutRam] = field(default_factory=list)
    block_rams: list[BlockRam] = field(default_factory=list)
    # The PS7's pins, by names such as MAXIGP0RDATA7. Outputs that nothing reads are left out.
    ps_inputs: dict[str, int] = field(default_factory=dict)
    ps_outputs: dict[str, int] = field(default_factory=dict)

    def new_signal(self) -> int:
        self.signal_count += 1
        return self.signal_count - 1

    def sort_gates(self) -> None:
        waiting = {gate.output: gate for gate in self.gates}
        entered: set[int] = set()
        stack, self.gates = list(waiting), []
        while stack:
            gate = waiting.get(stack[-1])
            if gate is None:
                stack.pop()
            elif not (earlier := [signal for signal in gate.inputs if signal in waiting]):
                self.gates.append(waiting.pop(stack.pop()))
            elif gate.output in entered:
                raise Refused(f"{gate.place} is in a combinational loop")
            else:
                entered.add(gate.output)
                stack += earlier
