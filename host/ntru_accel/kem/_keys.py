"""The public face of the KEM: keys, with argument checks and batching around the scheme."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from .._bytes import BytesLike, checked_bytes
from .._devices import default_device, scheme_device
from .._devices.base import Device
from .._devices.pool.base import Pool
from .._errors import InvalidInput
from .._packed import Octets, Strings, checked_batch, rows_of
from .._pipeline import Job, in_turn
from .._randomness import Rng, checked_source
from .._ring.operands import Residues
from . import _pooled
from ._batches import drawn, in_chunks, system_coins
from ._parameters import SECRET_SIZE, Parameters, set_named, set_of_key
from ._scheme import Scheme, Secret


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
            count, size = _checked_count(count), self._parameters.coins_size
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
            parameters, count = set_named(parameter_set), _checked_count(count)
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
    def from_bytes(cls, data: BytesLike, parameter_set: str | None = None) -> PrivateKey:
        """Read a key, check it and derive its public key. Its size tells the set."""
        data = checked_bytes(data, "the private key")
        scheme = _on_host(set_of_key(len(data), "private", parameter_set))
        (pair,) = in_turn(iter([scheme.read_private(data)]), scheme.device)
        return cls._of(scheme.parameters, *pair)

    def to_bytes(self) -> bytes:
        """The key, unencrypted."""
        return _on_host(self._parameters).private_bytes(self._secret)

    def public_key(self) -> PublicKey:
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
            batch = checked_batch(ciphertexts, "ciphertext")
            self._check_sizes(batch)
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
    return Scheme(parameters, default_device())


def _checked_count(count: object) -> int:
    if isinstance(count, bool) or not isinstance(count, int | np.integer):
        raise InvalidInput(f"count must be an integer, not {type(count).__name__}")
    if int(count) < 0:
        raise InvalidInput(f"count must be 0 or more, not {count}")
    return int(count)
