"""Overlaps the host's work on some chunks of a batch with the device's work on another.

The work on one chunk is a job: a generator, whose own code runs on worker threads. To use the
device it yields a function, which the calling thread runs, and is sent the result. So the device,
`last_run` and Ctrl-C all stay with the caller.
"""

from __future__ import annotations

import functools
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

import numpy as np

from .._support.threads import Threads
from .device import Device

_Result = TypeVar("_Result")

# Jobs in flight beyond one a thread: one on the device, and one whose result is being taken.
_SPARE_JOBS = 2
# Just under the most that glibc heeds.
_RECYCLED_BYTES = 31 << 20


class Made(NamedTuple):
    """What a job yields to have products counted that it made itself, for a native device."""

    products: int


Job: TypeAlias = Generator["Callable[[], Any] | Made", Any, _Result]


@dataclass(repr=False)
class _Stop:
    """Where a job has got to: a request, or else its result."""

    request: Callable[[], Any] | None
    result: Any
    products: int


@dataclass(repr=False)
class _Running(Generic[_Result]):
    job: Job[_Result]
    stop: Future[_Stop]


@functools.cache
def _keep_freed_memory() -> None:
    """Spare each chunk the page faults of fresh arrays, which can cost more than its work.

    glibc gives large blocks back to the system at once, unless it has seen a larger one freed.
    This one is never touched, so it costs nothing.
    """
    np.empty(_RECYCLED_BYTES, np.uint8)


def in_turn(jobs: Iterator[Job[_Result]], device: Device) -> Iterator[_Result]:
    """Run one job after another, all on the calling thread."""
    _keep_freed_memory()
    for job in jobs:
        stop = _advance(job, None)
        while stop.request is not None:
            stop = _advance(job, _serve(stop, device))
        yield _serve(stop, device)


def overlapped(jobs: Iterator[Job[_Result]], device: Device) -> Iterator[_Result]:
    """Yield the results in order. An error from `jobs` itself follows the results before it."""
    _keep_freed_memory()
    threads = device._host_threads()
    pool = Threads(threads, "ntru-accel")
    running: deque[_Running[_Result]] = deque()
    more, failure = True, None
    try:
        while more or running:
            if running and running[0].stop.done() and running[0].stop.result().request is None:
                yield _serve(running.popleft().stop.result(), device)
            elif more and len(running) < threads + _SPARE_JOBS:
                try:
                    job = next(jobs)
                except StopIteration:
                    more = False
                except Exception as error:
                    more, failure = False, error
                else:
                    running.append(_Running(job, pool.submit(_advance, job, None)))
            else:
                _serve_oldest_request(running, device, pool)
    finally:
        pool.shutdown(wait=not running, cancel_futures=True)
    if failure is not None:
        raise failure


def recorded(results: Iterator[_Result], device: Device) -> Iterator[_Result]:
    """Make `last_run` cover all of a stream so far, and nothing that its reader does meanwhile."""
    return device._spanning(_recorded_steps(results, device))


def _recorded_steps(results: Iterator[_Result], device: Device) -> Iterator[_Result]:
    so_far = None
    while True:
        with device._recording(so_far):
            result = next(results, None)
        so_far = device.last_run
        if result is None:
            return
        yield result


def _serve_oldest_request(running: deque[_Running[Any]], device: Device, pool: Threads) -> None:
    """Or, if there is none, wait for a job to stop. Jobs only compute, so one soon does."""
    busy = []
    for each in running:
        if not each.stop.done():
            busy.append(each.stop)
        elif each.stop.result().request is not None:
            each.stop = pool.submit(_advance, each.job, _serve(each.stop.result(), device))
            return
        elif each is running[0]:
            return  # It has just finished.
    wait(busy, return_when=FIRST_COMPLETED)


def _advance(job: Job[Any], answer: object) -> _Stop:
    products = 0
    try:
        request = job.send(answer)
        while isinstance(request, Made):
            products += request.products
            request = next(job)
    except StopIteration as end:
        return _Stop(None, end.value, products)
    return _Stop(request, None, products)


def _serve(stop: _Stop, device: Device) -> Any:
    device._check_open()
    device._progressed = time.monotonic()
    device._record.products += stop.products
    return stop.result if stop.request is None else stop.request()
