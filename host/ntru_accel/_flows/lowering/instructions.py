"""Turns a function's instructions into closures over a frame, once, so that they run quickly."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from .arithmetic import sign_extend, zero_extend
from .circuit import Circuit
from .function import TextBlock, join_points, location, parameters, simplify, split_blocks
from .ir import POINTER, Module, Reader, Type, literal
from .marks import Marks
from .memory import Memory, Pointer, Value, advance, from_bits, to_bits
from .operators import BINARY, COMPARISONS, Operator, signed
from .refusal import Refusal


class Machine(Protocol):
    """What instructions need of the interpreter."""

    module: Module
    circuit: Circuit
    memory: Memory
    marks: Marks
    path: int

    def global_constant(self, name: str, /) -> Value: ...

    def call(self, name: str, arguments: list[Value], site: str) -> Value: ...


Frame = list[Value]  # Parameters first, then constants and results.
Action = Callable[[Frame], None]

_FLAGS = ("nsw", "nuw", "nusw", "exact", "disjoint", "nneg", "inbounds")
_FLOATING = ("fadd", "fsub", "fmul", "fdiv", "frem", "fneg", "fcmp", "sitofp", "uitofp")
_CASTS = ("ptrtoint", "inttoptr", "bitcast")


@dataclass
class Block:
    """Ends by returning slot `subject`, or by going where its value leads in `cases`."""

    ending: str  # The location of its last instruction.
    actions: list[tuple[str, Action]] = field(default_factory=list)  # With their locations.
    phis: list[tuple[int, int, dict[int, int]]] = field(default_factory=list)  # slot, width, inputs
    returns: bool = False
    subject: int = 0
    width: int = 1
    cases: dict[int, int] = field(default_factory=dict)
    default: int | None = None
    join: int | None = None


class Function:
    def __init__(self, machine: Machine, head: str, body: str) -> None:
        self._machine = machine
        self._slots = {name: slot for slot, name in enumerate(parameters(head))}
        self.frame: Frame = [None] * (len(self._slots) + 1)  # Slot 0 exists even if it is unused.
        self._allocated: set[int] = set()
        texts = split_blocks(head, body)
        machine.marks.read(head, texts)
        simplify(head, texts)
        self._labels = {f"%{text.label}": index for index, text in enumerate(texts)}
        self._impossible = {index for index, text in enumerate(texts) if text.is_impossible}
        self.blocks = [self._block(text) for text in texts]
        joins = join_points(
            [
                [] if block.default is None else [block.default, *block.cases.values()]
                for block in self.blocks
            ],
            [index for index, block in enumerate(self.blocks) if block.returns],
        )
        for block, join in zip(self.blocks, joins, strict=True):
            block.join = join

    def _block(self, text: TextBlock) -> Block:
        block = Block(location(text.lines[-1]))
        for line in text.lines:
            action: Action | None
            try:
                action = self._instruction(Reader(self._machine.module, line), block)
            except Refusal as refusal:
                action = _refuse(str(refusal))  # Code that never runs may hold anything.
            if action:
                # An allocation has no line of its own.
                place = location(line) or next(filter(None, map(location, text.lines)), "")
                block.actions.append((place, action))
        return block

    def _instruction(self, reader: Reader, block: Block) -> Action | None:
        result = self._slot(reader.take() if reader.peek().startswith("%") else "unused")
        reader.accept("=")
        opcode = reader.take()
        if reader.accept("volatile", "atomic"):
            raise Refusal("a volatile or atomic access")
        reader.skip(*_FLAGS)
        if opcode in BINARY:
            return self._binary(reader, result, BINARY[opcode])
        match opcode:
            case "icmp":
                return self._binary(reader, result, COMPARISONS[reader.take()])
            case "trunc" | "zext" | "sext":
                return self._resize(reader, result, keep_sign=opcode == "sext")
            case "select":
                return self._select(reader, result)
            case "alloca":
                return self._allocate(reader, result)
            case "#dbg_declare":
                return self._declare(reader)
            case "load":
                return self._load(reader, result)
            case "store":
                return self._store(reader)
            case "getelementptr":
                return self._element(reader, result)
            case "call":
                return self._call(reader, result)
            case "phi":
                self._phi(reader, result, block)
            case "br" | "switch":
                self._branch(reader, block)
            case "ret":
                if not reader.accept("void"):
                    block.subject, _ = self._typed(reader)
                block.returns = True
            case "unreachable" | "#dbg_label":
                pass
            case _ if opcode in _FLOATING:
                raise Refusal("floating point")
            case _:
                raise Refusal("a pointer cast" if opcode in _CASTS else f"LLVM's '{opcode}'")
        return None

    def _slot(self, name: str) -> int:
        if name not in self._slots:
            self._slots[name] = self._constant(None)
        return self._slots[name]

    def _constant(self, value: Value) -> int:
        self.frame.append(value)
        return len(self.frame) - 1

    def _operand(self, reader: Reader, width: int) -> int:
        token = reader.take()
        if token.startswith("%"):
            return self._slot(token)
        if token.startswith("@"):
            return self._constant(self._machine.global_constant(token))
        if token == "getelementptr":
            reader.skip(*_FLAGS, "(")
            slot = self._constant(None)
            self._element(reader, slot)(self.frame)
            reader.expect(")")
            return slot
        return self._constant(literal(token, width))

    def _typed(self, reader: Reader) -> tuple[int, int]:
        """The slot and width of the next operand."""
        reader.accept(",")
        width = reader.width()
        return self._operand(reader, width), width

    def _binary(self, reader: Reader, result: int, operator: Operator) -> Action:
        left, width = self._typed(reader)
        reader.expect(",")
        right = self._operand(reader, width)
        fold, build = operator
        circuit, mask = self._machine.circuit, (1 << width) - 1

        def on_integers(frame: Frame) -> None:
            a, b = frame[left], frame[right]
            if type(a) is int and type(b) is int:
                frame[result] = fold(a, b, width) & mask
            else:
                frame[result] = from_bits(build(circuit, to_bits(a, width), to_bits(b, width)))

        def on_pointers(frame: Frame) -> None:
            a, b = frame[left], frame[right]
            if type(a) is not Pointer or type(b) is not Pointer or a.target is not b.target:
                raise Refusal("a comparison of pointers that are not into one fixed array")
            frame[result] = int(fold(a.offset, b.offset, 32))

        return on_pointers if width == POINTER else on_integers

    def _resize(self, reader: Reader, result: int, keep_sign: bool) -> Action:
        source, old = self._typed(reader)
        reader.expect("to")
        new = reader.width()
        extend, mask = sign_extend if keep_sign else zero_extend, (1 << new) - 1

        def resize(frame: Frame) -> None:
            value = frame[source]
            if type(value) is int:
                frame[result] = (signed(value, old) if keep_sign else value) & mask
            else:
                word = extend(value, new)
                frame[result] = word if new > old else from_bits(word)

        return resize

    def _select(self, reader: Reader, result: int) -> Action:
        (condition, _), (a, width), (b, _) = (self._typed(reader) for _ in range(3))
        choose = self._machine.memory.choose

        def select(frame: Frame) -> None:
            value = frame[condition]
            if type(value) is int:
                frame[result] = frame[a if value else b]
            else:
                frame[result] = choose(value[0], frame[a], frame[b], width)

        return select

    def _allocate(self, reader: Reader, result: int) -> Action:
        scalars, allocate = reader.type().scalars, self._machine.memory.allocate
        if reader.has_operand() and reader.peek() != "align":
            raise Refusal("an array of variable length")
        self._allocated.add(result)

        def action(frame: Frame) -> None:
            frame[result] = allocate(scalars)

        return action

    def _declare(self, reader: Reader) -> Action | None:
        reader.expect("(")
        variable, _ = self._typed(reader)
        if variable not in self._allocated:  # The caller's place for the result, for instance.
            return None
        memory = self._machine.memory

        def forget(frame: Frame) -> None:
            target = frame[variable].target
            for offset in list(target.cells):
                memory.put(target, offset, None)

        return forget

    def _load(self, reader: Reader, result: int) -> Action:
        width = reader.width()
        address, _ = self._typed(reader)
        machine = self._machine
        load, assume = machine.memory.load, machine.circuit.assume

        def action(frame: Frame) -> None:
            value = load(frame[address], width)
            if value is None:
                raise Refusal("the use of an uninitialised value")
            if type(value) is tuple and machine.path != 1:
                value = from_bits(assume(value, machine.path))
            frame[result] = value

        return action

    def _store(self, reader: Reader) -> Action:
        (value, width), (address, _) = self._typed(reader), self._typed(reader)
        store = self._machine.memory.store
        return lambda frame: store(frame[address], frame[value], width)

    def _element(self, reader: Reader, result: int) -> Action:
        inner = reader.type()
        base, _ = self._typed(reader)
        fixed = 0
        # (slot, width, stride, count). The first index steps over whole objects, without a count.
        indices: list[tuple[int, int, int, int | None]] = [(*self._typed(reader), inner.size, None)]
        while reader.has_operand():
            slot, width = self._typed(reader)
            if inner.element:
                indices.append((slot, width, inner.element.size, inner.count))
                inner = inner.element
            else:
                start, inner = inner.members[self.frame[slot]]
                fixed += start
        indices = [index for index in indices if self.frame[index[0]] != 0]

        def element(frame: Frame) -> None:
            distance = fixed
            for slot, width, stride, count in indices:
                if type(frame[slot]) is not int:
                    raise Refusal("a variable array index")
                index = signed(frame[slot], width)
                if count is not None and not 0 <= index < count:
                    raise Refusal(f"an index out of range: {index} in an array of {count}")
                distance += index * stride
            frame[result] = advance(frame[base], distance) if distance else frame[base]

        return element

    def _call(self, reader: Reader, result: int) -> Action:
        reader.attributes()
        if not reader.accept("void"):
            reader.width()
        callee = reader.take()
        if not callee.startswith("@"):
            raise Refusal("a virtual or variadic call, inline assembly or a function pointer")
        reader.expect("(")
        slots: list[int] = []
        copies: list[tuple[int, Type]] = []
        while not reader.accept(")"):
            width = reader.width()
            if copied := reader.attributes():
                copies.append((len(slots), copied))
            slots.append(self._operand(reader, width))
            reader.accept(",")
        while reader.peek() and not reader.accept("!dbg"):
            reader.take()
        site, machine = reader.peek(), self._machine

        def call(frame: Frame) -> None:
            arguments = [frame[slot] for slot in slots]
            for position, copied in copies:
                copy = machine.memory.allocate(copied.scalars)
                machine.memory.copy(copy, arguments[position], copied.size)
                arguments[position] = copy
            frame[result] = machine.call(callee, arguments, site)

        return call

    def _phi(self, reader: Reader, result: int, block: Block) -> None:
        width, inputs = reader.width(), {}
        while reader.accept("["):
            slot = self._operand(reader, width)
            reader.expect(",")
            inputs[self._labels[reader.take()]] = slot
            reader.skip("]", ",")
        block.phis.append((result, width, inputs))

    def _branch(self, reader: Reader, block: Block) -> None:
        def target() -> int:
            reader.skip(",", "label")
            return self._labels[reader.take()]

        if reader.peek() != "label":
            block.subject, block.width = self._typed(reader)
        default, cases = target(), {}
        if reader.accept("["):
            while not reader.accept("]"):
                width = reader.width()
                value = literal(reader.take(), width)
                cases[value] = target()
        elif reader.has_operand():
            cases, default = {1: default}, target()
        cases = {value: to for value, to in cases.items() if to not in self._impossible}
        if cases and default in self._impossible:
            _, default = cases.popitem()
        block.cases, block.default = cases, default


def _refuse(construct: str) -> Action:
    def refuse(frame: Frame) -> None:
        raise Refusal(construct)

    return refuse
