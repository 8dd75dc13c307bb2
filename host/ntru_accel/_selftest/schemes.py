"""SVES and the KEM, which must give the model's bytes from the same coins. No key is a secret."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from .. import kem, sves
from .._operations.kem.parameters import set_named
from .._operations.sves.parameters import SETS, Q
from .._runtime.device import Device
from .._support.errors import DeviceError
from .._targets.reference import ModelBackend
from .products import Check, Shape, claims, multiplier, short_batch


def sves_shapes(device: Device) -> dict[str, Shape]:
    """The sets that the device takes."""
    shapes = {each.name: Shape(each.n, Q, each.d) for each in SETS}
    return {name: s for name, s in shapes.items() if claims(device, s.n, Q, multiplier(s, 1))}


def check_sves(device: Device, name: str, dialect: str, batch: int) -> Check:
    """Messages from empty to full, and a damaged ciphertext that must be rejected."""
    model = Device(ModelBackend())
    key = sves.PrivateKey.generate(name, dialect=dialect, device=model, rng=_coins())
    lengths = np.linspace(0, key.max_message_size, batch, dtype=int)
    messages = [bytes(range(length)) for length in lengths]
    ours, theirs = (
        key.public_key().encrypt_batch(messages, device=each, rng=_coins())
        for each in (model, device)
    )
    _require(theirs == ours, "encryption", name)
    opened = key.decrypt_batch([*ours, _damaged(ours[0])], device=device, errors="none")
    _require(opened == [*messages, None], "decryption", name)
    is_whole = device.last_run is not None and device.last_run.path == "whole"
    operation = "SVES: whole operations" if is_whole else "SVES: encrypt, decrypt"
    return Check(operation, name if dialect == "libntru" else f"{name} ({dialect})")


def check_every_sves_set(device: Device) -> Iterator[Check]:
    shapes, batch = sves_shapes(device), short_batch(device)
    for name in shapes:
        yield check_sves(device, name, "libntru", batch)
    if shapes:  # To a device, the dialects differ only in how they centre.
        yield check_sves(device, max(shapes, key=lambda name: shapes[name].n), "reference", batch)


def check_every_kem_set(device: Device) -> Iterator[Check]:
    model, batch = Device(ModelBackend()), short_batch(device)
    for name in kem.PARAMETER_SETS:
        n, q = set_named(name).n, set_named(name).q
        if not claims(device, n, q, np.ones(n, np.uint16)):
            continue
        key = kem.PrivateKey.generate(name, device=model, rng=_coins())
        ours, theirs = (
            key.public_key().encapsulate_batch(batch, device=each, rng=_coins())
            for each in (model, device)
        )
        _require(theirs == ours, "encapsulation", name)
        if not claims(device, n, q, np.full(n, q // 2, np.uint16)):
            yield Check("KEM: encapsulate", name)
            continue

        made = kem.PrivateKey.generate(name, device=device, rng=_coins())
        is_same = made.public_key() == key.public_key() and made.to_bytes() == key.to_bytes()
        _require(is_same, "key generation", name)
        damaged = _damaged(ours.ciphertexts[0])
        secrets = key.decapsulate_batch([*ours.ciphertexts, damaged], device=device)
        rejection = key.decapsulate(damaged, device=model)
        _require(secrets == [*ours.secrets, rejection], "decapsulation", name)
        yield Check("KEM: generate, encapsulate, decapsulate", name)


def _coins() -> np.random.Generator:
    return np.random.default_rng(0)


def _damaged(ciphertext: bytes) -> bytes:
    return bytes([ciphertext[0] ^ 1]) + ciphertext[1:]


def _require(agrees: bool, operation: str, name: str) -> None:
    if not agrees:
        raise DeviceError(f"{operation} with {name} disagrees with the model")
