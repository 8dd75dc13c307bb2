"""An overlay that runs whole SVES operations is rated by whole encryptions, not by products."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .. import _runtime, sves
from .._hardware import Overlay, engine_of
from .._operations.packed import Packed
from .._operations.sves.operations import Encryption
from .._operations.sves.parameters import LIBNTRU, SETS, Suite
from .._runtime.device import Device
from .._support.errors import DeviceError
from ._workloads import WHOLE_SUFFIX, Workload

_MESSAGE_BYTES = 32
_WARM_UP, _COUNTED = 20, 12


@dataclass(frozen=True)
class WholeEncryptions:
    """A long batch of 32-byte messages for one key."""

    suite: Suite

    @staticmethod
    def of(core: Overlay, workload: Workload) -> WholeEncryptions | None:
        """None if the core would run only the workload's products."""
        for parameters in SETS:
            suite = Suite(parameters, LIBNTRU)
            if workload.name == parameters.name and workload == Workload.named(parameters.name):
                whole = WholeEncryptions(suite)
                return whole if engine_of(core).takes(whole.sample) else None
        return None

    @property
    def label(self) -> str:
        """What sweep files keep clocks under, so it cannot change."""
        return self.suite.parameters.name + WHOLE_SUFFIX

    @property
    def sample(self) -> Encryption:
        suite, h = self.suite, np.zeros(self.suite.parameters.n, np.uint16)
        messages = Packed.of([bytes(_MESSAGE_BYTES)] * 2, suite.max_message_size)
        bs = np.zeros((2, suite.b_size), np.uint8)
        return Encryption(count=2, suite=suite, h=h, messages=messages, bs=bs)

    def measured_clocks(self, device: Device) -> float:
        """Clocks for each further encryption, with the results checked against the model."""
        rng = np.random.default_rng(0)
        key = sves.PrivateKey.generate(self.suite.parameters.name, rng=rng).public_key()
        cycles = []
        for count in (_WARM_UP, _WARM_UP + _COUNTED):
            messages = [bytes(_MESSAGE_BYTES)] * count
            found, expected = (
                key.encrypt_batch(messages, device=each, rng=np.random.default_rng(1))
                for each in (device, _runtime.open("numpy"))
            )
            run = device.last_run
            if found != expected or run is None or run.cycles is None:
                raise DeviceError(f"target {device.target} and the model differ on {self.suite}")
            assert run.products == count, "these seeds need no second attempt"
            cycles.append(run.cycles)
        return (cycles[1] - cycles[0]) / _COUNTED
