"""What the schemes' batch calls share: `output=`, `errors=`, and a key for each row."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from typing import Any, Literal, TypeAlias, TypeVar, get_args

import numpy as np
from numpy.typing import NDArray

from .._operations.operands import on_gpu, to_host
from .._operations.packed import Strings, checked_batch
from .._support.byte_strings import checked_bytes
from .._support.errors import InvalidInput, Unsupported
from .._support.wiping import secret_array
from .._targets.backend import Backend

Output: TypeAlias = Literal["list", "array", "device"]
Errors: TypeAlias = Literal["raise", "none"]
Verdicts: TypeAlias = "NDArray[np.bool_]"

_Item = TypeVar("_Item")


def checked_output(output: Output, backend: Backend) -> Output:
    _check_word("output", output, get_args(Output))
    if output == "device" and not backend.takes_gpu_arrays:
        raise Unsupported(f"output='device' needs target cuda, not {backend.target}: use 'array'")
    return output


def checked_errors(errors: Errors) -> Errors:
    _check_word("errors", errors, get_args(Errors))
    return errors


def _check_word(name: str, value: object, choices: tuple[str, ...]) -> None:
    if not isinstance(value, str) or value not in choices:
        given = repr(value) if isinstance(value, str) else type(value).__name__
        raise InvalidInput(f"{name} must be {' or '.join(map(repr, choices))}, not {given}")


def key_strings(
    keys: object, kind: type[Any], errors: Errors, objects: dict[int, Any] | None = None
) -> Strings:
    """Take in public keys: objects of that kind, their bytes, or a matrix of those.

    With `errors="none"`, an item that is neither becomes an empty string, which no key is.
    Each object is also entered in `objects`, under its position.
    """
    if isinstance(keys, kind):
        raise InvalidInput("public_keys must be a sequence of keys, not one key")
    is_matrix = (isinstance(keys, np.ndarray) and keys.dtype != object) or on_gpu(keys)
    if is_matrix or isinstance(keys, str | bytes | bytearray | memoryview):
        return checked_batch(keys, "public key", getattr(keys, "itemsize", None))
    if not isinstance(keys, Iterable) or getattr(keys, "ndim", 1) == 0:
        raise InvalidInput(f"public_keys must be a sequence of keys, not {type(keys).__name__}")
    if isinstance(keys, list | tuple) and set(map(type, keys)) <= {bytes}:
        return list(keys)

    def string_of(position: int, key: Any) -> bytes:
        if isinstance(key, kind):
            if objects is not None:
                objects[position] = key
            data: bytes = key.to_bytes()
            return data
        try:
            return checked_bytes(key, "it")
        except InvalidInput:
            if errors == "none":
                return b""
        raise InvalidInput(
            f"public key {position} must be a PublicKey of this scheme or its bytes, "
            f"not {type(key).__name__}"
        )

    return list(itertools.starmap(string_of, enumerate(keys)))


def kept(strings: Strings, valid: Verdicts) -> Strings:
    """The valid rows alone."""
    if valid.all():
        return strings
    if isinstance(strings, list):
        return list(itertools.compress(strings, valid.tolist()))
    strings = to_host(strings)
    rows = secret_array((int(valid.sum()), strings.shape[1]), np.uint8)
    for source, place in _runs(valid):  # Indexing would copy by way of plain memory.
        rows[place] = strings[source]
    return rows


def with_gaps(items: list[_Item], valid: Verdicts) -> list[_Item | None]:
    """Undo `kept`, with None for each row that was left out."""
    rest = iter(items)
    return [next(rest) if is_valid else None for is_valid in valid.tolist()]


def with_zero_rows(matrix: NDArray[Any], valid: Verdicts) -> NDArray[Any]:
    """Undo `kept`, with zeros for each row that was left out."""
    if valid.all():
        return matrix
    matrix = to_host(matrix)
    rows = secret_array((len(valid), *matrix.shape[1:]), matrix.dtype)
    rows[~valid] = 0
    for place, source in _runs(valid):
        rows[place] = matrix[source]
    return rows


def _runs(valid: Verdicts) -> Iterable[tuple[slice, slice]]:
    """Each stretch of valid rows: among all rows, and among the valid ones."""
    done = 0
    edges = np.flatnonzero(np.diff(valid, prepend=False, append=False))
    for start, stop in edges.reshape(-1, 2).tolist():
        yield slice(start, stop), slice(done, done + stop - start)
        done += stop - start
