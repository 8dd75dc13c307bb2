"""Sealed files: the KEM, then STREAM with ChaCha20-Poly1305. docs/sealing.md has the format."""

from __future__ import annotations

import contextlib
import io
import itertools
import os
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO, TypeAlias

from .._files import user_path, whole_file
from .._files.paths import PathLike, identity
from .._operations.kem.parameters import SEALED_MAGIC, SET_NUMBERS, Parameters
from .._support.errors import DecryptionFailed, InvalidInput, MissingTool
from .._support.wiping import wipe

try:
    from cryptography.exceptions import InvalidTag
    from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
    from cryptography.hazmat.primitives.hashes import SHA256
    from cryptography.hazmat.primitives.kdf.hkdf import HKDF
except ImportError:
    raise MissingTool("sealing needs the package cryptography: pip install cryptography") from None

File: TypeAlias = "PathLike | BinaryIO"
Transform: TypeAlias = Callable[[BinaryIO], Iterator[bytes]]

_VERSION = 1
_KEY_INFO = b"ntru-accel sealed file 1"
_CHUNK_SIZE = 1 << 16
_TAG_SIZE = 16
_COUNTER_SIZE = 11


def sealed(
    parameters: Parameters, encapsulate: Callable[[], tuple[bytes, bytes]], source: BinaryIO
) -> Iterator[bytes]:
    ciphertext, secret = encapsulate()
    header = SEALED_MAGIC + bytes([_VERSION, SET_NUMBERS[parameters.name]]) + ciphertext
    with _cipher(secret, header) as cipher:
        yield header
        for nonce, chunk in _chunks(source, _CHUNK_SIZE):
            yield cipher.encrypt(nonce, chunk, None)


def unsealed(
    parameters: Parameters, decapsulate: Callable[[bytes], bytes], source: BinaryIO
) -> Iterator[bytes]:
    """Each chunk is authentic when it is yielded, but only the end proves that none is missing."""
    size = len(SEALED_MAGIC) + 2 + parameters.dense_size
    header = _read(source, size)
    _check_start(header, parameters)
    if len(header) < size:
        raise DecryptionFailed("the sealed file is cut short")
    with _cipher(decapsulate(header[-parameters.dense_size :]), header) as cipher:
        for number, (nonce, chunk) in enumerate(_chunks(source, _CHUNK_SIZE + _TAG_SIZE)):
            try:
                yield cipher.decrypt(nonce, chunk, None)
            except InvalidTag:
                raise DecryptionFailed(
                    f"the sealed file is cut short, extended or altered, after "
                    f"{number * _CHUNK_SIZE:,} good bytes of its contents"
                    if number
                    else "the sealed file is for another key, or is cut short, extended or altered"
                ) from None


def in_memory(transform: Transform, data: bytes) -> bytes:
    return b"".join(transform(io.BytesIO(data)))


def between_files(transform: Transform, source: File, destination: File, *, seals: bool) -> None:
    with contextlib.ExitStack() as stack:
        reader: Any = source
        if isinstance(source, str | os.PathLike):
            reader = stack.enter_context(_opened(source))
        _check_binary(reader, "source", "read")
        writer: Any = destination
        if isinstance(destination, str | os.PathLike):
            if seals and _is_file(reader, destination):
                raise InvalidInput(
                    f"{destination} is the input too, and only the private key could bring it "
                    "back: name another file"
                )
            writer = stack.enter_context(whole_file(destination, replace=True, secret=not seals))
        _check_binary(writer, "destination", "write")
        for piece in transform(reader):
            while (written := writer.write(piece)) is not None and written < len(piece):
                piece = piece[written:]  # An unbuffered file may take only some.


def _opened(path: PathLike) -> BinaryIO:
    try:
        return open(user_path(path), "rb")
    except OSError as error:
        raise InvalidInput(f"{path}: {error.strerror}") from None


def _check_binary(file: object, name: str, method: str) -> None:
    if isinstance(file, io.TextIOBase) or not hasattr(file, method):
        raise InvalidInput(f"the {name} must be a path or a binary file, not {type(file).__name__}")


def _is_file(reader: Any, path: PathLike) -> bool:
    with contextlib.suppress(AttributeError, OSError):  # It may have no descriptor.
        status = os.fstat(reader.fileno())
        return os.path.isfile(user_path(path)) and identity(path) == (status.st_dev, status.st_ino)
    return False


def _check_start(header: bytes, parameters: Parameters) -> None:
    if not header.startswith(SEALED_MAGIC) or len(header) < len(SEALED_MAGIC) + 2:
        raise InvalidInput(
            f"this is not a sealed file, which is binary and begins with {SEALED_MAGIC.decode()}"
        )
    version, number = header[len(SEALED_MAGIC) :][:2]
    if version != _VERSION:
        raise InvalidInput(
            f"the sealed file has format {version}, and this release reads format {_VERSION}: "
            "it is damaged, or needs a newer ntru-accel"
        )
    if number != SET_NUMBERS[parameters.name]:
        names = (name for name, each in SET_NUMBERS.items() if each == number)
        raise DecryptionFailed(
            f"the sealed file is for a key of {next(names, 'an unknown set')}, and this key is "
            f"of {parameters.name}"
        )


@contextlib.contextmanager
def _cipher(secret: bytes, header: bytes) -> Iterator[ChaCha20Poly1305]:
    key = HKDF(SHA256(), 32, salt=header, info=_KEY_INFO).derive(secret)
    wipe(secret)
    try:
        yield ChaCha20Poly1305(key)
    finally:
        wipe(key)


def _chunks(source: BinaryIO, size: int) -> Iterator[tuple[bytes, bytes]]:
    """Each with its nonce: its number, and whether it is the last. There is at least one."""
    chunk = _read(source, size)
    for number in itertools.count():
        following = _read(source, size) if len(chunk) == size else b""
        yield number.to_bytes(_COUNTER_SIZE, "big") + (b"\0" if following else b"\1"), chunk
        if not (chunk := following):
            return


def _read(source: BinaryIO, size: int) -> bytes:
    """Fewer bytes only at the end, even from a pipe or a socket."""
    data = b""
    try:
        while len(data) < size and (more := source.read(size - len(data))) != b"":
            if not isinstance(more, bytes):  # None must not pass for the end.
                raise InvalidInput("the source must be a binary file that waits for its data")
            data += more
    except OSError as error:
        raise InvalidInput(f"cannot read the input: {error.strerror or error}") from error
    return data
