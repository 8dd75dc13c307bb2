"""Each engine's settings, limits, commands, cycle model and area model."""

import pkgutil

from ..engine import Engine

# A module of this package, and the class in it. Lists and plots keep this order.
_REGISTERED = [
    "sparse:SparseEngine",
    "rotor:RotorEngine",
    "mac:MacEngine",
    "sves:SvesEngine",
    "kem:KemEngine",
]

ENGINES: dict[str, type[Engine]] = {}
NUMBERS: dict[str, int] = {}
"""By which each identifies itself."""

for _entry in _REGISTERED:
    _engine = pkgutil.resolve_name(f"{__name__}.{_entry}")
    _number = _engine.wire.enums["engine"].get(_engine.name)
    if _number is None or _number in NUMBERS.values():
        raise TypeError(
            f"engine {_engine.name} needs a number of its own, none of {sorted(NUMBERS.values())}: "
            f"add one to hls/{_engine.folder}/protocol.hpp"
        )
    ENGINES[_engine.name], NUMBERS[_engine.name] = _engine, _number
