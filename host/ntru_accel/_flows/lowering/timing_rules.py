"""Refuses logic that Vitis could not pipeline at one step a clock.

A memory or a multiplier takes Vitis more than a clock, so their outputs must not decide what the
next step does.
"""

from __future__ import annotations

from collections.abc import Iterator

from .circuit import Bits
from .ports import Access, Ram
from .refusal import Refusal
from .stage import Stage


def check(stage: Stage) -> None:
    feeds = stage.feeds()
    read_of = {bit >> 1: read for read in stage.ram_reads() for bit in read.data}
    _check_registered(stage, read_of)

    def refuse_slow(bits: Bits, what: str, trail: list[str]) -> None:
        for net in stage.circuit.cone(bits, feeds):
            if net in read_of:
                raise Refusal(f"RAM output that reaches {what}", trail)
            if stage.circuit.drivers[net].kind in ("mul", "signed_mul"):
                raise Refusal(f"multiplier output that reaches {what}", trail)

    for register in stage.registers:
        if register.output == (stage.done,):
            refuse_slow(register.output, "`done`", [register.field.declaration])
    for stream in stage.streams:
        if stream.is_input and stream.access:
            what = f"the decision to read '{stream.channel}'"
            refuse_slow((stream.access.enable,), what, stream.access.trail)

    # One memory may address another, but not itself, even by way of another.
    for ram in stage.rams:
        inputs = [bit for access in _accesses(ram) for bit in (access.enable, *access.row)]
        inputs += [bit for write in ram.writes.values() for bit in write.data]
        feeds |= dict.fromkeys(_outputs(ram), tuple(inputs))
    for ram in stage.rams:
        if ram.is_fifo:  # Vitis has a stream's next word ready, so taking it costs no clock.
            continue
        outputs = _outputs(ram)
        for access in _accesses(ram):
            if not outputs.isdisjoint(stage.circuit.cone((access.enable, *access.row), feeds)):
                raise Refusal("RAM output that reaches that RAM's own row or enable", access.trail)


def _accesses(ram: Ram) -> list[Access]:
    return [*ram.reads.values(), *ram.writes.values()]


def _outputs(ram: Ram) -> set[int]:
    return {bit >> 1 for read in ram.reads.values() for bit in read.data}


def _check_registered(stage: Stage, read_of: dict[int, Access]) -> None:
    for net in stage.circuit.cone(_logic_inputs(stage, read_of), {}):
        if net in read_of:
            raise Refusal("RAM data that does not go straight to a register", read_of[net].trail)
    # A block RAM has one output register, with one enable and one clear.
    in_blocks = {net for ram in stage.rams if ram.in_block_ram for net in _outputs(ram)}
    controls: dict[int, tuple[int, int]] = {}
    for flops in (flops for register in stage.registers for flops in register.groups):
        pins = flops.clear, flops.enable
        for read in (read_of[bit >> 1] for bit in flops.data if bit >> 1 in in_blocks):
            if controls.setdefault(read.data[0], pins) != pins:
                raise Refusal("RAM data whose registers load at different times", read.trail)


def _logic_inputs(stage: Stage, read_of: dict[int, Access]) -> Iterator[int]:
    """Every bit that the step consumes, except RAM data at a register's data pin."""
    for register in stage.registers:
        for flops in register.groups:
            yield from (flops.clear, flops.enable)
            yield from (bit for bit in flops.data if bit & 1 or bit >> 1 not in read_of)
    for read in stage.ram_reads():
        yield from (read.enable, *read.row)
    for access in stage.stream_and_write_accesses():
        yield from (access.enable, *access.row, *access.data)
