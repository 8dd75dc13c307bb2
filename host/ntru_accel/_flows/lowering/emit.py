"""Writes a stage as a Verilog module."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .circuit import Bits
from .ports import Ram, Stream
from .registers import Flops, Register
from .stage import Stage
from .wires import Wires, span


def port_names(channel: str, is_input: bool) -> tuple[str, str, str]:
    """The signals of a stream: what the FIFO offers, what the stage does, and the word."""
    suffixes = ("filled", "read", "read_data") if is_input else ("room", "write", "write_data")
    offer, action, data = (f"{channel}_{suffix}" for suffix in suffixes)
    return offer, action, data


def declare_port(channel: str, is_input: bool, width: int) -> list[str]:
    offer, action, data = port_names(channel, is_input)
    direction = "input" if is_input else "output"
    return [f"input wire {offer}", f"output wire {action}", f"{direction} wire{span(width)} {data}"]


class ModuleWriter:
    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._circuit = stage.circuit
        self.wires = Wires()
        self._reset, self._step = stage.circuit.source(2)
        self.wires.name([self._reset], "rst")
        self.wires.name([self._step], "step")
        self._live = self._live_nets()

    def _when_stepping(self, condition: int) -> int:
        return self._circuit.both(self._step, condition)

    def _controls(self, flops: Flops) -> tuple[int, int]:
        clear = self._circuit.either(self._reset, self._when_stepping(flops.clear))
        return clear, self._when_stepping(flops.enable)

    def _live_nets(self) -> set[int]:
        """What reaches a port or a RAM. A register lives or dies as a whole."""
        stage = self._stage
        feeds: dict[int, Bits] = {}
        for register in stage.registers:
            first = register.output[0]
            feeds |= {bit >> 1: (first,) for bit in register.output}
            feeds[first >> 1] = register.output + tuple(
                bit for flops in register.groups for bit in (*self._controls(flops), *flops.data)
            )
        roots = [stage.done]
        for access in stage.stream_and_write_accesses():
            roots += (self._when_stepping(access.enable), *access.row, *access.data)
        for read in stage.ram_reads():
            roots += read.row
        return set(self._circuit.cone(roots, feeds))

    def text(self, name: str) -> str:
        stage, wires = self._stage, self.wires
        ports = [port for stream in stage.streams for port in self._declare_stream(stream)]
        registers = [item for item in stage.registers if item.output[0] >> 1 in self._live]
        body = [self._declare_register(register) for register in registers]
        body += [line for ram in stage.rams for line in self._declare_ram(ram)]
        rooms = [stream.ready for stream in stage.streams if not stream.is_input]
        terms = [wires.text([bit]) for bit in (stage.done ^ 1, *rooms)]
        body += ["", f"wire step = {' & '.join(terms)};", *wires.cells(self._circuit, self._live)]
        body += ["", f"assign done = {wires.text([stage.done])};"]
        body += [line for stream in stage.streams for line in self._drive_stream(stream)]
        body += [line for ram in stage.rams for line in self._drive_ram(ram)]
        body += self._drive_registers(registers)
        return format_module(name, ports, body)

    def _declare_stream(self, stream: Stream) -> list[str]:
        offer, _, data = port_names(stream.channel, stream.is_input)
        self.wires.name([stream.ready], offer)
        if stream.is_input and stream.access:
            self.wires.name(stream.access.data, data)
        return declare_port(stream.channel, stream.is_input, stream.width)

    def _drive_stream(self, stream: Stream) -> Iterator[str]:
        _, action, data = port_names(stream.channel, stream.is_input)
        access, text = stream.access, self.wires.text
        yield f"assign {action} = {text([self._when_stepping(access.enable) if access else 0])};"
        if not stream.is_input:
            yield f"assign {data} = {text(access.data if access else [0] * stream.width)};"

    def _declare_register(self, register: Register) -> str:
        # The suffix keeps members clear of Verilog's keywords and of the ports.
        stem = re.sub(r"\W+", "_", register.field.name.replace("]", ""), flags=re.ASCII)
        wanted = re.sub("_+", "_", f"{stem}_q")
        name = self.wires.name(register.output, wanted, [register.field.declaration])
        return f"reg{span(len(register.output))} {name};"

    def _drive_registers(self, registers: list[Register]) -> Iterator[str]:
        text = self.wires.text
        by_controls: dict[tuple[int, int], list[Flops]] = {}
        for register in registers:
            for flops in register.groups:
                by_controls.setdefault(self._controls(flops), []).append(flops)
        for (clear, enable), group in by_controls.items():
            yield ""
            yield "always @(posedge clk)"
            yield f"  if ({text([clear])}) begin"
            yield from (f"    {text(flops.output)} <= {text(flops.initial)};" for flops in group)
            yield f"  end else if ({text([enable])}) begin"
            yield from (f"    {text(flops.output)} <= {text(flops.data)};" for flops in group)
            yield "  end"

    def _declare_ram(self, ram: Ram) -> Iterator[str]:
        style = "block" if ram.in_block_ram else "distributed"
        # The emulator forbids reading a cell in the step that writes it.
        attributes = f'no_rw_check, ram_style = "{style}"'
        if ram.contents:
            attributes = f'rom_style = "{"block" if ram.in_block_ram else "logic"}"'
        for bank, access in sorted((ram.writes | ram.reads).items()):
            name = self.wires.name((), f"{ram.prefix}bank{bank}", access.trail)
            yield f"(* {attributes} *) reg{span(ram.width)} {name}[0:{ram.rows - 1}];"
        for bank, read in ram.reads.items():
            name = self.wires.name(read.data, f"{ram.prefix}bank{bank}_word", read.trail)
            yield f"wire{span(ram.width)} {name};"
        for row, word in enumerate(ram.contents):
            yield f"initial {ram.prefix}bank0[{row}] = {ram.width}'h{word:x};"

    def _drive_ram(self, ram: Ram) -> Iterator[str]:
        text, name = self.wires.text, f"{ram.prefix}bank"
        for bank, read in ram.reads.items():
            yield f"assign {name}{bank}_word = {name}{bank}[{{{text(read.row)}}}];"
        for bank, write in ram.writes.items():
            enable = text([self._when_stepping(write.enable)])
            cell = f"{name}{bank}[{{{text(write.row)}}}]"
            yield f"always @(posedge clk) if ({enable}) {cell} <= {text(write.data)};"


def format_module(name: str, ports: list[str], body: list[str]) -> str:
    ports = ["input wire clk", "input wire rst", "output wire done", *ports]
    head = ",\n".join(f"    {port}" for port in ports)
    lines = "".join(f"  {line}\n" if line else "\n" for line in body)
    return f"module {name} (\n{head}\n);\n{lines}endmodule\n"
