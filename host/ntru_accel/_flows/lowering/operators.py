"""LLVM's integer operators, each on Python integers and on words of a circuit."""

from __future__ import annotations

import operator
from collections.abc import Callable

from . import arithmetic
from .arithmetic import check_shift
from .circuit import Bits, Circuit
from .refusal import Refusal

Fold = Callable[[int, int, int], int]  # (a, b, width), unsigned. The caller cuts the result.
Build = Callable[[Circuit, Bits, Bits], Bits]
Plain = Callable[[int, int], int]
Test = Callable[[Circuit, Bits, Bits], int]
Operator = tuple[Fold, Build]


def signed(value: int, width: int) -> int:
    return value - (value >> (width - 1) << width)


def _quotient(a: int, b: int) -> int:
    if b == 0:
        raise Refusal("a division by zero")
    return abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)


def _remainder(a: int, b: int) -> int:
    return a - b * _quotient(a, b)


def _on_unsigned(function: Plain) -> Fold:
    return lambda a, b, width: function(a, b)


def _on_signed(function: Plain) -> Fold:
    return lambda a, b, width: function(signed(a, width), signed(b, width))


def _test(test: Test, *, swap: bool = False, negate: bool = False) -> Build:
    return lambda circuit, a, b: ((test(circuit, b, a) if swap else test(circuit, a, b)) ^ negate,)


def _orderings(prefix: str, on: Callable[[Plain], Fold], less: Test) -> dict[str, Operator]:
    return {
        f"{prefix}lt": (on(operator.lt), _test(less)),
        f"{prefix}gt": (on(operator.gt), _test(less, swap=True)),
        f"{prefix}ge": (on(operator.ge), _test(less, negate=True)),
        f"{prefix}le": (on(operator.le), _test(less, swap=True, negate=True)),
    }


BINARY: dict[str, Operator] = {
    "add": (_on_unsigned(operator.add), arithmetic.add),
    "sub": (_on_unsigned(operator.sub), arithmetic.subtract),
    "mul": (_on_unsigned(operator.mul), arithmetic.multiply),
    "udiv": (_on_unsigned(_quotient), arithmetic.divide),
    "urem": (_on_unsigned(_remainder), arithmetic.remainder),
    "sdiv": (_on_signed(_quotient), arithmetic.divide_signed),
    "srem": (_on_signed(_remainder), arithmetic.remainder_signed),
    "and": (_on_unsigned(operator.and_), Circuit.and_),
    "or": (_on_unsigned(operator.or_), Circuit.or_),
    "xor": (_on_unsigned(operator.xor), Circuit.xor),
    "shl": (lambda a, b, width: a << check_shift(b, width), arithmetic.shift_left),
    "lshr": (lambda a, b, width: a >> check_shift(b, width), arithmetic.shift_right),
    "ashr": (lambda a, b, n: signed(a, n) >> check_shift(b, n), arithmetic.shift_right_signed),
}

COMPARISONS: dict[str, Operator] = {
    "eq": (_on_unsigned(operator.eq), _test(arithmetic.equal)),
    "ne": (_on_unsigned(operator.ne), _test(arithmetic.equal, negate=True)),
    **_orderings("u", _on_unsigned, arithmetic.less),
    **_orderings("s", _on_signed, arithmetic.less_signed),
}
