"""What every target offers."""

from __future__ import annotations

import abc
import contextlib
import os
import threading
import time
import weakref
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from numpy.typing import ArrayLike

from .._hardware import engine_of
from .._operations.operands import ProductForm, Residues, Sparse
from .._operations.product import (
    Multiplier,
    Product,
    checked_degree,
    checked_modulus,
    checked_multiplier,
    host_multiplier,
    reduced_multiplier,
)
from .._support.display import html_table
from .._support.errors import DeviceError, InvalidInput, Unsupported
from .._tools.native import usable_cores

if TYPE_CHECKING:
    from .._hardware import Overlay
    from .._hardware.calls import Batch

_Device = TypeVar("_Device", bound="Device")
_Step = TypeVar("_Step")

OUT_OF_MEMORY = "there is not enough memory for this batch: work in smaller ones"
MaybeNone: TypeAlias = Any
"""None, where callers know from their target whether to expect it and should not have to test."""


@dataclass(frozen=True)
class Run:
    """The cost of one public call, with every product that it made."""

    origin: str
    """Where the figures come from: "model", "cpu", "gpu", "emu", "rtl", "vitis" or "board"."""
    seconds: float
    """Wall time on the host. For a simulator this says nothing about an FPGA."""
    cycles: int | MaybeNone
    """Kernel clocks, or None where the target counts none."""
    products: int
    """The number of ring products. One SVES decryption makes two."""
    path: str = "products"
    """It is "whole" if an overlay ran whole operations, or "products" if the host did the rest."""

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


class _ThreadRecord(threading.local):
    recording = False
    cycles: int | None = None
    products = 0
    path = "products"
    last_run: Run | None = None

    def __init__(self) -> None:
        self.phases: defaultdict[str, float] = defaultdict(float)
        """Seconds of the latest call: "device" is all of `_execute`, and a target may add the
        "packing", "transfer" and "compute" inside that, which can overlap."""


class Device(abc.ABC):
    """Something that multiplies polynomials. Get one from `ntru_accel.open`.

    Threads may share a device: calls take turns, and each thread has its own `last_run`.
    """

    _counts_cycles = False
    _allows_variable_time = False
    _takes_operands_in_place = False
    """Whether `_execute` copes with any strides and with bits above q, and so needs no copy."""
    _takes_gpu_arrays = False
    _is_reference = False
    """Whether schemes must do their own work in NumPy too, so that all of a call is the model."""
    _is_native_code = False
    """Whether it is host/native, so that a scheme's native code may make the products itself."""
    _threads: int | None = None
    _chunk = 1024
    """Operations that a scheme should send at once: enough to hide the cost of a call."""

    def __init__(self, target: str, origin: str) -> None:
        self._target = target
        self._origin = origin
        self._closed = False
        self._turn = threading.RLock()
        self._record = _ThreadRecord()
        self._progressed = 0.0
        """The monotonic time at which it last finished a piece of work."""
        _DEVICES.add(self)

    @property
    def target(self) -> str:
        return self._target

    @property
    def overlay(self) -> Overlay | MaybeNone:
        """The loaded overlay, or None on a target that has none."""
        return None

    @property
    def last_run(self) -> Run | MaybeNone:
        """The cost of this thread's latest call, or None if there was none or it failed."""
        return self._record.last_run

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
        with self._recording():
            return self._run(Product.checked(h, r, q, add))

    def supports(
        self, n: int, q: int = 2048, r: Sparse | ProductForm | ArrayLike | None = None
    ) -> bool:
        """Say whether this device can multiply in that ring, and by `r` if it is given."""
        try:
            n, q = checked_degree(n), checked_modulus(q)
        except InvalidInput:
            return False
        multiplier = Sparse([], []) if r is None else checked_multiplier(r, n, q)
        if not self._takes_gpu_arrays:
            multiplier = host_multiplier(multiplier, n)
        return self._refusal(n, q, reduced_multiplier(multiplier, q)) is None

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
        raise Unsupported(f"target {self.target} has no overlays; target emu runs them")

    def close(self) -> None:
        """Release the device. Closing it again does nothing."""
        self._closed = True

    def __enter__(self: _Device) -> _Device:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        overlay = "" if self.overlay is None else f" overlay={self.overlay.name!r}"
        return f"<Device {self.target}{overlay}{' closed' if self._closed else ''}>"

    def _repr_html_(self) -> str:
        overlay = self.overlay
        rows = {
            "overlay": overlay and overlay.name,
            "description": overlay and overlay.description,
            "counts clocks": self._counts_cycles,
        }
        return html_table(f"Device {self.target}{' (closed)' if self._closed else ''}", rows)

    # Schemes use `_recording`, `_run`, `_takes` and `_run_whole`. Targets implement `_execute`.

    @contextlib.contextmanager
    def _recording(self, so_far: Run | None = None) -> Iterator[None]:
        """Make everything inside one `last_run`, added to `so_far`. The outermost use counts."""
        record = self._record
        if record.recording:
            yield
            return
        record.recording, record.last_run, record.products = True, None, 0
        record.cycles = 0 if self._counts_cycles else None
        record.path = "products"
        record.phases.clear()
        start = time.perf_counter()
        if so_far is not None:
            record.products, record.cycles = so_far.products, so_far.cycles
            record.path = so_far.path
            start -= so_far.seconds
        try:
            yield
        except MemoryError as error:
            raise Unsupported(OUT_OF_MEMORY) from error
        finally:
            record.recording = False
        seconds = time.perf_counter() - start
        record.last_run = Run(self._origin, seconds, record.cycles, record.products, record.path)

    def _spanning(self, steps: Iterator[_Step]) -> Iterator[_Step]:
        """Learn that these steps are one public call, each with a `_recording` of its own."""
        return steps

    def _run(self, product: Product) -> Residues:
        """Return the results: (N,) if no operand has a batch, else (batch, N)."""
        with self._recording(), self._turn:
            self._check_open()
            if product.secret:
                self._check_timing()
            if not self._takes_gpu_arrays:
                product = product.on_host()
            if not self._takes_operands_in_place:
                product = product.reduced()
            refusal = self._refusal(product.n, product.q, product.r)
            if refusal is not None:
                raise Unsupported(refusal)
            start = time.perf_counter()
            results, cycles = self._execute(product)
            self._account(start, product.count, cycles)
        return results.reshape(product.n) if product.batch is None else results

    def _takes(self, opcode: str, n: int) -> bool:
        """Whether the loaded overlay runs a scheme's own command in that ring."""
        overlay = self.overlay
        return overlay is not None and engine_of(overlay).takes(opcode, n)

    def _leaky_overlay(self) -> Overlay | None:
        """An overlay whose clocks depend on the secret, unless the caller has accepted that."""
        overlay = self.overlay
        return (
            None if self._allows_variable_time or (overlay and overlay.constant_time) else overlay
        )

    def _check_timing(self) -> None:
        """Another thread, or a stream's reader, may load an overlay between two chunks."""
        if overlay := self._leaky_overlay():
            raise Unsupported(
                f"the clocks of overlay {overlay.name} depend on the secret: set padded = true in "
                "its file, use a sparse overlay, or accept the leak with allow_variable_time"
            )

    def _run_whole(self, batch: Batch, products: int) -> None:
        """Run a scheme's own commands, which `_takes` has accepted."""
        with self._recording(), self._turn:
            self._check_open()
            self._check_timing()
            start = time.perf_counter()
            self._account(start, products, self._carry(batch))
            self._record.path = "whole"

    def _carry(self, batch: Batch) -> int:
        """Return the clocks that the batch took."""
        raise Unsupported(f"target {self.target} takes no overlay commands")

    def _account(self, start: float, products: int, cycles: int | None) -> None:
        record = self._record
        self._progressed = time.monotonic()
        record.phases["device"] += time.perf_counter() - start
        record.products += products
        if record.cycles is not None and cycles is not None:
            record.cycles += cycles

    def _refusal(self, n: int, q: int, r: Multiplier) -> str | None:
        """Say why this device cannot run such a product, and what can. None if it can."""
        return None

    @abc.abstractmethod
    def _execute(self, product: Product) -> tuple[Residues, int | None]:
        """Return a (count, N) matrix of results and the clocks that they took."""

    def _host_threads(self) -> int:
        """How many threads a call may keep busy on the host."""
        return self._threads or usable_cores()

    def _twin(self) -> Device | None:
        """Another such device for one thread's own use, if that costs nothing to open."""
        return None

    def _hardware(self) -> str | None:
        """What does the work, for a benchmark to name. None for the host's processor."""
        return None

    def _check_open(self) -> None:
        if self._closed:
            raise DeviceError(f"this {self.target} device is closed")


_DEVICES: weakref.WeakSet[Device] = weakref.WeakSet()


def _free_turns() -> None:
    """A thread that was using a device does not exist in a forked child."""
    for device in _DEVICES:
        if device._turn.acquire(blocking=False):
            device._turn.release()
        else:
            device._turn = threading.RLock()
            device._closed |= device.overlay is not None  # Its kernel was left in mid-call.


os.register_at_fork(after_in_child=_free_turns)
