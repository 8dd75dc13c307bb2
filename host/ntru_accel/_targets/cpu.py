"""Target `cpu`: the vectorised products of host/native, with threads across a batch."""

from __future__ import annotations

import ctypes

import numpy as np

from .._operations.operands import Residues
from .._operations.product import Centre, Product, arrays_of, factors_of
from .._runtime.device import Device
from .._support.errors import InvalidInput
from .._support.threads import Threads
from .._tools import native
from .._tools.native import Rows, reading, writing

# Additions of one coefficient in a native call: a few milliseconds, which repays starting a thread
# and keeps Ctrl-C prompt.
_CALL_ADDITIONS = 1 << 27
# What loading and storing a coefficient costs, in additions.
_ROW_OVERHEAD = 32
_MAX_THREADS = 1024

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


class CpuDevice(Device):
    _takes_operands_in_place = True
    _is_native_code = True

    def __init__(self, threads: int | None = None) -> None:
        super().__init__("cpu", origin="cpu")
        if threads is not None:
            is_integer = isinstance(threads, int | np.integer) and not isinstance(threads, bool)
            if not is_integer or not 1 <= threads <= _MAX_THREADS:
                raise InvalidInput(f"threads must be from 1 to {_MAX_THREADS}, not {threads!r}")
            self._threads = int(threads)
        self._library = native.library("products", {"evaluate": (_Products,)})

    @property
    def instructions(self) -> str:
        return self._library.instructions

    def _twin(self) -> Device:
        return CpuDevice(threads=1)

    def _execute(self, product: Product) -> tuple[Residues, None]:
        results = product.empty_results()
        factors = factors_of(product.r)
        terms = sum(factor.weight for factor in factors) if factors else product.n
        size = max(1, _CALL_ADDITIONS // (product.n * (terms + _ROW_OVERHEAD)))
        starts = range(0, product.count, size)

        def evaluate_from(start: int) -> None:
            part = product.rows(start, start + size) if len(starts) > 1 else product
            self._evaluate(part, results[start : start + size])

        if len(starts) <= 1 or self._host_threads() == 1:
            for start in starts:
                evaluate_from(start)
        else:
            with Threads(self._host_threads()) as pool:
                list(pool.map(evaluate_from, starts))
        return results, None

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
