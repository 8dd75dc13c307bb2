"""The NTRU key encapsulation of NIST's third round, HPS and HRSS, as in Bouncy Castle."""

import sys

from .._operations import pickled_keys  # noqa: F401
from .._operations.kem.parameters import PARAMETER_SETS
from ._private import PrivateKey
from ._public import PublicKey
from ._recipients import encapsulate_to
from ._results import Encapsulation, EncapsulationArrays, Encapsulations, PartialEncapsulations

__all__ = [
    "PARAMETER_SETS",
    "Encapsulation",
    "EncapsulationArrays",
    "Encapsulations",
    "PartialEncapsulations",
    "PrivateKey",
    "PublicKey",
    "encapsulate_to",
]

sys.modules[f"{__name__}._keys"] = sys.modules[__name__]  # Where older pickles look for the keys.
