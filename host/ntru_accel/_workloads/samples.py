"""Operations of every kind for a workload, with the model's results. Seeded, so clocks repeat."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from .._operations.kem import parameters as kem
from .._operations.kem.operations import Decapsulation, Encapsulation, KeyGeneration
from .._operations.operands import Sparse, from_factors
from .._operations.operation import Operation, Results
from .._operations.packed import ABSENT, Packed
from .._operations.product import Product
from .._operations.randomness import drawn
from .._operations.sves import parameters as sves
from .._operations.sves.key_pairs import generate_in_model
from .._operations.sves.operations import Decryption, Encryption
from .._runtime.device import Call, Device, Run
from .._runtime.scheduler import Scheduler
from .._support.errors import DeviceError
from .._targets.reference import ModelBackend
from .workload import Workload

_Kind = TypeVar("_Kind", bound=Operation)

_MESSAGE_BYTES = 32


@dataclass(frozen=True, eq=False)
class Sample(Generic[_Kind]):
    """The operation has its coins, so it is one attempt."""

    operation: _Kind

    @functools.cached_property
    def expected(self) -> Results:
        return Scheduler(ModelBackend()).run(self.operation)

    def check(self, device: Device) -> Run:
        return check(device, self.operation, self.expected)


def check(device: Device, operation: Operation, expected: Results) -> Run:
    """Run the operation, and raise `DeviceError` unless it gives these results."""
    with Call(device) as scheduler:
        found = scheduler.run(operation)
    if not isinstance(operation, Product):
        if not all(map(np.array_equal, *(_released(operation, x) for x in (found, expected)))):
            raise DeviceError(f"{operation} disagrees with the model")
    elif (wrong := found[0] != expected[0]).any():
        row, column = divmod(int(wrong.argmax()), operation.n)
        raise DeviceError(
            f"at N = {operation.n} and q = {operation.q}, {wrong.sum()} coefficients differ from "
            f"the model's, first number {column} of product {row} of {operation.count}"
        )
    return device.last_run


def _released(operation: Operation, results: Results) -> Results:
    """Less the rows that failed a test, which may hold anything."""
    if not isinstance(operation, Encryption | Decryption):
        return results
    rows, status = results
    return rows[status if isinstance(operation, Encryption) else status != ABSENT], status


def seeded() -> np.random.Generator:
    """As the `rng` of a scheme's `PrivateKey.generate`, it gives the key of the samples."""
    return np.random.default_rng(0)


def kinds_of(workload: Workload) -> tuple[type[Operation], ...]:
    """A scheme's operations are for the workload of one of its sets, with one key."""
    if workload.name in kem.PARAMETER_SETS and workload == Workload.named(workload.name):
        return Product, KeyGeneration, Encapsulation, Decapsulation
    if workload.name in sves.PARAMETER_SETS and workload == Workload.named(workload.name):
        return Product, Encryption, Decryption
    return (Product,)


def sample(kind: type[_Kind], workload: Workload, count: int) -> Sample[_Kind]:
    """`count` operations of one of the workload's kinds."""
    samples: Iterable[Sample[Any]]
    if kind is Product:
        samples = [Sample(_products(workload, count))]
    else:
        samples = scheme_samples(workload.name, count, keys=count if kind is KeyGeneration else 1)
    return next(each for each in samples if isinstance(each.operation, kind))


def scheme_samples(
    name: str, count: int, *, keys: int = 1, dialect: str = "libntru", edge_cases: bool = False
) -> Iterator[Sample[Any]]:
    """Each operation of a parameter set, working on what the one before it gave.

    With `edge_cases`, messages go from empty to full, and the second ciphertext is damaged.
    """
    if name in kem.PARAMETER_SETS:
        return _kem_samples(kem.set_named(name), count, keys, edge_cases)
    suite = sves.Suite(sves.set_named(name), sves.dialect_named(dialect))
    return _sves_samples(suite, count, edge_cases)


def _products(workload: Workload, count: int) -> Product:
    rng = np.random.default_rng(workload.n)
    factors = []
    for weight in workload.weights:
        order = np.argsort(rng.random((count, workload.n)), axis=-1)
        factors.append(Sparse(order[:, weight // 2 : weight], order[:, : weight // 2]))
    h, m = rng.integers(0, workload.q, (2, count, workload.n), np.uint16)
    h = h if workload.key_per_operation else h[0]
    return Product.checked(h, from_factors(factors), workload.q, m % 3 - 1)


def _sves_samples(suite: sves.Suite, count: int, edge_cases: bool) -> Iterator[Sample[Any]]:
    draw, most = seeded().bytes, suite.max_message_size
    f, h = generate_in_model(suite, draw)
    lengths = np.linspace(0, most, count, dtype=int) if edge_cases else [_MESSAGE_BYTES] * count
    messages = Packed.of(list(map(draw, lengths)), most)
    bs = drawn(draw, count, suite.b_size)
    encryption = Encryption(count=count, suite=suite, h=h, messages=messages, bs=bs)
    yield (sent := Sample(encryption))

    while not (passed := sent.expected[1]).all():
        bs = np.where(passed[:, np.newaxis], bs, drawn(draw, count, suite.b_size))
        sent = Sample(dataclasses.replace(encryption, bs=bs))
    ciphertexts = Packed.of(sent.expected[0].copy(), suite.ciphertext_size)
    ciphertexts.data[1:2, 0] ^= edge_cases
    yield Sample(Decryption(count=count, suite=suite, h=h, f=f, ciphertexts=ciphertexts))


def _kem_samples(
    parameters: kem.Parameters, count: int, keys: int, edge_cases: bool
) -> Iterator[Sample[Any]]:
    draw = seeded().bytes
    coins = drawn(draw, keys, parameters.coins_size, kem.SECRET_SIZE)
    yield (made := Sample(KeyGeneration(count=keys, parameters=parameters, coins=coins)))

    h, f, fp, hq, s = (part[0] for part in made.expected)
    coins = drawn(draw, count, parameters.coins_size)
    yield (sent := Sample(Encapsulation(count=count, parameters=parameters, h=h, coins=coins)))

    ciphertexts = sent.expected[0].copy()
    ciphertexts[1:2, 0] ^= edge_cases
    key = {"h": h, "f": f, "fp": fp, "hq": hq, "s": s}
    yield Sample(Decapsulation(count=count, parameters=parameters, ciphertexts=ciphertexts, **key))
