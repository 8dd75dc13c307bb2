"""Each kind of product at the device's limits, and the time of the usual ones."""

from __future__ import annotations

import bisect
import dataclasses
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy import fft

from .._hardware import engine_of
from .._hardware.engines.products import ProductEngine
from .._operations import model
from .._operations.operands import MAX_N, Residues, Sparse
from .._operations.operation import Operation
from .._operations.product import MAX_Q, Centre, Multiplier, Product
from .._runtime.device import Device, backend_of
from .._workloads import Sample, Workload, check, sample

PIECE = 2048
"""The most products that are timed in one call, which bounds the memory of any batch."""
_LONG_BATCH = 19
_MOST_INDICES = 1024  # Of each sign. Only a processor's rings are large enough to reach it.
_FEW_INDICES = 2
_MOST_N_OF_THE_MODEL = 4096  # It has no other code for larger rings, where it would take a minute.


class Check(NamedTuple):
    """Something that the device got right."""

    operation: str
    parameters: str


class Pace(NamedTuple):
    seconds: float
    clocks: int | None


def is_slow(device: Device) -> bool:
    """Every LUT is simulated, so the long checks would take an hour."""
    return device.target == "bits"


def long_batch(device: Device) -> int:
    return max(short_batch(device), 0 if is_slow(device) else _LONG_BATCH)


def repeats(device: Device) -> int:
    return 1 if is_slow(device) else 5


def claims(device: Device, operation: Operation) -> bool:
    """An overlay's description decides, so that a driver which refuses too much is found out."""
    if device.overlay is None:
        return backend_of(device).refusal(operation) is None
    return engine_of(device.overlay).limit(operation) is None


def takes_products(device: Device) -> bool:
    """An overlay may run only a scheme's whole operations."""
    return device.overlay is None or isinstance(engine_of(device.overlay), ProductEngine)


def short_batch(device: Device) -> int:
    """Enough that every compute unit has one operation follow another."""
    return 1 + 2 * (1 if device.overlay is None else device.overlay.compute_units)


def largest_workload(device: Device) -> Workload:
    if device.overlay is None:
        most = _MOST_N_OF_THE_MODEL if device.target == "numpy" else MAX_N
        n = bisect.bisect(range(1, most + 1), False, key=lambda n: not device.supports(n))
        q = MAX_Q
    else:
        n, q = engine_of(device.overlay).largest_n, 1 << device.overlay.coefficient_bits
    return Workload(n, (2 * min(n // 8, _FEW_INDICES if is_slow(device) else _MOST_INDICES),), q)


def products_of(workload: Workload, count: int) -> Product:
    return sample(Product, workload, count).operation


def check_workload(device: Device, workload: Workload) -> None:
    batch = long_batch(device)
    _check(device, workload, products_of(workload, batch).r, batch)


def check_limits(device: Device) -> Iterator[Check]:
    """Each kind of r that the device takes, at its largest N and q."""
    if not takes_products(device):
        return
    largest, batch, rng = largest_workload(device), short_batch(device), np.random.default_rng(0)
    n, q, d = largest.n, largest.q, largest.weights[0] // 2
    ternary = (rng.integers(-1, 2, (batch, n)) % q).astype(np.uint16)
    ternary[0] = q - 1  # The longest list.
    dense = rng.integers(0, q, (batch, n), np.uint16)
    dense[:, 0] = q // 2
    kinds: dict[str, Multiplier] = {
        "sparse r": products_of(largest, batch).r,
        "sparse r, repeated indices": Sparse(rng.integers(0, n, (batch, d)), [n - 1] * 3),
        "product-form r": products_of(Workload(n, (2 * min(d, 15),) * 3, q), batch).r,
        "ternary array r": ternary,
        "dense r": dense,
    }
    for kind, r in kinds.items():
        if is_slow(device) and isinstance(r, np.ndarray):
            continue
        # Every engine takes a sparse r, so at least that is always tried.
        if kind == "sparse r" or claims(device, Product.checked(dense, r, q)):
            _check(device, largest, r, batch)
            yield Check(f"product: {kind}", f"N = {n}, q = {q}")


def pace_of(device: Device, piece: Sample[Any], batch: int) -> Pace:
    """The median time of `batch` operations, a piece at a time, with every result checked."""
    most = piece.operation.count
    counts = [min(most, batch - start) for start in range(0, batch, most)]
    pieces = [
        (piece.operation.rows(0, count), tuple(result[:count] for result in piece.expected))
        for count in counts
    ]
    paces = []
    for _ in range(repeats(device)):
        runs = [check(device, *each) for each in pieces]
        clocks = None if runs[0].cycles is None else sum(run.cycles for run in runs)
        paces.append(Pace(sum(run.seconds for run in runs), clocks))
    return sorted(paces)[len(paces) // 2]


def _check(device: Device, workload: Workload, r: Multiplier, batch: int) -> None:
    """Multiply by `r` in each way that a scheme does."""
    n, q = workload.n, workload.q
    keys = np.random.default_rng(n).integers(0, q, (batch, n), np.uint16)
    plain = Product.checked(keys, r, q)
    blinded = _multiply(r, keys) & np.uint16(q - 1)
    check(device, plain, (blinded,))

    # Decryption's product, with an addend that brings the sums to q/2 and the values around it.
    sums = ((np.arange(n) - n // 2 + q // 2) % q).astype(np.uint16)
    addends = sums - np.uint16(3) * blinded
    for centre in Centre:
        hides_weight = isinstance(r, np.ndarray) and centre is Centre.HALF_NEGATIVE
        product = Product.checked(
            keys, r, q, addends, triple=True, centre=centre, hides_weight=hides_weight
        )
        check(device, product, (model.centred_mod3(sums, q, centre),))

    highest = np.full(n, q - 1, np.uint16)  # One key for the batch, with the longest carries.
    expected = (_multiply(r, highest) + highest) & np.uint16(q - 1)
    check(device, dataclasses.replace(plain, h=highest, add=highest), (expected,))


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
