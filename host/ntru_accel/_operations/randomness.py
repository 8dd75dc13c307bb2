"""Sources of random bytes: what `rng=` accepts, and HMAC_DRBG."""

from __future__ import annotations

import hmac
import itertools
import os
import threading
import weakref
from collections.abc import Callable
from typing import NoReturn, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._support.byte_strings import BytesLike, checked_bytes
from .._support.errors import InvalidInput, RandomnessError, Unsupported
from .._support.integers import checked_integer
from .._support.wiping import secret_array, secret_copy, wipe

# SP 800-90A, table 2, for SHA-256 at a strength of 256 bits.
_MIN_ENTROPY_BYTES = 32
_MAX_REQUEST_BYTES = 1 << 16
_RESEED_INTERVAL = 1 << 48

_ECHO_BYTES = 8  # So many repeat by chance once in 2^64 times.
_LONGEST_CYCLE = 64


class _HasRandbytes(Protocol):
    def randbytes(self, count: int, /) -> bytes: ...


class _HasRead(Protocol):
    def read(self, count: int, /) -> bytes: ...


Draw: TypeAlias = Callable[[int], bytes]
Rng: TypeAlias = "Draw | np.random.Generator | _HasRandbytes | _HasRead"


def checked_source(rng: Rng | None) -> Draw:
    """Turn an `rng=` argument into a function that returns exactly the bytes asked for."""
    if rng is None:
        return os.urandom
    methods = (getattr(rng, name, None) for name in ("bytes", "randbytes", "read"))
    source = next(filter(callable, (*methods, rng)), None)
    if source is None:
        raise InvalidInput(
            "rng must be a function from a count to bytes, or have a bytes, randbytes or read "
            f"method; {type(rng).__name__} is neither"
        )

    previous = b""

    def draw(count: int) -> bytes:
        nonlocal previous
        try:
            drawn = source(count)
        except TypeError as error:
            raise InvalidInput("rng must take a count and return that many bytes") from error
        data = checked_bytes(drawn, "what rng returns")
        if len(data) != count:
            raise RandomnessError(f"rng returned {len(data)} bytes when asked for {count}")
        if count >= _ECHO_BYTES and hmac.compare_digest(data, previous):
            raise RandomnessError("rng is not random: it gave the same bytes twice running")
        previous = data
        return data

    return draw


def fill(rows: NDArray[np.uint8], draw: Draw, *sizes: int) -> None:
    """Fill each row of a contiguous matrix from one request of each size."""
    memory, start = rows.reshape(-1).data, 0
    if draw is os.urandom:  # The order of its requests cannot be seen.
        memory[:] = data = draw(rows.size)
        wipe(data)
        return
    for size in sizes * len(rows):
        memory[start : start + size] = draw(size)
        start += size


def drawn(draw: Draw, count: int, *sizes: int) -> NDArray[np.uint8]:
    """A row for each operation, in the order of requests that known answers require."""
    rows: NDArray[np.uint8] = secret_array((count, sum(sizes)), np.uint8)
    fill(rows, draw, *sizes)
    if draw is os.urandom:
        return rows
    for size, end in zip(sizes, itertools.accumulate(sizes), strict=True):
        _check_health(rows[:, end - size : end])
    return rows


def _check_health(requests: NDArray[np.uint8]) -> None:
    """Refuse a source that is stuck on a few bytes for part of a request, or ends in a cycle.

    For requests of 14 bytes or more, a sound source fails with a chance below 2^-55.
    """
    count, size = requests.shape
    period = 4 if size < 64 else 48
    echoes = (requests[:, period:] == requests[:, :-period]).sum(axis=1, dtype=np.uint16)
    ends = secret_copy(requests[:, -_LONGEST_CYCLE - _ECHO_BYTES :])
    shape = count, ends.shape[1] - _ECHO_BYTES + 1
    words = np.ndarray(shape, f"u{_ECHO_BYTES}", ends, strides=(ends.shape[1], 1))
    if (echoes >= max(10, size // 4)).any() or (words[:, :-1] == words[:, -1:]).any():
        raise RandomnessError("rng is not random: it is stuck on a few bytes")


class HmacDrbg:
    """HMAC_DRBG with SHA-256 (NIST SP 800-90A, section 10.1.2), for use as `rng=`.

    Equal seeds give equal bytes. `entropy` needs at least 32 secret bytes, and 16 more unless
    there is a `nonce`, for the full strength of 256 bits.

    Threads may share a generator. A duplicate would repeat its output, so a generator cannot be
    copied or pickled, and in a forked child it refuses to work until it is reseeded.
    """

    def __init__(
        self, entropy: BytesLike, nonce: BytesLike = b"", personalization: BytesLike = b""
    ) -> None:
        self._key = b"\x00" * 32
        self._value = b"\x01" * 32
        self._update(
            _checked_entropy(entropy)
            + checked_bytes(nonce, "nonce")
            + checked_bytes(personalization, "personalization")
        )
        self._reseed_counter = 1
        self._forked = False
        self._lock = threading.Lock()
        _generators.add(self)

    def randbytes(self, count: int, additional_input: BytesLike = b"") -> bytes:
        """Return `count` bytes, at most 65,536, as one request."""
        count = checked_integer(count, "count", 0, _MAX_REQUEST_BYTES)
        additional = checked_bytes(additional_input, "additional_input")
        with self._lock:
            if self._forked:
                raise RandomnessError("this HmacDrbg was duplicated by a fork: reseed it")
            if self._reseed_counter > _RESEED_INTERVAL:
                raise RandomnessError("this HmacDrbg has served its last request: reseed it")
            if additional:
                self._update(additional)
            output = bytearray()
            while len(output) < count:
                self._value = self._hmac(self._value)
                output += self._value
            self._update(additional)
            self._reseed_counter += 1
        return bytes(output[:count])

    def reseed(self, entropy: BytesLike, additional_input: BytesLike = b"") -> None:
        """Mix in at least 32 fresh secret bytes."""
        material = _checked_entropy(entropy) + checked_bytes(additional_input, "additional_input")
        with self._lock:
            self._update(material)
            self._reseed_counter = 1
            self._forked = False

    def __reduce__(self) -> NoReturn:
        raise Unsupported("a copy of an HmacDrbg would repeat its output: seed another one")

    def _update(self, data: bytes) -> None:
        for separator in (b"\x00", b"\x01") if data else (b"\x00",):
            self._key = self._hmac(self._value + separator + data)
            self._value = self._hmac(self._value)

    def _hmac(self, data: bytes) -> bytes:
        return hmac.digest(self._key, data, "sha256")


def _checked_entropy(entropy: BytesLike) -> bytes:
    data = checked_bytes(entropy, "entropy")
    if len(data) < _MIN_ENTROPY_BYTES:
        raise InvalidInput(f"entropy must be at least {_MIN_ENTROPY_BYTES} bytes, not {len(data)}")
    return data


def _suspend_generators() -> None:
    for generator in _generators:
        generator._forked = True
        generator._lock = threading.Lock()  # The thread that held it is not in this process.


_generators: weakref.WeakSet[HmacDrbg] = weakref.WeakSet()
os.register_at_fork(after_in_child=_suspend_generators)
