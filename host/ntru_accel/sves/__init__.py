"""NTRUEncrypt with SVES padding, byte for byte as in libntru or the reference library."""

import sys

from .._operations import pickled_keys  # noqa: F401
from .._operations.sves.parameters import DIALECTS, PARAMETER_SETS
from ._private import PrivateKey
from ._public import PublicKey
from ._recipients import encrypt_to
from ._rows import Rows

__all__ = ["DIALECTS", "PARAMETER_SETS", "PrivateKey", "PublicKey", "Rows", "encrypt_to"]

sys.modules[f"{__name__}._keys"] = sys.modules[__name__]  # Where older pickles look for the keys.
