"""The driver that every overlay target shares: encode, split, exchange, check, decode."""

from __future__ import annotations

import abc
import contextlib
import dataclasses
import functools
import os
import time
import weakref
from collections.abc import Generator, Iterable
from dataclasses import dataclass
from pathlib import Path

from .._files import user_path
from .._hardware import Overlay, OverlaySource, calls, engine_of, remedies
from .._hardware.calls import Batch, Call, Words
from .._hardware.counting import ceil_div
from .._hardware.engine import Engine
from .._hardware.engines.products import columns
from .._hardware.identity import check_identity
from .._operations.operation import Operation, Results
from .._operations.product import Product
from .._support.errors import DeviceError, InvalidInput, Unsupported
from .backend import Backend, Cost, Tracer

DEFAULT_OVERLAY = "sparse-64"


@dataclass(frozen=True, repr=False, eq=False)
class Reply:
    results: Words
    """Valid until the next reply is asked for."""
    cycles: int | None


class CallsTooLarge(DeviceError):
    """The transport ran out of memory, and has lowered its `call_bytes` for another try."""


class Transport(Tracer, abc.ABC):
    """Carries calls to a kernel. It knows nothing of what the words mean."""

    origin: str
    counts_cycles: bool
    """On a board, it depends on the build that is loaded."""
    clock_mhz: float | None = None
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

    def identified(self) -> None:
        """Learn that every unit of the overlay just loaded has given the right answer."""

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
        self.transport = self.tracer = transport
        self._overlay: Overlay | None = None
        self._built: Engine
        self._last_good_load: tuple[OverlaySource, Path | None] = DEFAULT_OVERLAY, None
        # A device that is dropped unclosed must not keep a card locked.
        self._close_transport = weakref.finalize(self, transport.close)

    @property
    def overlay(self) -> Overlay | None:
        return self._overlay if self.transport.fault is None else None

    @property
    def clock_mhz(self) -> float | None:
        return self.transport.clock_mhz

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
            self._overlay, self.counts_cycles = None, self.transport.counts_cycles
            self._built = self._identify(description)
            self.transport.identified()
            self._overlay = description
            self.chunk = engine_of(description).operations_at_once * description.compute_units
            self._last_good_load = description, path

    def close(self) -> None:
        with self.turn:
            if not self.closed:
                super().close()
                self._close_transport()

    def takes(self, operation: Operation) -> bool:
        return isinstance(operation, Product) or self._engine().takes(operation)

    def refusal(self, operation: Operation) -> str | None:
        return remedies.refusal(self._loaded(), operation, self._engine())

    def execute(self, operation: Operation, cost: Cost) -> Results:
        engine = self._engine()
        if operation.count == 1:  # To start packing costs the host more than one row repays.
            engine = _unpacked(engine)
        engine.check_host(operation, self.host)
        try:
            batch = engine.batch(operation)
        except Unsupported:
            if isinstance(operation, Product):
                raise Unsupported(self.refusal(operation)) from None
            raise DeviceError("the overlay was swapped in the middle of a batch") from None
        cost.clocks[""] += self._carry(batch)
        if not isinstance(operation, Product):
            cost.whole_products += operation.count * operation.products_each
        return batch.results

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

    def _identify(self, overlay: Overlay) -> Engine:
        one_for_each_unit = [calls.identify_call(engine_of(overlay).slots)] * overlay.compute_units
        with contextlib.closing(self.transport.exchange(one_for_each_unit)) as replies:
            answers = [reply.results.copy() for reply in replies]
        engine, *_ = [check_identity(overlay, answer) for answer in answers]
        # Without a compiler, packing would cost the host more than it saves the bus.
        return engine if engine.packs and columns.library() else _unpacked(engine)

    def _engine(self) -> Engine:
        """The loaded overlay's, as it was built."""
        self._loaded()
        return self._built

    def _loaded(self) -> Overlay:
        if self.transport.fault is not None:
            raise DeviceError(self.transport.fault)
        if (overlay := self._overlay) is None:
            with self.turn:  # Another thread may be in the middle of a load.
                overlay = self._overlay
        if overlay is None:
            raise DeviceError("no overlay is loaded, since the last load failed: call load() again")
        return overlay


@functools.lru_cache(maxsize=16)
def _unpacked(engine: Engine) -> Engine:
    return dataclasses.replace(engine, packs=False)


def _call_size(count: int, largest: int, units: int) -> int:
    """Operations a call, so that every unit gets as many calls and they are nearly equal."""
    rounds = max(1, ceil_div(count, largest * units))
    return max(1, ceil_div(count, rounds * units))
