"""What encapsulation returns. No repr shows a secret."""

from __future__ import annotations

from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from .._operations.operands import gpu_of


class Encapsulation(NamedTuple):
    """Send the ciphertext, and keep the secret."""

    ciphertext: bytes
    secret: bytes

    def __repr__(self) -> str:
        return "<kem.Encapsulation>"


class Encapsulations(NamedTuple):
    """The ciphertexts of a batch, and their secrets in the same order."""

    ciphertexts: list[bytes]
    secrets: list[bytes]

    def __repr__(self) -> str:
        return f"<kem.Encapsulations count={len(self.ciphertexts)}>"


class PartialEncapsulations(NamedTuple):
    """As `Encapsulations`, with None in both lists for each key that was bad."""

    ciphertexts: list[bytes | None]
    secrets: list[bytes | None]

    def __repr__(self) -> str:
        return f"<kem.PartialEncapsulations count={len(self.ciphertexts)}>"


class EncapsulationArrays(NamedTuple):
    """Two matrices with a row for each item.

    On the host, `secrets` is wiped when its last view is dropped.
    """

    ciphertexts: NDArray[np.uint8]
    secrets: NDArray[np.uint8]

    @property
    def valid(self) -> NDArray[np.bool_]:
        """False for a bad key. Its ciphertext is zeros, and its secret is one that nobody has."""
        with gpu_of(self.ciphertexts):
            return cast("NDArray[np.bool_]", self.ciphertexts.any(axis=1))

    def __repr__(self) -> str:
        return f"<kem.EncapsulationArrays count={len(self.ciphertexts)}>"
