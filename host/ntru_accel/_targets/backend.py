"""What every target offers to the scheduler."""

from __future__ import annotations

import abc
import contextlib
import os
import threading
import weakref
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, Protocol, TypeVar

from .._hardware import Overlay, OverlaySource
from .._operations.operation import Host, Operation, Results
from .._operations.product import Product
from .._support.errors import DeviceError, Unsupported
from .._tools.native import usable_cores

Step = TypeVar("Step")


class Cost:
    """What some operations took."""

    def __init__(self) -> None:
        self.products = 0
        self.whole_products = 0
        """Those that an overlay or a GPU made within whole operations."""
        self.clocks: defaultdict[str, int] = defaultdict(int)
        """For each member of a pool, and otherwise under ""."""
        self.phases: defaultdict[str, float] = defaultdict(float)
        """Seconds: "device" is all of `execute`, and a target may add the "packing", "transfer"
        and "compute" inside that, which can overlap."""


class Executor(Protocol):
    """Works on several chunks at a time. Only one thread uses the tickets of one call."""

    @property
    def window(self) -> int:
        """How many chunks to keep in flight."""

    def start(self, chunk: Operation) -> Any:
        """Return a ticket at once."""

    def finish(self, ticket: Any, cost: Cost) -> Results: ...

    def cancel(self, ticket: Any) -> None: ...


class Tracer:
    """Is told where each call of the user's begins and ends. A waveform needs that."""

    def public_call(self) -> contextlib.AbstractContextManager[None]:
        """Encloses all that one call executes. Uses may nest."""
        return contextlib.nullcontext()

    def spanning(self, steps: Iterator[Step]) -> Iterator[Step]:
        """As `public_call`, for a stream, whose reader may make other calls between its steps."""
        return steps


class Backend(abc.ABC):
    tracer = Tracer()
    counts_cycles = False
    takes_gpu_arrays = False
    runs_on_host = False
    """Whether `execute` only computes, so that it always ends, and many threads may be in it."""
    is_native = False
    """Whether all that it does is call the host's native code, as a single call may do itself."""
    allows_variable_time = False
    chunk = 1024
    """Items of a scheme that hide the cost of a call."""
    hardware: str | None = None
    """What does the work, for a benchmark to name. None for the host's processor."""

    def __init__(self, target: str, origin: str) -> None:
        self.target, self.origin = target, origin
        self.closed = False
        self.turn = threading.RLock()
        self.progressed = 0.0
        """The monotonic time at which it last finished a piece of work."""
        _BACKENDS.add(self)

    @property
    def overlay(self) -> Overlay | None:
        return None

    @property
    def executor(self) -> Executor | None:
        """A pool's. It is given whole chunks, and draws their coins and follows their recipes."""
        return None

    @property
    def host(self) -> Host:
        return Host.NATIVE_OR_NUMPY if self.allows_variable_time else Host.NATIVE

    @property
    def threads(self) -> int:
        """How many a call may keep busy on the host."""
        return usable_cores()

    @property
    def is_simulator(self) -> bool:
        """Whether its clocks are what counts. A board may count them too, but its time is real."""
        return self.counts_cycles and self.origin != "board"

    @property
    def clock_mhz(self) -> float | None:
        """The FPGA's clock, or that of the build that is simulated, where it is known."""
        return None

    @property
    def leaky_overlay(self) -> Overlay | None:
        """An overlay whose clocks depend on the secret, unless the caller has accepted that."""
        overlay = None if self.allows_variable_time else self.overlay
        return overlay if overlay and not overlay.constant_time else None

    def takes(self, operation: Operation) -> bool:
        """Whether `execute` runs it. Any other is made by its recipe, from products."""
        return isinstance(operation, Product)

    def to_gpu(self, array: Any) -> Any:
        """The array as CuPy's."""
        raise Unsupported(f"target {self.target} has no GPU")

    def refusal(self, operation: Operation) -> str | None:
        """Say why it cannot run this either way, and what can. None if it can."""
        return None

    @abc.abstractmethod
    def execute(self, operation: Operation, cost: Cost) -> Results:
        """Run one attempt at what it takes, or raise `Unsupported`. Add any clocks to `cost`."""

    def chunk_size(self, operation: Operation, count: int) -> int:
        """How to cut a batch of `count` items such as this operation's."""
        return count if isinstance(operation, Product) else self.chunk

    def check(self, operation: Operation) -> None:
        """Before any work, raise what running it would, and build the code that it needs."""
        self.guard(operation)
        if (refusal := self.refusal(operation)) is not None:
            raise Unsupported(
                refusal if isinstance(operation, Product) else f"{operation}: {refusal}"
            )
        if not self.takes(operation):
            operation.host_steps(self.host)

    def guard(self, operation: Operation) -> None:
        """For each chunk, since another thread or a stream's reader may load an overlay."""
        self.check_open()
        if operation.secret and (overlay := self.leaky_overlay):
            raise Unsupported(
                f"the clocks of overlay {overlay.name} depend on the secret: set padded = true in "
                "its file, use a sparse overlay, or accept the leak with allow_variable_time"
            )

    def check_open(self) -> None:
        if self.closed:
            raise DeviceError(f"this {self.target} device is closed")

    def load(
        self, overlay: OverlaySource | None, bitstream: str | os.PathLike[str] | None = None
    ) -> None:
        raise Unsupported(f"target {self.target} has no overlays; target emu runs them")

    def close(self) -> None:
        self.closed = True


_BACKENDS: weakref.WeakSet[Backend] = weakref.WeakSet()


def _free_turns() -> None:
    """A thread that was using a device does not exist in a forked child."""
    for backend in _BACKENDS:
        if backend.turn.acquire(blocking=False):
            backend.turn.release()
        else:
            backend.turn = threading.RLock()
            backend.closed |= backend.overlay is not None  # Its kernel was left in mid-call.


os.register_at_fork(after_in_child=_free_turns)
