"""LLVM's integer operators, each on Python integers and on words of a circuit."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import NamedTuple

from . import arithmetic
from .arithmetic import check_shift
from .circuit import Bits, Circuit
from .refusal import Refusal

Fold = Callable[[int, int, int], int]
Build = Callable[[Circuit, Bits, Bits], Bits]


class Operator(NamedTuple):
    fold: Fold  # (a, b, width), all unsigned. The caller cuts the result to the width.
    build: Build


def signed(value: int, width: int) -> int:
    return value - (value >> (width - 1) << width)


def _quotient(a: int, b: int) -> int:
    if b == 0:
        raise Refusal("a division by zero")
    return abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)


def _remainder(a: int, b: int) -> int:
    return a - b * _quotient(a, b)


def _on_unsigned(function: Callable[[int, int], int]) -> Fold:
    return lambda a, b, width: function(a, b)


def _on_signed(function: Callable[[int, int], int]) -> Fold:
    return lambda a, b, width: function(signed(a, width), signed(b, width))


def _test(
    test: Callable[[Circuit, Bits, Bits], int], *, swap: bool = False, negate: bool = False
) -> Build:
    return lambda circuit, a, b: ((test(circuit, b, a) if swap else test(circuit, a, b)) ^ negate,)


def _orderings(
    prefix: str,
    on: Callable[[Callable[[int, int], int]], Fold],
    less: Callable[[Circuit, Bits, Bits], int],
) -> dict[str, Operator]:
    return {
        f"{prefix}lt": Operator(on(operator.lt), _test(less)),
        f"{prefix}gt": Operator(on(operator.gt), _test(less, swap=True)),
        f"{prefix}ge": Operator(on(operator.ge), _test(less, negate=True)),
        f"{prefix}le": Operator(on(operator.le), _test(less, swap=True, negate=True)),
    }


BINARY = {
    "add": Operator(_on_unsigned(operator.add), arithmetic.add),
    "sub": Operator(_on_unsigned(operator.sub), arithmetic.subtract),
    "mul": Operator(_on_unsigned(operator.mul), arithmetic.multiply),
    "udiv": Operator(_on_unsigned(_quotient), arithmetic.divide),
    "urem": Operator(_on_unsigned(_remainder), arithmetic.remainder),
    "sdiv": Operator(_on_signed(_quotient), arithmetic.divide_signed),
    "srem": Operator(_on_signed(_remainder), arithmetic.remainder_signed),
    "and": Operator(_on_unsigned(operator.and_), Circuit.and_),
    "or": Operator(_on_unsigned(operator.or_), Circuit.or_),
    "xor": Operator(_on_unsigned(operator.xor), Circuit.xor),
    "shl": Operator(lambda a, b, width: a << check_shift(b, width), arithmetic.shift_left),
    "lshr": Operator(lambda a, b, width: a >> check_shift(b, width), arithmetic.shift_right),
    "ashr": Operator(
        lambda a, b, width: signed(a, width) >> check_shift(b, width),
        arithmetic.shift_right_signed,
    ),
}

COMPARISONS = {
    "eq": Operator(_on_unsigned(operator.eq), _test(arithmetic.equal)),
    "ne": Operator(_on_unsigned(operator.ne), _test(arithmetic.equal, negate=True)),
    **_orderings("u", _on_unsigned, arithmetic.less),
    **_orderings("s", _on_signed, arithmetic.less_signed),
}
