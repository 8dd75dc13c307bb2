"""The KEM's public key."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np

from .._operations.foreign_keys import Format, checked_format, kem_container, raw_key
from .._operations.kem import key_formats, native, operations
from .._operations.kem.operations import any_steps
from .._operations.kem.parameters import KEY_SIZES, Parameters, set_of_key
from .._operations.operands import Residues
from .._operations.randomness import Rng
from .._runtime import Call, Device, Output, at_once, checked_output
from .._support.byte_strings import BytesLike, checked_bytes
from .._support.containers import checked_key_bytes, is_container
from .._support.derived import derived
from .._support.errors import InvalidInput
from ._batches import encapsulated
from ._key import Key
from ._results import Encapsulation, EncapsulationArrays, Encapsulations

if TYPE_CHECKING:
    from ._sealing import File

# DER begins with 0x30. A key's PEM has over 850 characters, so it covers the middle of anything
# below twice that size. These two tests spare nearly every raw key the search for a container.
_RAW_MIDDLES = {
    size: slice(size // 2, size // 2 + 6 * (size < 1700))
    for size, (kind, _) in KEY_SIZES.items()
    if kind == "public"
}


class PublicKey(Key):
    """A key that encapsulates. Immutable, so threads may share it."""

    # A new key starts as bytes, and a pickled one as residues. Each is made from the other.
    @derived
    def _h(self) -> Residues:
        packed = np.frombuffer(self._packed, np.uint8)[np.newaxis]
        h: Residues = any_steps(self._parameters).unpackq(packed)[0]
        return h

    @derived
    def _packed(self) -> bytes:
        return key_formats.public_bytes(any_steps(self._parameters), self._h)

    @classmethod
    def _of(cls, parameters: Parameters, packed: bytes) -> PublicKey:
        key = cls.__new__(cls)
        key._parameters, key._packed = parameters, packed
        return key

    @classmethod
    def from_bytes(cls, data: BytesLike | str, parameter_set: str | None = None) -> PublicKey:
        """Read a key: raw, or in DER, PEM or a certificate, whose signature is not checked.

        The bytes tell the set, which must be `parameter_set` if that is given.
        """
        data = checked_key_bytes(data, "the public key")
        if (middle := _RAW_MIDDLES.get(len(data))) is None or (
            (data[0] == 0x30 or data[middle].isascii()) and is_container(data)
        ):
            data = raw_key(data, "kem", "public")
        parameters = set_of_key(len(data), "public", parameter_set)
        if fault := key_formats.public_fault(parameters, data):
            raise InvalidInput(fault)
        return cls._of(parameters, data)

    def to_bytes(self, format: Format = "raw") -> bytes:
        """The key as it is, or as Bouncy Castle's SubjectPublicKeyInfo in "der" or "pem"."""
        if format == "raw" or (form := checked_format(format)) == "raw":
            return self._packed
        return kem_container(self._packed, self.parameter_set, "public", form)

    def public_key(self) -> PublicKey:
        return self

    def encapsulate(self, *, device: Device | None = None, rng: Rng | None = None) -> Encapsulation:
        """Make a fresh shared secret, and the ciphertext that carries it."""
        if rng is None and (sent := at_once(device, self._encapsulate_one)):
            return sent
        (ciphertext,), (secret,) = self.encapsulate_batch(1, device=device, rng=rng)
        return Encapsulation(ciphertext, secret)

    def _encapsulate_one(self) -> tuple[Encapsulation, int]:
        sent = tuple.__new__(Encapsulation, native.encapsulate_one(self._parameters, self._packed))
        return sent, operations.Encapsulation.products_each

    @overload
    def encapsulate_batch(
        self,
        count: int,
        *,
        device: Device | None = None,
        rng: Rng | None = None,
        output: Literal["list"] = "list",
    ) -> Encapsulations: ...

    @overload
    def encapsulate_batch(
        self,
        count: int,
        *,
        device: Device | None = None,
        rng: Rng | None = None,
        output: Literal["array"],
    ) -> EncapsulationArrays: ...

    @overload
    def encapsulate_batch(
        self,
        count: int,
        *,
        device: Device | None = None,
        rng: Rng | None = None,
        output: Literal["device"],
    ) -> Any: ...

    def encapsulate_batch(
        self,
        count: int,
        *,
        device: Device | None = None,
        rng: Rng | None = None,
        output: Output = "list",
    ) -> Encapsulations | EncapsulationArrays:
        """Encapsulate `count` times. `rng` gets one request for each, in order."""
        with Call(device) as scheduler:
            return encapsulated(
                scheduler,
                self._parameters,
                count,
                lambda rows: self._h,
                rng,
                checked_output(output, scheduler.backend),
            )

    def seal(self, data: BytesLike, *, device: Device | None = None) -> bytes:
        """Encrypt data of any length, in the format of a sealed file."""
        from . import _sealing

        work = partial(_sealing.sealed, self._parameters, partial(self.encapsulate, device=device))
        return _sealing.in_memory(work, checked_bytes(data, "the data"))

    def seal_file(self, source: File, destination: File, *, device: Device | None = None) -> None:
        """Encrypt a file of any size, in little memory. Each is a path or an open binary file."""
        from . import _sealing

        work = partial(_sealing.sealed, self._parameters, partial(self.encapsulate, device=device))
        _sealing.between_files(work, source, destination, seals=True)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, PublicKey):
            return NotImplemented
        return self._packed == other._packed

    def __hash__(self) -> int:
        return hash(self._packed)

    def __getstate__(self) -> dict[str, object]:
        return {"_parameters": self._parameters, "_h": self._h}
