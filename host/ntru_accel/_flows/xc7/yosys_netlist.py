"""Reads a module of Yosys's JSON as a Netlist, with the meanings of its xilinx/cells_sim.v."""

from __future__ import annotations

import re
from typing import Any

from .block_rams import CONTENT_ROWS, PORTS, ROW_BITS, PortPins, data_pins, ram_port
from .netlist import (
    BUFFER,
    CLOCK,
    INVERTER,
    MULTIPLEXER,
    UNDEFINED,
    XOR,
    BlockRam,
    FlipFlop,
    Gate,
    LutRam,
    Netlist,
    RamPort,
    Refused,
)

_CONSTANTS = {"0": 0, "1": 1, "x": UNDEFINED, "z": UNDEFINED}
_OR = 0b1110
_GATES = {
    "INV": (INVERTER, ("I",)),
    "BUFG": (BUFFER, ("I",)),
    "MUXF7": (MULTIPLEXER, ("I0", "I1", "S")),
    "MUXF8": (MULTIPLEXER, ("I0", "I1", "S")),
}
# Any other parameter of a RAMB18E1 must be 0 or undefined.
_RAM_PARAMETERS = re.compile(
    r"INITP?_[0-9A-F]{2}|(READ|WRITE)_WIDTH_.|WRITE_MODE_.|RAM_MODE|RDADDR_COLLISION_HWCONFIG"
    r"|RSTREG_PRIORITY_.|SIM_\w+"
)


class YosysNetlist(Netlist):
    """Signals have Yosys's numbers, and places are the names of its cells."""

    def __init__(self, module: dict[str, Any]) -> None:
        cells = module["cells"]
        buses = (bus for cell in cells.values() for bus in cell["connections"].values())
        last = max((bit for bus in buses for bit in bus if isinstance(bit, int)), default=1)
        super().__init__(signal_count=last + 1)
        self.clocks: dict[str, int] = {}  # By cell and pin.
        self.names = _names(module)
        for name, cell in cells.items():
            self._add(_Cell(name, cell))
        self.sort_gates()

    def _add(self, cell: _Cell) -> None:
        for name in cell.parameters:
            if name.endswith("_INVERTED") and cell.number(name):
                raise Refused(f"{cell.name}: no model of {cell.kind} with {name}")
        if lut := re.fullmatch("LUT([1-6])", cell.kind):
            inputs = [cell.pin(f"I{i}") for i in range(int(lut[1]))]
            self._gate(cell.pin("O"), cell.number("INIT"), inputs, cell.name)
        elif cell.kind in _GATES:
            table, pins = _GATES[cell.kind]
            self._gate(cell.pin("O"), table, [cell.pin(pin) for pin in pins], cell.name)
        elif cell.kind == "CARRY4":
            self._carry(cell)
        elif cell.kind in ("FDRE", "FDSE"):
            self._flip_flop(cell)
        elif cell.kind in ("RAM32M", "RAM64M"):
            self._lut_ram(cell)
        elif cell.kind == "RAMB18E1":
            self._block_ram(cell)
        elif cell.kind == "PS7" and not self.ps_outputs:
            self._ps(cell)
        elif cell.kind != "$scopeinfo":
            raise Refused(f"{cell.name}: no model of {cell.kind}")

    def _gate(
        self, output: int, table: int, inputs: list[int], place: str, lut_ram: int | None = None
    ) -> int:
        output = self.new_signal() if output == UNDEFINED else output
        self.gates.append(Gate(output, table, tuple(inputs), place, lut_ram))
        return output

    def _carry(self, cell: _Cell) -> None:
        starts = [max(cell.pin(name), 0) for name in ("CI", "CYINIT")]
        carry = self._gate(UNDEFINED, _OR, starts, cell.name)
        for i in range(4):
            select, generate = cell.pin("S", i), cell.pin("DI", i)
            self._gate(cell.pin("O", i), XOR, [carry, select], cell.name)
            carry = self._gate(cell.pin("CO", i), MULTIPLEXER, [generate, carry, select], cell.name)

    def _flip_flop(self, cell: _Cell) -> None:
        sets = int(cell.kind == "FDSE")
        self.clocks[f"{cell.name}.C"] = cell.pin("C")
        initial = _CONSTANTS[cell.parameters.get("INIT", str(sets))[-1]]
        q, d, enable, reset = (cell.pin(name) for name in ("Q", "D", "CE", "RS"[sets]))
        self.flip_flops.append(FlipFlop(q, d, enable, reset, sets, initial, cell.name))

    def _lut_ram(self, cell: _Cell) -> None:
        columns, bits = (2, 5) if cell.kind == "RAM32M" else (1, 6)
        self.clocks[f"{cell.name}.WCLK"] = cell.pin("WCLK")
        written = tuple(cell.pin("ADDRD", i) for i in range(bits))
        for number, port in enumerate("ABCD"):
            read, words = [cell.pin(f"ADDR{port}", i) for i in range(bits)], f"INIT_{port}"
            table = cell.number(words)
            for column in range(columns):
                # These are nextpnr's names for the parts.
                place = f"{cell.name}/DPR{number}" + f"_{column}" * (columns - 1)
                contents = sum((table >> columns * i + column & 1) << i for i in range(1 << bits))
                self._gate(cell.pin(f"DO{port}", column), contents, read, place, len(self.lut_rams))
                data = cell.pin(f"DI{port}", column)
                self.lut_rams.append(LutRam(contents, cell.pin("WE"), written, data, place))

    def _block_ram(self, cell: _Cell) -> None:
        for name, value in cell.parameters.items():
            if not _RAM_PARAMETERS.fullmatch(name) and value.strip("0x"):
                raise Refused(f"{cell.name}: no model of RAMB18E1 with {name} = {value}")
        rows = (cell.parameters.get(name, "").rjust(ROW_BITS, "0") for name in CONTENT_ROWS[::-1])
        digits = "".join(rows)
        ram = BlockRam(
            ports=(self._ram_port(cell, PORTS[0]), self._ram_port(cell, PORTS[1])),
            contents=int(digits.replace("x", "0"), 2),
            delayed_write=cell.parameters.get("RDADDR_COLLISION_HWCONFIG") != "PERFORMANCE",
            place=cell.name,
            undefined=int(digits.replace("1", "0").replace("x", "1"), 2),
        )
        self.block_rams.append(ram)

    def _ram_port(self, cell: _Cell, pins: PortPins) -> RamPort:
        def signal(pin: str) -> int:
            bus = pin.rstrip("0123456789")
            index = int(pin[len(bus) :] or 0)
            # The primitive has an enable for each byte, where the site has two.
            return cell.pin(bus, index // 2 if bus == pins.write_enable else index)

        names = data_pins("O", pins.side, cell.number(f"READ_WIDTH_{pins.side}"))
        width = cell.number(f"WRITE_WIDTH_{pins.side}")
        mode = cell.parameters.get(f"WRITE_MODE_{pins.side}", "WRITE_FIRST")
        port = ram_port(self, cell.name, pins, signal, width, mode, tuple(map(signal, names)))
        if port.enable != 0 and (port.data or port.outputs):
            self.clocks[f"{cell.name}.{pins.clock}"] = cell.pin(pins.clock)
        return port

    def _ps(self, cell: _Cell) -> None:
        self.ps_outputs[CLOCK] = UNDEFINED
        for bus, bits in cell.connections.items():
            if bus.endswith("ACLK") and cell.pin(bus) > 1:
                self.clocks[f"{cell.name}.{bus}"] = cell.pin(bus)
            for i in range(len(bits)):
                pins = self.ps_outputs if cell.is_output(bus) else self.ps_inputs
                pins[bus if len(bits) == 1 else f"{bus}{i}"] = cell.pin(bus, i)


class _Cell:
    def __init__(self, name: str, cell: dict[str, Any]) -> None:
        self.name, self.kind = name, cell["type"]
        self.parameters: dict[str, str] = cell["parameters"]
        self.connections: dict[str, list[int | str]] = cell["connections"]
        self._directions: dict[str, str] = cell.get("port_directions", {})

    def pin(self, bus: str, index: int = 0) -> int:
        bits = self.connections.get(bus, ())
        bit = bits[index] if index < len(bits) else "x"
        return bit if isinstance(bit, int) else _CONSTANTS[bit]

    def number(self, parameter: str) -> int:
        return int(self.parameters.get(parameter, "0").replace("x", "0"), 2)

    def is_output(self, bus: str) -> bool:
        return self._directions[bus] != "input"


def _names(module: dict[str, Any]) -> dict[int, str]:
    """For each net that the Verilog names, its shortest name."""
    names: dict[int, str] = {}
    for name in sorted(module["netnames"], key=len):
        net = module["netnames"][name]
        for index, bit in enumerate(net["bits"] if "$" not in name else ()):
            if isinstance(bit, int):
                names.setdefault(bit, f"{name}[{index}]" if len(net["bits"]) > 1 else name)
    return names
