"""What works a chunk of SVES operations, and the model's way of doing so."""

from __future__ import annotations

import abc
from functools import partial

import numpy as np

from .._operations.operands import Residues
from .._operations.packed import ABSENT, Octets, Packed, rows_of
from .._operations.sves import model
from .._operations.sves.model import Verdicts
from .._operations.sves.parameters import Suite
from .._operations.sves.small import Small
from .._runtime.device import Device
from .._runtime.scheduler import Job


class BackEnd(abc.ABC):
    """One key on one device. Its jobs take non-empty chunks, and may run side by side."""

    def __init__(self, suite: Suite, h: Residues, device: Device) -> None:
        self.suite, self.h, self.device = suite, h, device

    @property
    def gains_from_threads(self) -> bool:
        return True

    @abc.abstractmethod
    def attempt(self, messages: Packed, bs: Octets) -> Job[tuple[Octets, Verdicts]]:
        """Encrypt each message with its row of `bs`. Also say which rows pass the dm0 test.

        `messages` has `max_message_size` columns.
        """

    def strings(self, ciphertexts: Octets) -> list[bytes]:
        """The rows that `attempt` gave."""
        return rows_of(ciphertexts)

    @abc.abstractmethod
    def decrypt(self, secret: Small, ciphertexts: Packed) -> Job[Packed]:
        """Return the messages, `ABSENT` where any check fails, the one of the length included.

        `ciphertexts` has `ciphertext_size` columns.
        """

    def released(self, candidates: Packed, accepted: Verdicts, ciphertexts: Packed) -> Packed:
        """Keep the candidates that passed checks A to G and whose ciphertext had the right size."""
        accepted = accepted & (ciphertexts.lengths == self.suite.ciphertext_size)
        return Packed(candidates.data, np.where(accepted, candidates.lengths, np.int32(ABSENT)))


class Model(BackEnd):
    """NumPy on the calling thread, with the products on the device."""

    @property
    def gains_from_threads(self) -> bool:
        return False

    def attempt(self, messages: Packed, bs: Octets) -> Job[tuple[Octets, Verdicts]]:
        arguments = self.suite, self.h, messages.strings(), rows_of(bs), self.device
        ciphertexts, balanced = yield partial(model.attempt, *arguments)
        return ciphertexts, balanced

    def decrypt(self, secret: Small, ciphertexts: Packed) -> Job[Packed]:
        arguments = self.suite, self.h, secret, rows_of(ciphertexts.data), self.device
        messages, checks = yield partial(model.decrypt_unchecked, *arguments)
        accepted = np.all(list(checks.values()), axis=0)
        return self.released(
            Packed.of(messages, self.suite.max_message_size), accepted, ciphertexts
        )
