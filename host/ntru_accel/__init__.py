"""NTRU convolution on FPGA overlays, their emulators and a NumPy model."""

import importlib
from typing import TYPE_CHECKING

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
