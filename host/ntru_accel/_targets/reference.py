"""Target `numpy`: the model as a back end."""

from __future__ import annotations

from .._operations import model
from .._operations.operation import Host, Operation, Results
from .._operations.product import Product
from .backend import Backend, Cost

# Small enough that the accumulators stay in the processor's cache.
_COEFFICIENTS_AT_ONCE = 1 << 17


class ModelBackend(Backend):
    runs_on_host = True
    allows_variable_time = True  # By naming it, the caller has accepted that.

    def __init__(self) -> None:
        super().__init__("numpy", origin="model")

    @property
    def host(self) -> Host:
        return Host.NUMPY

    def execute(self, operation: Operation, cost: Cost) -> Results:
        assert isinstance(operation, Product)
        (results,), size = operation.room(), _COEFFICIENTS_AT_ONCE // operation.n
        for start in range(0, operation.count, size):
            results[start : start + size] = model.evaluate(operation.rows(start, start + size))
        return (results,)
