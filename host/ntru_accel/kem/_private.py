"""The KEM's private key."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any, Literal, overload

from .._operations.foreign_keys import Format, checked_format, kem_container, raw_key
from .._operations.kem import key_formats, native, operations
from .._operations.kem.key_formats import Secret
from .._operations.kem.model import Steps
from .._operations.kem.operations import any_steps
from .._operations.kem.parameters import SECRET_SIZE, Parameters, set_named, set_of_key
from .._operations.operands import on_gpu, to_host
from .._operations.operation import Host, Operation, follow
from .._operations.packed import Octets, Packed, Strings, checked_batch, rows_of
from .._operations.randomness import Rng
from .._runtime import Call, Device, Output, at_once, checked_output, host_of
from .._support.byte_strings import BytesLike, checked_bytes
from .._support.containers import checked_key_bytes
from .._support.derived import derived
from .._support.errors import InvalidInput
from .._tools.native import UNAVAILABLE
from ._batches import checked_count, coins_from
from ._key import Key
from ._public import PublicKey

if TYPE_CHECKING:
    from ._sealing import File

_KEY_BYTES = 2048  # What Python adds to the arrays of a key.


class PrivateKey(Key):
    """A key that decapsulates, with its public key. Immutable, so threads may share it."""

    _secret: Secret
    _public: PublicKey
    _unread: bytes | None = None
    """A key that was imported with no native code, and waits for a device that allows NumPy."""

    @classmethod
    def _of(cls, parameters: Parameters, public: bytes, secret: Secret) -> PrivateKey:
        key = cls.__new__(cls)
        key._parameters, key._secret = parameters, secret
        key._public = PublicKey._of(parameters, public)
        return key

    @classmethod
    def generate(
        cls, parameter_set: str, *, device: Device | None = None, rng: Rng | None = None
    ) -> PrivateKey:
        """Make a key pair."""
        if rng is None and (key := at_once(device, cls._generate_one, parameter_set)):
            return key
        return cls.generate_batch(parameter_set, 1, device=device, rng=rng)[0]

    @classmethod
    def _generate_one(cls, parameter_set: str) -> tuple[PrivateKey, int]:
        parameters = set_named(parameter_set)
        key = cls._of(parameters, *native.generate_one(parameters))
        return key, operations.KeyGeneration.products_each

    @classmethod
    def generate_batch(
        cls, parameter_set: str, count: int, *, device: Device | None = None, rng: Rng | None = None
    ) -> list[PrivateKey]:
        """Make `count` key pairs. `rng` gets two requests for each, in order."""
        with Call(device) as scheduler:
            parameters = set_named(parameter_set)
            count = checked_count(count, 8 * parameters.n + _KEY_BYTES)
            coins = coins_from(rng, parameters.coins_size, SECRET_SIZE)

            def chunk_of(rows: slice) -> Operation:
                size = rows.stop - rows.start
                return operations.KeyGeneration(
                    count=size, parameters=parameters, coins=coins(size)
                )

            if rng is not None:  # It is drawn only once the device has agreed to the work.
                scheduler.backend.check(chunk_of(slice(0, 0)))
            packq = any_steps(parameters).packq
            return [
                cls._of(parameters, public, Secret.copied(*secret))
                for h, *parts in scheduler.batch(count, chunk_of)
                for public, *secret in zip(rows_of(packq(h)), *parts, strict=True)
            ]

    @classmethod
    def from_bytes(
        cls,
        data: BytesLike | str,
        parameter_set: str | None = None,
        *,
        device: Device | None = None,
    ) -> PrivateKey:
        """Read a key on the host, check it and derive its public key.

        It is raw, or PKCS#8 in DER or PEM, and its bytes tell the set. With no native code, the
        check waits until a device allows NumPy to do it: `device`, or the first that decapsulates.
        """
        data = checked_key_bytes(data, "the private key")
        try:  # First, because the search for a container is not constant-time.
            return cls._from_raw(data, parameter_set, device)
        except InvalidInput:
            pass
        return cls._from_raw(raw_key(data, "kem", "private"), parameter_set, device)

    @classmethod
    def _from_raw(cls, data: bytes, parameter_set: str | None, device: Device | None) -> PrivateKey:
        key = cls.__new__(cls)
        key._parameters, key._unread = set_of_key(len(data), "private", parameter_set), data
        with contextlib.suppress(*UNAVAILABLE):
            key._read(device)
        return key

    def _read(self, device: Device | None) -> None:
        if (data := self._unread) is None:
            return
        parameters = self._parameters
        if not (pair := host_of(device).native(native.read_private, parameters, data)):
            with Call(None, allow_variable_time=True) as scheduler:
                pair = follow(key_formats.read_private(Steps(parameters), data), scheduler.run)
        self._public, self._secret = PublicKey._of(parameters, pair[0]), pair[1]
        self._unread = None

    def to_bytes(self, format: Format = "raw") -> bytes:
        """The key, unencrypted: as it is, or as Bouncy Castle's PKCS#8 in "der" or "pem"."""
        if format != "raw" and (form := checked_format(format)) != "raw":
            return kem_container(self.to_bytes(), self.parameter_set, "private", form)
        return (
            self._unread
            or Host.NATIVE_OR_NUMPY.native(native.write_private, self._parameters, self._prepared)
            or key_formats.private_bytes(Steps(self._parameters), self._secret)
        )

    def public_key(self) -> PublicKey:
        self._read(None)
        return self._public

    def decapsulate(self, ciphertext: BytesLike, *, device: Device | None = None) -> bytes:
        """Return the shared secret. A bad ciphertext gives an unrelated secret, not an error."""
        is_plain = type(ciphertext) is bytes and len(ciphertext) == self._parameters.dense_size
        if (
            is_plain
            and not self._unread
            and (secret := at_once(device, self._decapsulate_one, ciphertext))
        ):
            return secret
        return self.decapsulate_batch([ciphertext], device=device)[0]

    def _decapsulate_one(self, ciphertext: bytes) -> tuple[bytes, int]:
        secret = native.decapsulate_one(self._parameters, self._prepared, ciphertext)
        return secret, operations.Decapsulation.products_each

    @derived
    def _prepared(self) -> native.PrivateKeys:
        return native.prepared(self._parameters, self._secret)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_prepared"}

    @overload
    def decapsulate_batch(
        self,
        ciphertexts: Iterable[BytesLike] | Octets,
        *,
        device: Device | None = None,
        output: Literal["list"] = "list",
    ) -> list[bytes]: ...

    @overload
    def decapsulate_batch(
        self,
        ciphertexts: Iterable[BytesLike] | Octets,
        *,
        device: Device | None = None,
        output: Literal["array"],
    ) -> Octets: ...

    @overload
    def decapsulate_batch(
        self,
        ciphertexts: Iterable[BytesLike] | Octets,
        *,
        device: Device | None = None,
        output: Literal["device"],
    ) -> Any: ...

    def decapsulate_batch(
        self,
        ciphertexts: Iterable[BytesLike] | Octets,
        *,
        device: Device | None = None,
        output: Output = "list",
    ) -> list[bytes] | Octets:
        """Return a secret for each ciphertext. All lengths are checked before any work."""
        with Call(device) as scheduler:
            checked_output(output, scheduler.backend)
            batch = checked_batch(
                ciphertexts,
                "ciphertext",
                self.ciphertext_size,
                gpu=scheduler.backend.takes_gpu_arrays,
            )
            self._check_sizes(batch)
            self._read(device)

            def chunk_of(rows: slice) -> Operation:
                data = Packed.of(batch[rows], self.ciphertext_size, public=True).data
                return operations.Decapsulation(
                    count=len(data),
                    parameters=self._parameters,
                    ciphertexts=data,
                    h=self._public._h,
                    **vars(self._secret),
                )

            if on_gpu(batch) and not (len(batch) and scheduler.runs_on_gpu(chunk_of(slice(0, 1)))):
                batch = to_host(batch)
            if output != "list":
                return scheduler.gather(len(batch), chunk_of, output)[0]
            results = scheduler.batch(len(batch), chunk_of)
            return list(chain.from_iterable(rows_of(secrets) for (secrets,) in results))

    def unseal(self, sealed: BytesLike, *, device: Device | None = None) -> bytes:
        """Return what `PublicKey.seal` was given, or raise `DecryptionFailed`."""
        from . import _sealing

        decapsulate = partial(self.decapsulate, device=device)
        work = partial(_sealing.unsealed, self._parameters, decapsulate)
        return _sealing.in_memory(work, checked_bytes(sealed, "the sealed data"))

    def unseal_file(self, source: File, destination: File, *, device: Device | None = None) -> None:
        """Decrypt a sealed file, in little memory. Each is a path or an open binary file.

        A path is written only if all is sound. An open file gets each chunk once that is
        authenticated, so discard it after an error.
        """
        from . import _sealing

        decapsulate = partial(self.decapsulate, device=device)
        work = partial(_sealing.unsealed, self._parameters, decapsulate)
        _sealing.between_files(work, source, destination, seals=False)

    def _check_sizes(self, batch: Strings) -> None:
        sizes = list(map(len, batch if isinstance(batch, list) else batch[:1]))
        if set(sizes) <= {self.ciphertext_size}:
            return
        position = next(i for i, size in enumerate(sizes) if size != self.ciphertext_size)
        name = "the ciphertext" if len(batch) == 1 else f"ciphertext {position}"
        raise InvalidInput(
            f"{name} has {sizes[position]} bytes; {self.parameter_set} needs {self.ciphertext_size}"
        )
