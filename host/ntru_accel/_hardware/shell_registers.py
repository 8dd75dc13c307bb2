"""The AXI shell's registers, read from its Verilog so that they are defined once."""

from __future__ import annotations

import enum
import re

from .._support.paths import HLS

SHELL_FOLDER = HLS / "shell" / "axi"

UNIT_SPAN = 0x1000
"""The bytes of address that a unit's registers answer."""


def _localparams(name: str) -> dict[str, int]:
    source = (SHELL_FOLDER / name).read_text(encoding="utf-8")
    found = re.findall(r"\b([A-Z_]+) = (?:\d*'h([0-9A-F]+)|(\d+))[,;]", source)
    return {name: int(decimal) if decimal else int(digits, 16) for name, digits, decimal in found}


_DEFINED = _localparams("registers.v") | _localparams("zynq.v")


class Register(enum.IntEnum):
    """Byte offsets. The Vitis top has those up to RESULT_WORDS."""

    CONTROL = _DEFINED["CONTROL"]
    COMMANDS = _DEFINED["COMMANDS"]
    COMMANDS_HIGH = _DEFINED["COMMANDS_HIGH"]
    RESULTS = _DEFINED["RESULTS"]
    RESULTS_HIGH = _DEFINED["RESULTS_HIGH"]
    COMMAND_WORDS = _DEFINED["COMMAND_WORDS"]
    RESULT_WORDS = _DEFINED["RESULT_WORDS"]
    CLOCKS = _DEFINED["CLOCKS"]
    FAULTS = _DEFINED["FAULTS"]
    RESET = _DEFINED["RESET"]
    SIGNATURE = _DEFINED["SIGNATURE"]


class Control(enum.IntFlag):
    START = 1 << _DEFINED["START"]
    DONE = 1 << _DEFINED["DONE"]
    IDLE = 1 << _DEFINED["IDLE"]
    READY = 1 << _DEFINED["READY"]


class Fault(enum.IntFlag):
    READ_ERROR = 1 << _DEFINED["READ_ERROR"]
    WRITE_ERROR = 1 << _DEFINED["WRITE_ERROR"]
    BAD_ARGUMENTS = 1 << _DEFINED["BAD_ARGUMENTS"]
    OVERLAP = 1 << _DEFINED["OVERLAP"]


_EXPLANATIONS = {
    Fault.READ_ERROR: "the memory refused a read of the commands",
    Fault.WRITE_ERROR: "the memory refused a write of the results",
    Fault.BAD_ARGUMENTS: "a buffer is misaligned or out of reach, or has no room for the status",
    Fault.OVERLAP: "it was started again while a call was running",
}


def unit_address(index: int) -> int:
    """Where the processor of a Zynq-7000 finds a compute unit's registers."""
    return _DEFINED["FIRST_UNIT"] + index * _DEFINED["UNIT_STRIDE"]


def bus_bits_in(signature: int) -> int | None:
    """Read a value of the SIGNATURE register. None where no unit of this shell is."""
    return signature & 0xFFFF if signature >> 16 == _DEFINED["SHELL_MAGIC"] else None


def fault_text(faults: int) -> str:
    """Explain a value of the FAULTS register."""
    return ", and ".join(text for fault, text in _EXPLANATIONS.items() if faults & fault)
