"""The public calls that are timed, each with the check that its results must pass first."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import kem, sves
from .._operations.kem.operations import Decapsulation, Encapsulation
from .._operations.operands import Sparse, from_factors, to_host
from .._operations.operation import Operation
from .._operations.packed import Packed, rows_of
from .._operations.product import Product
from .._operations.sves.operations import Decryption, Encryption
from .._runtime import Device, backend_of
from .._targets.by_name import default_backend
from .._targets.reference import ModelBackend
from .._workloads import Workload, kinds_of, sample, seeded

# Larger batches repeat this many operations, so that the slow model can vouch for all of them.
_DISTINCT = 64


class Case(NamedTuple):
    call: Callable[[], Any]
    is_right: Callable[[Any], bool]


class Series(NamedTuple):
    """One operation on one device, at any batch size."""

    operation: str
    memory: str
    """Where the operands and results are: "host", "pinned" or "gpu". For a scheme, "host" is
    lists of bytes, and "array" is matrices in ordinary memory."""
    case: Callable[[int], Case]
    is_one_piece: bool = False
    """Whether the host runs it whole, so that it has no phases."""


class _Scheme(NamedTuple):
    """A key's two public calls, and a sample. A plaintext is a message or a shared secret."""

    send: Callable[..., Any]
    """From plaintexts, of which the KEM takes only the number, to ciphertexts and plaintexts."""
    receive: Callable[..., Any]
    operation: Operation
    ciphertexts: list[bytes]
    plaintexts: list[bytes]


def operations_of(workload: Workload) -> tuple[str, ...]:
    kinds = kinds_of(workload)
    if Encapsulation in kinds:
        return Encapsulation.kind, Decapsulation.kind
    return tuple("convolve" if kind is Product else kind.kind for kind in kinds)


def series_of(workload: Workload, operation: str, device: Device) -> Iterator[Series]:
    backend = backend_of(device)
    if operation == "convolve":
        for memory in ("host", "pinned", "gpu") if backend.takes_gpu_arrays else ("host",):
            yield Series(operation, memory, functools.partial(_convolve, workload, device, memory))
    else:
        case = _send if operation in (Encryption.kind, Encapsulation.kind) else _receive
        scheme = _scheme(workload)
        is_one_piece = backend.runs_on_host and backend.takes(scheme.operation)
        yield Series(operation, "host", functools.partial(case, scheme, device), is_one_piece)
        memories = ["array"] * (backend.is_native or backend.takes_gpu_arrays)
        if backend.takes_gpu_arrays:  # Results are pinned only if an operand is.
            memories += ["gpu"] if operation == Encapsulation.kind else ["pinned", "gpu"]
        for memory in memories:
            in_arrays = functools.partial(_in_arrays, scheme, device, memory, case is _send)
            yield Series(operation, memory, in_arrays, is_one_piece)


def _convolve(workload: Workload, device: Device, memory: str, batch: int) -> Case:
    distinct, rows = sample(Product, workload, _DISTINCT), np.arange(batch) % _DISTINCT
    product, (expected,) = distinct.operation, distinct.expected
    h, m, *halves = (_placed(x[rows] if x.ndim == 2 else x, memory) for x in product.arrays)
    r = from_factors(list(map(Sparse, halves[::2], halves[1::2])))
    return Case(
        lambda: device.convolve(h, r, workload.q, m),
        lambda found: np.array_equal(found.get() if memory == "gpu" else found, expected[rows]),
    )


def _placed(array: NDArray[Any], memory: str) -> Any:
    if memory == "gpu":
        return importlib.import_module("cupy").asarray(array)
    if memory == "pinned":
        pinned = importlib.import_module("cupyx").empty_like_pinned(array)
        pinned[...] = array
        return pinned
    return array


def _host() -> Device:
    """For making keys and checking results. The keys protect nothing, so NumPy will do."""
    return Device(default_backend(allow_variable_time=True))


@functools.lru_cache(maxsize=1)
def _scheme(workload: Workload) -> _Scheme:
    if Decapsulation in kinds_of(workload):
        received = sample(Decapsulation, workload, _DISTINCT)
        kem_key = kem.PrivateKey.generate(workload.name, rng=seeded(), device=_host())
        return _Scheme(
            lambda secrets, **how: kem_key.public_key().encapsulate_batch(len(secrets), **how),
            kem_key.decapsulate_batch,
            received.operation,
            rows_of(received.operation.ciphertexts),
            rows_of(received.expected[0]),
        )
    opened = sample(Decryption, workload, _DISTINCT)
    key = sves.PrivateKey.generate(workload.name, rng=seeded(), device=_host())
    return _Scheme(
        lambda messages, **how: (key.public_key().encrypt_batch(messages, **how), messages),
        functools.partial(key.decrypt_batch, errors="none"),
        opened.operation,
        opened.operation.ciphertexts.strings(),
        Packed(*opened.expected).strings(),
    )


def _cycled(items: list[bytes], count: int) -> list[bytes]:
    return (items * (count // len(items) + 1))[:count]


def _send(scheme: _Scheme, device: Device, batch: int) -> Case:
    given = _cycled(scheme.plaintexts, batch)

    def is_right(found: tuple[list[bytes], list[bytes]]) -> bool:
        """Both schemes accept exact ciphertexts only."""
        ciphertexts, plaintexts = found
        model, some = Device(ModelBackend()), slice(None, None, batch // _DISTINCT + 1)
        return bool(
            scheme.receive(ciphertexts[some], device=model) == plaintexts[some]
            and scheme.receive(ciphertexts, device=_host()) == plaintexts
        )

    def call() -> tuple[list[bytes], list[bytes]]:
        # Retries depend on the randomness, and so would the clocks.
        rng = np.random.default_rng(batch) if backend_of(device).is_simulator else None
        sent: tuple[list[bytes], list[bytes]] = scheme.send(given, device=device, rng=rng)
        return sent

    return Case(call, is_right)


def _receive(scheme: _Scheme, device: Device, batch: int) -> Case:
    ciphertexts = _cycled(scheme.ciphertexts, batch)
    return Case(
        lambda: scheme.receive(ciphertexts, device=device),
        lambda found: bool(found == _cycled(scheme.plaintexts, batch)),
    )


def _in_arrays(scheme: _Scheme, device: Device, memory: str, sends: bool, batch: int) -> Case:
    """A matrix has rows of one length, so it leaves out any rejected or other sample."""
    size = len(scheme.plaintexts[0])
    rows = [i for i, each in enumerate(scheme.plaintexts) if each and len(each) == size]
    ciphertexts, plaintexts = (
        np.resize(np.array([list(strings[i]) for i in rows], np.uint8), (batch, len(strings[0])))
        for strings in (scheme.ciphertexts, scheme.plaintexts)
    )
    given = _placed(plaintexts if sends else ciphertexts, memory)
    how = {"device": device, "output": "device" if memory == "gpu" else "array"}

    def is_right(found: Any) -> bool:
        expected = plaintexts
        if sends:
            sent, expected = map(to_host, found)
            found = scheme.receive(sent, device=_host(), output="array")
        opened = found.data if isinstance(found, sves.Rows) else found
        return np.array_equal(to_host(opened)[:, :size], expected)

    call = scheme.send if sends else scheme.receive
    return Case(functools.partial(call, given, **how), is_right)
