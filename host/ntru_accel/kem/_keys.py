"""The public face of the KEM: keys, with argument checks and batching around the scheme."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from .._operations.kem.operations import Scheme, Secret
from .._operations.kem.parameters import SECRET_SIZE, Parameters, set_named, set_of_key
from .._operations.operands import Residues
from .._operations.packed import Octets, Strings, checked_batch, rows_of
from .._operations.randomness import Rng, checked_source, drawn
from .._runtime import checked_device, default_device, scheme_device
from .._runtime.device import OUT_OF_MEMORY, Device
from .._runtime.pool.base import Pool
from .._runtime.scheduler import Job, in_turn
from .._support.byte_strings import BytesLike, checked_bytes
from .._support.errors import InvalidInput
from .._tools.native import UNAVAILABLE
from . import _pooled
from ._batches import in_chunks, system_coins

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
        return cls._of(parameters, _on_host(parameters).read_public(data))

    def to_bytes(self) -> bytes:
        return _on_host(self._parameters).public_bytes(self._h)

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
        device = scheme_device(device)
        with device._recording():
            count = _checked_count(count, self.ciphertext_size + SECRET_SIZE + 2 * _STRING_BYTES)
            size = self._parameters.coins_size
            draw = None if rng is None else checked_source(rng)
            scheme = Scheme(self._parameters, device)
            scheme.check_device("encapsulation", dense=False)
            sent = Encapsulations([], [])
            if isinstance(device, Pool):
                for share in _pooled.from_coins(device, self.encapsulate_batch, count, draw, size):
                    sent.ciphertexts.extend(share.ciphertexts)
                    sent.secrets.extend(share.secrets)
                return sent

            def job_for(scheme: Scheme, start: int, stop: int) -> Job[tuple[Octets, Octets]]:
                rows = stop - start
                coins = system_coins(rows, size) if draw is None else drawn(draw, rows, size)
                return scheme.encapsulate(self._h, coins)

            for ciphertexts, secrets in in_chunks(scheme, count, job_for):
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
        device = scheme_device(device)
        with device._recording():
            parameters = set_named(parameter_set)
            count = _checked_count(count, 8 * parameters.n + _KEY_BYTES)
            draw, size = checked_source(rng), parameters.coins_size
            scheme = Scheme(parameters, device)
            scheme.check_device("key generation", dense=True)
            if isinstance(device, Pool):
                method, own = (
                    partial(cls.generate_batch, parameter_set),
                    None if rng is None else draw,
                )
                shares = _pooled.from_coins(
                    device, method, count, own, size, SECRET_SIZE, most=_pooled.MOST_KEYS
                )
                return [key for share in shares for key in share]

            def job_for(
                scheme: Scheme, start: int, stop: int
            ) -> Job[list[tuple[Residues, Secret]]]:
                coins = drawn(draw, stop - start, size, SECRET_SIZE)
                return scheme.generate(coins[:, :size], coins[:, size:])

            chunks = in_chunks(scheme, count, job_for)
            return [cls._of(parameters, *pair) for chunk in chunks for pair in chunk]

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
            key._read(checked_device(device))
        return key

    def _read(self, device: Device | None) -> None:
        if (data := self._unread) is not None:
            host = default_device(device is not None and device._allows_variable_time)
            (pair,) = in_turn(iter([Scheme(self._parameters, host).read_private(data)]), host)
            self._public, self._secret = PublicKey._of(self._parameters, pair[0]), pair[1]
            self._unread = None

    def to_bytes(self) -> bytes:
        """The key, unencrypted."""
        return self._unread or _on_host(self._parameters).private_bytes(self._secret)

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
        device = scheme_device(device)
        with device._recording():
            batch = checked_batch(ciphertexts, "ciphertext", self.ciphertext_size)
            self._check_sizes(batch)
            self._read(device)
            scheme = Scheme(self._parameters, device)
            scheme.check_device("decapsulation", dense=True)
            if isinstance(device, Pool):
                shares = _pooled.from_rows(device, self.decapsulate_batch, batch)
                return [secret for share in shares for secret in share]

            def job_for(scheme: Scheme, start: int, stop: int) -> Job[Octets]:
                rows = batch[start:stop]
                if isinstance(rows, list):
                    rows = np.frombuffer(b"".join(rows), np.uint8).reshape(len(rows), -1)
                return scheme.decapsulate(self._secret, rows)

            chunks = in_chunks(scheme, len(batch), job_for)
            return [secret for chunk in chunks for secret in rows_of(chunk)]

    def _check_sizes(self, batch: Strings) -> None:
        sizes = list(map(len, batch if isinstance(batch, list) else batch[:1]))
        if set(sizes) <= {self.ciphertext_size}:
            return
        position = next(i for i, size in enumerate(sizes) if size != self.ciphertext_size)
        name = "the ciphertext" if len(batch) == 1 else f"ciphertext {position}"
        raise InvalidInput(
            f"{name} has {sizes[position]} bytes; {self.parameter_set} needs {self.ciphertext_size}"
        )


def _on_host(parameters: Parameters) -> Scheme:
    """For public keys, and for packing, whose time depends on no value in NumPy either."""
    return Scheme(parameters, default_device(allow_variable_time=True))


def _checked_count(count: object, bytes_each: int) -> int:
    if isinstance(count, bool) or not isinstance(count, int | np.integer):
        raise InvalidInput(f"count must be an integer, not {type(count).__name__}")
    if int(count) < 0:
        raise InvalidInput("count must be 0 or more")
    if int(count) > MAX_COUNT:
        raise InvalidInput(f"count must be at most {MAX_COUNT:,}: work in smaller batches")
    try:
        np.empty(int(count) * bytes_each, np.uint8)  # Never touched, so it only asks the system.
    except (MemoryError, ValueError):
        raise InvalidInput(OUT_OF_MEMORY) from None
    return int(count)
