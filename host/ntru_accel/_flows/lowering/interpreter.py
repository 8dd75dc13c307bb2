"""Runs LLVM functions on values that are partly wires, and so builds their circuit.

Calls are followed and loops run. Where a branch depends on a wire, every arm runs, and the cells
that they changed are merged by multiplexers.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, reduce

from .arithmetic import equal
from .circuit import Circuit, constant
from .instructions import Block, Frame, Function
from .ir import Module, Reader
from .marks import Marks
from .memory import Address, Memory, Pointer, Value
from .refusal import Refusal

_MOST_LOOP_ROUNDS = 1_000_000


@dataclass
class _Arrival:
    """One way into a block. The condition and changes count from the opening branch."""

    condition: int
    changes: dict[Address, Value]
    phis: list[Value]


class Interpreter:
    def __init__(self, module: Module, circuit: Circuit, marks: Marks) -> None:
        self.module = module
        self.circuit = circuit
        self.marks = marks
        self.memory = Memory(circuit)
        self.path = 1  # The bit that says whether the present instruction runs.
        self.externals = dict(marks.externals)
        intrinsics = {"memcpy.p0": self._copy, "memmove.p0": self._copy, "memset": self._fill}
        for name, action in intrinsics.items():
            self.externals |= {f"@llvm.{name}.p0.{length}": action for length in ("i32", "i64")}
        self._function = cache(self._prepare)
        self.global_constant = cache(self._allocate_constant)
        self._calls: dict[str, str] = {}  # From each running function to where it was called.
        self._rounds = 0
        self._place = ""  # Of the present instruction.
        circuit.trail = lambda: [self._place, *self.trail()]

    def trail(self) -> list[str]:
        return list(reversed(self._calls.values()))

    def call(self, name: str, arguments: list[Value], site: str = "") -> Value:
        if name in self._calls:
            raise Refusal("recursion")
        self._calls[name] = site
        try:
            if name in self.externals:
                return self.externals[name](*arguments)
            function = self._function(name)
            frame = function.frame.copy()
            frame[: len(arguments)] = arguments
            last, _ = self._run(function.blocks, frame, 0, lambda _block: True)
            return frame[function.blocks[last].subject]
        finally:
            self._place = self._calls.pop(name)

    def _prepare(self, name: str) -> Function:
        if name not in self.module.functions:
            raise Refusal(f"a call to {name[1:]}, which has no body here")
        return Function(self, *self.module.functions[name])

    def _allocate_constant(self, name: str) -> Pointer:
        if name not in self.module.definitions:
            raise Refusal("a function pointer")
        reader = Reader(self.module, self.module.definitions[name])
        while (word := reader.take()) != "constant":
            if word in ("global", "external"):
                kind = "a mutable global or static" if word == "global" else "an undefined"
                raise Refusal(f"{kind} variable, {name[1:]}")
        shape = reader.type()
        pointer = self.memory.allocate(shape.scalars)
        pointer.target.cells = reader.initialiser(shape)
        return pointer

    def _copy(self, to: Pointer, source: Pointer, size: Value, _volatile: int) -> None:
        if not isinstance(size, int):
            raise Refusal("a copy of variable length")
        self.memory.copy(to, source, size)

    def _fill(self, to: Pointer, byte: Value, size: Value, _volatile: int) -> None:
        if not isinstance(size, int) or not isinstance(byte, int):
            raise Refusal("a fill of variable length or value")
        self.memory.fill(to, byte, size)

    def _run(
        self, blocks: list[Block], frame: Frame, index: int, may_enter: Callable[[int], bool]
    ) -> tuple[int, dict[int, int]]:
        """Run from a block until the function returns or would go where it may not.

        Returns the last block that ran, and the condition for each block that can follow it.
        """
        while True:
            block = blocks[index]
            try:
                for self._place, action in block.actions:
                    action(frame)
                self._place = block.ending
                if block.returns:
                    return index, {}
                exits = self._exits(block, frame)
                target = next(iter(exits)) if len(exits) == 1 else block.join
                if target is None:
                    raise Refusal("a branch into code that never returns")
                if target <= index:
                    self._count_round()
            except Refusal as refusal:
                refusal.trail.append(self._place)
                raise
            if not may_enter(target):
                return index, exits
            if len(exits) > 1:
                self._run_arms(blocks, frame, index, exits, target)
            elif phis := blocks[target].phis:
                for slot, value in [(slot, frame[inputs[index]]) for slot, _, inputs in phis]:
                    frame[slot] = value
            index = target

    def _run_arms(
        self, blocks: list[Block], frame: Frame, index: int, exits: dict[int, int], join: int
    ) -> None:
        """Run all paths from a branch to the block where they meet.

        The earliest waiting block goes first, so a block with several ways in, as `&&` and `||`
        make, runs once: a stream access in it stays one access.
        """
        circuit, outer_path = self.circuit, self.path
        waiting: dict[int, list[_Arrival]] = {join: []}
        condition, last_fork, earliest = 1, index, 0

        def may_enter(target: int) -> bool:
            return last_fork < target < earliest and target != join

        opening = blocks[index].ending
        self.memory.open_journal()
        while True:
            changes = self.memory.undo()
            if len(exits) > 1:
                last_fork = index
            for target, taken in exits.items():
                if target <= last_fork and target != join:
                    raise Refusal("a loop without a constant bound", [blocks[last_fork].ending])
                phis = [frame[inputs[index]] for _, _, inputs in blocks[target].phis]
                arrival = _Arrival(circuit.both(condition, taken), changes, phis)
                waiting.setdefault(target, []).append(arrival)
            index, earliest, *_ = *sorted(waiting.keys() - {join}), len(blocks), len(blocks)
            if index == len(blocks):
                break
            arrivals = waiting.pop(index)
            condition = reduce(circuit.either, (arrival.condition for arrival in arrivals))
            self.path = circuit.both(outer_path, condition)
            self._merge(blocks[index], frame, arrivals)
            index, exits = self._run(blocks, frame, index, may_enter)
        self.memory.close_journal()
        self.path, self._place = outer_path, opening
        self._merge(blocks[join], frame, waiting[join])

    def _merge(self, block: Block, frame: Frame, arrivals: list[_Arrival]) -> None:
        conditions = [arrival.condition for arrival in arrivals]
        for position, (slot, width, _) in enumerate(block.phis):
            values = [arrival.phis[position] for arrival in arrivals]
            frame[slot] = self._choose(conditions, values, width)
        for address in {address: None for arrival in arrivals for address in arrival.changes}:
            target, offset = address
            unchanged = target.cells.get(offset)
            values = [arrival.changes.get(address, unchanged) for arrival in arrivals]
            self.memory.put(
                target, offset, self._choose(conditions, values, target.scalars[offset])
            )

    def _choose(self, conditions: list[int], values: list[Value], width: int) -> Value:
        """The value whose condition holds. No two hold together."""
        result = fallback = next((value for value in values[::-1] if value is not None), None)
        for condition, value in zip(conditions[::-1], values[::-1], strict=True):
            if value != fallback:
                result = self.memory.choose(condition, value, result, width)
        return result

    def _exits(self, block: Block, frame: Frame) -> dict[int, int]:
        if block.default is None:
            raise Refusal("code whose behaviour is undefined, such as a missing return")
        subject = frame[block.subject]
        if not block.cases or type(subject) is int:
            return {block.cases.get(subject, block.default) if block.cases else block.default: 1}
        circuit = self.circuit
        exits: dict[int, int] = {}
        for value, target in block.cases.items():
            hit = equal(circuit, subject, constant(value, block.width))
            exits[target] = circuit.either(exits.get(target, 0), hit)
        missed = reduce(circuit.either, exits.values()) ^ 1
        exits[block.default] = circuit.either(exits.get(block.default, 0), missed)
        possible = {
            target: condition
            for target, condition in exits.items()
            if circuit.decide(condition, self.path) is not False
        }
        # None is possible only on a path that is never taken, where any will do.
        return possible if len(possible) > 1 else {next(iter(possible), block.default): 1}

    def _count_round(self) -> None:
        self._rounds += 1
        if self._rounds > _MOST_LOOP_ROUNDS:
            raise Refusal(f"a loop that has not ended after {_MOST_LOOP_ROUNDS:,} rounds")
