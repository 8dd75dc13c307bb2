"""Names as arguments."""

import re
import reprlib
from collections.abc import Collection

from .errors import InvalidInput


def checked_choice(value: object, kind: str, choices: Collection[str]) -> str:
    """Return the choice that `value` spells, whatever its spaces and letter case."""
    if not isinstance(value, str):
        # Swapped arguments could put key bytes here, so only the type is shown.
        raise InvalidInput(f"the {kind} must be a name, not {type(value).__name__}")
    if type(value) is str and value in choices:
        return value
    spelled = "".join(value.lower().split())
    for choice in choices:
        if choice.lower() == spelled:
            return choice
    raise InvalidInput(f"unknown {kind} {reprlib.repr(value)}; choose from {', '.join(choices)}")


def checked_set_name(value: object, kind: str, names: Collection[str]) -> str:
    """Also as other libraries spell a parameter set, such as NTRU-HRSS-701 or NTRU_EES743EP1."""
    if type(value) is str and value in names:
        return value
    if isinstance(value, str):
        wanted = _bare(value)
        value = next((name for name in names if _bare(name) == wanted), value)
    return checked_choice(value, kind, names)


def _bare(name: str) -> str:
    return re.sub("^(oqskemalg)?ntru(?=[eh])", "", re.sub(r"[\s_-]", "", name.lower()))
