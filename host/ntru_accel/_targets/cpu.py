"""Target `cpu`: the vectorised products and whole SVES operations of host/native."""

from __future__ import annotations

import ctypes
import math

import numpy as np

from .._operations.kem.native import NativeSteps as KemSteps
from .._operations.kem.operations import KemOperation, KeyGeneration
from .._operations.operands import Residues, factors_of
from .._operations.operation import Host, Operation, Results
from .._operations.product import Centre, Product, arrays_of
from .._operations.sves.native import NativeSteps
from .._operations.sves.operations import Decryption, Encryption
from .._support.integers import checked_integer
from .._tools import native
from .._tools.native import Rows, reading, writing
from .backend import Backend, Cost

# Additions of one coefficient in a native call: a few milliseconds, which repays starting a thread
# and keeps Ctrl-C prompt.
_CALL_ADDITIONS = 1 << 27
# What loading and storing a coefficient costs, in additions.
_ROW_OVERHEAD = 32
_MAX_THREADS = 1024
_KEM_CHUNK, _KEY_CHUNK = 1536, 384  # Each is some milliseconds, and under 4 MB of results.
_LONG_BATCH = 64  # In chunks, for each thread after the first.

_CENTRES = {None: 0, Centre.HALF_POSITIVE: 1, Centre.HALF_NEGATIVE: 2}


class _Products(ctypes.Structure):
    """`Products` of host/native/products.hpp."""

    _fields_ = (
        *[(name, ctypes.c_size_t) for name in ("count", "q", "triple", "centre", "factors")],
        ("h", Rows),
        ("add", Rows),
        ("r", Rows * 6),
        ("out", Rows),
    )


class CpuBackend(Backend):
    runs_on_host = is_native = True

    def __init__(self, threads: int | None = None) -> None:
        super().__init__("cpu", origin="cpu")
        self._threads = (
            None if threads is None else checked_integer(threads, "threads", 1, _MAX_THREADS)
        )
        self._library = native.library("products", {"evaluate": (_Products,)})
        self.instructions = self._library.instructions

    @property
    def threads(self) -> int:
        return self._threads or super().threads

    def takes(self, operation: Operation) -> bool:
        if isinstance(operation, Encryption | Decryption):
            # Where NumPy may stand in for missing code, the recipe lets it.
            return not self.allows_variable_time or isinstance(
                operation.host_steps(self.host), NativeSteps
            )
        if isinstance(operation, KemOperation):
            return isinstance(operation.host_steps(self.host), KemSteps)
        return isinstance(operation, Product)

    def check(self, operation: Operation) -> None:
        self.guard(operation)
        operation.host_steps(self.host)

    def chunk_size(self, operation: Operation, count: int) -> int:
        if isinstance(operation, Encryption | Decryption):
            # Longer chunks spend less in Python, while shorter ones let the threads end together.
            is_long = count >= _LONG_BATCH * self.chunk * (self.threads - 1)
            return 2 * self.chunk if is_long else self.chunk
        if isinstance(operation, KemOperation):
            most = _KEY_CHUNK if isinstance(operation, KeyGeneration) else _KEM_CHUNK
            # Equal shares in whole vectors, each long enough to repay starting a thread.
            shares = self.threads * max(1, math.ceil(count / (most * self.threads)))
            return min(most, max(most // 6, 16 * math.ceil(count / (16 * shares))))
        if not isinstance(operation, Product):
            return self.chunk
        factors = factors_of(operation.r)
        terms = sum(factor.weight for factor in factors) if factors else operation.n
        return max(1, _CALL_ADDITIONS // (operation.n * (terms + _ROW_OVERHEAD)))

    def execute(self, operation: Operation, cost: Cost) -> Results:
        if isinstance(operation, Encryption | Decryption):
            steps = Host.NATIVE.native(NativeSteps, operation.suite)
            assert steps is not None
            return operation.run_natively(steps, self.allows_variable_time)
        if isinstance(operation, KemOperation):
            return operation.run_natively(KemSteps(operation.parameters))
        assert isinstance(operation, Product)
        (results,) = room = operation.room()
        self._evaluate(operation, results)
        return room

    def _evaluate(self, product: Product, out: Residues) -> None:
        # `batch` takes copies of these, which keep no array alive.
        shape = product.count, product.n
        h, results = reading(product.h, np.uint16, shape), writing(out, np.uint16, shape)
        r = [reading(x, np.uint16, (product.count, x.shape[-1])) for x in arrays_of(product.r)]
        add = None if product.add is None else reading(product.add, np.uint16, shape)
        settings = product.count, product.q, product.triple, _CENTRES[product.centre]
        batch = _Products(*settings, len(factors_of(product.r)), h=h, r=tuple(r), out=results)
        if add is not None:
            batch.add = add
        self._library.call("evaluate", batch)
