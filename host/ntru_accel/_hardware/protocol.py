"""The wire format, read from the protocol.hpp files under hls/ so that it is defined once."""

from __future__ import annotations

import functools
import re
from collections import defaultdict
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._support.paths import HLS

Words: TypeAlias = "NDArray[np.uint16]"
"""Bus words as rows of 16-bit slots. Hosts and overlays are all little-endian."""


class Field(NamedTuple):
    low: int
    width: int

    def place(self, value: int) -> int:
        assert 0 <= value < 1 << self.width
        return value << self.low

    def extract(self, word: int) -> int:
        return word >> self.low & (1 << self.width) - 1


class WireFormat:
    """What these folders of hls/ define, in snake case. Enums of the same name are merged."""

    def __init__(self, *folders: str) -> None:
        source = "".join(map(_source, folders))
        self.constants: dict[str, int] = _values("".join(re.findall(r"constexpr int .*", source)))
        self.enums: dict[str, dict[str, int]] = defaultdict(dict)
        for name, body in re.findall(r"enum (\w+) \{([^}]*)\}", source):
            self.enums[_snake_case(name)] |= _values(body + ",")
        self.fields: dict[str, Field] = {
            _snake_case(name): Field(int(low), int(width))
            for name, low, width in re.findall(r"using (\w+) = Field<(\d+), (\d+)>", source)
        }

    def word(self, slots: int, **fields: int) -> Words:
        value = 0
        for name, field_value in fields.items():
            value |= self.fields[name].place(field_value)
        return np.frombuffer(value.to_bytes(2 * slots, "little"), np.uint16).copy()

    def header(self, opcode: str, slots: int, **fields: int) -> Words:
        return self.word(slots, operation=self.enums["opcode"][opcode], **fields)


@functools.cache
def _source(folder: str) -> str:
    return re.sub(r"//.*", "", (HLS / folder / "protocol.hpp").read_text(encoding="utf-8"))


@functools.cache
def _snake_case(name: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()


def _values(text: str) -> dict[str, int]:
    pairs = re.findall(r"\bk(\w+) = (\w+)\s*[,;]", text)
    return {_snake_case(name): int(value, 0) for name, value in pairs}


SHELL = WireFormat("shell")
VERSION = SHELL.constants["version"]
VERSIONS = range(1, VERSION + 1)
"""Those that the host speaks, since a bitstream cannot be migrated."""
PACKING_VERSION = 2
MAGIC = SHELL.constants["magic"]
SLOT_BITS = SHELL.constants["slot_bits"]
STATUSES = SHELL.enums["status"]
