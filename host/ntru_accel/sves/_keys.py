"""The public face of SVES: keys, with argument checks and batching around the scheme."""

from __future__ import annotations

import dataclasses
import warnings
from collections.abc import Iterable, Iterator
from typing import Literal, overload

from .._bytes import BytesLike, checked_bytes
from .._devices import scheme_device
from .._devices.base import Device
from .._errors import DecryptionFailed, InvalidInput
from .._randomness import Rng, checked_source
from .._ring.operands import Residues
from . import _key_pairs, _scheme
from ._key_formats import identify, private_layout, public_layout
from ._parameters import Q, Suite, dialect_named, set_named
from ._small import Small

# Operations in flight at once. Keeps the working memory below 20 MB, and is enough to hide
# NumPy's cost per call and an overlay's start-up.
_CHUNK = 512


class _Key:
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


class PublicKey(_Key):
    """A key that encrypts. Immutable, so threads may share it."""

    _h: Residues

    @classmethod
    def _of(cls, suite: Suite, h: Residues) -> PublicKey:
        key = cls.__new__(cls)
        key._suite, key._h = suite, h
        return key

    @classmethod
    def from_bytes(cls, data: BytesLike, parameter_set: str | None = None) -> PublicKey:
        """Read a key of either dialect.

        `parameter_set` is needed only for libntru keys with N = 401 or 1087, which two sets
        share. Where the bytes tell the set, it is checked against them.
        """
        data = checked_bytes(data, "the public key")
        layout = identify(
            data, "public", None if parameter_set is None else set_named(parameter_set)
        )
        h = layout.decode_h(data)
        if not h.any():
            raise InvalidInput("the public key is all zeros, which would hide nothing")
        # f(1) = 1, so h(1) = 3 g(1), and g(1) is 0 or 1. Other software takes any h, so only warn.
        if int(h.sum()) % Q not in (0, 3):
            warnings.warn(
                "the public key looks corrupt: probably no private key can decrypt for it",
                stacklevel=2,
            )
        return cls._of(layout.suite, h)

    def to_bytes(self) -> bytes:
        return public_layout(self._suite).encode(self._h)

    def to_dialect(self, dialect: str) -> PublicKey:
        """Return the same key in that dialect. Ciphertexts cannot be converted."""
        return self._of(dataclasses.replace(self._suite, dialect=dialect_named(dialect)), self._h)

    def public_key(self) -> PublicKey:
        return self

    def encrypt(
        self, message: BytesLike, *, device: Device | None = None, rng: Rng | None = None
    ) -> bytes:
        """Encrypt one message of at most `max_message_size` bytes."""
        return self.encrypt_batch([message], device=device, rng=rng)[0]

    def encrypt_batch(
        self, messages: Iterable[BytesLike], *, device: Device | None = None, rng: Rng | None = None
    ) -> list[bytes]:
        """Encrypt each message. All are checked before any is encrypted.

        `rng` replaces the operating system's randomness. It gets one request for each attempt.
        """
        device = scheme_device(device)
        with device._recording():
            draw = checked_source(rng)
            batch = _checked_batch(messages, "message")
            limit = self.max_message_size
            for position, message in enumerate(batch):
                if len(message) > limit:
                    name = "the message" if len(batch) == 1 else f"message {position}"
                    raise InvalidInput(
                        f"{name} has {len(message)} bytes; the limit for {self._suite} is {limit}"
                    )
            return [
                ciphertext
                for chunk in _chunks(batch)
                for ciphertext in _scheme.encrypt(self._suite, self._h, chunk, draw, device)
            ]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, PublicKey):
            return NotImplemented
        return self._suite == other._suite and self.to_bytes() == other.to_bytes()

    def __hash__(self) -> int:
        return hash(self.to_bytes())


class PrivateKey(_Key):
    """A key that decrypts, with its public key. Immutable, so threads may share it."""

    _secret: Small
    _public: PublicKey

    @classmethod
    def _of(cls, secret: Small, public: PublicKey) -> PrivateKey:
        key = cls.__new__(cls)
        key._suite, key._secret, key._public = public._suite, secret, public
        return key

    @classmethod
    def generate(
        cls, parameter_set: str, *, dialect: str = "libntru", rng: Rng | None = None
    ) -> PrivateKey:
        """Make a key pair, on the host."""
        suite = Suite(set_named(parameter_set), dialect_named(dialect))
        secret, h = _key_pairs.generate(suite, checked_source(rng))
        return cls._of(secret, PublicKey._of(suite, h))

    @classmethod
    def from_bytes(cls, data: BytesLike, public: PublicKey | BytesLike | None = None) -> PrivateKey:
        """Read a key of either dialect, and check that it belongs to `public`.

        Decryption needs both keys. A reference private key holds its public key; a libntru one
        does not, so there `public` is required.
        """
        data = checked_bytes(data, "the private key")
        layout = identify(data, "private")
        suite, secret = layout.suite, layout.decode_secret(data)
        held = PublicKey._of(suite, layout.decode_h(data)) if layout.holds_h else None
        if public is None:
            if held is None:
                raise InvalidInput("a libntru private key cannot decrypt without its public key")
            public = held
        elif not isinstance(public, PublicKey):
            public = PublicKey.from_bytes(public, suite.parameters.name)
        if public._suite != suite:
            raise InvalidInput(
                f"the keys do not match: the private key is for {suite} "
                f"and the public key for {public._suite}"
            )
        if held not in (None, public) or not _key_pairs.is_pair(
            suite.parameters, secret, public._h
        ):
            raise InvalidInput("the keys do not match: they are not a pair, or one is corrupt")
        return cls._of(secret, public)

    def to_bytes(self) -> bytes:
        """The key in its dialect's format, unencrypted."""
        return private_layout(self._suite).encode(self._public._h, self._secret)

    def to_dialect(self, dialect: str) -> PrivateKey:
        """Return the same key in that dialect. Ciphertexts cannot be converted."""
        return self._of(self._secret, self._public.to_dialect(dialect))

    def public_key(self) -> PublicKey:
        return self._public

    def decrypt(self, ciphertext: BytesLike, *, device: Device | None = None) -> bytes:
        """Return the message, or raise `DecryptionFailed`."""
        return self.decrypt_batch([ciphertext], device=device)[0]

    @overload
    def decrypt_batch(
        self,
        ciphertexts: Iterable[BytesLike],
        *,
        device: Device | None = None,
        errors: Literal["raise"] = "raise",
    ) -> list[bytes]: ...

    @overload
    def decrypt_batch(
        self,
        ciphertexts: Iterable[BytesLike],
        *,
        device: Device | None = None,
        errors: Literal["none"],
    ) -> list[bytes | None]: ...

    def decrypt_batch(
        self,
        ciphertexts: Iterable[BytesLike],
        *,
        device: Device | None = None,
        errors: Literal["raise", "none"] = "raise",
    ) -> list[bytes] | list[bytes | None]:
        """Decrypt each ciphertext. One of the wrong length is rejected like any other.

        If some are rejected, `errors="raise"` raises `DecryptionFailed` once all are done, and
        `errors="none"` returns None in their places.
        """
        device = scheme_device(device)
        with device._recording():
            if errors not in ("raise", "none"):
                raise InvalidInput(f"errors must be 'raise' or 'none', not {errors!r}")
            h = self._public._h
            messages = [
                message
                for chunk in _chunks(_checked_batch(ciphertexts, "ciphertext"))
                for message in _scheme.decrypt(self._suite, h, self._secret, chunk, device)
            ]
        if errors == "raise" and None in messages:
            raise DecryptionFailed(_describe_rejections(messages), messages)
        return messages


def _describe_rejections(messages: list[bytes | None]) -> str:
    if len(messages) == 1:
        return "the ciphertext was rejected"
    return (
        f"rejected {messages.count(None)} of {len(messages)} ciphertexts, "
        f"the first at position {messages.index(None)}"
    )


def _checked_batch(items: object, noun: str) -> list[bytes]:
    if isinstance(items, str | bytes | bytearray | memoryview) or not isinstance(items, Iterable):
        raise InvalidInput(f"{noun}s must be a sequence of bytes, not {type(items).__name__}")
    return [checked_bytes(item, f"{noun} {position}") for position, item in enumerate(items)]


def _chunks(batch: list[bytes]) -> Iterator[list[bytes]]:
    return (batch[start : start + _CHUNK] for start in range(0, len(batch), _CHUNK))
