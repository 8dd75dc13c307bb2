"""The public face of the KEM: keys, with argument checks and batching around the scheme."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from .._operations.kem import key_formats, operations
from .._operations.kem.key_formats import Secret
from .._operations.kem.model import Steps
from .._operations.kem.parameters import SECRET_SIZE, Parameters, set_named, set_of_key
from .._operations.operands import Residues
from .._operations.operation import Host, Operation, Results, follow
from .._operations.packed import Octets, Packed, Strings, checked_batch, rows_of
from .._operations.randomness import Rng, checked_source, drawn
from .._runtime import Call, Device, Scheduler, host_of
from .._support.byte_strings import BytesLike, checked_bytes
from .._support.errors import OUT_OF_MEMORY, InvalidInput
from .._support.integers import checked_integer
from .._support.wiping import secret_copy
from .._tools.native import UNAVAILABLE

MAX_COUNT = 1 << 28
# What Python adds to a string in a list, and to the arrays of a key.
_STRING_BYTES, _KEY_BYTES = 48, 2048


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


class _Key:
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


class PublicKey(_Key):
    """A key that encapsulates. Immutable, so threads may share it."""

    _h: Residues

    @classmethod
    def _of(cls, parameters: Parameters, h: Residues) -> PublicKey:
        key = cls.__new__(cls)
        key._parameters, key._h = parameters, h
        return key

    @classmethod
    def from_bytes(cls, data: BytesLike, parameter_set: str | None = None) -> PublicKey:
        """Read a key. Its size tells the set, which must be `parameter_set` if that is given."""
        data = checked_bytes(data, "the public key")
        parameters = set_of_key(len(data), "public", parameter_set)
        return cls._of(parameters, key_formats.read_public(_packer(parameters), data))

    def to_bytes(self) -> bytes:
        return key_formats.public_bytes(_packer(self._parameters), self._h)

    def public_key(self) -> PublicKey:
        return self

    def encapsulate(self, *, device: Device | None = None, rng: Rng | None = None) -> Encapsulation:
        """Make a fresh shared secret, and the ciphertext that carries it."""
        (ciphertext,), (secret,) = self.encapsulate_batch(1, device=device, rng=rng)
        return Encapsulation(ciphertext, secret)

    def encapsulate_batch(
        self, count: int, *, device: Device | None = None, rng: Rng | None = None
    ) -> Encapsulations:
        """Encapsulate `count` times. `rng` gets one request for each, in order."""
        with Call(device) as scheduler:
            count = _checked_count(count, self.ciphertext_size + SECRET_SIZE + 2 * _STRING_BYTES)
            kind = partial(operations.Encapsulation, parameters=self._parameters, h=self._h)
            sent, size = Encapsulations([], []), self._parameters.coins_size
            for ciphertexts, secrets in _from_coins(scheduler, kind, count, rng, size):
                sent.ciphertexts.extend(rows_of(ciphertexts))
                sent.secrets.extend(rows_of(secrets))
            return sent

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, PublicKey):
            return NotImplemented
        return np.array_equal(self._h, other._h)

    def __hash__(self) -> int:
        return hash(self._h.tobytes())


class PrivateKey(_Key):
    """A key that decapsulates, with its public key. Immutable, so threads may share it."""

    _secret: Secret
    _public: PublicKey
    _unread: bytes | None = None
    """A key that was imported with no native code, and waits for a device that allows NumPy."""

    @classmethod
    def _of(cls, parameters: Parameters, h: Residues, secret: Secret) -> PrivateKey:
        key = cls.__new__(cls)
        key._parameters, key._secret, key._public = parameters, secret, PublicKey._of(parameters, h)
        return key

    @classmethod
    def generate(
        cls, parameter_set: str, *, device: Device | None = None, rng: Rng | None = None
    ) -> PrivateKey:
        """Make a key pair."""
        return cls.generate_batch(parameter_set, 1, device=device, rng=rng)[0]

    @classmethod
    def generate_batch(
        cls, parameter_set: str, count: int, *, device: Device | None = None, rng: Rng | None = None
    ) -> list[PrivateKey]:
        """Make `count` key pairs. `rng` gets two requests for each, in order."""
        with Call(device) as scheduler:
            parameters = set_named(parameter_set)
            count = _checked_count(count, 8 * parameters.n + _KEY_BYTES)
            kind = partial(operations.KeyGeneration, parameters=parameters)
            # Copies, so that one key keeps no other key's secrets alive.
            return [
                cls._of(parameters, h.copy(), Secret(*map(secret_copy, secret)))
                for chunk in _from_coins(
                    scheduler, kind, count, rng, parameters.coins_size, SECRET_SIZE
                )
                for h, *secret in zip(*chunk, strict=True)
            ]

    @classmethod
    def from_bytes(
        cls, data: BytesLike, parameter_set: str | None = None, *, device: Device | None = None
    ) -> PrivateKey:
        """Read a key on the host, check it and derive its public key. Its size tells the set.

        With no native code, that waits until a device allows NumPy to do so: `device`, or the
        first that decapsulates.
        """
        key, data = cls.__new__(cls), checked_bytes(data, "the private key")
        key._parameters, key._unread = set_of_key(len(data), "private", parameter_set), data
        with contextlib.suppress(*UNAVAILABLE):
            key._read(device)
        return key

    def _read(self, device: Device | None) -> None:
        if (data := self._unread) is not None:
            with Call(None, allow_variable_time=host_of(device) is not Host.NATIVE) as scheduler:
                steps = operations.steps_for(self._parameters, scheduler.backend.host)
                h, self._secret = follow(key_formats.read_private(steps, data), scheduler.run)
            self._public = PublicKey._of(self._parameters, h)
            self._unread = None

    def to_bytes(self) -> bytes:
        """The key, unencrypted."""
        return self._unread or key_formats.private_bytes(_packer(self._parameters), self._secret)

    def public_key(self) -> PublicKey:
        self._read(None)
        return self._public

    def decapsulate(self, ciphertext: BytesLike, *, device: Device | None = None) -> bytes:
        """Return the shared secret. A bad ciphertext gives an unrelated secret, not an error."""
        return self.decapsulate_batch([ciphertext], device=device)[0]

    def decapsulate_batch(
        self, ciphertexts: Iterable[BytesLike] | Octets, *, device: Device | None = None
    ) -> list[bytes]:
        """Return a secret for each ciphertext. All lengths are checked before any work."""
        with Call(device) as scheduler:
            batch = checked_batch(ciphertexts, "ciphertext", self.ciphertext_size)
            self._check_sizes(batch)
            self._read(device)

            def chunk_of(rows: slice) -> Operation:
                data = Packed.of(batch[rows], self.ciphertext_size).data
                return operations.Decapsulation(
                    count=len(data),
                    parameters=self._parameters,
                    ciphertexts=data,
                    h=self._public._h,
                    **vars(self._secret),
                )

            results = scheduler.batch(len(batch), chunk_of)
            return list(chain.from_iterable(rows_of(secrets) for (secrets,) in results))

    def _check_sizes(self, batch: Strings) -> None:
        sizes = list(map(len, batch if isinstance(batch, list) else batch[:1]))
        if set(sizes) <= {self.ciphertext_size}:
            return
        position = next(i for i, size in enumerate(sizes) if size != self.ciphertext_size)
        name = "the ciphertext" if len(batch) == 1 else f"ciphertext {position}"
        raise InvalidInput(
            f"{name} has {sizes[position]} bytes; {self.parameter_set} needs {self.ciphertext_size}"
        )


def _packer(parameters: Parameters) -> Steps:
    """The time of packing depends on no value in NumPy either."""
    return operations.steps_for(parameters, Host.NATIVE_OR_NUMPY)


def _from_coins(
    scheduler: Scheduler, kind: Callable[..., Operation], count: int, rng: Rng | None, *sizes: int
) -> Iterator[Results]:
    """An explicit rng is drawn here, in order, and only once the device has agreed to the work."""
    draw = None if rng is None else checked_source(rng)
    if draw is not None:
        scheduler.backend.check(kind(count=0))

    def chunk_of(rows: slice) -> Operation:
        size = rows.stop - rows.start
        return kind(count=size, coins=None if draw is None else drawn(draw, size, *sizes))

    return scheduler.batch(count, chunk_of)


def _checked_count(count: object, bytes_each: int) -> int:
    number = checked_integer(count, "count", 0, MAX_COUNT)
    try:
        np.empty(number * bytes_each, np.uint8)  # Never touched, so it only asks the system.
    except (MemoryError, ValueError):
        raise InvalidInput(OUT_OF_MEMORY) from None
    return number
