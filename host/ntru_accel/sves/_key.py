"""What public and private keys both tell of their parameter set."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypeAlias

from .._operations.foreign_keys import Kind, raw_key
from .._operations.packed import Octets
from .._operations.sves.key_formats import Layout, identify, private_layout, public_layout
from .._operations.sves.parameters import ParameterSet, Suite, dialect_named
from .._support.byte_strings import BytesLike
from .._support.errors import InvalidInput

Batch: TypeAlias = "Iterable[BytesLike] | Octets"


class Key:
    _suite: Suite

    def __init__(self, *arguments: object, **keywords: object) -> None:
        raise InvalidInput("keys come from from_bytes() or PrivateKey.generate()")

    @property
    def parameter_set(self) -> str:
        """The set's name, one of `PARAMETER_SETS`."""
        return self._suite.parameters.name

    @property
    def dialect(self) -> str:
        """Whose bytes this key reads and writes, one of `DIALECTS`."""
        return self._suite.dialect.name

    @property
    def max_message_size(self) -> int:
        """The longest message, in bytes."""
        return self._suite.max_message_size

    @property
    def ciphertext_size(self) -> int:
        return self._suite.ciphertext_size

    @property
    def public_key_size(self) -> int:
        return public_layout(self._suite).size

    @property
    def private_key_size(self) -> int:
        return private_layout(self._suite).size

    def __repr__(self) -> str:
        return f"<sves.{type(self).__name__} {self._suite}>"


def layout_of(
    data: bytes, kind: Kind, parameters: ParameterSet | None, dialect: str | None
) -> tuple[Layout, bytes]:
    """Identify a key, and return its raw bytes too."""
    try:
        layout = identify(data, kind, parameters)
    except InvalidInput:
        layout = None
    if layout is None:
        data = raw_key(data, "sves", kind)
        layout = identify(data, kind, parameters)
    return layout if dialect is None else layout.in_dialect(dialect_named(dialect)), data
