"""Proves that the logic in a bitstream equals Yosys's netlist.

The proof is an induction over clocks. The placement pairs each register and memory in the bits
with one of Yosys's. Pairs must start alike and have the same settings. Given that they hold the
same, each of their inputs, and each of the PS7's, must be the same function on both sides.

Functions are compared by giving each a number. A gate's table is put over its distinct inputs in
order, without constants, inversions or inputs that do not matter, and equal results get one
number. So equal numbers mean equal functions, whatever buffers and permuted pins lie between.
The converse does not hold: logic that is equal but mapped to other LUTs is refused.

The placement is not trusted. A wrong one can only make the proof fail.
"""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NoReturn, TypeVar

from .database import Database
from .netlist import (
    BUFFER,
    CLOCK,
    UNDEFINED,
    BlockRam,
    FlipFlop,
    Gate,
    LutRam,
    Netlist,
    RamPort,
    Refused,
)
from .tables import rewired
from .yosys_netlist import YosysNetlist

_State = TypeVar("_State", FlipFlop, LutRam, BlockRam)

_BEL = re.compile(r"X(\d+)Y(\d+)/(SLICE|RAMB18)_X(\d)Y(\d)\.(\w+)")
_COPY = re.compile(r"\$copy\d+$")


def placement_of(module: dict[str, Any], database: Database) -> dict[str, str]:
    """The name of the cell at each place, from the module of a design that nextpnr has placed."""
    tiles = {(tile.x, tile.y): tile for tile in database.tiles.values()}
    placement = {}
    for name, cell in module["cells"].items():
        if bel := _BEL.fullmatch(cell["attributes"].get("NEXTPNR_BEL", "")):
            x, y, kind, across, up, element = bel.groups()
            site = tiles[int(x), int(y)].site(kind, int(across) + int(up))
            placement[f"{site}/{element}" if kind == "SLICE" else site] = name
    return placement


def prove(bits: Netlist, module: dict[str, Any], placement: Mapping[str, str]) -> dict[int, str]:
    """Raises Refused, which names the place. Returns the Verilog's names for signals of the bits.

    `module` is the top one of Yosys's JSON. A register may have copies, named NAME$copy1 and so on.
    """
    return Proof(bits, YosysNetlist(module), placement).run()


class _Functions:
    """Numbers for functions. 0 and 1 are the constants, and the lowest bit inverts."""

    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {}

    def named(self, key: Hashable) -> int:
        return self._numbers.setdefault(key, 2 * len(self._numbers) + 2)

    def of_table(self, table: int, inputs: Sequence[int]) -> int:
        distinct = sorted({number & ~1 for number in inputs if number > 1})
        pins = tuple([n if n < 2 else 2 + 2 * distinct.index(n & ~1) + (n & 1) for n in inputs])
        table, kept = rewired(table, pins)
        if inverted := table & 1:
            table ^= (1 << (1 << len(kept))) - 1
        if not kept:
            return inverted
        if len(kept) == 1 and table == BUFFER:
            return distinct[kept[0]] + inverted
        return self.named((table, *(distinct[i] for i in kept))) + inverted


class _Side:
    """The function of each signal of a netlist. `cells` renames its registers and memories."""

    def __init__(self, netlist: Netlist, functions: _Functions, cells: Mapping[str, str]) -> None:
        self._functions = functions
        self._numbers = numbers = {0: 0, 1: 1}
        for pin, signal in netlist.ps_outputs.items():
            numbers[signal] = functions.named(("PS7", pin))
        for flip_flop in netlist.flip_flops:
            numbers[flip_flop.q] = functions.named(("Q", cells[flip_flop.place]))
        for ram in netlist.block_rams:
            for side, port in zip("AB", ram.ports, strict=True):
                for bit, signal in enumerate(port.outputs):
                    numbers[signal] = functions.named(("DO", cells[ram.place], side, bit))
        numbers.pop(UNDEFINED, None)
        for gate in netlist.gates:
            inputs = [self[signal] for signal in gate.inputs]
            if gate.lut_ram is None:
                numbers[gate.output] = functions.of_table(gate.table, inputs)
            else:
                cell = cells[netlist.lut_rams[gate.lut_ram].place]
                numbers[gate.output] = functions.named(("read", cell, *inputs))

    def __getitem__(self, signal: int) -> int:
        """A signal that nothing drives equals nothing on the other side."""
        number = self._numbers.get(signal)
        return self._functions.named((id(self), signal)) if number is None else number

    def items(self) -> Iterable[tuple[int, int]]:
        return self._numbers.items()


class Proof:
    def __init__(self, bits: Netlist, design: YosysNetlist, placement: Mapping[str, str]) -> None:
        self._bits, self._design, self._placement = bits, design, placement
        self._cells = {
            place: _COPY.sub("", placement.get(place, f"no cell at {place}"))
            for place in _places(bits)
        }
        functions = _Functions()
        self._wanted = _Side(design, functions, {place: place for place in _places(design)})
        self._found = _Side(bits, functions, self._cells)
        self._clock = functions.named(("PS7", CLOCK))

    def run(self) -> dict[int, str]:
        bits, design = self._bits, self._design
        for pin, signal in design.clocks.items():
            if self._wanted[signal] != self._clock:
                raise Refused(f"{pin}: no model of a clock that is not the rising edge of FCLK0")
        for found, wanted in self._pairs(bits.flip_flops, design.flip_flops):
            self._flip_flop(found, wanted)
        for found_lut, wanted_lut in self._pairs(bits.lut_rams, design.lut_rams):
            self._lut_ram(found_lut, wanted_lut)
        for found_ram, wanted_ram in self._pairs(bits.block_rams, design.block_rams):
            self._block_ram(found_ram, wanted_ram)
        self._ps()
        names = {self._wanted[signal]: name for signal, name in design.names.items()}
        return {
            signal: names.get(number) or f"~{names[number ^ 1]}"
            for signal, number in self._found.items()
            if number > 1 and (number in names or number ^ 1 in names)
        }

    def _pairs(self, found: list[_State], wanted: list[_State]) -> list[tuple[_State, _State]]:
        by_name = {each.place: each for each in wanted}
        for each in found:
            if self._cells[each.place] not in by_name:
                self._refuse(each.place, f"the design has no such {type(each).__name__}")
        return [(each, by_name[self._cells[each.place]]) for each in found]

    def _flip_flop(self, found: FlipFlop, wanted: FlipFlop) -> None:
        place = found.place
        if wanted.initial != UNDEFINED:
            self._setting(place, "initial value", found.initial, wanted.initial)
        if self._found[found.reset] != 0:
            self._setting(place, "reset value", found.reset_value, wanted.reset_value)
        self._signal(place, "reset", found.reset, wanted.reset)
        self._signal(place, "enable", found.enable, wanted.enable)
        self._signal(place, "data", found.d, wanted.d)

    def _lut_ram(self, found: LutRam, wanted: LutRam) -> None:
        self._setting(found.place, "contents", hex(found.contents), hex(wanted.contents))
        self._bus(found.place, "write address", found.address, wanted.address)
        self._signal(found.place, "write enable", found.enable, wanted.enable)
        self._signal(found.place, "write data", found.data, wanted.data)

    def _block_ram(self, found: BlockRam, wanted: BlockRam) -> None:
        if wrong := (found.contents ^ wanted.contents) & ~wanted.undefined:
            self._refuse(found.place, f"bit {wrong.bit_length() - 1} of its contents is wrong")
        self._setting(found.place, "delayed write", found.delayed_write, wanted.delayed_write)
        for side, port, wanted_port in zip("AB", found.ports, wanted.ports, strict=True):
            self._ram_port(found.place, f"port {side}'s", port, wanted_port)

    def _ram_port(self, place: str, port: str, found: RamPort, wanted: RamPort) -> None:
        writes = any(self._wanted[signal] for signal in wanted.write_enables)
        if not writes and found.enable and any(self._found[s] for s in found.write_enables):
            self._refuse(place, f"{port} write enables are not 0")
        if not writes and not wanted.outputs:
            return  # If the bits read its outputs, those equal nothing in the design.
        self._signal(place, f"{port} enable", found.enable, wanted.enable)
        self._signal(place, f"{port} reset", found.reset, wanted.reset)
        self._setting(place, f"{port} write mode", found.write_mode, wanted.write_mode)
        if wanted.outputs:
            self._setting(place, f"{port} read width", len(found.outputs), len(wanted.outputs))
        if writes:
            self._bus(place, f"{port} write data", found.data, wanted.data)
            self._bus(place, f"{port} write enables", found.write_enables, wanted.write_enables)
        narrowest = min(len(word) for word in (wanted.outputs, wanted.data * writes) if word)
        unused = narrowest.bit_length() - 1
        self._bus(place, f"{port} address", found.address[unused:], wanted.address[unused:])

    def _ps(self) -> None:
        for pin in sorted(self._bits.ps_inputs.keys() | self._design.ps_inputs.keys()):
            if pin not in self._bits.ps_inputs:
                self._refuse("PS7", f"nothing drives {pin}")
            found, wanted = self._bits.ps_inputs[pin], self._design.ps_inputs.get(pin)
            # nextpnr grounds the pins that a design leaves out, but leaves these to read 1.
            if wanted is None and pin.startswith("DDRARB") and found == 1:
                continue
            self._signal("PS7", pin, found, wanted or 0)

    def _setting(self, place: str, what: str, found: object, wanted: object) -> None:
        if found != wanted:
            self._refuse(place, f"its {what} is {found}, not {wanted}")

    def _bus(self, place: str, what: str, found: Sequence[int], wanted: Sequence[int]) -> None:
        self._setting(place, f"{what} width", len(found), len(wanted))
        for bit, signals in enumerate(zip(found, wanted, strict=True)):
            self._signal(place, f"{what} bit {bit}", *signals)

    def _signal(self, place: str, what: str, found: int, wanted: int) -> None:
        if wanted == UNDEFINED or self._found[found] == self._wanted[wanted]:
            return
        name = self._design.names.get(wanted, wanted if wanted < 2 else "the design's")
        gate = self._first_stranger(found)
        cause = f". The first logic to differ is {self._described(gate.place)}" if gate else ""
        self._refuse(place, f"its {what} is not {name}{cause}")

    def _first_stranger(self, signal: int) -> Gate | None:
        """A gate before `signal` whose function the design lacks, though it has its inputs'."""
        known = {number >> 1 for _, number in self._wanted.items()}
        gates = {g.output: g for g in self._bits.gates if self._found[g.output] >> 1 not in known}
        gate = gates.get(signal)
        while gate and (earlier := [gates[s] for s in gate.inputs if s in gates]):
            gate = earlier[0]
        return gate

    def _described(self, place: str) -> str:
        cell = self._placement.get(place)
        signals = (each.q for each in self._design.flip_flops if each.place == cell)
        name = self._design.names.get(next(signals, UNDEFINED), cell)
        return f"{place} ({name})" if name else place

    def _refuse(self, place: str, why: str) -> NoReturn:
        raise Refused(f"the bits differ from Yosys's netlist at {self._described(place)}: {why}")


def _places(netlist: Netlist) -> list[str]:
    kinds = netlist.flip_flops, netlist.lut_rams, netlist.block_rams
    return [each.place for kind in kinds for each in kind]
