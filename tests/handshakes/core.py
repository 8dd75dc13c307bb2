"""The part of a kernel's Verilog on which its handshakes depend, as Yosys reads it."""

import functools
import itertools
import json
import re
import tempfile
from pathlib import Path

from handshakes.circuit import FALSE, TRUE, Circuit
from ntru_accel._flows.verilog import TOP
from ntru_accel._tools.programs import YOSYS

# Memories stay whole, since most of their bits reach no handshake.
_SCRIPT = (
    f"read_verilog core.v; hierarchy -top {TOP}; proc -norom; memory_collect; setundef -zero; "
    "opt_expr; opt_clean; techmap; opt_expr; opt_clean; rename -wire t:$_DFF_P_; "
    f"flatten -noscopeinfo; hierarchy -top {TOP}; write_json core.json"
)
_DEADLINE_SECONDS = 1800


class Core(Circuit):
    """It follows each handshake back, bit by bit. What it never meets cannot change one."""

    def __init__(self, sources, zero=None):
        """`zero` names a register that is assumed to hold nothing else."""
        super().__init__()
        self._zero = zero
        module = _gates_of(sources)
        self.ports, self.names = {}, {}  # The input ports' literals, and each latch's name.
        self._literals, self._waiting = {"0": FALSE, "1": TRUE}, []
        self._drivers = {
            net: (name, cell, place)
            for name, cell in module["cells"].items()
            for pin in ("Y", "Q", "RD_DATA")
            for place, net in enumerate(cell["connections"].get(pin, ()))
        }
        nets = {name: port["bits"] for name, port in module["ports"].items()}
        for name, port in module["ports"].items():
            if port["direction"] == "input":
                self.ports[name] = [self.input() for _ in port["bits"]]
                self._literals |= zip(port["bits"], self.ports[name], strict=True)

        self.handshakes = {
            name: self._read(nets[name][0])
            for name in ("commands_ready", "result_count_ready", "results_valid", "done")
        }
        end = self._read(nets["results_data"][-1])
        self.handshakes["the results' end flag"] = self.both(self.handshakes["results_valid"], end)
        while self._waiting:
            latch, find_next = self._waiting.pop()
            self.next[latch] = find_next()

    def register(self, name):
        """The latches of those of its bits that count, by their places."""
        pattern = re.compile(rf"{re.escape(name)}(?:\[(\d+)\])?")
        matches = {latch: pattern.fullmatch(each) for latch, each in self.names.items()}
        bits = {int(match[1] or 0): latch for latch, match in matches.items() if match}
        assert bits, f"no handshake depends on a register {name}"
        return bits

    def _read(self, net):
        if net not in self._literals:
            self._literals[net] = self._build(*self._drivers[net])
        return self._literals[net]

    def _named_latch(self, name, find_next):
        self.names[latch := self.latch()] = name
        self._waiting.append((latch, lambda: find_next(latch)))
        return latch

    def _build(self, name, cell, place):
        kind, pins = cell["type"], cell["connections"]
        if kind == "$mem_v2":
            return self._memory_bit(name, cell, place)
        if kind == "$_DFF_P_":
            register = name.partition("$")[0]
            if register.partition("[")[0] == self._zero:
                return FALSE
            return self._named_latch(register, lambda _: self._read(pins["D"][0]))
        operands = [self._read(pins[pin][0]) for pin in "SBA" if pin in pins]
        return {
            "$_NOT_": lambda a: a ^ 1,
            "$_AND_": self.both,
            "$_OR_": lambda a, b: self.any([a, b]),
            "$_XOR_": self.differ,
            "$_MUX_": self.mux,
        }[kind](*operands)

    def _memory_bit(self, name, cell, bit):
        """One column of a memory. A row beyond its last reads as zero."""
        pins = cell["connections"]
        rows, width, reads, writes, registered = (
            int(cell["parameters"][key], 2)
            for key in ("SIZE", "WIDTH", "RD_PORTS", "WR_PORTS", "RD_CLK_ENABLE")
        )
        assert (reads, registered) == (1, 0), name
        assert writes <= 1, name

        def written(row, latch):
            hit = self.equals(map(self._read, pins["WR_ADDR"]), row)
            enable = self.both(hit, self._read(pins["WR_EN"][bit]))
            return self.mux(enable, self._read(pins["WR_DATA"][bit]), latch)

        if writes:
            column = [
                self._named_latch(f"{name}[{row}][{bit}]", functools.partial(written, row))
                for row in range(rows)
            ]
        else:
            column = [int(digit == "1") for digit in cell["parameters"]["INIT"][::-1][bit::width]]
        for select in map(self._read, pins["RD_ADDR"]):
            pairs = itertools.zip_longest(column[::2], column[1::2], fillvalue=FALSE)
            column = [self.mux(select, odd, even) for even, odd in pairs]
        return column[0]


def _gates_of(sources):
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "core.v").write_bytes(b"".join(path.read_bytes() for path in sources))
        YOSYS.run(["-q", "-p", _SCRIPT], deadline=_DEADLINE_SECONDS, cwd=Path(scratch))
        return json.loads(Path(scratch, "core.json").read_text())["modules"][TOP]
