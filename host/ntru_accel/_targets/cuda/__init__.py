"""Target `cuda`: the kernels in cuda_ref/, run through CuPy."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any, cast

import numpy as np

from ..._operations.operands import Residues, on_gpu
from ..._operations.operation import Operation, Results
from ..._operations.product import Product, hardest_product
from ..._support.choices import checked_choice
from ..._support.errors import InvalidInput, Unsupported
from ..._support.integers import is_integer
from ..backend import Backend, Cost
from . import products, runtime, schemes
from .jobs import Job, Program, Rows
from .pipeline import Pipeline, add_busy_times, finished

_TRANSFERS = ("copy", "zero-copy")


class CudaBackend(Backend):
    takes_gpu_arrays = True
    chunk = 8192

    def __init__(
        self, kernel: str = "auto", transfer: str = "copy", gpus: Sequence[int] = (0,)
    ) -> None:
        super().__init__("cuda", origin="gpu")
        self._kernel = checked_choice(kernel, "kernel", ("auto", *products.KERNELS))
        self._zero_copy = checked_choice(transfer, "transfer", _TRANSFERS) == "zero-copy"
        indices = _gpu_indices(gpus)
        with runtime.own_errors():
            self._gpus = {index: runtime.Gpu(index) for index in dict.fromkeys(indices)}
            self._pipeline = Pipeline([self._gpus[i] for i in indices])
        self.hardware: str = ", ".join(gpu.name for gpu in self._gpus.values())

    def close(self) -> None:
        with self.turn:
            super().close()
            self._pipeline.close()

    def takes(self, operation: Operation) -> bool:
        if isinstance(operation, Product):
            return True
        capable = all(gpu.has_tensor_cores for gpu in self._gpus.values())
        return capable and schemes.has_kernels(operation)

    def refusal(self, operation: Operation) -> str | None:
        if not isinstance(operation, Product) and self.takes(operation):
            return None
        product = hardest_product(operation)
        return products.refusal(self._kernel, product.n, product.r)

    def execute(self, operation: Operation, cost: Cost) -> Results:
        self.check(operation)
        with runtime.own_errors():
            if isinstance(operation, Product):
                return (self._multiply(operation, cost),)
            results = self._run_whole(cast(schemes.Whole, operation), cost)
        cost.whole_products += operation.count * operation.products_each
        return results

    def to_gpu(self, array: Any) -> Any:
        if on_gpu(array):
            return array
        with runtime.own_errors(), (gpu := self._home([])).current():
            # `cupy.asarray` would leave a copy in CuPy's pool of pinned memory.
            uploaded = gpu.empty(array.shape, array.dtype)
            uploaded.set(array)
        return uploaded

    def _run_whole(self, operation: schemes.Whole, cost: Cost) -> Results:
        job = schemes.job(operation)
        is_resident = operation.stays_on_gpu or any(map(on_gpu, job.operands))
        home = self._home(job.operands)
        if operation.count == 0:
            room = operation.room()
            return tuple(map(self.to_gpu, room)) if operation.stays_on_gpu else room
        if not self._runs(job.program):
            raise Unsupported(f"{operation}: this GPU has too little shared memory; use target cpu")
        with home.current(), _with_contiguous_rows(job) as job:
            return self._pipeline.run(job, cost.phases, home=home if is_resident else None)

    def _multiply(self, product: Product, cost: Cost) -> Residues:
        if any(map(on_gpu, product.arrays)):
            return self._multiply_in_place(product, cost)
        if product.count == 0:
            return product.room()[0]
        return self._pipeline.run(self._job(product), cost.phases, zero_copy=self._zero_copy)[0]

    def _multiply_in_place(self, product: Product, cost: Cost) -> Residues:
        """Run where the CuPy operands are, after the caller's queued work, and leave it there."""
        with (gpu := self._home(product.arrays)).current():
            results: Residues = gpu.empty((product.count, product.n), np.uint16)
            if product.count:
                job, stream = self._job(product), gpu.stream(callers=True)
                gpu.restart_clock()
                stream.mark("transfer")
                with _with_contiguous_rows(job.with_operands(runtime.cupy().asarray)) as job:
                    arrays = [Rows() if a is None else Rows.of(a) for a in (*job.operands, results)]
                    stream.mark("compute")
                    stream.launch(job, range(product.count), arrays)
                    stream.mark("end")
                    add_busy_times(finished(stream, job), cost.phases)
        return results

    def _home(self, arrays: Sequence[Any]) -> runtime.Gpu:
        """The GPU that holds those that are CuPy arrays, or else the first."""
        homes = {array.device.id for array in arrays if on_gpu(array)}
        if len(homes) > 1 or not homes <= self._gpus.keys():
            raise InvalidInput(
                f"CuPy operands must be on one GPU of gpus={list(self._gpus)}, not {sorted(homes)}"
            )
        return self._gpus[next(iter(homes or self._gpus))]

    def _runs(self, program: Program) -> bool:
        for gpu in self._gpus.values():
            with gpu.current():
                if gpu.kernels(program) is None:
                    return False
        return True

    def _job(self, product: Product) -> Job:
        choices = products.candidates(
            self._kernel, product, variable_time=self.allows_variable_time
        )
        for program in filter(self._runs, choices):
            return products.job(product, program)
        raise Unsupported(
            "kernel tensor needs compute capability 8.0, and the shared memory for "
            f"N = {product.n}; kernel auto can run this"
        )


@contextlib.contextmanager
def _with_contiguous_rows(job: Job) -> Iterator[Job]:
    """Copy each CuPy operand that has gaps within a row, and wipe the copy afterwards."""
    copies = []

    def contiguous(array: Any) -> Any:
        if not on_gpu(array) or array.strides[-1] == array.itemsize:
            return array
        copies.append(array.copy())
        return copies[-1]

    try:
        yield job.with_operands(contiguous)
    finally:
        for copy in copies:
            copy.fill(0)


def _gpu_indices(gpus: object) -> list[int]:
    listed = list(gpus) if isinstance(gpus, list | tuple | range) else []
    if not listed or not all(map(is_integer, listed)):
        raise InvalidInput(f"gpus must be a list of GPU indices, such as [0, 1], not {gpus!r}")
    return [int(index) for index in listed]
