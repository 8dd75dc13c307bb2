"""The check that a loaded design is the overlay that the host takes it for."""

from __future__ import annotations

from .._support.errors import DeviceError
from . import protocol
from .calls import Words, identity_in
from .engine import Engine
from .engines import NUMBERS
from .overlay import Overlay, engine_of


def check_identity(overlay: Overlay, results: Words) -> Engine:
    """Return the engine as it was built, given the results of an identify call."""
    engine, slots = engine_of(overlay), identity_in(results)
    version = slots[protocol.SHELL.enums["identity"]["protocol_version"]]
    if version in protocol.VERSIONS:
        engine = engine.as_built(version)
    wanted, enums = engine.identity(), {**engine.wire.enums, "engine": NUMBERS}
    differences = []
    for slot, place in enums["identity"].items():
        if slot in wanted and place < len(slots):
            choices = {number: choice for choice, number in enums.get(slot, {}).items()}
            if (found := choices.get(slots[place], slots[place])) != wanted[slot]:
                differences.append(f"{slot} is {found} instead of {wanted[slot]}")
    if differences:
        listed = ", ".join(differences)
        raise DeviceError(f"the loaded design is not overlay {overlay.name}: {listed}")
    return engine
