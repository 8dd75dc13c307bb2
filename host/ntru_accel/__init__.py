"""NTRU convolution on FPGA overlays, their emulators and a NumPy model."""

from ._devices import open
from ._devices.base import Device, Run
from ._errors import BuildError, DeviceError, Error, InvalidInput, MissingTool, Unsupported
from ._ring.operands import ProductForm, Sparse

__all__ = [
    "BuildError",
    "Device",
    "DeviceError",
    "Error",
    "InvalidInput",
    "MissingTool",
    "ProductForm",
    "Run",
    "Sparse",
    "Unsupported",
    "open",
]
