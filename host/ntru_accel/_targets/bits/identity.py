"""The overlay that a design says that it is."""

from __future__ import annotations

from ..._hardware import Overlay, from_table
from ..._hardware.calls import Words, identity_in
from ..._hardware.engines import ENGINES, NUMBERS
from ..._hardware.protocol import SHELL
from ..._support.errors import DeviceError, InvalidInput


def overlay_identified(name: str, results: Words, compute_units: int) -> Overlay:
    """`results` are those of an identify call, as wide as the design's bus."""
    slots = identity_in(results)
    number = slots[SHELL.enums["identity"]["engine"]]
    kind = next((ENGINES[engine] for engine in NUMBERS if NUMBERS[engine] == number), None)
    if kind is None:
        raise DeviceError(f"the design in {name} has an engine that this release does not know")
    table: dict[str, int | str] = {"engine": kind.name, "compute_units": compute_units}
    for key, slot in kind.identity_slots().items():
        choices = {number: choice for choice, number in kind.wire.enums.get(slot, {}).items()}
        found = slots[kind.wire.enums["identity"][slot]]
        table[key] = choices.get(found) or type(kind.choices()[key][0])(found)
    try:
        return from_table(name, table)
    except InvalidInput as error:
        raise DeviceError(f"the design in {name} is no overlay of this release: {error}") from None
