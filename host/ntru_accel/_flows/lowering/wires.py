"""Verilog expressions for the words of a circuit, and the wires of its cells."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

from .circuit import BITWISE, Bits, Cell, Circuit

_OPERATORS = {"and": "&", "xor": "^", "add": "+", "sub": "-", "mul": "*", "eq": "==", "lt": "<"}


def span(width: int) -> str:
    """What follows `wire` or `reg` in a declaration."""
    return f" [{width - 1}:0]" if width > 1 else ""


class Wires:
    def __init__(self) -> None:
        self._places: dict[int, tuple[str, int]] = {}  # From a net to a signal and a bit of it.
        self._widths: dict[str, int] = {}
        self.trails: dict[str, Sequence[str]] = {}  # Where the C++ made each signal.

    def name(self, word: Sequence[int], wanted: str, trail: Sequence[str] = ()) -> str:
        """Say that a signal carries `word`. Returns its name, which no other signal has."""
        while wanted in self._widths:
            wanted += "_"
        self._widths[wanted] = len(word)
        if trail:
            self.trails[wanted] = trail
        for position, bit in enumerate(word):
            self._places[bit >> 1] = wanted, position
        return wanted

    def text(self, word: Sequence[int]) -> str:
        parts = []
        for part, run in itertools.groupby(self._slices(word)):
            count = len(list(run))
            parts.append(part if count == 1 else f"{{{count}{{{part}}}}}")
        return parts[0] if len(parts) == 1 else "{" + ", ".join(reversed(parts)) + "}"

    def _slices(self, word: Sequence[int]) -> Iterator[str]:
        def run_of(item: tuple[int, int]) -> tuple[str, int, int]:
            index, bit = item
            if bit < 2:
                return "", 0, 0
            signal, position = self._places[bit >> 1]
            return signal, position - index, bit & 1

        for (signal, shift, inverted), items in itertools.groupby(enumerate(word), run_of):
            run = list(items)
            low, high = run[0][0] + shift, run[-1][0] + shift
            if not signal:
                yield f"{len(run)}'d{sum(bit << index - low for index, bit in run)}"
            elif len(run) == self._widths[signal]:
                yield "~" * inverted + signal
            else:
                yield "~" * inverted + signal + (f"[{high}:{low}]" if high > low else f"[{low}]")

    def cells(self, circuit: Circuit, live: set[int]) -> Iterator[str]:
        """A declaration for each cell, cut down to its `live` nets."""
        numbers = itertools.count()
        for cell in circuit.cells:
            kept = [index for index in range(cell.width) if cell.first_net + index in live]
            if kept and cell.kind != "source":
                if cell.kind not in BITWISE:
                    kept = list(range(kept[-1] + 1))
                value, output = self._value(cell, kept), cell.output
                # Verilator keeps names with a leading underscore out of waveforms.
                name = self.name([output[index] for index in kept], f"_{next(numbers)}", cell.trail)
                yield f"wire{span(len(kept))} {name} = {value};"

    def _value(self, cell: Cell, kept: list[int]) -> str:
        def operand(word: Bits) -> str:
            if cell.kind in BITWISE:
                return self.text([word[index] for index in kept])
            if cell.kind in ("eq", "lt"):
                return self.text(word)
            text = self.text(word[: len(kept)])
            # Without braces, Verilog would widen a narrow operand before inverting it.
            return f"{{{text}}}" if text.startswith("~") and len(word) < len(kept) else text

        a, b = operand(cell.a), operand(cell.b)
        if cell.kind == "mux":
            return f"{self.text([cell.select])} ? {a} : {b}"
        if cell.kind == "signed_mul":
            return f"$signed({a}) * $signed({b})"
        return f"{a} {_OPERATORS[cell.kind]} {b}"
