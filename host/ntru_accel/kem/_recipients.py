"""Encapsulation with another public key in each row."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable
from typing import Any, Literal, TypeAlias, overload

from .._operations.kem.key_formats import sound_public_keys
from .._operations.kem.parameters import (
    KEY_SIZES,
    PARAMETER_SETS,
    SECRET_SIZE,
    Parameters,
    set_named,
)
from .._operations.packed import Octets, Packed, Strings
from .._operations.randomness import Rng, drawn
from .._runtime import (
    Call,
    Device,
    Errors,
    Output,
    checked_errors,
    checked_output,
    kept,
    key_strings,
    with_gaps,
    with_zero_rows,
)
from .._support.byte_strings import BytesLike
from .._support.errors import InvalidInput
from ._batches import encapsulated
from ._public import PublicKey
from ._results import EncapsulationArrays, Encapsulations, PartialEncapsulations

PublicKeys: TypeAlias = "Iterable[PublicKey | BytesLike] | Octets"


@overload
def encapsulate_to(
    public_keys: PublicKeys,
    parameter_set: str | None = None,
    *,
    device: Device | None = None,
    rng: Rng | None = None,
    errors: Literal["raise"] = "raise",
    output: Literal["list"] = "list",
) -> Encapsulations: ...


@overload
def encapsulate_to(
    public_keys: PublicKeys,
    parameter_set: str | None = None,
    *,
    device: Device | None = None,
    rng: Rng | None = None,
    errors: Literal["none"],
    output: Literal["list"] = "list",
) -> PartialEncapsulations: ...


@overload
def encapsulate_to(
    public_keys: PublicKeys,
    parameter_set: str | None = None,
    *,
    device: Device | None = None,
    rng: Rng | None = None,
    errors: Errors = "raise",
    output: Literal["array"],
) -> EncapsulationArrays: ...


@overload
def encapsulate_to(
    public_keys: PublicKeys,
    parameter_set: str | None = None,
    *,
    device: Device | None = None,
    rng: Rng | None = None,
    errors: Errors = "raise",
    output: Literal["device"],
) -> Any: ...


def encapsulate_to(
    public_keys: PublicKeys,
    parameter_set: str | None = None,
    *,
    device: Device | None = None,
    rng: Rng | None = None,
    errors: Errors = "raise",
    output: Output = "list",
) -> Encapsulations | PartialEncapsulations | EncapsulationArrays:
    """Encapsulate once to each key: a `PublicKey`, its bytes, or a row of a matrix.

    The keys share one set: `parameter_set`, or else the one that most of them have. All are checked
    before any work. A bad one raises `InvalidInput`; with `errors="none"` it gives None, or with
    `output="array"` a row that is not `valid`. `rng` gets one request for each good key, in order.
    """
    with Call(device) as scheduler:
        checked_output(output, scheduler.backend)
        strings = key_strings(public_keys, PublicKey, checked_errors(errors))
        found = _commonest_set(strings) if parameter_set is None else set_named(parameter_set)
        parameters = found or set_named(PARAMETER_SETS[0])  # With no good key, any will do.
        valid = sound_public_keys(parameters, strings)
        if errors == "raise" and not valid.all():
            raise _complaint(strings, int(valid.argmin()), found)

        good = kept(strings, valid)
        sent = encapsulated(
            scheduler,
            parameters,
            len(good),
            lambda rows: Packed.of(good[rows], parameters.dense_size, public=True).data,
            rng,
            # Gaps are made on the host, and a first copy on a GPU would never be wiped.
            "array" if output == "device" and not valid.all() else output,
        )
    if errors == "raise" or (output != "list" and valid.all()):
        return sent
    if isinstance(sent, Encapsulations):
        return PartialEncapsulations(*(with_gaps(items, valid) for items in sent))
    ciphertexts, secrets = (with_zero_rows(matrix, valid) for matrix in sent)
    # A caller who overlooks `valid` must not end up with a key that everyone knows.
    secrets[~valid] = drawn(os.urandom, len(valid) - len(good), SECRET_SIZE)
    return EncapsulationArrays(*scheduler.delivered((ciphertexts, secrets), output))


def _commonest_set(keys: Strings) -> Parameters | None:
    sizes = Counter(map(len, keys) if isinstance(keys, list) else [keys.shape[1]])
    for size, _ in sizes.most_common():
        kind, parameters = KEY_SIZES.get(size, (None, None))
        if kind == "public":
            return parameters
    return None


def _complaint(keys: Strings, position: int, parameters: Parameters | None) -> InvalidInput:
    try:
        PublicKey.from_bytes(bytes(keys[position]), parameters.name if parameters else None)
    except InvalidInput as error:
        return InvalidInput(f"public key {position}: {error}")
    return InvalidInput(f"public key {position} is DER or PEM: import it with from_bytes()")
