"""The key that encrypts."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from typing import Any, Literal, overload

import numpy as np

from .._operations.foreign_keys import Format, checked_format, refuse_by_name, sves_container
from .._operations.operands import Residues
from .._operations.packed import Octets, checked_batch
from .._operations.packing import octets
from .._operations.randomness import Rng, checked_source
from .._operations.sves.key_formats import KeyFault, public_layout
from .._operations.sves.operations import public_steps
from .._operations.sves.parameters import LIBNTRU, Suite, dialect_named, set_named
from .._operations.sves.single import Encrypter
from .._runtime import Call, Device, Output, at_once, checked_output
from .._support.byte_strings import BytesLike
from .._support.containers import checked_key_bytes
from .._support.derived import derived
from .._support.errors import InvalidInput
from . import _encrypting
from ._key import Batch, Key, layout_of


class PublicKey(Key):
    """A key that encrypts. Immutable, so threads may share it."""

    # A key is made from one of h's two forms, and derives the other when that is first needed.

    @derived
    def _h(self) -> Residues:
        rows, _ = public_steps(self._suite).read_publics(octets(self._packed)[np.newaxis])
        h: Residues = rows[0].copy()
        return h

    @derived
    def _packed(self) -> bytes:
        return public_steps(self._suite).pack_public(self._h)

    @derived
    def _encrypter(self) -> Encrypter:
        return Encrypter(self._suite, self._packed)

    @classmethod
    def _of(cls, suite: Suite, h: Residues | bytes) -> PublicKey:
        key = cls.__new__(cls)
        key._suite = suite
        vars(key)["_packed" if isinstance(h, bytes) else "_h"] = h
        return key

    def __getstate__(self) -> dict[str, object]:
        return {"_suite": self._suite, "_h": self._h}

    @classmethod
    def from_bytes(
        cls,
        data: BytesLike | str,
        parameter_set: str | None = None,
        *,
        dialect: str | None = None,
        allow_corrupt: bool = False,
    ) -> PublicKey:
        """Read a key: raw, or in DER, PEM or a certificate, whose signature is not checked.

        The bytes tell the dialect, except that strongSwan's are the reference's, so `dialect` must
        name it.

        `parameter_set` is needed only for libntru keys with N = 401 or 1087, which two sets
        share. Where the bytes tell the set, it is checked against them. `allow_corrupt` accepts an
        h that no key generator makes, though probably nobody can decrypt for it.
        """
        data = checked_key_bytes(data, "the public key")
        parameters = None if parameter_set is None else set_named(parameter_set)
        layout, data = layout_of(data, "public", parameters, dialect)
        key = cls._of(layout.suite, data[len(layout.header) :])
        faults = key._faults()
        if faults & KeyFault.PADDING:
            raise KeyFault.PADDING.error(layout.suite.parameters)
        if faults & KeyFault.CONSTANT:
            values = "one value" if any(key._packed) else "zeros"
            raise InvalidInput(f"the public key is all {values}, which would hide nothing")
        if faults:
            refuse_by_name(data, "sves")
        if faults and not allow_corrupt:
            raise InvalidInput(
                "the public key is corrupt: its coefficients have the wrong sum, so nothing "
                "encrypted with it could be decrypted"
            )
        return key

    def _faults(self) -> int:
        return public_steps(self._suite).check_public(self._packed)

    def to_bytes(self, format: Format = "raw") -> bytes:
        """The dialect's bytes, or the reference's SubjectPublicKeyInfo in "der" or "pem"."""
        if format == "raw" or (form := checked_format(format)) == "raw":
            return public_layout(self._suite).header + self._packed
        if self._suite.dialect == LIBNTRU:
            raise InvalidInput(
                f"libntru has no {form.upper()}, and whoever read it would encrypt in the "
                "reference dialect: convert both keys with to_dialect('reference') first"
            )
        return sves_container(self._packed, self._suite.parameters, form)

    def to_dialect(self, dialect: str) -> PublicKey:
        """Return the same key in that dialect. Ciphertexts cannot be converted."""
        return self._of(dataclasses.replace(self._suite, dialect=dialect_named(dialect)), self._h)

    def public_key(self) -> PublicKey:
        return self

    def encrypt(
        self, message: BytesLike, *, device: Device | None = None, rng: Rng | None = None
    ) -> bytes:
        """Encrypt one message of at most `max_message_size` bytes."""
        is_plain = type(message) is bytes and len(message) <= self._suite.max_message_size
        if is_plain and rng is None and (sent := at_once(device, self._encrypter.encrypt, message)):
            return sent
        return self.encrypt_batch([message], device=device, rng=rng)[0]

    @overload
    def encrypt_batch(
        self,
        messages: Batch,
        *,
        device: Device | None = None,
        rng: Rng | None = None,
        output: Literal["list"] = "list",
    ) -> list[bytes]: ...

    @overload
    def encrypt_batch(
        self,
        messages: Batch,
        *,
        device: Device | None = None,
        rng: Rng | None = None,
        output: Literal["array"],
    ) -> Octets: ...

    @overload
    def encrypt_batch(
        self,
        messages: Batch,
        *,
        device: Device | None = None,
        rng: Rng | None = None,
        output: Literal["device"],
    ) -> Any: ...

    def encrypt_batch(
        self,
        messages: Batch,
        *,
        device: Device | None = None,
        rng: Rng | None = None,
        output: Output = "list",
    ) -> list[bytes] | Octets:
        """Encrypt each message. All are checked before any is encrypted.

        `rng` replaces the operating system's randomness. It gets one request for each attempt.
        `output="array"` returns a `uint8` matrix, with a ciphertext in each row.
        """
        with Call(device) as scheduler:
            output, draw = (
                checked_output(output, scheduler.backend),
                None if rng is None else checked_source(rng),
            )
            batch = checked_batch(messages, "message", gpu=scheduler.backend.takes_gpu_arrays)
            size = _encrypting.checked_size(self._suite, batch)
            return _encrypting.encrypt_batch(
                scheduler, self._suite, lambda _: self._h, batch, size, draw, output
            )

    def encrypt_stream(
        self, messages: Batch, *, device: Device | None = None, rng: Rng | None = None
    ) -> Iterator[bytes]:
        """Yield a ciphertext for each message, in bounded memory, reading a few chunks ahead.

        A bad message raises once the ciphertexts before it have been yielded.
        """
        return _encrypting.encrypt_stream(Call(device), self._suite, self._h, messages, rng)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, PublicKey):
            return NotImplemented
        return self._suite == other._suite and self._packed == other._packed

    def __hash__(self) -> int:
        return hash(self._packed)
