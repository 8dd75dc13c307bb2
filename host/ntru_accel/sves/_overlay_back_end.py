"""The back end for overlays that run whole operations. The host only pads and copies."""

from __future__ import annotations

from functools import partial

import numpy as np

from .._hardware.engines.sves_commands import Opening, WholeOperations, text_size
from .._operations.operands import Residues
from .._operations.packed import Octets, Packed
from .._operations.sves.model import Verdicts
from .._operations.sves.parameters import Suite
from .._operations.sves.small import Small
from .._runtime.device import Device
from .._runtime.scheduler import Job
from .._support.errors import DeviceError
from .._support.wiping import secret_array
from ._back_end import BackEnd


class OnOverlay(BackEnd):
    """It serves one public call, so all its chunks go the same way with the same key."""

    def __init__(self, suite: Suite, h: Residues, device: Device) -> None:
        super().__init__(suite, h, device)
        self._overlay = device.overlay
        self._opening: Opening | None = None

    @property
    def gains_from_threads(self) -> bool:
        return False  # Handing a chunk over costs as much as padding it.

    def attempt(self, messages: Packed, bs: Octets) -> Job[tuple[Octets, Verdicts]]:
        texts = secret_array((len(messages), text_size(self.suite)), np.uint8)
        texts.fill(0)
        start = self.suite.b_size + 1
        texts[:, : start - 1] = bs
        texts[:, start - 1] = messages.lengths
        texts[:, start : start + messages.data.shape[1]] = messages.data
        batch = yield partial(self._run, None, texts)
        return batch.results, batch.passed

    def strings(self, ciphertexts: Octets) -> list[bytes]:
        rows: list[bytes] = ciphertexts.tolist()
        return rows

    def decrypt(self, secret: Small, ciphertexts: Packed) -> Job[Packed]:
        batch = yield partial(self._run, secret, ciphertexts.data)
        candidates = Packed(batch.results[:, 1:], batch.results[:, 0].astype(np.int32))
        return self.released(candidates, batch.passed, ciphertexts)

    def _run(self, secret: Small | None, records: Octets) -> WholeOperations:
        with self.device._turn:
            if self._overlay is None or self.device.overlay != self._overlay:
                raise DeviceError("the overlay was swapped or lost in the middle of a batch")
            if self._opening is None:
                self._opening = Opening(self._overlay, self.suite, self.h, secret)
            batch = WholeOperations(self._opening, records, as_bytes=secret is None)
            self.device._run_whole(batch, products=len(records) * (1 if secret is None else 2))
        return batch
