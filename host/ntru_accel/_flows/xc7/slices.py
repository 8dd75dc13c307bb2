"""The model of a slice: its LUTs, LUT RAM, wide multiplexers, carry chain and flip-flops.

The 7 Series CLB User Guide, UG474, has the diagram. A letter from A to D names a row of it.
"""

from __future__ import annotations

import functools

from . import delays
from .database import Tile
from .delays import Arc, Capture, Launch, Limits
from .netlist import MULTIPLEXER, XOR, FlipFlop, LutRam, Refused
from .tables import rewired
from .tracing import Tracer

_ROWS = "ABCD"
_LOW_HALF = 0xFFFFFFFF


class Slice:
    def __init__(self, tracer: Tracer, tile: Tile, index: int) -> None:
        self._tracer, self._netlist, self._tile = tracer, tracer.netlist, tile
        self._name = tile.site("SLICE", index)
        kind, self._pins = tracer.routing.wiring.sites(tile.kind)[index]
        prefix = f"{kind}_X{index}."
        self._settings = {
            name.removeprefix(prefix): value
            for name, value in tracer.routing.settings[tile.name].items()
            if name.startswith(prefix)
        }
        self._signals: dict[tuple[str, str], int] = {}

    def output(self, pin: str) -> Arc:
        if pin == "COUT":
            return self._element("D", "CY")
        row = pin[0]
        if pin[1:] == "MUX":
            chosen = self._choice(f"{row}OUTMUX").replace(f"{row}5Q", "5Q")
            is_last_carry = (row, chosen) == ("D", "CY")
            ns = delays.LAST_CARRY_TO_MUX if is_last_carry else delays.TO_OUTPUT_MUX
            return self._element(row, chosen, ns)
        return self._element(row, pin[1:] or "O6")

    def _element(self, row: str, element: str, ns: float = 0.0) -> Arc:
        """The output of O5, O6, F7, F8, CY, XOR, Q or 5Q, as the database names them."""
        if (row, element) not in self._signals:
            signal = self._signals[row, element] = self._netlist.new_signal()
            self._tracer.later(functools.partial(self._connect, signal, row, element))
        return Arc(self._signals[row, element], None, ns)

    def _connect(self, signal: int, row: str, element: str) -> None:
        place = f"{self._name}/{row}{element}"
        if element in ("O5", "O6"):
            is_ram = f"{row}LUT.RAM" in self._settings
            (self._lut_ram if is_ram else self._lut)(signal, row, int(element[1]))
        elif element in ("Q", "5Q"):
            self._flip_flop(signal, row, f"{row}{element[:-1]}FF")
        elif element in ("F7", "F8"):
            rows, arm = ("CA", "F7") if element == "F8" else ({"A": "BA", "C": "DC"}[row], "O6")
            arcs = [self._element(other, arm, delays.WIDE_MUX_DATA) for other in rows]
            select = self._pin(f"{row}X", delays.WIDE_MUX_SELECT)
            self._tracer.gate(signal, MULTIPLEXER, [*arcs, select], place)
        elif element == "XOR":
            carry = self._carry_into(row).later(delays.CARRY_TO_SUM[_ROWS.index(row)])
            select = self._element(row, "O6", delays.SELECT_TO_SUM)
            self._tracer.gate(signal, XOR, [carry, select], place)
        elif element == "CY":
            from_lut = f"CARRY4.{row}CY0" in self._settings
            generate = self._element(row, "O5") if from_lut else self._pin(f"{row}X")
            arcs = [
                generate.later(delays.CARRY_GENERATE),
                self._carry_into(row).later(delays.CARRY_THROUGH),
                self._element(row, "O6", delays.CARRY_SELECT),
            ]
            self._tracer.gate(signal, MULTIPLEXER, arcs, place)
        else:
            raise Refused(f"{self._name}: no model of {element}")

    def _carry_into(self, row: str) -> Arc:
        if row != "A":
            return self._element(_ROWS[_ROWS.index(row) - 1], "CY")
        start = self._choice("PRECYINIT", "C0")
        if start in ("C0", "C1"):
            return Arc(int(start[1]))
        return self._pin(start, delays.CARRY_START if start == "AX" else 0.0)

    def _lut(self, signal: int, row: str, size: int) -> None:
        # The router leaves other signals, or none, on pins that the table does not depend on.
        names = [f"{row}{number + 1}" for number in range(size)]
        sources = [self._tracer.routing.wire_source(self._tile, self._pins[n][0]) for n in names]
        pins = tuple([s if s in (0, 1) else 2 + 2 * i for i, s in enumerate(sources)])
        table, kept = rewired(self._settings.get(f"{row}LUT.INIT", 0), pins)
        arcs = [self._pin(names[i], delays.LUT6 if size == 6 else delays.LUT5) for i in kept]
        self._tracer.gate(signal, table, arcs, f"{self._name}/{row}{size}LUT")

    def _lut_ram(self, signal: int, row: str, size: int) -> None:
        """64 bits behind O6; or, if small, the lower 32 behind O5 and the upper behind O6."""
        settings, place = self._settings, f"{self._name}/{row}{size}LUT"
        small, contents = f"{row}LUT.SMALL" in settings, settings.get(f"{row}LUT.INIT", 0)
        tied = {"D6", f"{row}6"} if size == 6 else {"D6"}
        halves_are_fixed = all(self._pin(name).signal == 1 for name in tied) if small else size == 6
        if not halves_are_fixed or "DLUT.RAM" not in settings:
            raise Refused(f"{place}: no model of this LUT RAM, which is no RAM32M or RAM64M")
        if small:
            contents = contents >> 32 if size == 6 else contents & _LOW_HALF
        if small and size == 6:
            data = self._pin(f"{row}X")
        else:
            choices = {"A": "AB", "B": "B", "C": "C", "D": ""}[row]
            own = next((r for r in choices if f"{r}LUT.DI1MUX.{r}I" in settings), "D")
            data = self._pin(f"{own}I", delays.LUT_RAM_SHARED_DATA if own != row else 0.0)
        enable = self._pin("CE" if "WEMUX.CE" in settings else "WE")
        bits = range(6 - small)
        address = [
            self._capture(self._pin(f"D{i + 1}"), place, f"WA{i + 1}", delays.LUT_RAM_ADDRESS[i])
            for i in bits
        ]
        self._capture(enable, place, "WE", delays.LUT_RAM_ENABLE)
        self._capture(data, place, "DI", delays.LUT_RAM_DATA)
        rams = self._netlist.lut_rams
        rams.append(LutRam(contents, enable.signal, tuple(address), data.signal, place))
        reads = [self._pin(f"{row}{i + 1}", delays.LUT5) for i in bits]
        self._tracer.gate(signal, contents, reads, place, len(rams) - 1)
        self._launch(signal, place, delays.LUT_RAM_OUTPUT)

    def _flip_flop(self, q: int, row: str, name: str) -> None:
        settings, place = self._settings, f"{self._name}/{name}"
        chosen = self._choice(f"{name}MUX")
        if chosen in ("IN_B", f"{row}X"):
            data = self._pin(f"{row}X", delays.BYPASS_TO_FLIP_FLOP)
        elif (row, chosen) == ("D", "CY"):
            data = self._element(row, chosen, delays.LAST_CARRY_TO_MUX)
        else:
            data = self._element(row, chosen.replace("IN_A", "O5"), delays.LOGIC_TO_FLIP_FLOP)
        enable = self._pin("CE") if "CEUSEDMUX" in settings else Arc(1)
        reset = self._pin("SR") if "SRUSEDMUX" in settings else Arc(0)
        if reset.signal != 0 and "FFSYNC" not in settings:
            raise Refused(f"{place}: no model of an asynchronous reset")
        flip_flop = FlipFlop(
            q,
            self._capture(data, place, "D", delays.FLIP_FLOP_DATA),
            self._capture(enable, place, "CE", delays.FLIP_FLOP_ENABLE),
            self._capture(reset, place, "SR", delays.FLIP_FLOP_RESET),
            reset_value=int(f"{name}.ZRST" not in settings),
            initial=int(f"{name}.ZINI" not in settings),
            place=place,
        )
        self._netlist.flip_flops.append(flip_flop)
        self._launch(q, place, delays.FLIP_FLOP_OUTPUT)

    def _pin(self, name: str, ns: float = 0.0) -> Arc:
        wire, pin_ns = self._pins[name]
        return self._tracer.arc(self._tile, wire, pin_ns + ns)

    @functools.cached_property
    def _clock(self) -> int:
        return self._tracer.clock(self._tile, self._pins["CLK"][0])

    def _launch(self, signal: int, place: str, ns: float) -> None:
        self._netlist.timing.launches.append(Launch(signal, place, self._clock, ns))

    def _capture(self, arc: Arc, place: str, pin: str, limits: Limits) -> int:
        self._netlist.timing.captures.append(Capture(arc, place, pin, self._clock, limits))
        return arc.signal

    def _choice(self, mux: str, default: str | None = None) -> str:
        """`default` is the choice that has no set bit."""
        prefix = f"{mux}."
        chosen = [name.removeprefix(prefix) for name in self._settings if name.startswith(prefix)]
        if not chosen and default:
            return default
        if len(chosen) != 1:
            raise Refused(f"{self._name}/{mux} selects {' and '.join(chosen) or 'nothing'}")
        return chosen[0]
