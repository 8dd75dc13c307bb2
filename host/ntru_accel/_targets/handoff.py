"""What the driver reads for itself in a `.hwh`, Vivado's description of a block design."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path
from xml.parsers import expat

from .._hardware.boards import chip_of
from .._support.errors import InvalidInput

# PYNQ's parser has no limits of its own. A Zynq UltraScale+ takes some thousand elements.
_MOST_ELEMENTS, _MOST_DEPTH = 100_000, 32
_CLOCK_PARAMETERS = {"PCW_ACT_FPGA0_PERIPHERAL_FREQMHZ", "PSU__CRL_APB__PL0_REF_CTRL__ACT_FREQMHZ"}


class Handoff:
    def __init__(self, path: Path) -> None:
        self.chip: str | None = None
        self.clock_mhz: float | None = None
        self._ranges: dict[str, list[tuple[str, int, int]]] = defaultdict(list)
        self._module = ""
        self._elements = self._depth = 0

        parser = expat.ParserCreate()
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.EntityDeclHandler = parser.AttlistDeclHandler = _refuse_declaration
        try:
            parser.Parse(path.read_bytes(), True)
        except (expat.ExpatError, ValueError, LookupError, OSError) as error:
            raise InvalidInput(
                f"cannot read {path} as a .hwh ({str(error)[:200]}): copy it from the build again"
            ) from None

    def reach(self, unit: str, pointer: str) -> list[tuple[int, int]]:
        """The first and last addresses that the design routes from this argument's port."""
        return [(low, high) for port, low, high in self._ranges[unit] if port.endswith(pointer)]

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._elements += 1
        self._depth += 1
        if self._elements > _MOST_ELEMENTS or self._depth > _MOST_DEPTH:
            raise ValueError(f"the limit is {_MOST_ELEMENTS:,} elements, {_MOST_DEPTH} deep")
        if tag == "SYSTEMINFO" and "DEVICE" in attributes:
            self.chip = chip_of(attributes["DEVICE"])
        elif tag == "MODULE":
            self._module = attributes.get("INSTANCE", "")
        elif tag == "MEMRANGE" and "MASTERBUSINTERFACE" in attributes:
            low, high = (int(attributes[end], 16) for end in ("BASEVALUE", "HIGHVALUE"))
            self._ranges[self._module].append((attributes["MASTERBUSINTERFACE"].lower(), low, high))
        elif tag == "PARAMETER" and attributes.get("NAME") in _CLOCK_PARAMETERS:
            self.clock_mhz = float(attributes["VALUE"])

    def _end(self, tag: str) -> None:
        self._depth -= 1


def _refuse_declaration(*_details: object) -> None:
    raise ValueError("it has a DTD")
