"""NTRUEncrypt with SVES padding, byte for byte as in libntru or the reference library."""

from .._operations import pickled_keys  # noqa: F401
from .._operations.sves.parameters import DIALECTS, PARAMETER_SETS
from ._keys import PrivateKey, PublicKey

__all__ = ["DIALECTS", "PARAMETER_SETS", "PrivateKey", "PublicKey"]
