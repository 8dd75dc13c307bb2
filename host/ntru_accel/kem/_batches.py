"""Batches a chunk at a time, with their randomness."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from .. import _pipeline
from .._devices.base import Device
from .._packed import Octets
from .._pipeline import Job
from .._randomness import Draw

_Result = TypeVar("_Result")

# For each thread of target cpu. A chunk's polynomials then stay in the processor's cache.
_NATIVE_CHUNK = 256
_LARGEST_CHUNK = 4096


def in_chunks(
    device: Device, count: int, job_for: Callable[[int, int], Job[_Result]]
) -> Iterator[_Result]:
    """Yield the result of `job_for(start, stop)` for each chunk. Jobs are made in order."""
    threads = device._host_threads()
    size = min(_NATIVE_CHUNK * threads if device._is_native_code else device._chunk, _LARGEST_CHUNK)
    jobs = (job_for(start, min(start + size, count)) for start in range(0, count, size))
    if count <= size or threads == 1 or device._is_reference:
        return _pipeline.in_turn(jobs, device)
    return _pipeline.overlapped(jobs, device)


def drawn(draw: Draw, count: int, *sizes: int) -> Octets:
    """A row for each operation, from one request of each size, as known answers require."""
    data = b"".join([draw(size) for _ in range(count) for size in sizes])
    return np.frombuffer(data, np.uint8).reshape(count, sum(sizes))


def system_coins(count: int, size: int) -> Octets:
    """Rows from OpenSSL's generator, reseeded by the operating system for each chunk.

    Taking every byte from the operating system would cost more than the encapsulation.
    """
    try:
        import ssl
    except ImportError:
        return drawn(os.urandom, count, size)
    ssl.RAND_add(os.urandom(32), 32.0)
    return np.frombuffer(ssl.RAND_bytes(count * size), np.uint8).reshape(count, size)
