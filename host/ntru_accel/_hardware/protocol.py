"""The constants of hls/shell/protocol.hpp, read from that file so that they exist once."""

from __future__ import annotations

import re
from typing import NamedTuple

from .._support.paths import HLS


class Field(NamedTuple):
    low: int
    width: int

    def place(self, value: int) -> int:
        assert 0 <= value < 1 << self.width
        return value << self.low

    def extract(self, word: int) -> int:
        return word >> self.low & (1 << self.width) - 1


def _snake_case(name: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()


def _values(text: str) -> dict[str, int]:
    pairs = re.findall(r"\bk(\w+) = (\w+)[,;]", text)
    return {_snake_case(name): int(value, 0) for name, value in pairs}


_SOURCE = re.sub(r"//.*", "", (HLS / "shell" / "protocol.hpp").read_text(encoding="utf-8"))
_CONSTANTS = _values("".join(re.findall(r"constexpr int .*", _SOURCE)))
_ENUMS = {name: _values(body) for name, body in re.findall(r"enum (\w+) \{([^}]*)\}", _SOURCE)}

VERSION = _CONSTANTS["version"]
MAGIC = _CONSTANTS["magic"]
SLOT_BITS = _CONSTANTS["slot_bits"]
GROUP_ROTATION = _CONSTANTS["group_rotation"]
SKIP = _CONSTANTS["skip"]
IDENTITY_WORDS = _CONSTANTS["identity_words"]

OPCODES = _ENUMS["Opcode"]
SVES_SETTINGS = _ENUMS["Setting"]
STATUSES = _ENUMS["Status"]
IDENTITY_SLOTS = _ENUMS["Identity"]
# Identity slots that hold a choice, and the number that stands for each.
IDENTITY_CHOICES = {
    slot: _ENUMS[name] for name in _ENUMS if (slot := _snake_case(name)) in IDENTITY_SLOTS
}
FIELDS = {
    _snake_case(name): Field(int(low), int(width))
    for name, low, width in re.findall(r"using (\w+) = Field<(\d+), (\d+)>", _SOURCE)
}
