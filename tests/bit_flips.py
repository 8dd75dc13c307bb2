"""Flips bits of a real bitstream, for the tests and the benchmark of the proof.

Whether a flip changes the logic is decided without the proof. For a LUT or a rerouted wire, a
simulation must find a state in which some register or memory gets another input. A broken route
must be one that carries a signal. A setting must be one that the cell in Yosys's netlist uses.
The frames' check bits are not consulted, as they would refuse every flip at once.
"""

import functools
import json
import random
from typing import NamedTuple

from ntru_accel._flows.xc7 import bitfile, proof, toolchain
from ntru_accel._flows.xc7.database import open_database
from ntru_accel._flows.xc7.features import decode
from ntru_accel._flows.xc7.netlist import Refused
from ntru_accel._flows.xc7.rebuild import rebuild_frames
from ntru_accel._flows.xc7.routing import Routing

PART = "xc7z020clg400-1"
KINDS = ("LUT", "broken route", "rerouted wire", "block RAM setting", "flip-flop setting")
STATES, MOST_FLIPS = 4096, 1000


def top_module(path):
    modules = json.loads(path.read_bytes())["modules"].values()
    return next(module for module in modules if "top" in module["attributes"])


class Flip(NamedTuple):
    feature: str
    changes_logic: bool
    refused_by: str | None  # "reading" or "proof"
    message: str


class Build:
    def __init__(self, bitstream, netlist, placement):
        self.database = open_database(toolchain.installed().database, PART)
        self.data = bitstream.read_bytes()
        self.frames = bitfile.check(self.data, bitstream.name, PART)
        self.module = top_module(netlist)
        self.placement = proof.placement_of(top_module(placement), self.database)
        self.rebuilt = rebuild_frames(self.frames, self.database)
        self.tiles = {site: tile for tile in self.database.tiles.values() for site in tile.sites}

    def feature(self, place, name):
        """The tile and the feature, for a setting of the slice or block RAM at `place`."""
        site = place.partition("/")[0]
        tile, kind = self.tiles[site], site.partition("_")[0]
        index = int(tile.site(kind, 1) == site)
        if kind == "RAMB18":
            return tile.name, f"RAMB18_Y{index}.{name}"
        letter = "M" if tile.kind.startswith("CLBLM") and index == 0 else "L"
        return tile.name, f"SLICE{letter}_X{index}.{name}"

    def flipped(self, bits):
        frames = self.frames.copy()
        for address, position, _ in bits:
            frames[self.database.frame_rows[address], position // 32] ^= 1 << position % 32
        return frames

    def toggled(self, tile, name):
        """The frames with the ones of a feature inverted."""
        return self.flipped(self._ones(tile, name))

    def prove(self, frames):
        return proof.prove(rebuild_frames(frames, self.database), self.module, self.placement)

    def flips(self, kind, seed):
        """Random flips of one kind. Some of those in LUTs change nothing."""
        dice = random.Random(f"{kind} {seed}")
        choosers = (self._lut, self._break, self._reroute, self._ram, self._flip_flop)
        for _ in range(MOST_FLIPS):
            tile, name, bits, changes_logic = choosers[KINDS.index(kind)](dice)
            bits = bits or [dice.choice(self.database.feature_bits(tile, name))]
            stage, message = "reading", ""
            try:
                netlist = rebuild_frames(self.flipped(bits), self.database)
                if changes_logic is None:
                    changes_logic = self._differs(netlist)
                stage = "proof"
                proof.prove(netlist, self.module, self.placement)
                stage = None
            except Refused as refusal:
                message = str(refusal)
            if changes_logic is not None:  # What cannot be rebuilt cannot be simulated.
                yield Flip(f"{tile}.{name}", changes_logic, stage, message)

    def _lut(self, dice):
        luts = [g for g in self.rebuilt.gates if g.place.endswith("LUT") and g.lut_ram is None]
        place = dice.choice(luts).place
        letter, size = place[-5], int(place[-4])
        tile, name = self.feature(place, f"{letter}LUT.INIT")
        here, row = self.database.tiles[tile], dice.randrange(1 << size)
        pins = self._routing.wiring.sites(here.kind)[int(name.partition(".")[0][-1])][1]
        for i in range(size):  # Most rows of a small LUT are cut off by its constant pins.
            if (tied := self._routing.wire_source(here, pins[f"{letter}{i + 1}"][0])) in (0, 1):
                row = row & ~(1 << i) | tied << i
        return tile, f"{name}[{row}]", None, None

    def _break(self, dice):
        return *dice.choice(self._live_switches), None, True

    def _reroute(self, dice):
        """A multiplexer takes a wire with another driver. That needs two flips or more."""
        routing, database = self._routing, self.database
        for tile, name in dice.sample(self._live_switches, 1000):
            here, (end, start) = database.tiles[tile], name.split(".")
            for other in database.segbits(here.kind):
                if other.startswith(f"{end}."):
                    source = routing.wire_source(here, other.split(".")[1])
                    if source > 1 and source != routing.wire_source(here, start):
                        ones = set(self._ones(tile, name)) ^ set(self._ones(tile, other))
                        return tile, name, list(ones), None
        raise AssertionError("no wire can be rerouted")

    def _ones(self, tile, name):
        return [bit for bit in self.database.feature_bits(tile, name) if bit.value]

    def _ram(self, dice):
        place = dice.choice(self.rebuilt.block_rams).place
        cell = self.module["cells"][self.placement[place]]
        names = ["IN_USE"]
        for side, clock, enable, reset in (
            ("A", "CLKARDCLK", "ENARDEN", "RSTRAMARSTRAM"),
            ("B", "CLKBWRCLK", "ENBWREN", "RSTRAMB"),
        ):
            for way in ("READ", "WRITE"):
                if width := int(cell["parameters"][f"{way}_WIDTH_{side}"], 2):
                    whole = f"SDP_{way}_WIDTH_36" if width == 36 else f"{way}_WIDTH_{side}_{width}"
                    names += [whole, f"ZINV_{clock}", f"ZINV_{enable}"]
                    names += [f"DO{side}_REG", f"ZINV_{reset}"] if way == "READ" else []
        return *self.feature(place, dice.choice(names)), None, True

    def _flip_flop(self, dice):
        place = dice.choice(self.rebuilt.flip_flops).place
        cell, element = self.module["cells"][self.placement[place]], place.partition("/")[2]
        pins = cell["connections"]
        names = ["CLKINV", "LATCH"]
        names += [f"{element}.ZINI"] if cell["parameters"]["INIT"] != "x" else []
        names += ["CEUSEDMUX"] if pins["CE"] != ["1"] else []
        if pins.get("R", pins.get("S")) != ["0"]:
            names += [f"{element}.ZRST", "FFSYNC", "SRUSEDMUX"]
        return *self.feature(place, dice.choice(names)), None, True

    @functools.cached_property
    def _routing(self):
        return Routing(decode(self.frames, self.database), self.database)

    @functools.cached_property
    def _live_switches(self):
        """The switches on the way to a pin that matters, from a signal that varies."""
        timing, features = self.rebuilt.timing, decode(self.frames, self.database)
        routing = Routing(features, self.database)  # It must have traced nothing else.
        arcs = [capture.arc for capture in timing.captures]
        arcs += [arc for inputs in timing.arcs.values() for arc in inputs]
        values = simulate(self.rebuilt)[0]
        for arc in arcs:
            if arc.node is not None and values[arc.signal] not in (0, values[1]):
                routing.source(arc.node)
        traced = routing.delays()
        return [
            (tile.name, name)
            for found in features
            if found.kind in ("INT_L", "INT_R")
            for number, feature in zip(found.tile, found.feature, strict=True)
            for tile, name in [(found.tiles[number], found.names[feature])]
            if routing.wiring.node(tile, name.split(".")[0]) in traced
        ]

    @functools.cached_property
    def _ends(self):
        return simulate(self.rebuilt)[1]

    def _differs(self, netlist):
        ends = simulate(netlist)[1]
        return any(ends[place] != self._ends[place] for place in ends.keys() & self._ends.keys())


@functools.cache
def _noise(name):
    return random.Random(name).getrandbits(STATES)


def simulate(netlist):
    """Each signal, and what each register, memory and pin receives, in many random states at once.

    Bit i of a number belongs to state i. Places seed the states, so two netlists share them.
    """
    values = {0: 0, 1: (1 << STATES) - 1}
    values |= {signal: _noise(pin) for pin, signal in netlist.ps_outputs.items()}
    values |= {each.q: _noise(each.place) for each in netlist.flip_flops}
    for ram in netlist.block_rams:
        outputs = enumerate(ram.ports[0].outputs + ram.ports[1].outputs)
        values |= {signal: _noise(f"{ram.place} {bit}") for bit, signal in outputs}

    def choose(select, low, high):
        return low ^ (low ^ high) & values[select]

    for gate in netlist.gates:
        table = gate.table if gate.lut_ram is None else _noise(gate.place)
        rows = [values[table >> row & 1] for row in range(1 << len(gate.inputs))]
        for signal in gate.inputs:
            rows = [choose(signal, *rows[i : i + 2]) for i in range(0, len(rows), 2)]
        values[gate.output] = rows[0]

    def gated(enable, *signals):
        return [values[enable] & values[signal] for signal in (enable, *signals)]

    ends = {pin: values[signal] for pin, signal in netlist.ps_inputs.items()}
    for each in netlist.flip_flops:
        kept = choose(each.enable, values[each.q], values[each.d])
        ends[each.place] = choose(each.reset, kept, values[each.reset_value])
    for each in netlist.lut_rams:
        ends[each.place] = gated(each.enable, *each.address, each.data)
    for ram in netlist.block_rams:
        for side, port in enumerate(ram.ports):
            if widths := [len(word) for word in (port.data, port.outputs) if word]:
                address = port.address[min(widths).bit_length() - 1 :]
                pins = (port.reset, *address, *port.write_enables, *port.data)
                ends[ram.place, side] = gated(port.enable, *pins)
    return values, ends
