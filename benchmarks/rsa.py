"""Wong et al.'s RSA baseline: the host side of cuda_ref/rsa.cu. Only for the comparison."""

from __future__ import annotations

import math
import random
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ntru_accel._targets.cuda import runtime

SIZES = (1024, 2048)

_ITSELF, _BASE, _INVERSE = range(3)  # `Step` in rsa.cu.
_THREADS = 128


def exponents(bits: int) -> dict[str, int]:
    top = 1 << (bits - 1)
    drawn = top | random.Random(bits).getrandbits(bits)
    return {"light": top, "random": drawn, "all ones": 2 * top - 1}


def operands(bits: int, count: int) -> tuple[int, list[int]]:
    """An odd modulus, and bases coprime to it. Its factors make no difference to the time."""
    rng = random.Random(-1 - bits)
    modulus = rng.getrandbits(bits) | 1 << (bits - 1) | 1
    bases: list[int] = []
    while len(bases) < count:
        if math.gcd(base := rng.randrange(modulus), modulus) == 1:
            bases.append(base)
    return modulus, bases


def digits(exponent: int, *, signed: bool) -> list[int]:
    """Leading digit first: the bits, or the non-adjacent form, which has the fewest non-zeros."""
    found = []
    while exponent:
        found.append(2 - exponent % 4 if signed and exponent % 2 else exponent % 2)
        exponent = (exponent - found[-1]) // 2
    return found[::-1]


def limbs(numbers: Sequence[int], bits: int) -> NDArray[np.uint32]:
    data = b"".join(number.to_bytes(bits // 8, "little") for number in numbers)
    return np.frombuffer(data, np.uint32).reshape(len(numbers), -1)


def powers(
    bases: NDArray[np.uint32], exponent: int, modulus: int, *, signed: bool
) -> tuple[NDArray[np.uint32], float]:
    """Raise each row of limbs to a positive power. Return the results and the kernel's seconds."""
    cupy, bits = runtime.cupy(), 32 * bases.shape[1]
    steps = [
        step
        for digit in digits(exponent, signed=signed)[1:]
        for step in {0: [_ITSELF], 1: [_ITSELF, _BASE], -1: [_ITSELF, _INVERSE]}[digit]
    ]
    constants = limbs([modulus, pow(4, bits, modulus)], bits).ravel()
    constants = np.append(constants, np.uint32(pow(-modulus, -1, 1 << 32)))
    kernel = runtime.compiled("rsa.cu", (f"-DRSA_BITS={bits}",)).get_function("exponentiate")
    numbers, schedule = cupy.asarray(bases), cupy.asarray(steps, np.uint8)
    arguments = (numbers, np.int32(len(bases)), runtime.by_value(constants), schedule)

    stream = runtime.Gpu(cupy.cuda.Device().id).stream(callers=True)
    stream.mark("compute")
    grid = (-(-len(bases) // _THREADS),)
    kernel(grid, (_THREADS,), (*arguments, np.int32(len(steps)), np.bool_(_INVERSE in steps)))
    stream.mark("end")
    [span], _ = stream.wait()
    return numbers.get(), span.stop - span.start
