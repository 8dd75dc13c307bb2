"""A sequential circuit of AND gates and inverters, as AIGER has it: built, simulated and checked.

A literal is twice a node's number, plus 1 if it is inverted. Node 0 is false.
"""

import functools
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

from ntru_accel._tools.programs import YOSYS

FALSE, TRUE = 0, 1
_ONES = ~np.uint64(0)
_DEADLINE_SECONDS = 600


class Circuit:
    def __init__(self):
        self.size = 1
        self.inputs = []
        self.next = {}  # By latch. Each starts at 0.
        self.gates = {}  # Its two operands. A gate comes after them.
        self._known = {}

    def _node(self):
        self.size += 1
        return 2 * (self.size - 1)

    def input(self):
        self.inputs.append(literal := self._node())
        return literal

    def latch(self):
        self.next[literal := self._node()] = FALSE
        return literal

    def both(self, a, b):
        """The same operands give the same gate, so what two copies share is built once."""
        a, b = max(a, b), min(a, b)
        if b == FALSE or a == b ^ 1:
            return FALSE
        if b in (TRUE, a):
            return a
        if (a, b) not in self._known:
            self._known[a, b] = gate = self._node()
            self.gates[gate] = a, b
        return self._known[a, b]

    def all(self, literals):
        return functools.reduce(self.both, literals, TRUE)

    def any(self, literals):
        return self.all(literal ^ 1 for literal in literals) ^ 1

    def mux(self, select, a, b):
        return a if a == b else self.any([self.both(select, a), self.both(select ^ 1, b)])

    def differ(self, a, b):
        return self.mux(a, b ^ 1, b)

    def equals(self, bits, number):
        return self.all(bit ^ (~number >> place & 1) for place, bit in enumerate(bits))

    def include(self, other, leaves):
        """Copy another's gates, given a literal for its inputs and latches. Returns the mapping."""
        nodes = {FALSE: FALSE, **leaves}

        def copied(literal):
            return nodes[literal & ~1] ^ literal & 1

        for gate, operands in other.gates.items():
            nodes[gate] = self.both(*map(copied, operands))
        return copied

    def cone(self, literals):
        """The nodes that these depend on, in any clock."""
        found, waiting = {FALSE}, list(literals)
        while waiting:
            if (node := waiting.pop() & ~1) not in found:
                found.add(node)
                waiting += self.gates.get(node) or [self.next.get(node, FALSE)]
        return found

    def simulate(self, stimulus):
        """Yield each clock's values, by literal. A value has a bit for each of 64 runs.

        `stimulus()` gives those of the inputs.
        """
        depths, levels = defaultdict(int), defaultdict(list)
        for gate, (a, b) in self.gates.items():
            depths[gate] = 1 + max(depths[a & ~1], depths[b & ~1])
            levels[depths[gate]].append((gate, a, b))
        steps = [np.array(levels[depth]).T for depth in sorted(levels)]
        values = np.zeros(2 * self.size, np.uint64)
        values[1::2] = _ONES

        def put(nodes, rows):
            values[nodes], values[nodes + 1] = rows, ~rows

        inputs, (latches, nexts) = np.array(self.inputs), np.array([*self.next.items()]).T
        while True:
            put(inputs, stimulus())
            for gates, a, b in steps:
                put(gates, values[a] & values[b])
            yield values
            put(latches, values[nexts])

    def check(self, faults, command):
        """Ask the ABC in Yosys whether any of these literals can ever be 1.

        Returns "proved", "open", or else which fault it found and the inputs of each clock to it.
        """
        cone = self.cone(faults)
        inputs = [node for node in self.inputs if node in cone]
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            (folder / "miter.aig").write_bytes(self._aiger(inputs, cone, faults))
            # Yosys starts ABC only to map some logic, so it gets a gate to map, and gets it back.
            (folder / "gate.v").write_text(
                "module gate(input a, b, output y); and(y, a, b); endmodule"
            )
            (folder / "check.abc").write_text(
                f"write_blif gate.blif; read_aiger miter.aig; {command}; "
                "write_status status.txt; read_blif gate.blif\n"
            )
            script = "read_verilog gate.v; simplemap; abc -lut 2 -script check.abc"
            YOSYS.run(["-q", "-p", script], deadline=_DEADLINE_SECONDS, cwd=folder)
            head, *_, trace = (folder / "status.txt").read_text().splitlines()
        verdict, *_, fault, _ = head.split()
        if verdict != "snl_SAT":
            return {"snl_UNSAT": "proved", "snl_UNK": "open"}[verdict]
        rows = np.array(list(trace), int).reshape(-1, len(inputs)).tolist()
        return int(fault), [dict(zip(inputs, row, strict=True)) for row in rows]

    def _aiger(self, inputs, cone, outputs):
        latches, gates = (
            [node for node in kind if node in cone] for kind in (self.next, self.gates)
        )
        order = {node: 2 * place for place, node in enumerate([FALSE, *inputs, *latches, *gates])}

        def renamed(literal):
            return order[literal & ~1] | literal & 1

        head = f"aig {len(order) - 1} {len(inputs)} {len(latches)} {len(outputs)} {len(gates)}"
        literals = [*(self.next[latch] for latch in latches), *outputs]
        data = bytearray("\n".join([head, *(str(renamed(each)) for each in literals), ""]).encode())
        for gate in gates:
            low, high = sorted(map(renamed, self.gates[gate]))
            for delta in (order[gate] - high, high - low):
                rest = delta
                while rest >= 0x80:
                    data.append(rest & 0x7F | 0x80)
                    rest >>= 7
                data.append(rest)
        return bytes(data)
