"""The NTRU key encapsulation of NIST's third round, HPS and HRSS, as in Bouncy Castle."""

from .._operations import pickled_keys  # noqa: F401
from .._operations.kem.parameters import PARAMETER_SETS
from ._keys import Encapsulation, Encapsulations, PrivateKey, PublicKey

__all__ = ["PARAMETER_SETS", "Encapsulation", "Encapsulations", "PrivateKey", "PublicKey"]
