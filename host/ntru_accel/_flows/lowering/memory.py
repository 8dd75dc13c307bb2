"""The interpreter's values, and objects made of typed scalar cells.

A value is an unsigned `int` if it is known while lowering and `Bits` if it is not, or a pointer.
None is the content of a cell that nothing has written.
"""

from __future__ import annotations

import bisect
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from .circuit import Bits, Circuit, as_integer, constant
from .ir import POINTER, scalar_size
from .refusal import Refusal

Value = Any  # LLVM has checked the types, and narrowing a union at each use would slow every step.


class Object:
    __slots__ = ("born", "cells", "offsets", "scalars")

    def __init__(self, scalars: dict[int, int], born: int) -> None:
        self.scalars = scalars
        self.born = born
        self.cells: dict[int, Value] = {}
        self.offsets: list[int] | None = None

    def span(self, start: int, size: int) -> list[int]:
        """The offsets of the cells in a range of bytes, which must not cut one."""
        if self.offsets is None:
            self.offsets = sorted(self.scalars)
        first, last = (bisect.bisect_left(self.offsets, at) for at in (start, start + size))
        for after, edge in ((first, start), (last, start + size)):
            if after:
                before = self.offsets[after - 1]
                if before + scalar_size(self.scalars[before]) > edge:
                    raise Refusal("a pointer cast")
        if start < 0 or (size and self.offsets and start > self.offsets[-1]):
            raise Refusal("an index out of range")
        return self.offsets[first:last]


@dataclass(slots=True)
class Pointer:
    target: Object
    offset: int = 0


@dataclass(slots=True)
class Choice:
    """`select ? a : b` of two pointers."""

    select: int
    a: Pointer | Choice
    b: Pointer | Choice


Address = tuple[Object, int]


def to_bits(value: int | Bits, width: int) -> Bits:
    return constant(value, width) if isinstance(value, int) else value


def from_bits(word: Bits) -> int | Bits:
    value = as_integer(word)
    return word if value is None else value


def advance(pointer: Pointer | Choice, distance: int) -> Pointer | Choice:
    if isinstance(pointer, Pointer):
        return Pointer(pointer.target, pointer.offset + distance)
    return Choice(pointer.select, advance(pointer.a, distance), advance(pointer.b, distance))


class Memory:
    """Loads and stores, with a journal from which the arm of a branch can be undone."""

    def __init__(self, circuit: Circuit) -> None:
        self._circuit = circuit
        self._journal: dict[Address, Value] = {}  # What cells held when the journal was opened.
        self._opened = 0  # Objects born since then die before the journal closes.
        self._time = 0
        self._outer: list[tuple[dict[Address, Value], int]] = []

    def allocate(self, scalars: dict[int, int]) -> Pointer:
        return Pointer(Object(scalars, self._time))

    def choose(self, select: int, a: Value, b: Value, width: int) -> Value:
        """`select ? a : b`. An unwritten cell may hold anything, so it holds the other value."""
        if a is None or a == b:
            return b
        if b is None:
            return a
        if width == POINTER:
            return Choice(select, a, b)
        return from_bits(self._circuit.mux(select, to_bits(a, width), to_bits(b, width)))

    def load(self, pointer: Pointer | Choice, width: int) -> Value:
        if isinstance(pointer, Choice):
            a, b = self.load(pointer.a, width), self.load(pointer.b, width)
            return self.choose(pointer.select, a, b, width)
        if pointer.target.scalars.get(pointer.offset) != width:
            raise _mismatch(pointer)
        return pointer.target.cells.get(pointer.offset)

    def store(self, pointer: Pointer | Choice, value: Value, width: int) -> None:
        if isinstance(pointer, Choice):
            for select, arm in ((pointer.select, pointer.a), (pointer.select ^ 1, pointer.b)):
                self.store(arm, self.choose(select, value, self.load(arm, width), width), width)
        elif pointer.target.scalars.get(pointer.offset) != width:
            raise _mismatch(pointer)
        else:
            self.put(pointer.target, pointer.offset, value)

    def put(self, target: Object, offset: int, value: Value) -> None:
        if target.born < self._opened:
            self._journal.setdefault((target, offset), target.cells.get(offset))
        target.cells[offset] = value

    def copy(self, to: Pointer | Choice, source: Pointer | Choice, size: int) -> None:
        # Padding is a cell in some LLVM types and not in others, so only shared cells have values.
        filled = dict(self._cells(source, size))
        values = [
            (at, width, self.load(advance(source, at), width) if at in filled else None)
            for at, width in self._cells(to, size)
        ]
        for at, width, value in values:
            self.store(advance(to, at), value, width)

    def fill(self, to: Pointer | Choice, byte: int, size: int) -> None:
        for at, width in self._cells(to, size):
            value = int.from_bytes(bytes([byte]) * scalar_size(width), "little")
            self.store(advance(to, at), None if width == POINTER else value, width)

    def _cells(self, pointer: Pointer | Choice, size: int) -> Iterable[tuple[int, int]]:
        """(distance, width) of each cell in `size` bytes."""
        if isinstance(pointer, Choice):
            return sorted({*self._cells(pointer.a, size)} & {*self._cells(pointer.b, size)})
        target, start = pointer.target, pointer.offset
        return [(at - start, target.scalars[at]) for at in target.span(start, size)]

    def open_journal(self) -> None:
        self._outer.append((self._journal, self._opened))
        self._time += 1
        self._journal, self._opened = {}, self._time

    def undo(self) -> dict[Address, Value]:
        """Go back to when the journal was opened. Returns what the changed cells held."""
        changes = {}
        for (target, offset), earlier in self._journal.items():
            changes[target, offset] = target.cells[offset]
            target.cells[offset] = earlier
        self._journal.clear()
        return changes

    def close_journal(self) -> None:
        """Follows `undo`."""
        self._journal, self._opened = self._outer.pop()


def _mismatch(pointer: Pointer) -> Refusal:
    scalars = pointer.target.scalars
    end = max((at + scalar_size(width) for at, width in scalars.items()), default=0)
    return Refusal("a pointer cast" if 0 <= pointer.offset < end else "an index out of range")
