"""Textbook NTRU, as the papers benchmark it. UNPADDED AND UNSAFE: never give it real data.

Ciphertexts leak and can be altered, chosen ones reveal the key, and some honest ones fail to
decrypt. To protect data, use `ntru_accel.sves`.
"""

from .._operations import pickled_keys  # noqa: F401
from .._operations.textbook_sets import KEY_FORMS, PARAMETER_SETS
from ._keys import PrivateKey, PublicKey

__all__ = ["KEY_FORMS", "PARAMETER_SETS", "PrivateKey", "PublicKey"]
