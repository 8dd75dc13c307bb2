"""The model of a RAMB18E1, as the 7 Series Memory Resources User Guide, UG473, describes it."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from . import delays
from .database import Tile
from .delays import Arc, Capture, Launch
from .netlist import (
    INVERTER,
    RAM_ADDRESS_BITS,
    WRITE_MODES,
    BlockRam,
    Gate,
    Netlist,
    RamPort,
    Refused,
)
from .tracing import Tracer

SITES = ("FIFO18", "RAMB18")
"""How the wires of a tile's lower and upper RAM are named."""
CONTENT_ROWS = (*(f"INIT_{i:02X}" for i in range(64)), *(f"INITP_{i:02X}" for i in range(8)))
ROW_BITS = 256

_ONE_OF_FOUR = 0xFF00F0F0CCCCAAAA  # Its inputs are the four choices, then two bits of select.
_ALL_CLEAR = (1 << 18) - 1


class PortPins(NamedTuple):
    side: str
    clock: str
    enable: str
    reset: str
    write_enable: str
    address: str


PORTS = (
    PortPins("A", "CLKARDCLK", "ENARDEN", "RSTRAMARSTRAM", "WEA", "ADDRARDADDR"),
    PortPins("B", "CLKBWRCLK", "ENBWREN", "RSTRAMB", "WEBWE", "ADDRBWRADDR"),
)


def data_pins(direction: str, side: str, width: int) -> list[str]:
    """A word's pins, parity last. `direction` is I or O. A 36-bit word has both sides' pins."""
    sides, each = ("AB", 18) if width == 36 else (side, width)
    counts = (("", each - each // 9), ("P", each // 9))
    return [
        f"D{direction}{parity}{s}D{direction}{parity}{i}"
        for parity, count in counts
        for s in sides
        for i in range(count)
    ]


def ram_port(
    netlist: Netlist,
    place: str,
    pins: PortPins,
    signal: Callable[[str], int],
    write_width: int,
    write_mode: str,
    outputs: tuple[int, ...],
) -> RamPort:
    """`signal` gives a pin of the site, which has a write enable for each four bits of data."""
    enable = signal(pins.enable)
    if enable == 0:
        return RamPort(0, 0, write_mode, (0,) * RAM_ADDRESS_BITS, (), (), outputs)
    address = tuple(signal(f"{pins.address}{i}") for i in range(RAM_ADDRESS_BITS))
    count = 8 if write_width == 36 else 4 if write_width else 0
    nibbles = [signal(f"{pins.write_enable}{i}") for i in range(count)]
    if not any(nibbles):
        return RamPort(enable, signal(pins.reset), write_mode, address, (), (), outputs)
    if write_width < 18:  # The address says which part of 18 bits a narrower word is.
        lows = (0, 1) if write_width == 9 else (address[2],)
        choices = [(*nibbles, low, address[3]) for low in lows]
        gates = [Gate(netlist.new_signal(), _ONE_OF_FOUR, inputs, place) for inputs in choices]
        netlist.gates += gates
        nibbles = [gate.output for gate in gates]
    parity = write_width // 9
    enables = [nibbles[i // 4] for i in range(write_width - parity)] + nibbles[: 2 * parity : 2]
    data = tuple(map(signal, data_pins("I", pins.side, write_width)))
    return RamPort(enable, signal(pins.reset), write_mode, address, data, tuple(enables), outputs)


class RamSite:
    def __init__(self, tracer: Tracer, tile: Tile, index: int) -> None:
        self._tracer, self._netlist, self._tile, self._index = tracer, tracer.netlist, tile, index
        self._name, prefix = tile.site("RAMB18", index), f"RAMB18_Y{index}."
        self._settings = settings = {
            name.removeprefix(prefix): value
            for name, value in tracer.routing.settings[tile.name].items()
            if name.startswith(prefix)
        }
        if "IN_USE" not in settings:
            raise Refused(f"{self._name} is read, but is not switched on")
        for name in ("INIT_A", "INIT_B", "SRVAL_A", "SRVAL_B"):
            if settings.get(f"Z{name}") != _ALL_CLEAR:
                raise Refused(f"{self._name}: no model of an {name} that is not 0")
        self._write_widths = self._widths("WRITE")
        self._outputs = [
            {pin: self._netlist.new_signal() for pin in data_pins("O", pins.side, width)}
            for pins, width in zip(PORTS, self._widths("READ"), strict=True)
        ]
        tracer.later(self._connect)

    def output(self, pin: str) -> Arc:
        for outputs in self._outputs:
            if pin in outputs:
                return Arc(outputs[pin])
        raise Refused(f"{self._name}: {pin} is read, but is no part of a word of this width")

    def _widths(self, direction: str) -> tuple[int, ...]:
        def width(side: str) -> int:
            named = (w for w in (2, 4, 9, 18) if f"{direction}_WIDTH_{side}_{w}" in self._settings)
            return next(named, 1)

        widths = width("A"), width("B")
        if f"SDP_{direction}_WIDTH_36" not in self._settings:
            return widths
        # These are the only settings that Vivado is known to write beside that one.
        if widths != ((1, 18) if (direction, self._index) == ("READ", 0) else (18, 18)):
            raise Refused(f"{self._name}: no model of SDP_{direction}_WIDTH_36 with {widths}")
        return (36, 0) if direction == "READ" else (0, 36)

    def _connect(self) -> None:
        rows = (self._settings.get(name, 0) for name in CONTENT_ROWS)
        ram = BlockRam(
            ports=(self._port(0), self._port(1)),
            contents=sum(row << ROW_BITS * number for number, row in enumerate(rows)),
            delayed_write="RDADDR_COLLISION_HWCONFIG_PERFORMANCE" not in self._settings,
            place=self._name,
        )
        self._netlist.block_rams.append(ram)

    def _port(self, number: int) -> RamPort:
        pins, tracer, timing = PORTS[number], self._tracer, self._netlist.timing
        modes = [m for m in WRITE_MODES if f"WRITE_MODE_{pins.side}_{m}" in self._settings]
        if len(modes) > 1:
            raise Refused(f"{self._name}: port {pins.side} is both {' and '.join(modes)}")
        mode, arcs = modes[0] if modes else WRITE_MODES[0], {}

        def signal(pin: str) -> int:
            arcs[pin] = arc = tracer.arc(self._tile, self._wire(pin))
            if pin not in (pins.enable, pins.reset) or f"ZINV_{pin}" in self._settings:
                return arc.signal
            if arc.signal in (0, 1):
                return 1 - arc.signal
            inverted = self._netlist.new_signal()
            self._netlist.gates.append(Gate(inverted, INVERTER, (arc.signal,), self._name))
            return inverted

        width, outputs = self._write_widths[number], tuple(self._outputs[number].values())
        port = ram_port(self._netlist, self._name, pins, signal, width, mode, outputs)
        if port.enable == 0:
            return port
        if f"ZINV_{pins.clock}" not in self._settings:
            raise Refused(f"{self._name}: no model of an inverted {pins.clock}")
        for pin in (f"ADDR{pins.side}TIEHIGH{i}" for i in range(2)):
            if tracer.routing.wire_source(self._tile, self._wire(pin)) != 1:
                raise Refused(f"{self._name}: {pin} is not high")
        clock = tracer.clock(self._tile, self._wire(pins.clock))
        timing.launches += [Launch(out, self._name, clock, delays.RAM_OUTPUT) for out in outputs]
        for pin, arc in arcs.items():
            limits = next(v for start, v in delays.RAM_PINS.items() if pin.startswith(start))
            if pin.startswith("DI") and mode == "READ_FIRST":
                limits = delays.RAM_DATA_IF_READ_FIRST
            timing.captures.append(Capture(arc, self._name, pin, clock, limits))
        return port

    def _wire(self, pin: str) -> str:
        return f"BRAM_{SITES[self._index]}_{pin}"
