"""NTRUEncrypt with SVES padding, byte for byte as in libntru or the reference library."""

from ._keys import PrivateKey, PublicKey
from ._parameters import DIALECTS, PARAMETER_SETS

__all__ = ["DIALECTS", "PARAMETER_SETS", "PrivateKey", "PublicKey"]
