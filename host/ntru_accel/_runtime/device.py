"""The public face of every target, and the record of each public call."""

from __future__ import annotations

import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from .._hardware import Overlay
from .._operations.operands import ProductForm, Residues, Sparse
from .._operations.operation import Host
from .._operations.product import Product, checked_degree, checked_modulus
from .._support.errors import OUT_OF_MEMORY, InvalidInput, Unsupported
from .._support.tables import html_table
from .._targets.backend import Backend
from .._targets.by_name import default_backend
from .._tools.native import UNAVAILABLE
from .scheduler import Scheduler

_Item = TypeVar("_Item")

MaybeNone: TypeAlias = Any
"""None, where callers know from their target whether to expect it and should not have to test."""


@dataclass(frozen=True)
class Run:
    """The cost of one public call, with every product that it made."""

    origin: str
    """What gave the figures: "model", "cpu", "gpu", "emu", "rtl", "bits", "vitis" or "board"."""
    seconds: float
    """Wall time on the host. For a simulator this says nothing about an FPGA."""
    cycles: int | MaybeNone
    """Kernel clocks, or None where the target counts none."""
    products: int
    """The number of ring products. One SVES decryption makes two."""
    path: str = "products"
    """It is "whole" if an overlay or a GPU ran whole operations, and otherwise "products"."""

    def _repr_html_(self) -> str:
        each = f"{self.cycles / self.products:,.1f}" if self.cycles and self.products else None
        rows = {
            "products": self.products,
            "path": self.path,
            "clocks": self.cycles,
            "clocks a product": each,
            "wall time on the host": f"{self.seconds * 1000:,.2f} ms",
        }
        return html_table(f"Run (origin: {self.origin})", rows)


class _LastRun(threading.local):
    run: Run | tuple[float, int] | None = None
    """A single call leaves only its seconds and products, since a `Run` takes long to make."""
    phases: dict[str, float]


class Device:
    """Something that runs operations. Get one from `ntru_accel.open`.

    Threads may share a device: calls take turns, and each thread has its own `last_run`.
    """

    def __init__(self, backend: Backend) -> None:
        self._backend, self._last = backend, _LastRun()

    @property
    def target(self) -> str:
        return self._backend.target

    @property
    def overlay(self) -> Overlay | MaybeNone:
        """The loaded overlay, or None on a target that has none."""
        return self._backend.overlay

    @property
    def last_run(self) -> Run | MaybeNone:
        """The cost of this thread's latest call, or None if there was none or it failed."""
        run = self._last.run
        if isinstance(run, tuple):
            run = self._last.run = Run(self._backend.origin, run[0], None, run[1])
            self._last.phases = defaultdict(float, device=run.seconds)
        return run

    def convolve(
        self,
        h: ArrayLike,
        r: Sparse | ProductForm | ArrayLike,
        q: int,
        add: ArrayLike | None = None,
    ) -> Residues:
        """Return r*h + add in Z_q[x] / (x^N - 1), as uint16 values in 0..q-1.

        This is raw ring arithmetic, not encryption. `h`, `add` and a plain `r` are integer arrays
        of shape (N,) or (batch, N); an unbatched operand serves the whole batch. `q` is a power
        of two.
        """
        with Call(self) as scheduler:
            return scheduler.multiply(Product.checked(h, r, q, add))

    def supports(
        self, n: int, q: int = 2048, r: Sparse | ProductForm | ArrayLike | None = None
    ) -> bool:
        """Say whether this device can multiply in that ring, and by `r` if it is given."""
        try:
            n, q = checked_degree(n), checked_modulus(q)
        except InvalidInput:
            return False
        product = Product.checked(np.zeros(n, np.uint16), Sparse([], []) if r is None else r, q)
        if not self._backend.takes_gpu_arrays:
            product = product.on_host()
        return self._backend.refusal(product) is None

    def load(
        self,
        overlay: str | os.PathLike[str] | Overlay | None = None,
        *,
        bitstream: str | os.PathLike[str] | None = None,
    ) -> None:
        """Swap in another overlay: a shipped name or a TOML path.

        On a board, a `bitstream` with its manifest needs no name. With neither, the last overlay
        that worked is loaded again.
        """
        self._backend.load(overlay, bitstream)

    def close(self) -> None:
        """Release the device. Closing it again does nothing."""
        self._backend.close()

    def __enter__(self) -> Device:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        overlay = "" if self.overlay is None else f" overlay={self.overlay.name!r}"
        return f"<Device {self.target}{overlay}{' closed' if self._backend.closed else ''}>"

    def _repr_html_(self) -> str:
        overlay, state = self.overlay, " (closed)" if self._backend.closed else ""
        rows = {
            "overlay": overlay and overlay.name,
            "description": overlay and overlay.description,
            "counts clocks": self._backend.counts_cycles,
        }
        return html_table(f"Device {self.target}{state}", rows)


def backend_of(device: object) -> Backend:
    if not isinstance(device, Device):
        raise InvalidInput(f"device must come from ntru_accel.open, not be {type(device).__name__}")
    return device._backend


def host_of(device: object) -> Host:
    """What a `device=` argument allows for work that stays on the host."""
    return Host.NATIVE if device is None else backend_of(device).host


def phases_of(device: Device) -> dict[str, float]:
    """`Cost.phases` of this thread's latest call."""
    return device._last.phases if device.last_run else defaultdict(float)


def at_once(
    device: Device | None, work: Callable[..., tuple[_Item, int]], *arguments: object
) -> _Item | None:
    """Make one operation in native code, with no scheduler. `work` gives it and its products.

    Return None where it needs a `Call` instead, which also explains any refusal: on a target other
    than cpu, on a closed device, and with no native code.
    """
    try:
        if device is None:
            return work(*arguments)[0]
        if type(device) is not Device or not device._backend.is_native or device._backend.closed:
            return None
        last, start = device._last, time.perf_counter()
        last.run = None
        result, products = work(*arguments)
    except UNAVAILABLE:
        return None
    except MemoryError as error:
        raise Unsupported(OUT_OF_MEMORY) from error
    last.run = time.perf_counter() - start, products
    return result


class Call:
    """One public call, on a `device=` argument. As a context, it gives the call's scheduler.

    `allow_variable_time` is for the default device, which None stands for.
    """

    def __init__(self, device: Device | None, *, allow_variable_time: bool = False) -> None:
        self.backend = (
            default_backend(allow_variable_time) if device is None else backend_of(device)
        )
        self._last = None if device is None else device._last
        self._scheduler, self._seconds = Scheduler(self.backend), 0.0

    def __enter__(self) -> Scheduler:
        self._enclosure = self.backend.tracer.public_call()
        self._enclosure.__enter__()
        self._resume()
        return self._scheduler

    def __exit__(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        try:
            self._enclosure.__exit__(kind, error, traceback)
        except BaseException as failure:  # A waveform could not be kept.
            self._pause(failure)
            raise
        self._pause(error)

    def stream(self, work: Callable[[Scheduler], Iterator[list[_Item]]]) -> Iterator[_Item]:
        """Yield the items of each chunk. `last_run` covers the stream so far, not its reader."""

        def steps() -> Iterator[list[_Item]]:
            chunks = work(self._scheduler)
            while True:
                self._resume()
                try:
                    chunk = next(chunks, None)
                except BaseException as error:
                    self._pause(error)
                    raise
                self._pause(None)
                if chunk is None:
                    return
                yield chunk

        process = os.getpid()
        for chunk in self.backend.tracer.spanning(steps()):
            for item in chunk:
                yield item
                # A child has its parent's unread results, whose randomness it must not repeat.
                if os.getpid() != process:
                    raise Unsupported("a stream cannot go on in a forked child: start another")

    def _resume(self) -> None:
        self._seconds -= time.perf_counter()

    def _pause(self, error: BaseException | None) -> None:
        self._seconds += time.perf_counter()
        if (last := self._last) is not None:
            cost = self._scheduler.cost
            cycles = max(cost.clocks.values(), default=0) if self.backend.counts_cycles else None
            path = "whole" if 0 < cost.whole_products == cost.products else "products"
            run = Run(self.backend.origin, self._seconds, cycles, cost.products, path)
            last.run, last.phases = None if error is not None else run, cost.phases
        if isinstance(error, MemoryError):
            raise Unsupported(OUT_OF_MEMORY) from error
