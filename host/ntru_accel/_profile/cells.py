"""Yosys's mapped cells, dealt out to the stages.

Synthesis flattens the design, so that constants and unused bits pass between stages. Only registers
and memories keep their stage's name. But every FIFO's outputs are registers, so no logic spans two
stages, and a cell belongs with the register or memory that it feeds.
"""

from __future__ import annotations

import gzip
import json
import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterator

from .._flows import synthesis, verilog
from .._flows.emulator import Netlist
from .._flows.yosys_script import TIMING
from .._hardware import Overlay
from .._hardware.boards import Area
from .._tools.programs import YOSYS
from .pace import BUS

_FIFO_REGISTERS = ("room", "filled", "read_data", "write_at", "read_at")
_LOGIC = ("LUT", "INV", "CARRY", "MUXF")


class Cells:
    """Of one compute unit. An instance is the Verilog's name for a stage or a FIFO."""

    def __init__(self, overlay: Overlay, family: str) -> None:
        YOSYS.command()  # Before the lowering spends any time.
        self.files = verilog.build(overlay)
        self.netlist = verilog.netlist(overlay)
        notice = f"synthesising {overlay.name}, which can take minutes the first time"
        folder = synthesis.run_yosys(self.files, family, keep_netlist=True, notice=notice)
        self.timing = (folder / TIMING).read_text() if (folder / TIMING).exists() else None
        mapped = json.loads(gzip.decompress((folder / synthesis.NETLIST).read_bytes()))
        self.cells: dict[str, Netlist] = mapped["cells"]
        self.stages = {stage["instance"]: stage for stage in self.netlist["stages"]}
        self.fifos = {channel["instance"]: channel for channel in self.netlist["channels"]}

        self._signals: dict[int, list[tuple[str, str]]] = defaultdict(list)
        for name, wire in mapped["netnames"].items():
            instance, _, signal = name.rpartition(".")
            if instance in self.stages or instance in self.fifos:
                for net in wire["bits"]:
                    self._signals[net].append((instance, signal))
        self.instances = self._deal()

    def areas(self) -> dict[str, Area]:
        """By stage, with the FIFOs that it writes. The bus has the rest."""
        owners = {instance: stage["name"] for instance, stage in self.stages.items()}
        owners |= {instance: fifo["writer"] or BUS for instance, fifo in self.fifos.items()}
        counts: dict[str, Counter[str]] = {name: Counter() for name in owners.values()}
        for name, cell in self.cells.items():
            counts[owners.get(self.instances.get(name), BUS)][cell["type"]] += 1
        return {name: synthesis.area_of(types) for name, types in counts.items()}

    def nets(self, cell: str, direction: str) -> Iterator[int]:
        directions = self.cells[cell].get("port_directions", {})
        for port, nets in self.cells[cell]["connections"].items():
            if directions.get(port) == direction:
                yield from (net for net in nets if isinstance(net, int))  # Constants are text.

    def signals(self, net: int) -> list[tuple[str, str]]:
        """Each instance that sees the net, with its name there."""
        return self._signals.get(net, [])

    def is_logic(self, cell: str) -> bool:
        return bool(self.cells[cell]["type"].startswith(_LOGIC))

    def storage(self, cell: str) -> tuple[str, str] | None:
        """The instance and the name of the memory or register that the cell is a part of."""
        if self.is_logic(cell):
            return None
        instance, _, memory = re.sub(r"(\.\d+)+$", "", cell).rpartition(".")
        if instance in self.stages or instance in self.fifos:
            return instance, memory
        for net in self.nets(cell, "output"):
            for instance, signal in self.signals(net):
                if signal in _FIFO_REGISTERS if instance in self.fifos else signal.endswith("_q"):
                    return instance, signal
        return None

    def _deal(self) -> dict[str, str]:
        drivers = {net: cell for cell in self.cells for net in self.nets(cell, "output")}
        instances = {cell: place[0] for cell in self.cells if (place := self.storage(cell))}
        # Stages choose first: what also decides a read is the reader's, and not the FIFO's.
        for takers in (self.stages, self.fifos):
            waiting = deque(cell for cell, instance in instances.items() if instance in takers)
            while waiting:
                cell = waiting.popleft()
                for driver in map(drivers.get, self.nets(cell, "input")):
                    if driver is not None and driver not in instances:
                        instances[driver] = instances[cell]
                        waiting.append(driver)
        return instances
