"""NTRU convolution on FPGA overlays, their emulators and a NumPy model."""

from ._devices import open
from ._devices.base import Device, Run
from ._devices.pool import dask_pool, pool
from ._errors import (
    BuildError,
    DecryptionFailed,
    DeviceError,
    Error,
    InvalidInput,
    MissingTool,
    RandomnessError,
    Unsupported,
)
from ._overlay import Overlay
from ._randomness import HmacDrbg
from ._ring.operands import ProductForm, Sparse

__all__ = [
    "BuildError",
    "DecryptionFailed",
    "Device",
    "DeviceError",
    "Error",
    "HmacDrbg",
    "InvalidInput",
    "MissingTool",
    "Overlay",
    "ProductForm",
    "RandomnessError",
    "Run",
    "Sparse",
    "Unsupported",
    "dask_pool",
    "open",
    "pool",
]
