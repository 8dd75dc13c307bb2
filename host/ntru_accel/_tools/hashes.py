"""OpenSSL's compression functions, for the native code.

They come from the libcrypto that Python itself uses, so building needs no OpenSSL headers. They
are deprecated, and where they are gone the native code falls back on slower ones of its own.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import hashlib
import importlib
import struct
from collections.abc import Iterator

# Never the bare name: on macOS, loading that aborts the process.
_SYSTEM_LIBRARIES = ("libcrypto.so.3", "libcrypto.so.1.1", "libcrypto.3.dylib")
# More than any version's SHA_CTX or SHA256_CTX.
_CONTEXT_SIZE = 256


class Hash(ctypes.Structure):
    """`Hash` of host/native/hashing.hpp."""

    _fields_ = (("compress", ctypes.c_void_p), ("size", ctypes.c_size_t))


@functools.cache
def hash_named(name: str) -> Hash:
    """Return "sha1" or "sha256"."""
    size = hashlib.new(name).digest_size
    for library in _libraries():
        with contextlib.suppress(AttributeError):
            if _state_comes_first(library, name):
                compress = getattr(library, f"{name.upper()}_Transform")
                return Hash(ctypes.cast(compress, ctypes.c_void_p), size)
    return Hash(None, size)


def _libraries() -> Iterator[ctypes.CDLL]:
    # A symbol is also looked up in the libraries that a module is linked with.
    with contextlib.suppress(ImportError, AttributeError, OSError):
        yield ctypes.CDLL(importlib.import_module("_hashlib").__file__)
    for name in _SYSTEM_LIBRARIES:
        with contextlib.suppress(OSError):
            yield ctypes.CDLL(name)


def _state_comes_first(library: ctypes.CDLL, name: str) -> bool:
    """The native code passes only the chaining words, so nothing else may be read or changed."""
    expected = hashlib.new(name, b"").digest()
    words, rest = len(expected) // 4, b"\xa5" * (_CONTEXT_SIZE - len(expected))
    context = ctypes.create_string_buffer(_CONTEXT_SIZE)
    getattr(library, f"{name.upper()}_Init")(context)
    context.raw = context.raw[: len(expected)] + rest
    getattr(library, f"{name.upper()}_Transform")(context, b"\x80".ljust(64, b"\0"))
    return context.raw == struct.pack(f"={words}I", *struct.unpack(f">{words}I", expected)) + rest
