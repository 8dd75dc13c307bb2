"""Batches a chunk at a time: the choice of a back end, randomness and retries."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import partial
from typing import TypeVar

import numpy as np

from .._hardware.engines.sves_commands import is_spoken_by_overlays
from .._operations.operands import Residues
from .._operations.packed import Octets, Packed, Strings
from .._operations.randomness import Draw, drawn
from .._operations.sves.model import Verdicts
from .._operations.sves.native import Code
from .._operations.sves.parameters import Suite
from .._operations.sves.small import Small
from .._runtime import host_code, scheduler
from .._runtime.device import Device
from .._runtime.pool.base import Pool
from .._runtime.scheduler import Job
from .._support.errors import RandomnessError
from ._back_end import BackEnd, Model
from ._native_back_ends import Staged, Whole
from ._overlay_back_end import OnOverlay
from ._pool_back_end import OnPool

_Result = TypeVar("_Result")

# The order of an explicit rng's requests follows from this, so it is the same on every device.
_RNG_CHUNK = 512
# An attempt fails the dm0 test at most 15% of the time (EES449EP1), and 0.15^64 < 2^-170.
_MAX_ATTEMPTS = 64


def back_end_for(suite: Suite, h: Residues, device: Device) -> BackEnd:
    """Every chunk goes to what this returns."""
    if isinstance(device, Pool):
        return OnPool(suite, h, device, back_end_for)
    if is_spoken_by_overlays(suite) and device._takes("encrypt", suite.parameters.n):
        return OnOverlay(suite, h, device)
    code = host_code(partial(Code, suite), device)
    if code is None:
        return Model(suite, h, device)
    return (Whole if device._is_native_code else Staged)(suite, h, device, code)


def chunk_size(device: Device, draw: Draw | None = None) -> int:
    return device._chunk if draw is None else _RNG_CHUNK


def encrypt(
    back_end: BackEnd, chunks: Iterator[Strings], draw: Draw | None, *, is_short: bool = False
) -> Iterator[list[bytes]]:
    """Encrypt messages of valid lengths. With no `draw`, b comes from the operating system.

    `is_short` says that there is only one chunk, which is not worth a thread.
    """
    if isinstance(back_end, OnPool) and draw is None:
        return back_end.spread(partial(encrypt, draw=None), chunks)
    jobs = (_encryption(back_end, chunk, draw) for chunk in chunks)
    # A chunk's retries draw before the next chunk does, so an explicit rng allows no overlap.
    return _results(back_end, jobs, in_turn=is_short or draw is not None)


def decrypt(
    back_end: BackEnd, secret: Small, chunks: Iterator[Strings], *, is_short: bool = False
) -> Iterator[list[bytes | None]]:
    if isinstance(back_end, OnPool):
        return back_end.spread(partial(decrypt, secret=secret), chunks)
    jobs = (_decryption(back_end, secret, chunk) for chunk in chunks)
    return _results(back_end, jobs, in_turn=is_short)


def _results(
    back_end: BackEnd, jobs: Iterator[Job[_Result]], *, in_turn: bool
) -> Iterator[_Result]:
    if in_turn or not back_end.gains_from_threads:
        return scheduler.in_turn(jobs, back_end.device)
    return scheduler.overlapped(jobs, back_end.device)


def _decryption(back_end: BackEnd, secret: Small, chunk: Strings) -> Job[list[bytes | None]]:
    messages = yield from back_end.decrypt(secret, Packed.of(chunk, back_end.suite.ciphertext_size))
    return messages.strings()


def _encryption(back_end: BackEnd, chunk: Strings, draw: Draw | None) -> Job[list[bytes]]:
    """Try again, with a fresh b, wherever the dm0 test fails."""
    messages = Packed.of(chunk, back_end.suite.max_message_size)

    def attempt(pending: Packed) -> Job[tuple[Octets, Verdicts]]:
        bs = drawn(draw or os.urandom, len(pending), back_end.suite.b_size)
        return back_end.attempt(pending, bs)

    ciphertexts, balanced = yield from attempt(messages)
    failed = np.flatnonzero(~balanced)
    for _ in range(_MAX_ATTEMPTS - 1):
        if not failed.size:
            break
        ciphertexts[failed], balanced = yield from attempt(messages.take(failed))
        failed = failed[~balanced]
    if failed.size:
        raise RandomnessError(
            f"rng is not random: {_MAX_ATTEMPTS} attempts at one message all failed"
        )
    return back_end.strings(ciphertexts)
