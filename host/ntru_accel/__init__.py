"""NTRU on FPGA overlays, their emulators, a CPU, a GPU and a NumPy model."""

import importlib
from typing import TYPE_CHECKING

_HOMES = {
    "._hardware": "Overlay",
    "._hardware.boards": "Board",
    "._operations.operands": "ProductForm Sparse",
    "._operations.randomness": "HmacDrbg",
    "._profile": "Profile profile",
    "._runtime.device": "Device Run",
    "._runtime.encoding": "EncodedCall connect encode",
    "._runtime.opening": "open",
    "._runtime.pool": "dask_pool pool",
    "._support.errors": "BuildError DecryptionFailed DeviceError Error InvalidInput MissingTool "
    "RandomnessError Unsupported",
}
_PACKAGES = ("explore", "kem", "sves", "textbook")

# Names load on first use, so that the command line can report a failure to import NumPy.
if TYPE_CHECKING:
    from . import explore as explore
    from . import kem as kem
    from . import sves as sves
    from . import textbook as textbook
    from ._hardware import Overlay as Overlay
    from ._hardware.boards import Board as Board
    from ._operations.operands import ProductForm as ProductForm
    from ._operations.operands import Sparse as Sparse
    from ._operations.randomness import HmacDrbg as HmacDrbg
    from ._profile import Profile as Profile
    from ._profile import profile as profile
    from ._runtime.device import Device as Device
    from ._runtime.device import Run as Run
    from ._runtime.encoding import EncodedCall as EncodedCall
    from ._runtime.encoding import connect as connect
    from ._runtime.encoding import encode as encode
    from ._runtime.opening import open as open
    from ._runtime.pool import dask_pool as dask_pool
    from ._runtime.pool import pool as pool
    from ._support.errors import *  # noqa: F403

    __version__: str
else:
    __all__ = sorted(name for names in _HOMES.values() for name in names.split())

    def __getattr__(name: str) -> object:
        if name == "__version__":
            return importlib.import_module("importlib.metadata").version("ntru-accel")
        if name in _PACKAGES:
            return importlib.import_module(f".{name}", __name__)
        for home, names in _HOMES.items():
            if name in names.split():
                globals()[name] = getattr(importlib.import_module(home, __name__), name)
                return globals()[name]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, *_PACKAGES, "__version__"]
