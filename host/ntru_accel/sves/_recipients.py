"""Encryption with a key for each message."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import Any, Literal, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from .._operations.operands import Residues
from .._operations.packed import Octets, Packed, Strings, checked_batch, chunks_of
from .._operations.packing import octets
from .._operations.randomness import Rng, checked_source
from .._operations.sves.key_formats import Layout, layouts_fitting, public_layout
from .._operations.sves.operations import public_steps
from .._operations.sves.parameters import LIBNTRU, STRONGSWAN, Suite, set_named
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
from .._support.containers import is_container
from .._support.errors import InvalidInput
from . import _encrypting
from ._key import Batch
from ._public import PublicKey
from ._rows import Rows

PublicKeys: TypeAlias = "Iterable[PublicKey | BytesLike] | Octets"

_CHECKED_AT_ONCE = 256  # They then stay in the processor's cache.


@overload
def encrypt_to(
    public_keys: PublicKeys,
    messages: Batch,
    parameter_set: str | None = None,
    *,
    device: Device | None = None,
    rng: Rng | None = None,
    errors: Literal["raise"] = "raise",
    output: Literal["list"] = "list",
) -> list[bytes]: ...


@overload
def encrypt_to(
    public_keys: PublicKeys,
    messages: Batch,
    parameter_set: str | None = None,
    *,
    device: Device | None = None,
    rng: Rng | None = None,
    errors: Literal["none"],
    output: Literal["list"] = "list",
) -> list[bytes | None]: ...


@overload
def encrypt_to(
    public_keys: PublicKeys,
    messages: Batch,
    parameter_set: str | None = None,
    *,
    device: Device | None = None,
    rng: Rng | None = None,
    errors: Literal["raise"] = "raise",
    output: Literal["array"],
) -> Octets: ...


@overload
def encrypt_to(
    public_keys: PublicKeys,
    messages: Batch,
    parameter_set: str | None = None,
    *,
    device: Device | None = None,
    rng: Rng | None = None,
    errors: Literal["none"],
    output: Literal["array"],
) -> Rows: ...


@overload
def encrypt_to(
    public_keys: PublicKeys,
    messages: Batch,
    parameter_set: str | None = None,
    *,
    device: Device | None = None,
    rng: Rng | None = None,
    errors: Errors = "raise",
    output: Literal["device"],
) -> Any: ...


def encrypt_to(
    public_keys: PublicKeys,
    messages: Batch,
    parameter_set: str | None = None,
    *,
    device: Device | None = None,
    rng: Rng | None = None,
    errors: Errors = "raise",
    output: Output = "list",
) -> list[bytes] | list[bytes | None] | Octets | Rows:
    """Encrypt each message for the key at its position: a `PublicKey`, its bytes, or a matrix row.

    The keys share one set and dialect, which are those that most of them have. All are checked
    before any work. A bad one raises `InvalidInput`; with `errors="none"` it gives None, or with
    `output="array"` a row of `Rows` that is not valid.
    """
    with Call(device) as scheduler:
        errors, output = checked_errors(errors), checked_output(output, scheduler.backend)
        draw = None if rng is None else checked_source(rng)
        keys = _Recipients(public_keys, parameter_set, errors)
        batch = checked_batch(messages, "message", gpu=scheduler.backend.takes_gpu_arrays)
        valid = keys.valid
        if len(batch) != len(valid):
            raise InvalidInput(f"there are {len(valid)} public keys for {len(batch)} messages")
        if errors == "raise" and not valid.all():
            raise keys.complaint(int(valid.argmin()))

        sent: list[bytes] | Octets = [] if output == "list" else np.empty((0, 0), np.uint8)
        if (layout := keys.layout) is not None:
            size = _encrypting.checked_size(layout.suite, batch)
            strings = kept(keys.strings, valid)
            sent = _encrypting.encrypt_batch(
                scheduler,
                layout.suite,
                lambda rows: _read(layout, strings[rows])[0],
                kept(batch, valid),
                size,
                draw,
                output,
            )
    if isinstance(sent, list):
        return sent if errors == "raise" else with_gaps(sent, valid)
    if errors == "raise":
        return scheduler.delivered((sent,), output)[0]
    rows = with_zero_rows(sent, valid), np.int32(sent.shape[1]) * valid, valid
    return Rows(*scheduler.delivered(rows, output))


class _Recipients:
    """The keys of one call, checked. `layout` is None if there is nothing to tell it from."""

    def __init__(self, keys: PublicKeys, parameter_set: str | None, errors: Errors) -> None:
        self._objects: dict[int, PublicKey] = {}
        self.strings = key_strings(keys, PublicKey, errors, self._objects)
        self._named = None if parameter_set is None else set_named(parameter_set)
        self.layout: Layout | None = None
        self.valid = np.zeros(len(self.strings), np.bool_)

        # The first key nearly always speaks for the rest, and asking them all takes longer.
        if len(first := self._votes(min(1, len(self.strings)))) == 1:
            self._check(*first)
        if 2 * np.count_nonzero(self.valid) <= len(self.valid):
            self._check(self._commonest())

    def complaint(self, position: int) -> InvalidInput:
        """Why that key is not valid."""
        named = self._named or (self.layout and self.layout.suite.parameters)
        try:
            key = self._objects.get(position) or PublicKey.from_bytes(
                bytes(self.strings[position]), named.name if named else None
            )
        except InvalidInput as error:
            return InvalidInput(f"public key {position}: {error}")
        if position not in self._objects and is_container(bytes(self.strings[position])):
            return InvalidInput(f"public key {position} is DER or PEM: import it with from_bytes()")
        wanted = self.layout.suite if self.layout else named and named.name
        return InvalidInput(f"public key {position} is for {key._suite}, not {wanted}")

    def _votes(self, count: int) -> Counter[Layout]:
        """How many of the first keys could have each layout."""
        votes: Counter[Layout] = Counter()
        for position in range(count):
            if key := self._objects.get(position):  # Its bytes may fit another set as well.
                votes[public_layout(key._suite)] += 1
            else:
                votes.update(layouts_fitting(bytes(self.strings[position])))
        for layout in list(votes):
            if layout.kind != "public" or self._named not in (None, layout.suite.parameters):
                del votes[layout]
        return votes

    def _commonest(self) -> Layout | None:
        votes = self._votes(len(self.strings))
        if not votes:
            return public_layout(Suite(self._named, LIBNTRU)) if self._named else None
        ((best, most),) = votes.most_common(1)
        twins = [x for x in votes if x.header == best.header and votes[x] == most]
        if len(twins) > 1:
            names = " or ".join(layout.suite.parameters.name for layout in twins)
            raise InvalidInput(f"these public keys could be for {names}: name their parameter set")
        return best

    def _check(self, layout: Layout | None) -> None:
        self.layout = layout
        if layout is None or not len(self.valid):
            return
        chunks = chunks_of(self.strings, _CHECKED_AT_ONCE)
        self.valid = np.concatenate([_read(layout, chunk)[1] for chunk in chunks])
        if layout.suite.dialect == STRONGSWAN:  # Bytes alone stand for the reference's keys.
            self.valid[:] = False
        # These were checked on import, as strictly as their owner chose.
        self.valid[list(self._objects)] = [
            key._suite is layout.suite or key._suite == layout.suite
            for key in self._objects.values()
        ]


def _read(layout: Layout, strings: Strings) -> tuple[Residues, NDArray[np.bool_]]:
    """Return h for each key, and whether the key is sound."""
    keys, start = Packed.of(strings, layout.size, public=True), len(layout.header)
    h, faults = public_steps(layout.suite).read_publics(keys.data[:, start:])
    has_header = (keys.data[:, :start] == octets(layout.header)).all(axis=1)
    return h, (keys.lengths == layout.size) & has_header & (faults == 0)
