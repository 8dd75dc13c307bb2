"""Whole-operation calls with the model's answers, for the bench of a Vitis build."""

from __future__ import annotations

import numpy as np

from .._hardware import Overlay, engine_of
from .._hardware.calls import Words
from .._hardware.engines.sves_commands import Opening, WholeOperations
from .._operations.packed import Octets, Packed
from .._operations.sves import model
from .._operations.sves.operations import Encryption
from .._runtime import Scheduler
from .._targets.reference import ModelBackend
from ._keys import PrivateKey

_SET = "EES443EP1"  # The smallest, because co-simulation is slow.


def example_calls(overlay: Overlay) -> list[tuple[Words, Words]]:
    """An encryption; and the decryption of its ciphertext and of a damaged copy."""
    rng = np.random.default_rng(0)
    key = PrivateKey.generate(_SET, rng=rng)
    suite, h = key._suite, key.public_key()._h
    if not engine_of(overlay).takes("encrypt", suite.parameters.n):
        return []

    message, b = rng.bytes(32), rng.bytes(suite.b_size)
    messages, bs = Packed.of([message], suite.max_message_size), np.frombuffer(b, np.uint8)[None]
    texts = model.padded(suite, messages, bs)
    encryption = Encryption(count=1, suite=suite, h=h, messages=messages, bs=bs)
    ciphertext, balanced = Scheduler(ModelBackend()).run(encryption)
    ciphertexts = np.concatenate([ciphertext, ciphertext ^ 1])

    def call(
        opening: Opening, records: Octets, results: list[bytes], failed: list[bool]
    ) -> tuple[Words, Words]:
        slots = Packed.of(results, 2 * opening.result_slots).data.view(np.uint16)
        slots[:, -1] = failed
        return WholeOperations(opening, records).call(slice(None)).commands, slots.ravel()

    released = bytes([len(message)]) + message
    return [
        call(Opening(overlay, suite, h, None), texts, [ciphertext.tobytes()], [not balanced[0]]),
        call(Opening(overlay, suite, h, key._secret), ciphertexts, [released, b""], [False, True]),
    ]
