"""The public face of SVES: keys, with argument checks and batching around the scheme."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Literal, TypeAlias, overload

from .._operations.operands import Residues, Small
from .._operations.operation import follow, request
from .._operations.packed import (
    Octets,
    Packed,
    Strings,
    checked_batch,
    checked_chunks,
    chunks_of,
    rows_of,
)
from .._operations.randomness import Draw, Rng, checked_source
from .._operations.sves import key_pairs
from .._operations.sves.key_formats import Layout, identify, private_layout, public_layout
from .._operations.sves.native import NativeSteps
from .._operations.sves.operations import Decryption, Encryption
from .._operations.sves.parameters import LONGER_DATA, Q, Suite, dialect_named, set_named
from .._runtime import Call, Device, Scheduler, host_of
from .._support.byte_strings import BytesLike, checked_bytes
from .._support.errors import DecryptionFailed, InvalidInput
from .._tools.native import UNAVAILABLE

Batch: TypeAlias = "Iterable[BytesLike] | Octets"

# The order of an explicit rng's requests follows from this, so it is the same on every device.
_RNG_CHUNK = 512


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
    def from_bytes(
        cls, data: BytesLike, parameter_set: str | None = None, *, allow_corrupt: bool = False
    ) -> PublicKey:
        """Read a key of either dialect.

        `parameter_set` is needed only for libntru keys with N = 401 or 1087, which two sets
        share. Where the bytes tell the set, it is checked against them. `allow_corrupt` accepts an
        h that no key generator makes, though probably nobody can decrypt for it.
        """
        data = checked_bytes(data, "the public key")
        layout = identify(
            data, "public", None if parameter_set is None else set_named(parameter_set)
        )
        h = layout.decode_h(data)
        if (h == h[0]).all():
            values = "one value" if h[0] else "zeros"
            raise InvalidInput(f"the public key is all {values}, which would hide nothing")
        if _has_wrong_sum(h) and not allow_corrupt:
            raise InvalidInput(
                "the public key is corrupt: its coefficients have the wrong sum, so nothing "
                "encrypted with it could be decrypted"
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
        self, messages: Batch, *, device: Device | None = None, rng: Rng | None = None
    ) -> list[bytes]:
        """Encrypt each message. All are checked before any is encrypted.

        `rng` replaces the operating system's randomness. It gets one request for each attempt.
        """
        with Call(device) as scheduler:
            draw = None if rng is None else checked_source(rng)
            batch = checked_batch(messages, "message")
            if (position := self._first_too_long(batch)) is not None:
                name = "the message" if len(batch) == 1 else f"message {position}"
                raise self._too_long(name, len(batch[position]))
            if draw is not None:
                return list(chain(*self._drawing(scheduler, chunks_of(batch, _RNG_CHUNK), draw)))
            results = scheduler.batch(len(batch), lambda rows: self._encryption(batch[rows]))
            return list(chain.from_iterable(rows_of(ciphertexts) for ciphertexts, _ in results))

    def encrypt_stream(
        self, messages: Batch, *, device: Device | None = None, rng: Rng | None = None
    ) -> Iterator[bytes]:
        """Yield a ciphertext for each message, in bounded memory, reading a few chunks ahead.

        A bad message raises once the ciphertexts before it have been yielded.
        """
        call, draw = Call(device), None if rng is None else checked_source(rng)
        call.backend.guard(self._encryption([]))
        size = call.backend.chunk if draw is None else _RNG_CHUNK
        chunks = self._until_too_long(checked_chunks(messages, "message", size))

        def work(scheduler: Scheduler) -> Iterator[list[bytes]]:
            if draw is not None:
                return self._drawing(scheduler, chunks, draw)
            results = scheduler.stream(map(self._encryption, chunks))
            return (rows_of(ciphertexts) for ciphertexts, _ in results)

        return call.stream(work)

    def _encryption(self, messages: Strings) -> Encryption:
        packed = Packed.of(messages, self.max_message_size)
        return Encryption(count=len(packed), suite=self._suite, h=self._h, messages=packed)

    def _drawing(
        self, scheduler: Scheduler, chunks: Iterator[Strings], draw: Draw
    ) -> Iterator[list[bytes]]:
        """A chunk's retries draw before the next chunk does, so chunks cannot overlap."""
        scheduler.backend.check(self._encryption([]))
        for encryption in map(self._encryption, chunks):
            yield rows_of(follow(encryption.attempts(request, draw), scheduler.run)[0])

    def _until_too_long(self, chunks: Iterator[Strings]) -> Iterator[Strings]:
        done = 0
        for chunk in chunks:
            if (position := self._first_too_long(chunk)) is not None:
                if position:
                    yield chunk[:position]
                raise self._too_long(f"message {done + position}", len(chunk[position]))
            yield chunk
            done += len(chunk)

    def _first_too_long(self, messages: Strings) -> int | None:
        limit = self.max_message_size
        unlike = messages if isinstance(messages, list) else messages[:1]
        if max(map(len, unlike), default=0) <= limit:
            return None
        return next(position for position, message in enumerate(messages) if len(message) > limit)

    def _too_long(self, name: str, size: int) -> InvalidInput:
        return InvalidInput(
            f"{name} has {size} bytes; the limit for {self._suite} is {self.max_message_size}"
            f"{LONGER_DATA}"
        )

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
    _unread: tuple[Layout, bytes] | None = None
    """A key that was imported with no native code, and waits for a device that allows NumPy."""

    @classmethod
    def _of(cls, secret: Small, public: PublicKey) -> PrivateKey:
        key = cls.__new__(cls)
        key._suite, key._secret, key._public = public._suite, secret, public
        return key

    @classmethod
    def generate(
        cls,
        parameter_set: str,
        *,
        dialect: str = "libntru",
        device: Device | None = None,
        rng: Rng | None = None,
    ) -> PrivateKey:
        """Make a key pair, on the host. `device` only decides whether NumPy may do so."""
        suite = Suite(set_named(parameter_set), dialect_named(dialect))
        code = host_of(device).native(NativeSteps, suite)
        secret, h = key_pairs.generate(suite, checked_source(rng), code)
        return cls._of(secret, PublicKey._of(suite, h))

    @classmethod
    def from_bytes(
        cls,
        data: BytesLike,
        public: PublicKey | BytesLike | None = None,
        *,
        device: Device | None = None,
    ) -> PrivateKey:
        """Read a key of either dialect, and check that it belongs to `public`.

        Decryption needs both keys. A reference private key holds its public key; a libntru one
        does not, so there `public` is required. With no native code, the secret is read and checked
        only once a device allows NumPy to do so: `device`, or the first that decrypts.
        """
        data = checked_bytes(data, "the private key")
        layout = identify(data, "private")
        suite = layout.suite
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
        if held not in (None, public) or _has_wrong_sum(public._h):
            raise InvalidInput(key_pairs.NOT_A_PAIR)
        key = cls.__new__(cls)
        key._suite, key._public, key._unread = suite, public, (layout, data)
        with contextlib.suppress(*UNAVAILABLE):
            key._secret_on(device)
        return key

    def _secret_on(self, device: Device | None) -> Small:
        if (unread := self._unread) is not None:
            code = host_of(device).native(NativeSteps, self._suite)
            self._secret = key_pairs.read_secret(*unread, self._public._h, code)
            self._unread = None
        return self._secret

    def to_bytes(self) -> bytes:
        """The key in its dialect's format, unencrypted."""
        layout = private_layout(self._suite)
        if (unread := self._unread) is not None and unread[0] == layout:
            return unread[1]
        return layout.encode(self._public._h, self._secret_on(None))

    def to_dialect(self, dialect: str) -> PrivateKey:
        """Return the same key in that dialect. Ciphertexts cannot be converted."""
        return self._of(self._secret_on(None), self._public.to_dialect(dialect))

    def public_key(self) -> PublicKey:
        return self._public

    def decrypt(self, ciphertext: BytesLike, *, device: Device | None = None) -> bytes:
        """Return the message, or raise `DecryptionFailed`."""
        return self.decrypt_batch([ciphertext], device=device)[0]

    @overload
    def decrypt_batch(
        self,
        ciphertexts: Batch,
        *,
        device: Device | None = None,
        errors: Literal["raise"] = "raise",
    ) -> list[bytes]: ...

    @overload
    def decrypt_batch(
        self,
        ciphertexts: Batch,
        *,
        device: Device | None = None,
        errors: Literal["none"],
    ) -> list[bytes | None]: ...

    def decrypt_batch(
        self,
        ciphertexts: Batch,
        *,
        device: Device | None = None,
        errors: Literal["raise", "none"] = "raise",
    ) -> list[bytes] | list[bytes | None]:
        """Decrypt each ciphertext. One of the wrong length is rejected like any other.

        If some are rejected, `errors="raise"` raises `DecryptionFailed` once all are done, and
        `errors="none"` returns None in their places.
        """
        with Call(device) as scheduler:
            _check_errors(errors)
            batch = checked_batch(ciphertexts, "ciphertext", self.ciphertext_size)
            self._secret_on(device)
            results = scheduler.batch(len(batch), lambda rows: self._decryption(batch[rows]))
            messages = list(chain.from_iterable(Packed(*chunk).strings() for chunk in results))
        if errors == "raise" and None in messages:
            raise DecryptionFailed(_describe_rejections(messages), messages)
        return messages

    @overload
    def decrypt_stream(
        self,
        ciphertexts: Batch,
        *,
        device: Device | None = None,
        errors: Literal["raise"] = "raise",
    ) -> Iterator[bytes]: ...

    @overload
    def decrypt_stream(
        self, ciphertexts: Batch, *, device: Device | None = None, errors: Literal["none"]
    ) -> Iterator[bytes | None]: ...

    def decrypt_stream(
        self,
        ciphertexts: Batch,
        *,
        device: Device | None = None,
        errors: Literal["raise", "none"] = "raise",
    ) -> Iterator[bytes | None]:
        """Yield a message for each ciphertext, in bounded memory, reading a few chunks ahead.

        A rejected one raises `DecryptionFailed`, or with `errors="none"` yields None.
        """
        call = Call(device)
        _check_errors(errors)
        self._secret_on(device)
        call.backend.guard(self._decryption([]))
        chunks = checked_chunks(ciphertexts, "ciphertext", call.backend.chunk, self.ciphertext_size)

        def work(scheduler: Scheduler) -> Iterator[list[bytes | None]]:
            results = scheduler.stream(map(self._decryption, chunks))
            return (Packed(*chunk).strings() for chunk in results)

        return _until_rejection(call.stream(work)) if errors == "raise" else call.stream(work)

    def _decryption(self, ciphertexts: Strings) -> Decryption:
        packed, h = Packed.of(ciphertexts, self.ciphertext_size), self._public._h
        return Decryption(
            count=len(packed), suite=self._suite, h=h, f=self._secret, ciphertexts=packed
        )


def _has_wrong_sum(h: Residues) -> bool:
    """f(1) = 1, so h(1) = 3 g(1), and g(1) is 0 or 1."""
    return int(h.sum()) % Q not in (0, 3)


def _check_errors(errors: object) -> None:
    if not isinstance(errors, str) or errors not in ("raise", "none"):
        raise InvalidInput(f"errors must be 'raise' or 'none', not {errors!r}")


def _until_rejection(messages: Iterator[bytes | None]) -> Iterator[bytes]:
    for position, message in enumerate(messages):
        if message is None:
            error = DecryptionFailed(f"the ciphertext at position {position} was rejected")
            error.positions = [position]
            raise error
        yield message


def _describe_rejections(messages: list[bytes | None]) -> str:
    if len(messages) == 1:
        return "the ciphertext was rejected"
    return (
        f"rejected {messages.count(None)} of {len(messages)} ciphertexts, "
        f"the first at position {messages.index(None)}"
    )
