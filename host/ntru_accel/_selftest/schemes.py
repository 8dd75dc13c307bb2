"""SVES and the KEM, which must give the model's bytes from the same coins. No key is a secret."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from .._operations.kem import parameters as kem
from .._operations.product import Product
from .._operations.sves import parameters as sves
from .._runtime.device import Device
from .._workloads import Workload, scheme_samples
from .products import Check, claims, is_slow, products_of, short_batch


def sves_workloads(device: Device) -> dict[str, Workload]:
    """The sets that the device takes."""
    every = map(Workload.named, sves.PARAMETER_SETS)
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


def check_every_kem_set(device: Device) -> Iterator[Check]:
    for parameters in map(kem.set_named, () if is_slow(device) else kem.PARAMETER_SETS):
        ones = np.ones(parameters.n, np.uint16)
        if not claims(device, Product.checked(ones, ones, parameters.q)):
            continue
        done = []
        for each in scheme_samples(parameters.name, short_batch(device) + 1, edge_cases=True):
            if claims(device, each.operation):
                each.check(device)
                done.append(each.operation.kind)
        yield Check(f"KEM: {', '.join(done)}", parameters.name)
