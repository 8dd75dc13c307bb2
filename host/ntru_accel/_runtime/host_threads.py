"""Overlaps the host's work on some chunks of a batch with the device's work on another.

Worker threads follow each chunk's recipe. Where it asks for a device, it stops, and the calling
thread executes that. So the device and Ctrl-C stay with the caller, and a stream that nobody reads
uses no device.
"""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass

from .._operations.operation import Attempt, Host, Operation, Recipe, Results
from .._support.threads import Threads
from .._targets.backend import Backend, Cost

# Chunks in flight beyond one a thread: one on the device, and one whose results are being taken.
_SPARE_CHUNKS = 2


@dataclass(repr=False, eq=False)
class _Job:
    recipe: Recipe
    cost: Cost
    stop: Future[Operation | Results]
    """Where it has got to: a request for the device, or its results."""


class HostThreads(contextlib.AbstractContextManager["HostThreads"]):
    def __init__(
        self,
        backend: Backend,
        attempt: Attempt,
        execute: Callable[[Operation, Cost | None], Results],
    ) -> None:
        self._backend, self._attempt, self._execute = backend, attempt, execute
        self._threads = Threads(backend.threads, "ntru-accel")
        self._jobs: list[_Job] = []
        self.window = backend.threads + _SPARE_CHUNKS

    @staticmethod
    def suits(backend: Backend, chunk: Operation) -> bool:
        """NumPy holds the interpreter's lock, and whole operations on a device need no host."""
        if backend.host is Host.NUMPY:
            return False
        return backend.threads > 1 if backend.runs_on_host else not backend.takes(chunk)

    def start(self, chunk: Operation) -> _Job:
        job = _Job(chunk.attempts(self._attempt), Cost(), Future())
        self._resume(job, None)
        self._jobs.append(job)
        return job

    def finish(self, ticket: _Job, cost: Cost) -> Results:
        while not (ticket.stop.done() and isinstance(results := ticket.stop.result(), tuple)):
            self._serve_oldest_request(ticket)
        self._jobs.remove(ticket)
        cost.products += ticket.cost.products
        return results

    def cancel(self, ticket: _Job) -> None:
        ticket.stop.cancel()

    def __exit__(self, *exception: object) -> None:
        self._threads.shutdown(wait=not self._jobs)

    def _serve_oldest_request(self, awaited: _Job) -> None:
        """Or, if there is none, wait for a job to stop. Jobs only compute, so one soon does."""
        busy = []
        for job in self._jobs:
            if not job.stop.done():
                busy.append(job.stop)
            elif not job.stop.exception() and isinstance(stop := job.stop.result(), Operation):
                self._resume(job, self._execute(stop, None))
                return
            elif job is awaited:
                return
        wait(busy, return_when=FIRST_COMPLETED)

    def _resume(self, job: _Job, results: Results | None) -> None:
        job.stop = self._threads.submit(self._advance, job.recipe, job.cost, results)

    def _advance(self, recipe: Recipe, cost: Cost, results: Results | None) -> Operation | Results:
        try:
            operation = next(recipe) if results is None else recipe.send(results)
            while self._backend.runs_on_host:
                operation = recipe.send(self._execute(operation, cost))
        except StopIteration as end:
            finished: Results = end.value
            return finished
        return operation


def side_by_side(threads: int, chunks: Iterator[Operation], run: Callable[[Operation], int]) -> int:
    """Run chunks whose results are not needed in order, and return the sum of what `run` gives.

    Each thread, the caller among them, takes the next chunk itself, so none waits for another.
    """
    turn, ended = threading.Lock(), threading.Event()

    def work() -> int:
        total = 0
        try:
            while not ended.is_set():
                with turn:
                    chunk = next(chunks, None)
                if chunk is None:
                    break
                total += run(chunk)
        finally:
            ended.set()
        return total

    others = Threads(threads, "ntru-accel")
    try:
        shares = [others.submit(work) for _ in range(threads - 1)]
        total = work() + sum(share.result() for share in shares)
    except BaseException:
        ended.set()
        others.shutdown()
        raise
    others.shutdown(wait=False)  # They are idle, and on a busy machine a wait takes milliseconds.
    return total


def tapering(count: int, usual: int, threads: int) -> Iterator[slice]:
    """Cut rows for `side_by_side`: long chunks cost least, and short ones let it end evenly."""
    start, size = 0, 2 * usual
    while start < count:
        while size > max(1, usual // 4) and count - start < 2 * threads * size:
            size //= 2
        yield slice(start, min(start + size, count))
        start += size
