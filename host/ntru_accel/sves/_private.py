"""The key that decrypts."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from itertools import chain
from typing import Any, Literal, overload

import numpy as np

from .._operations.foreign_keys import Format, checked_format
from .._operations.operands import Residues, Small, gpu_of, to_host
from .._operations.packed import ABSENT, Packed, Strings, checked_batch, checked_chunks
from .._operations.randomness import Rng, checked_source
from .._operations.sves import key_pairs
from .._operations.sves.key_formats import KeyFault, Layout, private_layout
from .._operations.sves.native import NativeSteps, flat_indices, small_of
from .._operations.sves.operations import Decryption
from .._operations.sves.parameters import (
    STRONGSWAN,
    Suite,
    dialect_named,
    rejection_hint,
    set_named,
)
from .._operations.sves.single import Decrypter
from .._runtime import (
    Call,
    Device,
    Errors,
    Output,
    Scheduler,
    at_once,
    checked_errors,
    checked_output,
    host_of,
)
from .._support.byte_strings import BytesLike
from .._support.containers import checked_key_bytes
from .._support.derived import derived
from .._support.errors import DecryptionFailed, InvalidInput
from .._tools.native import UNAVAILABLE
from ._key import Batch, Key, layout_of
from ._public import PublicKey
from ._rows import Rows


class PrivateKey(Key):
    """A key that decrypts, with its public key. Immutable, so threads may share it."""

    _public: PublicKey
    _unread: tuple[Layout, bytes] | None = None
    """A key that was imported with no native code, and waits for a device that allows NumPy."""

    # A key is made from one of F's two forms, and derives the other when that is first needed.

    @derived
    def _secret(self) -> Small:
        return small_of(self._suite.parameters, self._indices)

    @derived
    def _indices(self) -> Residues:
        return flat_indices(self._secret)

    @derived
    def _decrypter(self) -> Decrypter:
        return Decrypter(self._suite, self._public._packed, self._indices)

    @classmethod
    def _of(cls, secret: Small, public: PublicKey) -> PrivateKey:
        key = cls.__new__(cls)
        key._suite, key._secret, key._public = public._suite, secret, public
        return key

    def __getstate__(self) -> dict[str, object]:
        state = {"_suite": self._suite, "_public": self._public, "_unread": self._unread}
        return state if self._unread else {**state, "_secret": self._secret}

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
        public: PublicKey | BytesLike | str | None = None,
        *,
        dialect: str | None = None,
        device: Device | None = None,
    ) -> PrivateKey:
        """Read a key, and check that it belongs to `public`. `dialect` is as for a public key.

        Decryption needs both keys. A reference private key holds its public key; a libntru one
        does not, so there `public` is required. With no native code, the secret is read and checked
        only once a device allows NumPy to do so: `device`, or the first that decrypts.
        """
        data = checked_key_bytes(data, "the private key")
        layout, data = layout_of(data, "private", None, dialect)
        is_strongswans = isinstance(public, PublicKey) and public.dialect == STRONGSWAN.name
        if is_strongswans and dialect is None:
            layout = layout.in_dialect(STRONGSWAN)
        suite = layout.suite
        packed_h = data[len(layout.header) : layout.secret_offset]
        held = PublicKey._of(suite, packed_h) if packed_h else None
        if held is not None and held._faults() & KeyFault.PADDING:
            raise KeyFault.PADDING.error(suite.parameters)
        if public is None:
            if held is None:
                raise InvalidInput("a libntru private key cannot decrypt without its public key")
            public = held
        elif not isinstance(public, PublicKey):
            public = PublicKey.from_bytes(public, suite.parameters.name, dialect=dialect)
        if public._suite != suite:
            raise InvalidInput(
                f"the keys do not match: the private key is for {suite} "
                f"and the public key for {public._suite}"
            )
        if held not in (None, public) or public._faults():
            raise KeyFault.NO_PAIR.error(suite.parameters)
        key = cls.__new__(cls)
        key._suite, key._public, key._unread = suite, public, (layout, data)
        with contextlib.suppress(*UNAVAILABLE):
            key._read(device)
        return key

    def _read(self, device: Device | None) -> None:
        if (unread := self._unread) is not None:
            code = host_of(device).native(NativeSteps, self._suite)
            self._indices = key_pairs.read_secret(*unread, self._public._packed, code)
            self._unread = None

    def to_bytes(self, format: Format = "raw") -> bytes:
        """The key in its dialect's format, unencrypted. That is the only one."""
        if format != "raw" and (form := checked_format(format)) != "raw":
            raise InvalidInput(
                f"no NTRUEncrypt library reads a private key in {form.upper()}: store it raw"
            )
        layout = private_layout(self._suite)
        if (unread := self._unread) is not None and unread[0] == layout:
            return unread[1]
        self._read(None)
        return layout.encode(self._public._h, self._secret)

    def to_dialect(self, dialect: str) -> PrivateKey:
        """Return the same key in that dialect. Ciphertexts cannot be converted."""
        self._read(None)
        return self._of(self._secret, self._public.to_dialect(dialect))

    def public_key(self) -> PublicKey:
        return self._public

    def decrypt(self, ciphertext: BytesLike, *, device: Device | None = None) -> bytes:
        """Return the message, or raise `DecryptionFailed`."""
        is_plain = type(ciphertext) is bytes and len(ciphertext) == self._suite.ciphertext_size
        messages = None
        if is_plain and self._unread is None:
            messages = at_once(device, self._decrypter.decrypt, ciphertext)
        (message,) = messages or self.decrypt_batch([ciphertext], device=device, errors="none")
        if message is None:
            raise _rejection(self._suite, [None])
        return message

    @overload
    def decrypt_batch(
        self,
        ciphertexts: Batch,
        *,
        device: Device | None = None,
        errors: Literal["raise"] = "raise",
        output: Literal["list"] = "list",
    ) -> list[bytes]: ...

    @overload
    def decrypt_batch(
        self,
        ciphertexts: Batch,
        *,
        device: Device | None = None,
        errors: Literal["none"],
        output: Literal["list"] = "list",
    ) -> list[bytes | None]: ...

    @overload
    def decrypt_batch(
        self,
        ciphertexts: Batch,
        *,
        device: Device | None = None,
        errors: Errors = "raise",
        output: Literal["array"],
    ) -> Rows: ...

    @overload
    def decrypt_batch(
        self,
        ciphertexts: Batch,
        *,
        device: Device | None = None,
        errors: Errors = "raise",
        output: Literal["device"],
    ) -> Any: ...

    def decrypt_batch(
        self,
        ciphertexts: Batch,
        *,
        device: Device | None = None,
        errors: Errors = "raise",
        output: Output = "list",
    ) -> list[bytes] | list[bytes | None] | Rows:
        """Decrypt each ciphertext. One of the wrong length is rejected like any other.

        If some are rejected, `errors="raise"` raises `DecryptionFailed` once all are done, and
        `errors="none"` returns None in their places. `output="array"` returns `Rows`, in which
        those are not valid.
        """
        with Call(device) as scheduler:
            errors, output = checked_errors(errors), checked_output(output, scheduler.backend)
            gpu = scheduler.backend.takes_gpu_arrays
            batch = checked_batch(ciphertexts, "ciphertext", self.ciphertext_size, gpu=gpu)
            self._read(device)
            borrowed = gpu and self._is_fit_for_gpu(batch, scheduler)
            batch = batch if borrowed else to_host(batch)

            def chunk_of(rows: slice) -> Decryption:
                return self._decryption(batch[rows], borrowed=borrowed)

            if output != "list":
                opened = Packed(*scheduler.gather(len(batch), chunk_of, output))
            else:
                results = scheduler.batch(len(batch), chunk_of)
                messages = list(chain.from_iterable(Packed(*x).strings() for x in results))
        if output != "list":
            return _as_rows(self._suite, opened, errors)
        if errors == "raise" and not all(messages) and None in messages:  # `all` is quicker.
            raise _rejection(self._suite, messages)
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
        errors: Errors = "raise",
    ) -> Iterator[bytes | None]:
        """Yield a message for each ciphertext, in bounded memory, reading a few chunks ahead.

        A rejected one raises `DecryptionFailed`, or with `errors="none"` yields None.
        """
        call = Call(device)
        errors = checked_errors(errors)
        self._read(device)
        call.backend.guard(self._decryption([]))
        chunks = checked_chunks(ciphertexts, "ciphertext", call.backend.chunk, self.ciphertext_size)

        def work(scheduler: Scheduler) -> Iterator[list[bytes | None]]:
            results = scheduler.stream(map(self._decryption, chunks))
            return (Packed(*chunk).strings() for chunk in results)

        messages = call.stream(work)
        return _until_rejection(self._suite, messages) if errors == "raise" else messages

    def _is_fit_for_gpu(self, batch: Strings, scheduler: Scheduler) -> bool:
        is_full = not isinstance(batch, list) and batch.shape[1] == self.ciphertext_size
        return is_full and scheduler.runs_on_gpu(self._decryption([]))

    def _decryption(self, ciphertexts: Strings, *, borrowed: bool = False) -> Decryption:
        if borrowed and not isinstance(ciphertexts, list):
            packed = Packed.borrowed(ciphertexts)
        else:
            packed = Packed.of(ciphertexts, self.ciphertext_size, public=True)
        h = self._public._h
        return Decryption(
            count=len(packed), suite=self._suite, h=h, f=self._secret, ciphertexts=packed
        )


def _as_rows(suite: Suite, opened: Packed, errors: Errors) -> Rows:
    with gpu_of(opened.data):
        valid = opened.lengths != ABSENT
        if errors == "raise" and not valid.all():
            messages = Packed(to_host(opened.data), to_host(opened.lengths)).strings()
            opened.data.fill(0)  # On a GPU, nothing else would wipe it.
            raise _rejection(suite, messages)
        return Rows(opened.data, np.maximum(opened.lengths, 0, out=opened.lengths), valid)


def _until_rejection(suite: Suite, messages: Iterator[bytes | None]) -> Iterator[bytes]:
    for position, message in enumerate(messages):
        if message is None:
            hint = rejection_hint(suite.parameters.name, suite.dialect.name)
            error = DecryptionFailed(f"the ciphertext at position {position} was rejected{hint}")
            error.positions = [position]
            raise error
        yield message


def _rejection(suite: Suite, messages: list[bytes | None]) -> DecryptionFailed:
    hint = rejection_hint(suite.parameters.name, suite.dialect.name)
    if len(messages) == 1:
        return DecryptionFailed(f"the ciphertext was rejected{hint}", messages)
    return DecryptionFailed(
        f"rejected {messages.count(None)} of {len(messages)} ciphertexts, "
        f"the first at position {messages.index(None)}{hint}",
        messages,
    )
