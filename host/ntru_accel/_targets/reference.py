"""Target `numpy`: the model behind the device interface."""

from __future__ import annotations

from .._operations import model
from .._operations.operands import Residues
from .._operations.product import Product
from .._runtime.device import Device

# Small enough that a chunk's accumulators stay in the processor's cache.
_CHUNK_COEFFICIENTS = 1 << 17


class ModelDevice(Device):
    _is_reference = True
    _allows_variable_time = True  # By naming it, the caller has accepted that.
    _takes_operands_in_place = True

    def __init__(self) -> None:
        super().__init__("numpy", origin="model")

    def _execute(self, product: Product) -> tuple[Residues, None]:
        results = product.empty_results()
        chunk = _CHUNK_COEFFICIENTS // product.n
        for start in range(0, product.count, chunk):
            results[start : start + chunk] = model.evaluate(product.rows(start, start + chunk))
        return results, None
