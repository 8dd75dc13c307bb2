"""Batches a chunk at a time, with their randomness."""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from .._operations.kem.operations import Scheme
from .._operations.packed import Octets
from .._operations.randomness import drawn
from .._runtime import scheduler
from .._runtime.device import Device
from .._runtime.scheduler import Job, Made
from .._support.wiping import secret_copy, wipe

_Result = TypeVar("_Result")

# A chunk's polynomials then stay in the processor's cache.
_NATIVE_CHUNK = 256


def in_chunks(
    scheme: Scheme, count: int, job_for: Callable[[Scheme, int, int], Job[_Result]]
) -> Iterator[_Result]:
    """Yield the result of `job_for(scheme, start, stop)` for each chunk. Jobs are made in order."""
    device = scheme.device
    size = _NATIVE_CHUNK if device._is_native_code else device._chunk
    bounds = ((start, min(start + size, count)) for start in range(0, count, size))
    if count <= size or device._host_threads() == 1 or device._is_reference:
        return scheduler.in_turn((job_for(scheme, *each) for each in bounds), device)

    def job_of(start: int, stop: int) -> Job[_Result]:
        own = device._twin()
        if own is None:
            return job_for(scheme, start, stop)
        return _unaided(job_for(Scheme(scheme.parameters, own), start, stop), own)

    return scheduler.overlapped(itertools.starmap(job_of, bounds), device)


def _unaided(job: Job[_Result], own: Device) -> Job[_Result]:
    """Make the products on the worker's thread too. Handing each one over costs more than it."""
    with own._recording():
        (result,) = scheduler.in_turn(iter([job]), own)
    yield Made(own._record.products)
    return result


def system_coins(count: int, size: int) -> Octets:
    """Rows from OpenSSL's generator, reseeded by the operating system for each chunk.

    Taking every byte from the operating system would cost more than the encapsulation.
    """
    try:
        import ssl
    except ImportError:
        return drawn(os.urandom, count, size)
    ssl.RAND_add(os.urandom(32), 32.0)
    data = ssl.RAND_bytes(count * size)
    coins = secret_copy(np.frombuffer(data, np.uint8).reshape(count, size))
    wipe(data)
    return coins
