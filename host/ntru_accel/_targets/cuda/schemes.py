"""The kernels for whole operations of SVES and of the KEM, and their jobs."""

from __future__ import annotations

import functools
import hashlib
import math
import os
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..._operations.kem.model import ZERO_R
from ..._operations.kem.operations import Decapsulation, Encapsulation, any_steps
from ..._operations.kem.parameters import Parameters
from ..._operations.operation import Operation
from ..._operations.packed import Octets, Packed
from ..._operations.product import arrays_of
from ..._operations.randomness import drawn
from ..._operations.sves.chances import index_draws, mask_bytes
from ..._operations.sves.operations import Decryption, Encryption
from ..._operations.sves.parameters import LIBNTRU, REFERENCE, Suite
from ..._support.errors import RandomnessError
from .jobs import Job, Program, macros

Whole: TypeAlias = Encryption | Decryption | Encapsulation | Decapsulation

_KERNELS = {
    "encrypt": ("draw_r", "blind", "hash_mask", "seal"),
    "decrypt": ("unblind", "hash_mask", "unmask", "draw_r", "confirm"),
    "encapsulate": ("encrypt", "hash"),
    "decapsulate": ("decrypt", "hash"),
}
_SEED_SIZE = 32
_RISK = 2.0**-131  # Of each of the mask and up to six halves of factors running out of digests.


def has_kernels(operation: Operation) -> bool:
    if isinstance(operation, Encryption | Decryption):
        return operation.suite.dialect in (LIBNTRU, REFERENCE)
    return isinstance(operation, Encapsulation | Decapsulation)


@functools.cache
def program(kind: str, of: Suite | Parameters) -> Program:
    options = sves_options(of) if isinstance(of, Suite) else kem_options(of)
    return Program(f"{kind}.cu", options, _KERNELS[kind])


def sves_options(suite: Suite) -> tuple[str, ...]:
    parameters = suite.parameters
    digest_size = hashlib.new(parameters.hash_name).digest_size
    halves = range(1, 2 * len(parameters.d) + 1)
    return macros(
        n=parameters.n,
        d=parameters.d,
        draws=[index_draws(parameters, _RISK, so_far) for so_far in halves],
        c=parameters.c,
        index_blocks=parameters.index_blocks,
        mask_digests=math.ceil(mask_bytes(parameters, _RISK) / digest_size),
        digest_words=digest_size // 4,
        dm0=parameters.dm0,
        oid=parameters.oid_value,
        b_size=suite.b_size,
        key_start_size=parameters.db // 8,
        max_length=suite.max_message_size,
        reference=suite.dialect == REFERENCE,
    )


def kem_options(of: Parameters) -> tuple[str, ...]:
    return macros(n=of.n, bits=of.bits, weight=of.weight, coins_size=of.coins_size)


def job(operation: Whole) -> Job:
    if isinstance(operation, Encryption):
        operands = [operation.h, *_strings(operation.messages), *_coins(operation.bs)]
        return Job(operation, program(operation.kind, operation.suite), operands)
    if isinstance(operation, Decryption):
        operands = [operation.h, *_strings(operation.ciphertexts), *arrays_of(operation.f)]
        return Job(operation, program(operation.kind, operation.suite), operands)
    chosen = program(operation.kind, operation.parameters)
    if isinstance(operation, Encapsulation):
        operands = [operation.packed_h(any_steps(operation.parameters)), *_coins(operation.coins)]
        return Job(operation, chosen, operands, failure=lambda: RandomnessError(ZERO_R))
    key = operation.f, operation.fp, operation.hq, operation.s
    return Job(operation, chosen, [*key, operation.ciphertexts])


def _strings(packed: Packed) -> tuple[Octets, NDArray[Any]]:
    """The data, and a length for each row or one for all."""
    lengths = packed.lengths
    return packed.data, lengths[:1] if lengths.strides == (0,) else lengths[:, np.newaxis]


def _coins(given: Octets | None) -> tuple[Octets | None, NDArray[Any] | None]:
    """The coins, or else a fresh seed from which the kernels expand them."""
    return given, None if given is not None else drawn(os.urandom, 1, _SEED_SIZE)[0].view("<u4")
