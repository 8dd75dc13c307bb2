"""One encryption or decryption, straight in native code. Nothing here makes an array.

Each raises one of `native.UNAVAILABLE` if there is no native code, and is given checked sizes.
Results are written into fresh byte strings, before anyone else has seen them.
"""

from __future__ import annotations

import os

import numpy as np

from ..._support.wiping import wipe
from ..._tools.native import reading
from ..operands import Residues
from .native import description, library
from .operations import MAX_ATTEMPTS, Decryption, all_attempts_failed
from .parameters import Suite

_REJECTED = 256  # `kRejected` of host/native/sves_single.hpp.


class Encrypter:
    def __init__(self, suite: Suite, packed_h: bytes) -> None:
        self._suite, self._described, self._packed_h = suite, description(suite), packed_h

    def encrypt(self, message: bytes) -> tuple[bytes, int]:
        """Return the ciphertext, and the number of products."""
        encrypt, ciphertext = library().functions["encrypt_one"], bytes(len(self._packed_h))
        for attempts in range(1, MAX_ATTEMPTS + 1):
            b = os.urandom(self._suite.b_size)  # The native code wipes it.
            faults = encrypt(self._described, self._packed_h, b, message, len(message), ciphertext)
            if not faults:
                return ciphertext, attempts
            if faults < 0:
                raise MemoryError
        wipe(ciphertext)
        raise all_attempts_failed()


class Decrypter:
    def __init__(self, suite: Suite, packed_h: bytes, indices: Residues) -> None:
        self._described, self._packed_h = description(suite), packed_h
        self._secret = reading(indices, np.uint16, (2 * sum(suite.parameters.d),))
        # One more, since a slice of a whole string is that string, which is wiped.
        self._room = suite.max_message_size + 1

    def decrypt(self, ciphertext: bytes) -> tuple[list[bytes | None], int]:
        """Return a batch of one message, and the number of products."""
        decrypt, room = library().functions["decrypt_one"], bytes(self._room)
        length = decrypt(self._described, self._packed_h, self._secret, ciphertext, room)
        if length < 0:
            raise MemoryError
        message = None if length == _REJECTED else room[:length]
        wipe(room)
        return [message], Decryption.products_each
