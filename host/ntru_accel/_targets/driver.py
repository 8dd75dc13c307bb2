"""The driver that every overlay target shares: encode, split, exchange, check, decode."""

from __future__ import annotations

import abc
import contextlib
import os
import time
import weakref
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .._files import user_path
from .._hardware import Overlay, OverlaySource, calls, engine_of
from .._hardware.calls import Batch, Call, Words
from .._hardware.counting import ceil_div
from .._hardware.engines import sves_commands
from .._hardware.remedies import remedy
from .._operations.operation import Operation, Results
from .._operations.packed import Packed
from .._operations.product import Product, hardest_product
from .._operations.sves.model import padded
from .._operations.sves.operations import Decryption, Encryption
from .._support.errors import DeviceError, InvalidInput, Unsupported
from .backend import Backend, Cost, Step

DEFAULT_OVERLAY = "sparse-64"


# A call's words are fewer than its clocks, so this bounds its memory as well as the time until
# Ctrl-C is seen. Filling the pipeline again for the next call costs under 0.1%.
_CALL_CLOCKS = 1 << 20


@dataclass(frozen=True, repr=False, eq=False)
class Reply:
    results: Words
    """Valid until the next reply is asked for."""
    cycles: int | None


class CallsTooLarge(DeviceError):
    """The transport ran out of memory, and has lowered its `call_bytes` for another try."""


class Transport(abc.ABC):
    """Carries calls to a kernel. It knows nothing of what the words mean."""

    origin: str
    counts_cycles: bool
    call_bytes: int | None = None
    """What a call's commands, and its results, should fit in."""
    fault: str | None = None
    """Why it needs another load before it can carry calls."""

    def overlay_in(self, bitstream: Path) -> Overlay | None:
        """The overlay that a bitstream holds. None on a target that takes no bitstreams."""
        return None

    @abc.abstractmethod
    def load(self, overlay: Overlay, bitstream: Path | None) -> None:
        """Put the overlay on the device. If this fails early, the old one must still work."""

    def identified(self) -> None:  # noqa: B027
        """Learn that every unit of the overlay just loaded has given the right answer."""

    def public_call(self) -> contextlib.AbstractContextManager[None]:
        """Encloses all the exchanges that one call of the user's makes. Uses may nest."""
        return contextlib.nullcontext()

    def spanning(self, steps: Iterator[Step]) -> Iterator[Step]:
        """As `public_call`, for a stream, whose reader may make other calls between its steps."""
        return steps

    @abc.abstractmethod
    def exchange(self, calls: Iterable[Call]) -> Generator[Reply, None, None]:
        """Run call i on compute unit i mod their number, and yield the replies in order.

        Every wait has a deadline.
        """

    @abc.abstractmethod
    def close(self) -> None: ...


class OverlayBackend(Backend):
    def __init__(self, target: str, transport: Transport) -> None:
        super().__init__(target, transport.origin)
        self.counts_cycles = transport.counts_cycles
        self.transport = transport
        self._overlay: Overlay | None = None
        self._last_good_load: tuple[OverlaySource, Path | None] = DEFAULT_OVERLAY, None
        # A device that is dropped unclosed must not keep a card locked.
        self._close_transport = weakref.finalize(self, transport.close)

    @property
    def overlay(self) -> Overlay | None:
        return self._overlay if self.transport.fault is None else None

    def load(
        self,
        overlay: OverlaySource | None,
        bitstream: str | os.PathLike[str] | None = None,
    ) -> None:
        if not isinstance(bitstream, str | os.PathLike | None):
            raise InvalidInput(f"a bitstream is a path, not {type(bitstream).__name__}")
        path = None if bitstream is None else user_path(bitstream).absolute()
        with self.turn:
            self.check_open()
            if overlay is None and path is None:
                overlay, path = self._last_good_load
            elif overlay is None and path is not None:
                overlay = self.transport.overlay_in(path)
            description = Overlay.load(DEFAULT_OVERLAY if overlay is None else overlay)
            self.transport.load(description, path)
            self._overlay = None
            self._check_identity(description)
            self.transport.identified()
            self._overlay = description
            self.chunk = engine_of(description).operations_at_once * description.compute_units
            self._last_good_load = description, path

    def close(self) -> None:
        with self.turn:
            if not self.closed:
                super().close()
                self._close_transport()

    def public_call(self) -> contextlib.AbstractContextManager[None]:
        return self.transport.public_call()

    def spanning(self, steps: Iterator[Step]) -> Iterator[Step]:
        return self.transport.spanning(steps)

    def takes(self, operation: Operation) -> bool:
        if isinstance(operation, Encryption | Decryption):
            n, is_spoken = len(operation.h), sves_commands.is_spoken_by_overlays(operation.suite)
            return is_spoken and engine_of(self._loaded()).takes(operation.kind, n)
        return isinstance(operation, Product)

    def refusal(self, operation: Operation) -> str | None:
        product = hardest_product(operation)
        return (
            None
            if product is not operation and self.takes(operation)
            else self._limit(product.reduced())
        )

    def execute(self, operation: Operation, cost: Cost) -> Results:
        overlay = self._loaded()
        if isinstance(operation, Product):
            product = operation.reduced()
            if (refusal := self._limit(product)) is not None:
                raise Unsupported(refusal)
            products = _Products(overlay, product)
            cost.clocks[""] += self._carry(products)
            return (products.results,)
        if not self.takes(operation):
            raise DeviceError("the overlay was swapped in the middle of a batch")
        if isinstance(operation, Encryption):
            assert operation.bs is not None
            secret, records = None, padded(operation.suite, operation.messages, operation.bs)
        else:
            assert isinstance(operation, Decryption)
            secret, records = operation.f, operation.ciphertexts.data
        opening = sves_commands.Opening(overlay, operation.suite, operation.h, secret)
        batch = sves_commands.WholeOperations(opening, records)
        cost.clocks[""] += self._carry(batch)
        cost.whole_products += operation.count * operation.products_each
        if isinstance(operation, Encryption):
            return batch.results, batch.passed
        candidates = Packed(batch.results[:, 1:], batch.results[:, 0].astype(np.int32))
        return operation.released(candidates, batch.passed)

    def _limit(self, product: Product) -> str | None:
        overlay, (n, q, r) = self._loaded(), (product.n, product.q, product.r)
        limit = engine_of(overlay).limit_exceeded(n, q, r)
        return limit and f"overlay {overlay.name} {limit}; {remedy(overlay, n, q, r)}"

    def _carry(self, batch: Batch) -> int:
        while True:  # Each try halves the transport's limit, down to a size at which it gives up.
            with contextlib.suppress(CallsTooLarge):
                return self._carry_in_calls(batch)

    def _carry_in_calls(self, batch: Batch) -> int:
        units = self._loaded().compute_units
        largest = max(1, batch.most_in_a_call(self.transport.call_bytes))
        size = _call_size(batch.count, largest, units)
        parts = [slice(at, min(at + size, batch.count)) for at in range(0, batch.count, size)]
        unit_cycles = [0] * units
        with contextlib.closing(self.transport.exchange(map(batch.call, parts))) as replies:
            for index, (rows, reply) in enumerate(zip(parts, replies, strict=True)):
                calls.check_status(reply.results)
                batch.take(rows, reply.results[:-1])
                unit_cycles[index % units] += reply.cycles or 0
                self.progressed = time.monotonic()
        return max(unit_cycles)  # Units run side by side, each from memory of its own.

    def _check_identity(self, overlay: Overlay) -> None:
        wanted = engine_of(overlay).identity()
        one_for_each_unit = [calls.identify_call(engine_of(overlay).slots)] * overlay.compute_units
        with contextlib.closing(self.transport.exchange(one_for_each_unit)) as replies:
            identities = [calls.identity_in(reply.results) for reply in replies]
        for found in identities:
            if found != wanted:
                differences = ", ".join(
                    f"{key} is {value} instead of {wanted.get(key)}"
                    for key, value in found.items()
                    if value != wanted.get(key)
                )
                raise DeviceError(f"the loaded design is not overlay {overlay.name}: {differences}")

    def _loaded(self) -> Overlay:
        if self.transport.fault is not None:
            raise DeviceError(self.transport.fault)
        if self._overlay is None:
            raise DeviceError("no overlay is loaded, since the last load failed: call load() again")
        return self._overlay


class _Products:
    """A `Product` as a `Batch`."""

    def __init__(self, overlay: Overlay, product: Product) -> None:
        self._overlay, self._product = overlay, product
        weights = engine_of(overlay).weights_of(product.r, product.q)
        assert weights is not None
        if product.hides_weight:
            weights = (product.n,)
        self._clocks = engine_of(overlay).clock_bound(product.n, weights)
        self._words = engine_of(overlay).words(product.n)
        self.count = product.count
        self.results = product.empty_results()

    def most_in_a_call(self, call_bytes: int | None) -> int:
        most = _CALL_CLOCKS // self._clocks
        word_bytes = self._overlay.bus_bits // 8
        if call_bytes is None or self.count * self._clocks * word_bytes <= call_bytes:
            return most
        r, longest = self._product.r, 0
        if isinstance(r, np.ndarray) and r.ndim == 2 and not self._product.hides_weight:
            longest = int(np.argmax(np.count_nonzero(r, axis=1)))
        alone = self.call(slice(longest, longest + 1))
        return min(most, call_bytes // word_bytes // max(len(alone.commands), alone.result_words))

    def call(self, rows: slice) -> Call:
        part = self._product.rows(rows.start, rows.stop)
        commands = engine_of(self._overlay).encode(part)
        return Call(commands, part.count * self._words + 1, part.count * self._clocks)

    def take(self, rows: slice, results: Words) -> None:
        self.results[rows] = results.reshape(rows.stop - rows.start, -1)[:, : self._product.n]


def _call_size(count: int, largest: int, units: int) -> int:
    """Operations a call, so that every unit gets as many calls and they are nearly equal."""
    rounds = max(1, ceil_div(count, largest * units))
    return max(1, ceil_div(count, rounds * units))
