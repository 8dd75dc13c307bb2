"""The wire format for those who carry calls themselves, in a test bench or in their own driver."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .._hardware import Overlay, calls, engine_of, remedies
from .._hardware.calls import Batch, Call, Words
from .._operations.operands import ProductForm, Residues, Sparse
from .._operations.product import Product
from .._support.errors import DeviceError, InvalidInput, Unsupported
from .._support.wiping import secret_copy
from .._targets.driver import OverlayBackend, Reply, Transport
from .device import Device

Bytes: TypeAlias = "bytes | bytearray | memoryview"
Exchange: TypeAlias = "Callable[[memoryview, int], Bytes]"


@dataclass(frozen=True, repr=False, eq=False)
class EncodedCall:
    """One call of a compute unit. Get one from `encode`.

    Words are little-endian and lie end to end, as they do in the memory that the AXI shell reads.
    """

    commands: bytes
    command_words: int
    result_words: int
    """How many the unit must be asked for. The last of them is the status."""
    word_bytes: int
    _batch: Batch
    _is_batched: bool

    def decode(self, results: bytes | bytearray | memoryview) -> Residues:
        """Return what `Device.convolve` would. A status other than success is a `DeviceError`."""
        words = _words_in(results, self.result_words, self.word_bytes, InvalidInput)
        calls.check_status(words)
        self._batch.take(slice(0, self._batch.count), words[:-1])
        sums: Residues = np.array(self._batch.results[0])
        return sums if self._is_batched else sums[0]

    def __repr__(self) -> str:
        return f"<EncodedCall of {self.command_words} words, for {self.result_words} in answer>"


def encode(
    overlay: str | os.PathLike[str] | Overlay,
    h: ArrayLike,
    r: Sparse | ProductForm | ArrayLike,
    q: int,
    add: ArrayLike | None = None,
    *,
    packed: bool = False,
) -> EncodedCall:
    """Return the call that makes this overlay compute r*h + add, for a whole batch.

    The operands are those of `Device.convolve`. It needs no tool and runs nothing. A `packed` call
    and its results are shorter, but an overlay of protocol 1 does not understand it.
    """
    if not isinstance(packed, bool):
        raise InvalidInput("packed must be True or False")
    description, product = Overlay.load(overlay), Product.checked(h, r, q, add).on_host()
    if not product.count:
        raise InvalidInput("an empty batch has no call")
    if refusal := remedies.refusal(description, product):
        raise Unsupported(refusal)
    batch = dataclasses.replace(engine_of(description), packs=packed).batch(product)
    call = batch.call(slice(0, batch.count))
    sizes = len(call.commands), call.result_words, description.bus_bits // 8
    return EncodedCall(call.commands.tobytes(), *sizes, batch, product.batch is not None)


def connect(
    overlay: str | os.PathLike[str] | Overlay,
    exchange: Callable[[memoryview, int], bytes | bytearray | memoryview],
    *,
    allow_variable_time: bool = False,
) -> Device:
    """Return a device whose calls `exchange(commands, result_words)` carries to the overlay.

    That function returns the bytes of so many words, and keeps its own deadline. The first calls
    check the overlay's identity. Every scheme takes the device, so whole operations reach it too.
    """
    if not callable(exchange):
        raise InvalidInput(f"exchange must be a function, not {type(exchange).__name__}")
    if not isinstance(allow_variable_time, bool):
        raise InvalidInput("allow_variable_time must be True or False")
    backend = OverlayBackend(_CallersTransport.origin, _CallersTransport(exchange))
    backend.allows_variable_time = allow_variable_time
    backend.load(Overlay.load(overlay))
    return Device(backend)


class _CallersTransport(Transport):
    origin = "external"
    counts_cycles = False

    def __init__(self, exchange: Exchange) -> None:
        self._exchange = exchange

    def load(self, overlay: Overlay, bitstream: Path | None) -> None:
        if bitstream is not None:
            raise Unsupported("a device from connect loads no bitstream: load it yourself")

    def exchange(self, calls: Iterable[Call]) -> Generator[Reply, None, None]:
        for call in calls:
            # A view, since a copy of the commands, which may hold a key, would never be wiped.
            commands = np.ascontiguousarray(call.commands).data.cast("B").toreadonly()
            results = self._exchange(commands, call.result_words)
            word_bytes = call.commands[0].nbytes
            words = _words_in(results, call.result_words, word_bytes, DeviceError)
            yield Reply(secret_copy(words), None)  # A batch may wipe what it rejects.

    def close(self) -> None:
        """Whatever the function uses is the caller's."""


def _words_in(results: Bytes, count: int, word_bytes: int, error: type[Exception]) -> Words:
    if not isinstance(results, bytes | bytearray | memoryview):
        raise error(f"the results must be bytes, not {type(results).__name__}")
    view = memoryview(results)
    if view.nbytes != count * word_bytes or not view.c_contiguous:
        raise error(
            f"the results must be {count} words of {word_bytes} bytes, end to end "
            f"and with the status, not {view.nbytes} bytes"
        )
    return np.frombuffer(view, np.uint16).reshape(count, -1)
