"""What a device is asked to do: one kind of work, on a batch of rows."""

from __future__ import annotations

import dataclasses
import enum
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from .._support.wiping import secret_array
from .._tools.native import UNAVAILABLE
from .operands import ProductForm, Sparse, rows_of_small
from .packed import Packed

Results: TypeAlias = "tuple[NDArray[Any], ...]"
"""Each has a row, or an entry, for each item of the batch."""
Recipe: TypeAlias = "Generator[Operation, Results, Results]"
"""Work on the host that yields each operation that it needs, and is sent its results."""
Attempt: TypeAlias = "Callable[[Operation], Recipe]"
Layout: TypeAlias = "tuple[tuple[type[np.generic], int] | tuple[type[np.generic]], ...]"
"""The type of each result, and its width unless it is a vector."""

_Operation = TypeVar("_Operation", bound="Operation")
_Code = TypeVar("_Code")


class Host(enum.Enum):
    """What may do the host's work on secrets."""

    NATIVE = enum.auto()
    NATIVE_OR_NUMPY = enum.auto()
    NUMPY = enum.auto()

    def native(self, load: Callable[..., _Code], *arguments: object) -> _Code | None:
        """Return the native code, or None where NumPy is to stand in."""
        try:
            return None if self is Host.NUMPY else load(*arguments)
        except UNAVAILABLE as error:
            if self is Host.NATIVE_OR_NUMPY:
                return None
            raise type(error)(
                f"{error}\nNumPy can do the same work, but its timing reveals secrets. To accept "
                "that, name target numpy, or set allow_variable_time (--allow-variable-time in a "
                "command)."
            ) from None


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Operation:
    """A value, which can be cut into rows and sent to another process.

    An operand, a key included, is either a vector that serves the whole batch, or has a row for
    each item.
    """

    kind: ClassVar[str]
    operands: ClassVar[tuple[str, ...]]
    products_each: ClassVar[int] = 1
    """The ring products in one item."""
    public_results: ClassVar[tuple[int, ...]] = ()
    """Which results hold no secret once all attempts have been made."""

    count: int
    secret: bool = True
    """No overlay with a variable time may then run it, and its results are wiped."""
    into: Results | None = None
    """Where its results should go."""
    backend_draws: bool = False
    """Whether missing coins are left to `execute`, which then needs no matrix of them."""
    stays_on_gpu: bool = False
    """Whether its results should be CuPy arrays."""

    @property
    def layout(self) -> Layout:
        raise NotImplementedError

    @property
    def largest_share(self) -> int:
        """The most items to send to one member of a pool, which may be a small board."""
        return 4096

    def rows(self: _Operation, start: int, stop: int) -> _Operation:
        rows = slice(start, min(stop, self.count))
        operands = {name: _rows_of(getattr(self, name), rows) for name in self.operands}
        into = self.into and tuple(result[rows] for result in self.into)
        return dataclasses.replace(self, count=rows.stop - rows.start, into=into, **operands)

    def room(self) -> Results:
        """Arrays for the results."""
        allocate: Callable[..., NDArray[Any]] = secret_array if self.secret else np.empty
        return self.into or tuple(
            [allocate((self.count, *widths), dtype) for dtype, *widths in self.layout]
        )

    def room_to_keep(self, count: int) -> Results:
        """Arrays for the caller to keep, for `count` items such as these."""
        return tuple(
            np.empty((count, *widths), dtype)
            if place in self.public_results or not self.secret
            else secret_array((count, *widths), dtype)
            for place, (dtype, *widths) in enumerate(self.layout)
        )

    def on_host(self: _Operation) -> _Operation:
        """The same operation, fit for a target that cannot reach a GPU's or pinned memory."""
        return self

    def attempts(self, attempt: Attempt) -> Recipe:
        """Draw any coins that it lacks, and make as many attempts as it needs."""
        return attempt(self)

    def hardest_product(self) -> Operation:
        """A `Product` that stands for those of the recipe: who takes it, takes them all."""
        return self

    def host_steps(self, host: Host) -> object:
        """Load the code that the recipe needs."""
        return None

    def recipe(self, host: Host) -> Recipe:
        """One attempt, made of products and the host's steps between them."""
        return request(self)


def request(operation: Operation) -> Recipe:
    """The recipe that only asks for the operation."""
    return (yield operation)


def follow(
    recipe: Generator[Operation, Any, _Code], serve: Callable[[Operation], Results]
) -> _Code:
    results = None
    while True:
        try:
            operation = recipe.send(results)
        except StopIteration as end:
            outcome: _Code = end.value
            return outcome
        results = serve(operation)


def filled(room: Results, chunks: Iterable[Results]) -> Results:
    """Lay the results of each chunk end to end."""
    start = 0
    for results in chunks:
        for matrix, part in zip(room, results, strict=True):
            matrix[start : start + len(part)] = part  # NumPy skips a copy onto itself.
        start += len(results[0])
    return room


def _rows_of(operand: Any, rows: slice) -> Any:
    if isinstance(operand, Sparse | ProductForm):
        return rows_of_small(operand, rows)
    if isinstance(operand, Packed):
        return Packed(operand.data[rows], operand.lengths[rows])
    return operand[rows] if getattr(operand, "ndim", 0) == 2 else operand
