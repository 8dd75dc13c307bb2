"""Runs a stage's constructor and one step, which gives its registers and their logic."""

from __future__ import annotations

import re
from dataclasses import dataclass

from .circuit import Bits, Circuit
from .debug_info import DebugInfo, Field
from .function import location
from .interpreter import Interpreter
from .ir import Module
from .marks import Marks
from .memory import Pointer
from .ports import Access, Ports, Ram, Stream, pack, unpack
from .refusal import Refusal
from .registers import Register, split


@dataclass(frozen=True)
class Stage:
    """What one step does. Its enables hold only in the clocks in which the stage steps."""

    circuit: Circuit
    registers: list[Register]
    streams: list[Stream]
    rams: list[Ram]
    done: int

    def ram_reads(self) -> list[Access]:
        return [read for ram in self.rams for read in ram.reads.values()]

    def stream_and_write_accesses(self) -> list[Access]:
        writes = [write for ram in self.rams for write in ram.writes.values()]
        return [stream.access for stream in self.streams if stream.access] + writes

    def feeds(self) -> dict[int, Bits]:
        """What lies behind each net that comes from a register."""
        return {
            output >> 1: (data, flops.enable, flops.clear)
            for register in self.registers
            for flops in register.groups
            for output, data in zip(flops.output, flops.data, strict=True)
        }


def build_stage(module: Module, debug: DebugInfo, entry: str, channels: list[str]) -> Stage:
    """`entry` names a global `ntru::lower::Entry`."""
    construct, step = re.findall(r"ptr (@[\w.$]+)", module.definitions[entry])
    stage_type, *port_types = debug.parameter_types(location(module.functions[step][0]))
    circuit = Circuit()
    marks = Marks(debug, port_types)
    machine = Interpreter(module, circuit, marks)
    fields = debug.fields(stage_type)
    stage = machine.memory.allocate(
        {piece.offset: piece.stored for field in fields for piece in field.pieces}
    )
    marks.declare(stage, stage_type)

    machine.call(construct, [stage])
    initial = [_content(machine, stage, field) for field in fields]

    ports = Ports(machine, debug, port_types, channels)
    outputs = [circuit.source(field.width) for field in fields]
    for field, output in zip(fields, outputs, strict=True):
        unpack(machine.memory, stage, [field], output)
    machine.call(step, [stage, *ports.arguments])

    registers = []
    for field, output, reset in zip(fields, outputs, initial, strict=True):
        circuit.trail = [field.declaration].copy
        groups = split(circuit, output, reset, _content(machine, stage, field))
        registers.append(Register(field, output, groups))
    circuit.trail = [stage_type].copy
    done = [register.output for register in registers if register.field.name == "done"]
    if [len(output) for output in done] != [1]:
        raise Refusal("a stage without one `bool done`", [stage_type])
    marks.check()
    return Stage(circuit, registers, ports.streams, ports.rams, done[0][0])


def _content(machine: Interpreter, stage: Pointer, field: Field) -> Bits:
    try:
        return pack(machine.memory, stage, [field], "register")
    except Refusal as refusal:
        refusal.trail.append(field.declaration)
        raise
