"""The one path of every operation: cut into chunks, guarded, executed in order and counted."""

from __future__ import annotations

import dataclasses
import itertools
import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from .._operations.operands import Residues
from .._operations.operation import Operation, Recipe, Results, filled, follow
from .._operations.packed import expect_strings
from .._operations.product import Product
from .._targets.backend import Backend, Cost, Executor
from .edge import Output
from .host_threads import HostThreads, side_by_side, tapering


class Scheduler:
    """Serves one public call on one back end, from one thread."""

    def __init__(self, backend: Backend) -> None:
        self.backend, self.cost = backend, Cost()

    def run(self, operation: Operation) -> Results:
        """Return the results of a whole batch. One chunk starts no thread."""
        if not self.backend.takes_gpu_arrays:
            operation = operation.on_host()
        count = operation.count
        size = count if count <= 1 else self.backend.chunk_size(operation, count)
        if count <= size and operation.into is None:
            return self._alone(operation)

        self.backend.check(operation)
        room = operation.room()
        whole = dataclasses.replace(operation, into=room)
        chunks = (whole.rows(start, start + size) for start in range(0, count, max(1, size)))
        return filled(room, self._in_order(chunks))

    def multiply(self, product: Product) -> Residues:
        """Return (N,) if no operand has a batch, else (batch, N)."""
        (results,) = self.run(product)
        return results.reshape(product.n) if product.batch is None else results

    def batch(self, count: int, chunk_of: Callable[[slice], Operation]) -> Iterator[Results]:
        """Yield the results of each chunk. `chunk_of` may pack or draw, and goes in order."""
        if count == 1:
            return iter([self._alone(chunk_of(slice(0, 1)))])
        sample = chunk_of(slice(0, 0))
        expect_strings(count * sum(math.prod(widths) for _, *widths in sample.layout))
        size, chunks = self._cut(sample, count, chunk_of)
        return map(self._alone, chunks) if count <= size else self._in_order(chunks)

    def gather(self, count: int, chunk_of: Callable[[slice], Operation], output: Output) -> Results:
        """As `batch`, but return whole matrices, into which each chunk's results go directly."""
        sample = chunk_of(slice(0, 0))
        if not self.runs_on_gpu(sample):
            return self.delivered(self._gather_on_host(sample, count, chunk_of), output)
        self.backend.check(sample)
        whole = chunk_of(slice(0, count))
        return self._alone(dataclasses.replace(whole, stays_on_gpu=output == "device"))

    def runs_on_gpu(self, operation: Operation) -> bool:
        """Whether a GPU takes it whole. It then reads arrays where they are, and draws coins."""
        return self.backend.takes_gpu_arrays and self.backend.takes(operation)

    def delivered(self, results: Results, output: Output) -> Results:
        return tuple(map(self.backend.to_gpu, results)) if output == "device" else results

    def _gather_on_host(
        self, sample: Operation, count: int, chunk_of: Callable[[slice], Operation]
    ) -> Results:
        room = sample.room_to_keep(count)

        def placed(rows: slice) -> Operation:
            return dataclasses.replace(chunk_of(rows), into=tuple([part[rows] for part in room]))

        size, chunks = self._cut(sample, count, placed)
        if count > size and self.backend.is_native:
            threads = min(self.backend.threads, math.ceil(count / size))
            if threads > 1:
                chunks = map(placed, tapering(count, size, threads))
            self.cost.products += side_by_side(threads, chunks, self._in_place)
            return room
        return filled(room, map(self._alone, chunks) if count <= size else self._in_order(chunks))

    def _cut(
        self, sample: Operation, count: int, chunk_of: Callable[[slice], Operation]
    ) -> tuple[int, Iterator[Operation]]:
        """Check that the batch can run, and return the size of a chunk and the chunks."""
        self.backend.check(sample)
        size = self.backend.chunk_size(sample, count)
        return size, (chunk_of(slice(at, min(at + size, count))) for at in range(0, count, size))

    def _in_place(self, chunk: Operation) -> int:
        """On any thread. Return the number of products."""
        assert chunk.into is not None
        cost = Cost()
        results = follow(chunk.attempts(self._attempt), partial(self._execute, cost=cost))
        filled(chunk.into, [results])
        return cost.products

    def stream(self, operations: Iterable[Operation]) -> Iterator[Results]:
        """Yield results a chunk at a time, reading a few chunks ahead."""

        def chunks() -> Iterator[Operation]:
            for number, operation in enumerate(operations):
                if not number:
                    self.backend.check(operation)
                size = self.backend.chunk_size(operation, operation.count)
                for start in range(0, operation.count, size):
                    yield operation.rows(start, start + size)

        return self._in_order(chunks())

    def _alone(self, chunk: Operation) -> Results:
        backend = self.backend
        if backend.executor is not None:
            backend.check(chunk)
            return backend.execute(chunk, self.cost)
        return follow(chunk.attempts(self._attempt), self._execute)

    def _in_order(self, chunks: Iterator[Operation]) -> Iterator[Results]:
        """An error from `chunks` itself follows the results before it."""
        if (first := next(chunks, None)) is None:
            return
        chunks = itertools.chain([first], chunks)
        if self.backend.executor is not None:
            yield from self._windowed(self.backend.executor, chunks)
        elif HostThreads.suits(self.backend, first):
            del first
            with HostThreads(self.backend, self._attempt, self._execute) as threads:
                yield from self._windowed(threads, chunks)
        else:
            yield from map(self._alone, chunks)

    def _windowed(self, executor: Executor, chunks: Iterator[Operation]) -> Iterator[Results]:
        tickets: deque[Any] = deque()
        failure = None
        try:
            while True:
                self.backend.check_open()
                while failure is None and len(tickets) < executor.window:
                    try:
                        chunk = next(chunks)
                        self.backend.guard(chunk)
                    except Exception as end:
                        failure = end
                    else:
                        tickets.append(executor.start(chunk))
                if not tickets:
                    break
                results = executor.finish(tickets[0], self.cost)
                tickets.popleft()
                yield results
        finally:
            for ticket in tickets:
                executor.cancel(ticket)
        if failure is not None and not isinstance(failure, StopIteration):
            raise failure

    def _attempt(self, operation: Operation) -> Recipe:
        backend = self.backend
        if backend.takes(operation):
            return (yield operation)
        if not backend.runs_on_host:  # The host refuses nothing.
            backend.check(operation)
        return (yield from operation.recipe(backend.host))

    def _execute(self, operation: Operation, cost: Cost | None = None) -> Results:
        """Where the back end runs on the host, other threads call this too, each with its cost."""
        backend, cost, start = self.backend, cost or self.cost, time.perf_counter()
        if backend.runs_on_host:
            backend.guard(operation)
            results = backend.execute(operation, cost)
        else:
            with backend.turn:
                backend.guard(operation)
                start = time.perf_counter()
                results = backend.execute(operation, cost)
        backend.progressed = time.monotonic()
        cost.phases["device"] += time.perf_counter() - start
        cost.products += operation.count * operation.products_each
        return results
