"""Splits a register's next value into the pins of its flip-flops: clear, enable and data."""

from __future__ import annotations

from dataclasses import dataclass

from .circuit import Bits, Circuit
from .debug_info import Field

# Multiplexers looked into for one word. Any that remain stay in the data, which costs only area.
_SEARCH_BUDGET = 256


@dataclass(frozen=True)
class Flops:
    """Bits of a register that share their controls: `clear ? initial : enable ? data : output`."""

    output: Bits
    initial: Bits
    clear: int
    enable: int
    data: Bits


@dataclass(frozen=True)
class Register:
    field: Field
    output: Bits
    groups: list[Flops]


def split(circuit: Circuit, output: Bits, initial: Bits, value: Bits) -> list[Flops]:
    """The flip-flops that take `value` at each step."""
    # Fields of one word may be written at different times.
    by_enable: dict[int, list[tuple[int, int, int]]] = {}
    for bits in zip(output, initial, value, strict=True):
        enable, _ = _peel(circuit, bits[2:], bits[:1])
        by_enable.setdefault(enable, []).append(bits)
    groups = []
    for members in by_enable.values():
        output, initial, value = zip(*members, strict=True)
        keep, value = _peel(circuit, value, initial)
        enable, value = _peel(circuit, value, output)
        data = circuit.assume(circuit.assume(value, keep), enable)
        groups.append(Flops(output, initial, keep ^ 1, enable, data))
    return groups


def _peel(circuit: Circuit, value: Bits, leaf: Bits) -> tuple[int, Bits]:
    """(condition, rest), such that `value` is `condition ? rest : leaf`."""
    found: dict[Bits, tuple[int, Bits]] = {leaf: (0, leaf)}
    budget = _SEARCH_BUDGET

    def search(word: Bits) -> tuple[int, Bits]:
        nonlocal budget
        if word in found:
            return found[word]
        found[word] = 1, word
        muxed = [bit for bit in word if circuit.drivers[bit >> 1].kind == "mux"]
        if muxed and budget:
            budget -= 1
            select = circuit.drivers[max(muxed) >> 1].select  # The newest is the outermost.
            a, b = zip(*(_cofactors(circuit, bit, select) for bit in word), strict=True)
            (if_a, a), (if_b, b) = search(a), search(b)
            if if_a != 1 or if_b != 1:
                rest = b if if_a == 0 else a if if_b == 0 else circuit.mux(select, a, b)
                found[word] = circuit.mux(select, (if_a,), (if_b,))[0], rest
        return found[word]

    return search(value)


def _cofactors(circuit: Circuit, bit: int, select: int) -> tuple[int, int]:
    """`bit` when `select` is 1, and when it is 0."""
    cell = circuit.drivers[bit >> 1]
    if cell.kind == "mux" and cell.select == select:
        return circuit.arms(bit)
    if bit >> 1 == select >> 1:
        return bit & 1 ^ 1, bit & 1
    return bit, bit
