"""NTRU convolution on FPGA overlays, their emulators and a NumPy model."""

import importlib
from typing import TYPE_CHECKING

from ._hardware import Overlay
from ._operations.operands import ProductForm, Sparse
from ._operations.randomness import HmacDrbg
from ._runtime import open
from ._runtime.device import Device, Run
from ._runtime.pool import dask_pool, pool
from ._support.errors import (
    BuildError,
    DecryptionFailed,
    DeviceError,
    Error,
    InvalidInput,
    MissingTool,
    RandomnessError,
    Unsupported,
)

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

# These load on first use, which keeps the import quick on a board.
if TYPE_CHECKING:
    from . import explore as explore
    from . import kem as kem
    from . import sves as sves
    from . import textbook as textbook

    __version__: str
else:

    def __getattr__(name: str) -> object:
        if name == "__version__":
            return importlib.import_module("importlib.metadata").version("ntru-accel")
        if name in ("explore", "kem", "sves", "textbook"):
            return importlib.import_module(f".{name}", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
