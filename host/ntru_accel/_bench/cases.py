"""The operations that are timed, each with the check that its results must pass first."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from .. import kem, sves
from .._operations.kem.parameters import set_named
from .._operations.operands import ProductForm, Residues, Sparse
from .._operations.product import arrays_of
from .._runtime import Scheduler, backend_of
from .._runtime.device import Device
from .._targets.by_name import default_backend
from .._targets.reference import ModelBackend
from ..explore import Workload

OPERATIONS = ("convolve", "encrypt", "decrypt")

# Larger batches repeat this many operations, so that the slow model can vouch for all of them.
_DISTINCT = 64
_MESSAGE_BYTES = 32


class Case(NamedTuple):
    call: Callable[[], Any]
    is_right: Callable[[Any], bool]


class Series(NamedTuple):
    """One operation on one device, at any batch size."""

    operation: str
    memory: str
    """Where the operands and results are: "host", "pinned" or "gpu"."""
    case: Callable[[int], Case]


def kem_workload(name: str) -> Workload | None:
    """None unless `name` is a set of the KEM. To hide its weight, r counts as N entries."""
    if name.lower() not in kem.PARAMETER_SETS:
        return None
    parameters = set_named(name)
    return Workload(parameters.n, (parameters.n,), parameters.q, name=parameters.name)


def operations_of(workload: Workload) -> tuple[str, ...]:
    if workload.name in kem.PARAMETER_SETS:
        return "encapsulate", "decapsulate"
    is_sves = workload.name in sves.PARAMETER_SETS and not workload.key_per_operation
    return OPERATIONS if is_sves else OPERATIONS[:1]


def series_of(workload: Workload, operation: str, device: Device) -> Iterator[Series]:
    if operation == "convolve":
        for memory in (
            ("host", "pinned", "gpu") if backend_of(device).takes_gpu_arrays else ("host",)
        ):
            yield Series(operation, memory, functools.partial(_convolve, workload, device, memory))
    else:
        case = {
            "encrypt": _encrypt,
            "decrypt": _decrypt,
            "encapsulate": _encapsulate,
            "decapsulate": _decapsulate,
        }[operation]
        yield Series(operation, "host", functools.partial(case, workload.name, device))


def _convolve(workload: Workload, device: Device, memory: str, batch: int) -> Case:
    sample, rows = workload._batch(_DISTINCT), np.arange(batch) % _DISTINCT
    expected = Scheduler(ModelBackend()).multiply(sample)

    def repeated(array: Residues) -> Any:
        return _placed(array[rows] if array.ndim == 2 else array, memory)

    assert sample.add is not None
    h, m, *halves = map(repeated, (sample.h, sample.add, *arrays_of(sample.r)))
    factors = list(map(Sparse, halves[::2], halves[1::2]))
    r = factors[0] if len(factors) == 1 else ProductForm(*factors)
    return Case(
        lambda: device.convolve(h, r, workload.q, m),
        lambda found: np.array_equal(found.get() if memory == "gpu" else found, expected[rows]),
    )


def _placed(array: Residues, memory: str) -> Any:
    if memory == "gpu":
        return importlib.import_module("cupy").asarray(array)
    if memory == "pinned":
        pinned = importlib.import_module("cupyx").empty_like_pinned(array)
        pinned[...] = array
        return pinned
    return array


def _host() -> Device:
    """For making samples and checking results. Their keys protect nothing, so NumPy will do."""
    return Device(default_backend(allow_variable_time=True))


@functools.lru_cache(maxsize=1)
def _sves_sample(name: str) -> tuple[sves.PrivateKey, list[bytes], list[bytes]]:
    """A key, messages and the model's ciphertexts. Seeded, so that clocks repeat exactly."""
    rng = np.random.default_rng(0)
    key = sves.PrivateKey.generate(name, rng=rng, device=_host())
    messages = [rng.bytes(_MESSAGE_BYTES) for _ in range(_DISTINCT)]
    return (
        key,
        messages,
        key.public_key().encrypt_batch(messages, device=Device(ModelBackend()), rng=rng),
    )


def _cycled(items: list[bytes], count: int) -> list[bytes]:
    return (items * (count // len(items) + 1))[:count]


def _encrypt(name: str, device: Device, batch: int) -> Case:
    key, distinct, _ = _sves_sample(name)
    public, messages = key.public_key(), _cycled(distinct, batch)

    def is_right(found: list[bytes]) -> bool:
        """Decryption encrypts again and compares, so it accepts exact ciphertexts only."""
        some = slice(None, None, batch // _DISTINCT + 1)
        by_model = key.decrypt_batch(found[some], device=Device(ModelBackend()), errors="none")
        return (
            by_model == messages[some]
            and key.decrypt_batch(found, device=_host(), errors="none") == messages
        )

    def call() -> list[bytes]:
        # Retries depend on the randomness, and so would the clocks.
        rng = np.random.default_rng(batch) if backend_of(device).counts_cycles else None
        return public.encrypt_batch(messages, device=device, rng=rng)

    return Case(call, is_right)


def _decrypt(name: str, device: Device, batch: int) -> Case:
    key, messages, distinct = _sves_sample(name)
    ciphertexts = _cycled(distinct, batch)
    return Case(
        lambda: key.decrypt_batch(ciphertexts, device=device, errors="none"),
        lambda found: bool(found == _cycled(messages, batch)),
    )


@functools.lru_cache(maxsize=1)
def _kem_sample(name: str) -> tuple[kem.PrivateKey, kem.Encapsulations]:
    """A key, and the model's encapsulations."""
    rng = np.random.default_rng(0)
    key = kem.PrivateKey.generate(name, rng=rng, device=_host())
    return key, key.public_key().encapsulate_batch(
        _DISTINCT, device=Device(ModelBackend()), rng=rng
    )


def _encapsulate(name: str, device: Device, batch: int) -> Case:
    key, _ = _kem_sample(name)

    def is_right(found: kem.Encapsulations) -> bool:
        modelled = key.decapsulate_batch(
            found.ciphertexts[:_DISTINCT], device=Device(ModelBackend())
        )
        everything = key.decapsulate_batch(found.ciphertexts, device=_host())
        return modelled == found.secrets[:_DISTINCT] and everything == found.secrets

    return Case(lambda: key.public_key().encapsulate_batch(batch, device=device), is_right)


def _decapsulate(name: str, device: Device, batch: int) -> Case:
    key, sent = _kem_sample(name)
    ciphertexts = _cycled(sent.ciphertexts, batch)
    return Case(
        lambda: key.decapsulate_batch(ciphertexts, device=device),
        lambda found: bool(found == _cycled(sent.secrets, batch)),
    )
