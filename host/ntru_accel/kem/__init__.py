"""The NTRU key encapsulation of NIST's third round, HPS and HRSS, as in Bouncy Castle."""

from ._keys import Encapsulation, Encapsulations, PrivateKey, PublicKey
from ._parameters import PARAMETER_SETS

__all__ = ["PARAMETER_SETS", "Encapsulation", "Encapsulations", "PrivateKey", "PublicKey"]
