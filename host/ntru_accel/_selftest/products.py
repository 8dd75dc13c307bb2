"""Each kind of product at the device's limits, and the time of the usual ones."""

from __future__ import annotations

import bisect
import dataclasses
import statistics
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy import fft

from .._hardware import engine_of
from .._operations import model
from .._operations.operands import MAX_N, ProductForm, Residues, Sparse
from .._operations.product import MAX_Q, Centre, Multiplier, Product
from .._runtime.device import Call, Device
from .._support.errors import DeviceError

REPEATS = 5
PIECE = 2048
"""The most products that are timed in one call, which bounds the memory of any batch."""
LONG_BATCH = 19  # Odd, and more than the units of any overlay.
_MOST_INDICES = 1024  # Of each sign. Only a processor's rings are large enough to reach it.
_MOST_N_OF_THE_MODEL = 4096  # It has no other code for larger rings, where it would take a minute.


class Shape(NamedTuple):
    n: int
    q: int
    d: tuple[int, ...]  # The +1s, and as many -1s, in each factor.


class Check(NamedTuple):
    """Something that the device got right."""

    operation: str
    parameters: str


def claims(device: Device, n: int, q: int, r: Multiplier) -> bool:
    """An overlay's description decides, so that a driver which refuses too much is found out."""
    if device.overlay is None:
        return device.supports(n, q, r)
    return engine_of(device.overlay).takes(Product.checked(np.zeros(n, np.uint16), r, q))


def short_batch(device: Device) -> int:
    """Enough that every compute unit has one operation follow another."""
    return 1 + 2 * (1 if device.overlay is None else device.overlay.compute_units)


def largest_shape(device: Device) -> Shape:
    if device.overlay is None:
        most = _MOST_N_OF_THE_MODEL if device.target == "numpy" else MAX_N
        n = bisect.bisect(range(1, most + 1), False, key=lambda n: not device.supports(n))
        q = MAX_Q
    else:
        n, q = (
            int(engine_of(device.overlay).identity()["max_n"]),
            1 << device.overlay.coefficient_bits,
        )
    return Shape(n, q, (min(n // 8, _MOST_INDICES),))


def multiplier(shape: Shape, batch: int) -> Sparse | ProductForm:
    rng = np.random.default_rng(shape.n)
    factors = []
    for d in shape.d:
        indices = np.array([rng.choice(shape.n, 2 * d, replace=False) for _ in range(batch)])
        factors.append(Sparse(indices[:, :d], indices[:, d:]))
    return ProductForm(*factors) if len(factors) == 3 else factors[0]


def check_shape(device: Device, shape: Shape) -> None:
    _check(device, shape, multiplier(shape, LONG_BATCH), LONG_BATCH)


def check_limits(device: Device) -> Iterator[Check]:
    """Each kind of r that the device takes, at its largest N and q."""
    shape, batch, rng = largest_shape(device), short_batch(device), np.random.default_rng(0)
    n, q, (d,) = shape
    ternary = (rng.integers(-1, 2, (batch, n)) % q).astype(np.uint16)
    ternary[0] = q - 1  # The longest list.
    dense = rng.integers(0, q, (batch, n), np.uint16)
    dense[:, 0] = q // 2
    kinds: dict[str, Multiplier] = {
        "sparse r": multiplier(shape, batch),
        "sparse r, repeated indices": Sparse(rng.integers(0, n, (batch, d)), [n - 1] * 3),
        "product-form r": multiplier(Shape(n, q, (min(d, 15),) * 3), batch),
        "ternary array r": ternary,
        "dense r": dense,
    }
    for kind, r in kinds.items():
        # Every engine takes a sparse r, so at least that is always tried.
        if kind == "sparse r" or claims(device, n, q, r):
            _check(device, shape, r, batch)
            yield Check(f"product: {kind}", f"N = {n}, q = {q}")


def seconds_for(device: Device, shape: Shape, batch: int) -> float:
    """The median time of `batch` products under one key, with every result checked."""
    size = min(batch, PIECE)
    dense = np.random.default_rng(size).integers(0, shape.q, (1 + size, shape.n), np.uint16)
    piece = Product.checked(dense[0], multiplier(shape, size), shape.q, dense[1:])
    expected = model.evaluate(piece)
    counts = [min(size, batch - start) for start in range(0, batch, size)]
    return statistics.median(
        sum(_compare(device, piece.rows(0, count), expected[:count]) for count in counts)
        for _ in range(REPEATS)
    )


def _check(device: Device, shape: Shape, r: Multiplier, batch: int) -> None:
    """Multiply by `r` in each way that a scheme does."""
    n, q, _ = shape
    keys = np.random.default_rng(n).integers(0, q, (batch, n), np.uint16)
    plain = Product.checked(keys, r, q)
    blinded = _multiply(r, keys) & np.uint16(q - 1)
    _compare(device, plain, blinded)

    # Decryption's product, with an addend that brings the sums to q/2 and the values around it.
    sums = ((np.arange(n) - n // 2 + q // 2) % q).astype(np.uint16)
    addends = sums - np.uint16(3) * blinded
    for centre in Centre:
        hides_weight = isinstance(r, np.ndarray) and centre is Centre.HALF_NEGATIVE
        product = Product.checked(
            keys, r, q, addends, triple=True, centre=centre, hides_weight=hides_weight
        )
        _compare(device, product, model.centred_mod3(sums, q, centre))

    highest = np.full(n, q - 1, np.uint16)  # One key for the batch, with the longest carries.
    expected = (_multiply(r, highest) + highest) & np.uint16(q - 1)
    _compare(device, dataclasses.replace(plain, h=highest, add=highest), expected)


def _multiply(r: Multiplier, h: Residues) -> Residues:
    """r*h modulo 2^16. At a processor's largest N, the model needs seconds for a dense r."""
    if not isinstance(r, np.ndarray):
        return model.multiply(r, h)
    # A byte at a time, sums stay below 2^33, where the transform's rounding cannot reach 1/2.
    (r0, r1), (h0, h1) = ((fft.rfft(a & 0xFF), fft.rfft(a >> 8)) for a in (r, h))
    low, high = (
        np.rint(fft.irfft(spectrum, r.shape[-1])).astype(np.int64)
        for spectrum in (r0 * h0, r0 * h1 + r1 * h0)
    )
    product: Residues = (low + (high << 8)).astype(np.uint16)
    return product


def _compare(device: Device, product: Product, expected: Residues) -> float:
    """Return the seconds that the device took."""
    with Call(device) as scheduler:
        wrong = scheduler.multiply(product) != expected
    if wrong.any():
        row, column = divmod(int(wrong.argmax()), product.n)
        raise DeviceError(
            f"at N = {product.n} and q = {product.q}, {wrong.sum()} coefficients differ from the "
            f"model's, first number {column} of product {row} of {product.count}"
        )
    assert device.last_run is not None
    return device.last_run.seconds
