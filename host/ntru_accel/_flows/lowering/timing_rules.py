"""Refuses logic that Vitis could not pipeline at one step a clock.

A RAM or a multiplier takes Vitis more than a clock, so their outputs must not decide what the next
step does.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from .circuit import Bits
from .ports import Access, Ram
from .refusal import Refusal
from .stage import Stage


def check(stage: Stage) -> None:
    ram, feeds = stage.ram, stage.feeds()
    reads = list(ram.reads.values()) if ram else []
    read_of = {bit >> 1: read for read in reads for bit in read.data}
    if ram:
        _check_registered(stage, ram, read_of)

    def refuse_slow(bits: Bits, what: str, trail: list[str], *, multipliers: bool) -> None:
        for net in stage.circuit.cone(bits, feeds):
            if net in read_of:
                raise Refusal(f"RAM output that reaches {what}", trail)
            if multipliers and stage.circuit.drivers[net].kind in ("mul", "signed_mul"):
                raise Refusal(f"multiplier output that reaches {what}", trail)

    for register in stage.registers:
        if register.output == (stage.done,):
            refuse_slow(register.output, "`done`", [register.field.declaration], multipliers=True)
    for stream in stage.streams:
        if stream.is_input and stream.access:
            what = f"the decision to read '{stream.channel}'"
            refuse_slow((stream.access.enable,), what, stream.access.trail, multipliers=True)
    for access in reads + (list(ram.writes.values()) if ram else []):
        what = "that RAM's own row or enable"
        refuse_slow((access.enable, *access.row), what, access.trail, multipliers=False)


def _check_registered(stage: Stage, ram: Ram, read_of: dict[int, Access]) -> None:
    for net in stage.circuit.cone(_logic_inputs(stage, ram, read_of), {}):
        if net in read_of:
            raise Refusal("RAM data that does not go straight to a register", read_of[net].trail)
    if ram.in_block_ram:
        # A block RAM has one output register, with one enable and one clear.
        controls: dict[int, tuple[int, int]] = {}
        for register in stage.registers:
            for flops in register.groups:
                pins = flops.clear, flops.enable
                for read in _reads(flops.data, read_of):
                    if controls.setdefault(read.data[0], pins) != pins:
                        raise Refusal(
                            "RAM data whose registers load at different times", read.trail
                        )


def _reads(word: Iterable[int], read_of: dict[int, Access]) -> Iterator[Access]:
    return (read_of[bit >> 1] for bit in word if bit >> 1 in read_of)


def _logic_inputs(stage: Stage, ram: Ram, read_of: dict[int, Access]) -> Iterator[int]:
    """Every bit that the step consumes, except RAM data at a register's data pin."""
    for register in stage.registers:
        for flops in register.groups:
            yield from (flops.clear, flops.enable)
            yield from (bit for bit in flops.data if bit & 1 or bit >> 1 not in read_of)
    for read in ram.reads.values():
        yield from (read.enable, *read.row)
    outputs = [stream.access for stream in stage.streams if stream.access]
    for access in (*outputs, *ram.writes.values()):
        yield from (access.enable, *access.row, *access.data)
