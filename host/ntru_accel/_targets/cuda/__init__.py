"""Target `cuda`: the kernels in cuda_ref/, run through CuPy."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from ..._operations.operands import Residues, on_gpu
from ..._operations.operation import Operation, Results
from ..._operations.product import Product, hardest_product
from ..._support.choices import checked_choice
from ..._support.errors import InvalidInput, Unsupported
from ..._support.integers import is_integer
from ..backend import Backend, Cost
from . import kernels, runtime
from .kernels import Batch, Rows, Variant
from .pipeline import Pipeline, add_busy_times, finished

_TRANSFERS = ("copy", "zero-copy")


class CudaBackend(Backend):
    takes_gpu_arrays = True
    chunk = 8192

    def __init__(
        self, kernel: str = "auto", transfer: str = "copy", gpus: Sequence[int] = (0,)
    ) -> None:
        super().__init__("cuda", origin="gpu")
        self._kernel = checked_choice(kernel, "kernel", ("auto", *kernels.KERNELS))
        zero_copy = checked_choice(transfer, "transfer", _TRANSFERS) == "zero-copy"
        indices = _gpu_indices(gpus)
        with runtime.own_errors():
            self._gpus = {index: runtime.Gpu(index) for index in dict.fromkeys(indices)}
            self._pipeline = Pipeline([self._gpus[i] for i in indices], zero_copy=zero_copy)
        self.hardware: str = ", ".join(gpu.name for gpu in self._gpus.values())

    def close(self) -> None:
        with self.turn:
            super().close()
            self._pipeline.close()

    def refusal(self, operation: Operation) -> str | None:
        product = hardest_product(operation)
        return kernels.refusal(self._kernel, product.n, product.r)

    def execute(self, operation: Operation, cost: Cost) -> Results:
        assert isinstance(operation, Product)
        self.check(operation)
        with runtime.own_errors():
            if any(map(on_gpu, operation.arrays)):
                return (self._execute_in_place(operation, cost),)
            if operation.count == 0:
                return operation.room()
            return (self._pipeline.run(operation, self._variant(operation), cost.phases),)

    def _execute_in_place(self, product: Product, cost: Cost) -> Residues:
        """Run where the CuPy operands are, after the caller's queued work, and leave it there."""
        cupy = runtime.cupy()
        homes = {cast(Any, array).device.id for array in product.arrays if on_gpu(array)}
        if len(homes) > 1 or not homes <= self._gpus.keys():
            raise InvalidInput(
                f"CuPy operands must be on one GPU of gpus={list(self._gpus)}, not {sorted(homes)}"
            )
        gpu = self._gpus[homes.pop()]
        with gpu.current():
            results = cupy.empty((product.count, product.n), np.uint16)
            if product.count:
                variant, stream = self._variant(product), gpu.stream(callers=True)
                gpu.restart_clock()
                stream.mark("transfer")
                arrays = [cupy.asarray(array) for array in product.arrays]
                arrays = [a if a.strides[-1] == a.itemsize else a.copy() for a in arrays]
                operands = [
                    Rows(a.data.ptr, a.strides[0] // a.itemsize if a.ndim == 2 else 0, a.shape[-1])
                    for a in arrays
                ]
                stream.mark("compute")
                stream.launch(variant, Batch(product, operands, results.data.ptr))
                stream.mark("end")
                add_busy_times(finished(stream, product.n), cost.phases)
        on_the_gpu: Residues = results
        return on_the_gpu

    def _variant(self, product: Product) -> Variant:
        def runs_on(gpu: runtime.Gpu, variant: Variant) -> bool:
            with gpu.current():
                return gpu.kernel(variant) is not None

        for variant in kernels.candidates(self._kernel, product):
            if all(runs_on(gpu, variant) for gpu in self._gpus.values()):
                return variant
        raise Unsupported(
            "kernel tensor needs one h or one r for the whole batch, compute capability 8.0, and "
            f"the shared memory for N = {product.n}; kernel auto can run this"
        )


def _gpu_indices(gpus: object) -> list[int]:
    listed = list(gpus) if isinstance(gpus, list | tuple | range) else []
    if not listed or not all(map(is_integer, listed)):
        raise InvalidInput(f"gpus must be a list of GPU indices, such as [0, 1], not {gpus!r}")
    return [int(index) for index in listed]
