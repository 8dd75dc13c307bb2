"""Combinational logic as a graph of word-wide cells, simplified as it is built.

A bit is `2 * net + inverted`. Net 0 is ground, so the bits 0 and 1 are the constants and
`bit ^ 1` is the complement. A word is a tuple of bits, least significant first.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

Bits = tuple[int, ...]
Kind = Literal["source", "and", "xor", "mux", "add", "sub", "mul", "signed_mul", "eq", "lt"]

BITWISE = ("and", "xor", "mux")
_FACT_DEPTH = 12


def constant(value: int, width: int) -> Bits:
    return tuple([value >> position & 1 for position in range(width)])


def invert(word: Bits) -> Bits:
    return tuple([bit ^ 1 for bit in word])


def as_integer(word: Bits) -> int | None:
    """The value of a word whose bits are all constant."""
    if max(word, default=0) > 1:
        return None
    return sum(bit << position for position, bit in enumerate(word))


@dataclass(eq=False, slots=True)
class Cell:
    """`a` op `b`, or for a mux `select ? a : b`. A source is driven from outside the graph."""

    kind: Kind
    a: Bits
    b: Bits
    select: int
    first_net: int
    width: int
    trail: list[str]  # Where the C++ made it, as in a Refusal.

    @property
    def output(self) -> Bits:
        return tuple(range(2 * self.first_net, 2 * (self.first_net + self.width), 2))


class Circuit:
    def __init__(self) -> None:
        self.cells: list[Cell] = []  # Operands come before their users.
        self.drivers: list[Cell] = []  # By net.
        self._outputs: dict[tuple[Kind, Bits, Bits, int, int], Bits] = {}
        self._facts: dict[int, frozenset[int]] = {}
        self._decided: dict[tuple[int, int], bool | None] = {}
        self.trail: Callable[[], list[str]] = list  # Says where the next cell comes from.
        self.source(1)

    def source(self, width: int) -> Bits:
        return self._append("source", (), (), 0, width)

    def cell(self, kind: Kind, a: Bits, b: Bits, width: int, select: int = 0) -> Bits:
        """The output of such a cell, which is made only if there is none yet."""
        key = (kind, a, b, select, width)
        if (output := self._outputs.get(key)) is None:
            output = self._outputs[key] = self._append(kind, a, b, select, width)
        return output

    def _append(self, kind: Kind, a: Bits, b: Bits, select: int, width: int) -> Bits:
        cell = Cell(kind, a, b, select, len(self.drivers), width, self.trail())
        self.cells.append(cell)
        self.drivers += [cell] * width
        return cell.output

    def and_(self, a: Bits, b: Bits) -> Bits:
        return self._bitwise("and", a, b, list(map(_fold_and, a, b)))

    def or_(self, a: Bits, b: Bits) -> Bits:
        return invert(self.and_(invert(a), invert(b)))

    def xor(self, a: Bits, b: Bits) -> Bits:
        return self._bitwise("xor", a, b, list(map(_fold_xor, a, b)))

    def both(self, a: int, b: int) -> int:
        for premise, other in ((a, b), (b, a)):
            if (known := self.decide(other, premise)) is not None:
                return premise if known else 0
        return self.and_((min(a, b),), (max(a, b),))[0]

    def either(self, a: int, b: int) -> int:
        return self.both(a ^ 1, b ^ 1) ^ 1

    def mux(self, select: int, a: Bits, b: Bits) -> Bits:
        """`select ? a : b`."""
        if select & 1:
            select, a, b = select ^ 1, b, a
        if select == 0:
            return b
        a, b = self.assume(a, select), self.assume(b, select ^ 1)
        folded = [
            x if x == y else select ^ y if x + y == 1 else None for x, y in zip(a, b, strict=True)
        ]
        return self._bitwise("mux", a, b, folded, select)

    def _bitwise(
        self, kind: Kind, a: Bits, b: Bits, folded: Sequence[int | None], select: int = 0
    ) -> Bits:
        """Fill the gaps in `folded` from one cell, which has each pair of operands once."""
        pairs = {(x, y): 0 for x, y, bit in zip(a, b, folded, strict=True) if bit is None}
        if pairs:
            left, right = zip(*pairs, strict=True)
            output = self.cell(kind, left, right, len(pairs), select)
            pairs = dict(zip(pairs, output, strict=True))
        return tuple(
            [pairs[x, y] if bit is None else bit for x, y, bit in zip(a, b, folded, strict=True)]
        )

    def arms(self, bit: int) -> tuple[int, int]:
        """The two operands of the bitwise cell that drives `bit`, inverted if it is."""
        cell = self.drivers[bit >> 1]
        position = (bit >> 1) - cell.first_net
        return cell.a[position] ^ bit & 1, cell.b[position] ^ bit & 1

    def assume(self, word: Bits, premise: int) -> Bits:
        """A word equal to `word` whenever `premise` holds, less the muxes that it decides."""
        drivers = self.drivers
        result = []
        for bit in word:
            while (cell := drivers[bit >> 1]).kind == "mux":
                known = self.decide(cell.select, premise)
                if known is None:
                    break
                bit = self.arms(bit)[not known]
            result.append(bit)
        return tuple(result)

    def decide(self, bit: int, premise: int) -> bool | None:
        """The value of `bit` whenever `premise` holds, if that is easy to see."""
        if bit < 2:
            return bool(bit)
        if (bit, premise) not in self._decided:
            ruled_out = {fact ^ 1 for fact in self._implied(premise)}
            known = None
            if not ruled_out.isdisjoint(self._implied(bit)):
                known = False
            elif not ruled_out.isdisjoint(self._implied(bit ^ 1)):
                known = True
            self._decided[bit, premise] = known
        return self._decided[bit, premise]

    def _implied(self, bit: int, depth: int = _FACT_DEPTH) -> frozenset[int]:
        """Some bits that are 1 whenever `bit` is, itself included."""
        if bit in self._facts:
            return self._facts[bit]
        facts = frozenset([bit])
        if depth:
            cases = [
                frozenset().union(*(self._implied(term, depth - 1) for term in case))
                for case in self._cases(bit)
                if 0 not in case
            ]
            if cases:
                facts |= frozenset.intersection(*cases)
            self._facts[bit] = facts
        return facts

    def _cases(self, bit: int) -> list[Bits]:
        """If `bit` is 1, then so are all the bits of one of these cases. Empty if unknown."""
        cell = self.drivers[bit >> 1]
        if cell.kind == "mux":
            a, b = self.arms(bit)
            return [(cell.select, a), (cell.select ^ 1, b)]
        if cell.kind == "and":
            a, b = self.arms(bit)
            return [(a,), (b,)] if bit & 1 else [(a, b)]
        if cell.kind == "eq" and not bit & 1:
            return [tuple(x ^ y ^ 1 for x, y in zip(cell.a, cell.b, strict=True) if y < 2)]
        return []

    def fan_in(self, net: int) -> Bits:
        cell = self.drivers[net]
        position = net - cell.first_net
        if cell.kind in BITWISE:
            return cell.a[position], cell.b[position], cell.select
        if cell.kind in ("eq", "lt"):
            return cell.a + cell.b
        return cell.a[: position + 1] + cell.b[: position + 1]

    def cone(self, bits: Iterable[int], feeds: dict[int, Bits]) -> Iterator[int]:
        """Every net that `bits` depend on. `feeds` gives what lies behind a source's net."""
        seen = {0}
        waiting = list(bits)
        while waiting:
            net = waiting.pop() >> 1
            if net not in seen:
                seen.add(net)
                yield net
                waiting += feeds.get(net) or self.fan_in(net)


def _fold_and(x: int, y: int) -> int | None:
    if x == 1 or y == 0 or x == y:
        return y
    if y == 1 or x == 0:
        return x
    return 0 if x ^ y == 1 else None


def _fold_xor(x: int, y: int) -> int | None:
    return x ^ y if x < 2 or y < 2 or x ^ y < 2 else None
