"""The base of both kinds of key."""

from __future__ import annotations

from .._operations.kem.parameters import SECRET_SIZE, Parameters
from .._support.errors import InvalidInput


class Key:
    """What both halves of a key pair know."""

    _parameters: Parameters

    def __init__(self, *arguments: object, **keywords: object) -> None:
        raise InvalidInput("keys come from from_bytes() or PrivateKey.generate()")

    @property
    def parameter_set(self) -> str:
        """The set's name, one of `PARAMETER_SETS`."""
        return self._parameters.name

    @property
    def secret_size(self) -> int:
        """Of a shared secret, in bytes."""
        return SECRET_SIZE

    @property
    def ciphertext_size(self) -> int:
        return self._parameters.dense_size

    @property
    def public_key_size(self) -> int:
        return self._parameters.dense_size

    @property
    def private_key_size(self) -> int:
        return self._parameters.private_key_size

    def __repr__(self) -> str:
        return f"<kem.{type(self).__name__} {self.parameter_set}>"
