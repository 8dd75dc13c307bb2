"""SVES and the KEM, which must give the model's bytes from the same coins. No key is a secret."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from .._hardware import engine_of
from .._operations.kem import parameters as kem
from .._operations.kem.operations import Encapsulation
from .._operations.sves import parameters as sves
from .._runtime.device import Device
from .._workloads import Sample, Workload, scheme_samples
from .products import Check, claims, is_slow, products_of, short_batch, takes_products


def sves_workloads(device: Device) -> dict[str, Workload]:
    """The sets that the device takes."""
    every = map(Workload.named, sves.PARAMETER_SETS if takes_products(device) else ())
    return {w.name: w for w in every if claims(device, products_of(w, 1))}


def check_sves(device: Device, name: str, dialect: str, batch: int) -> Check:
    """Messages from empty to full, and a damaged ciphertext that must be rejected."""
    samples = scheme_samples(name, batch + 1, dialect=dialect, edge_cases=True)
    is_whole = {each.check(device).path for each in samples} == {"whole"}
    operation = "SVES: whole operations" if is_whole else "SVES: encrypt, decrypt"
    return Check(operation, name if dialect == "libntru" else f"{name} ({dialect})")


def check_every_sves_set(device: Device) -> Iterator[Check]:
    sets, batch = sves_workloads(device), short_batch(device)
    if is_slow(device):
        return
    for name in sets:
        yield check_sves(device, name, "libntru", batch)
    if sets:  # To a device, the dialects differ only in how they centre.
        yield check_sves(device, max(sets, key=lambda name: sets[name].n), "reference", batch)


def kem_sets(device: Device) -> list[str]:
    """Those with which the device can at least encapsulate."""
    return [name for name in kem.PARAMETER_SETS if claims(device, _encapsulation(name))]


def whole_kem_samples(device: Device, count: int) -> dict[str, list[Sample[Any]]]:
    """By set, the operations that the overlay runs whole."""
    if device.overlay is None:
        return {}
    engine = engine_of(device.overlay)
    names = [name for name in kem.PARAMETER_SETS if engine.takes(_encapsulation(name))]
    return {
        name: [each for each in scheme_samples(name, count) if engine.takes(each.operation)]
        for name in names
    }


def check_every_kem_set(device: Device) -> Iterator[Check]:
    for name in () if is_slow(device) and takes_products(device) else kem_sets(device):
        done, paths = [], set()
        for each in scheme_samples(name, short_batch(device) + 1, edge_cases=True):
            if claims(device, each.operation):
                paths.add(each.check(device).path)
                done.append(each.operation.kind)
        yield Check(f"KEM{', whole' if paths == {'whole'} else ''}: {', '.join(done)}", name)


def _encapsulation(name: str) -> Encapsulation:
    """Enough to ask a device whether it takes the set."""
    parameters = kem.set_named(name)
    return Encapsulation(count=1, parameters=parameters, h=np.zeros(parameters.n, np.uint16))
