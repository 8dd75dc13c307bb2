"""Integer operators on words of equal width, built no wider than their operands need."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from .circuit import Bits, Circuit, as_integer, constant, invert
from .refusal import Refusal


def zero_extend(word: Bits, width: int) -> Bits:
    return word[:width] + (0,) * (width - len(word))


def sign_extend(word: Bits, width: int) -> Bits:
    return word[:width] + word[-1:] * (width - len(word))


def _signed_width(word: Bits) -> int:
    """The bits that remain without copies of the sign."""
    width = len(word)
    while width > 1 and word[width - 1] == word[width - 2]:
        width -= 1
    return width


def add(circuit: Circuit, a: Bits, b: Bits) -> Bits:
    # No carry arises below the first position where both operands may be 1.
    low = next((i for i, pair in enumerate(zip(a, b, strict=True)) if all(pair)), len(a))
    wired = tuple([x or y for x, y in zip(a[:low], b[:low], strict=True)])
    if low == len(a):
        return wired
    a, b = sorted((a[low:], b[low:]), reverse=True)
    width = max(_signed_width(a), _signed_width(b))
    if a[-1] == b[-1] == 0:
        return wired + zero_extend(circuit.cell("add", a[:width], b[:width], width), len(a))
    width = min(width + 1, len(a))
    return wired + sign_extend(circuit.cell("add", a[:width], b[:width], width), len(a))


def subtract(circuit: Circuit, a: Bits, b: Bits) -> Bits:
    low = next((position for position, bit in enumerate(b) if bit), len(b))
    if low == len(b):
        return a
    wired, a, b = a[:low], a[low:], b[low:]
    width = min(max(_signed_width(a), _signed_width(b)) + (a[-1] != 0 or b[-1] != 0), len(a))
    return wired + sign_extend(circuit.cell("sub", a[:width], b[:width], width), len(a))


def multiply(circuit: Circuit, a: Bits, b: Bits) -> Bits:
    for word, other in ((a, b), (b, a)):
        if (factor := as_integer(other)) is not None:
            return _scale(circuit, word, factor)
    full = len(a)
    a, b = a[: _signed_width(a)], b[: _signed_width(b)]
    if a[-1] == b[-1] == 0:
        a, b = a[:-1], b[:-1]
        return zero_extend(circuit.cell("mul", a, b, min(len(a) + len(b), full)), full)
    return sign_extend(circuit.cell("signed_mul", a, b, min(len(a) + len(b), full)), full)


def _scale(circuit: Circuit, word: Bits, factor: int) -> Bits:
    """Shifts and adds, so that no DSP is spent on a constant."""
    total = constant(0, len(word))
    for negative, shift in sorted(_signed_digits(factor)):
        term = ((0,) * shift + word)[: len(word)]
        total = (subtract if negative else add)(circuit, total, term)
    return total


def _signed_digits(value: int) -> Iterator[tuple[bool, int]]:
    """(negative, exponent) of a few powers of two that sum to `value`."""
    shift = 0
    while value:
        if value & 1:
            negative = value & 3 == 3 and value != 3
            yield negative, shift
            value += 1 if negative else -1
        value >>= 1
        shift += 1


def _shift(circuit: Circuit, word: Bits, count: Bits, by: Callable[[Bits, int], Bits]) -> Bits:
    if (distance := as_integer(count)) is not None:
        check_shift(distance, len(word))
        return by(word, distance)
    # C++ leaves longer shifts undefined, so the higher bits of the count do not matter.
    for level, bit in enumerate(count[: (len(word) - 1).bit_length()]):
        word = circuit.mux(bit, by(word, 1 << level), word)
    return word


def check_shift(distance: int, width: int) -> int:
    if distance >= width:
        raise Refusal(f"a shift of a {width}-bit value by {distance}")
    return distance


def shift_left(circuit: Circuit, a: Bits, b: Bits) -> Bits:
    return _shift(circuit, a, b, lambda word, by: ((0,) * by + word)[: len(a)])


def shift_right(circuit: Circuit, a: Bits, b: Bits) -> Bits:
    return _shift(circuit, a, b, lambda word, by: zero_extend(word[by:], len(a)))


def shift_right_signed(circuit: Circuit, a: Bits, b: Bits) -> Bits:
    return _shift(circuit, a, b, lambda word, by: sign_extend(word[by:], len(a)))


def _exponent(divisor: Bits) -> int:
    value = as_integer(divisor)
    if value is None or value.bit_count() != 1:
        raise Refusal("a division or remainder by anything but a constant power of two")
    return value.bit_length() - 1


def divide(circuit: Circuit, a: Bits, b: Bits) -> Bits:
    return zero_extend(a[_exponent(b) :], len(a))


def remainder(circuit: Circuit, a: Bits, b: Bits) -> Bits:
    return zero_extend(a[: _exponent(b)], len(a))


def divide_signed(circuit: Circuit, a: Bits, b: Bits) -> Bits:
    shift = _exponent(b)
    if b[-1]:
        raise Refusal("a division or remainder by a negative number")
    towards_zero = add(circuit, a, zero_extend(a[-1:] * shift, len(a)))
    return sign_extend(towards_zero[shift:], len(a))


def remainder_signed(circuit: Circuit, a: Bits, b: Bits) -> Bits:
    if a[-1] == 0:
        return remainder(circuit, a, b)
    return subtract(circuit, a, multiply(circuit, divide_signed(circuit, a, b), b))


def equal(circuit: Circuit, a: Bits, b: Bits) -> int:
    pairs = {(max(x, y), min(x, y)): None for x, y in zip(a, b, strict=True) if x != y}
    if any(x ^ y == 1 for x, y in pairs):
        return 0
    if not pairs:
        return 1
    a, b = zip(*pairs, strict=True)
    if len(pairs) == 1:
        return invert(circuit.xor(a, b))[0]
    return circuit.cell("eq", a, b, 1)[0]


def less(circuit: Circuit, a: Bits, b: Bits) -> int:
    pairs = [(x, y) for x, y in zip(a, b, strict=True) if x != y]
    # The lowest position matters only if it can make `a` the smaller.
    while pairs and (pairs[0][0] == 1 or pairs[0][1] == 0):
        del pairs[0]
    if not pairs:
        return 0
    x, y = pairs[-1]
    if x ^ y == 1:
        return y
    if len(pairs) == 1:
        return circuit.both(x ^ 1, y)
    a, b = zip(*pairs, strict=True)
    return circuit.cell("lt", a, b, 1)[0]


def less_signed(circuit: Circuit, a: Bits, b: Bits) -> int:
    sign = max(_signed_width(a), _signed_width(b)) - 1
    return less(circuit, (*a[:sign], a[sign] ^ 1), (*b[:sign], b[sign] ^ 1))
