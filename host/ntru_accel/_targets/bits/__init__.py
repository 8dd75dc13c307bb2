"""Target `bits`: the logic in a bitstream, behind a model of the PS7 and the board driver."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..._flows.manifest import KERNEL, Manifest, unit_names
from ..._flows.xc7 import toolchain
from ..._hardware import Overlay, calls, protocol, shipped_overlays
from ..._hardware.boards import Board, boards
from ..._hardware.shell_registers import Register, bus_bits_in, unit_address
from ..._support.errors import InvalidInput
from ..._support.wiping import secret_array
from ..._tools.programs import CXX
from .. import bitstreams
from ..board import BoardTransport, Job
from ..buffers import Buffer, Pool, Unit
from ..shell_unit import ShellUnit
from ..simulator import checked_stalls
from ..zynq import HP_PORTS
from .chip import Chip
from .identity import overlay_identified
from .program import Program, program_of

_FIRST_BUFFER = 0x1000_0000
_GAP_BYTES = 4096  # So that running past one buffer does not end in the next.
_CLOCKS_BETWEEN_POLLS = 128
_SLOWDOWN, _LATENCY_CLOCKS = 8, 2000  # Allowed to a call, on top of its stalls.


class BitsSimulator(BoardTransport):
    origin = "bits"
    counts_cycles = True
    _memory_remedy = "close other programs"
    _hang_remedy = "call load() to start the simulation again"

    def __init__(self, *, stalls: float = 0.0, seed: int = 0) -> None:
        super().__init__()
        self._stalls, self._seed = checked_stalls(stalls, seed)

    @staticmethod
    def boards() -> Sequence[Board]:
        return [board for board in boards().values() if board.family == "xc7"]

    @staticmethod
    def describe() -> str:
        CXX.version()
        toolchain.installed()
        return "a bitstream's logic, simulated"

    def overlay_in(self, bitstream: Path) -> Overlay:
        """Without a manifest, the design is asked."""
        bitstream = bitstreams.plain(bitstream)
        if (manifest := self._manifest_of(bitstream)) is not None:
            return manifest.design()
        asked = BitsSimulator()
        try:
            overlay = asked._identify(bitstream)
        finally:
            asked.close()
        return next((each for each in shipped_overlays().values() if each == overlay), overlay)

    def _identify(self, bitstream: Path) -> Overlay:
        self._configure(bitstream, None)
        addresses = map(unit_address, range(len(HP_PORTS)))
        widths = [bus_bits_in(self._chip.read(at + Register.SIGNATURE)) for at in addresses]
        if not widths[0]:
            raise InvalidInput(f"{bitstream} holds no AXI shell of ntru-accel's")
        self._pool = Pool([self._unit(KERNEL, unit_address(0))])
        (reply,) = self.exchange([calls.identify_call(widths[0] // protocol.SLOT_BITS)])
        return overlay_identified(bitstream.stem, reply.results, widths.count(widths[0]))

    def _manifest_of(self, bitstream: Path) -> Manifest | None:
        return bitstreams.manifest_of(bitstream, self.boards(), alone=True)

    def _check_build(self, bitstream: Path, manifest: Manifest | None) -> None:
        Chip(self._program_in(bitstream, manifest))  # Whatever fails, the old overlay stays.

    def _program(self, overlay: Overlay, bitstream: Path, manifest: Manifest | None) -> list[Unit]:
        self._configure(bitstream, manifest)
        self.clock_mhz = None if manifest is None else manifest.clock_mhz
        addresses = bitstreams.unit_addresses(overlay, manifest)
        return list(map(self._unit, unit_names(overlay), addresses))

    def _is_still_loaded(self) -> bool:
        return True

    def _wait(self, job: Job) -> str | None:
        """The deadline is in clocks, so that a slow host cannot miss it."""
        beats = (job.command_words + job.result_words) * job.word_bytes // 8
        limit = int((_SLOWDOWN * (job.clock_bound + beats) + _LATENCY_CLOCKS) / (1 - self._stalls))
        for _ in range(0, limit, _CLOCKS_BETWEEN_POLLS):
            self._chip.run(_CLOCKS_BETWEEN_POLLS)
            if job.unit.is_idle():
                return None
        return f"{limit:,} clocks"

    def _program_in(self, bitstream: Path, manifest: Manifest | None) -> Program:
        part = bitstreams.part_built_for(bitstream, manifest)
        return program_of(bitstreams.checked_bits(bitstream, part), bitstream.name, part)

    def _configure(self, bitstream: Path, manifest: Manifest | None) -> None:
        self._chip = Chip(self._program_in(bitstream, manifest), self._stalls, self._seed)

    def _unit(self, name: str, address: int) -> Unit:
        unit = ShellUnit(name, _Window(self._chip, address), functools.partial(_Buffer, self._chip))
        unit.check_present()
        return unit


@dataclass(frozen=True)
class _Window:
    chip: Chip
    base: int

    def read(self, offset: int) -> int:
        return self.chip.read(self.base + offset)

    def write(self, offset: int, word: int) -> None:
        self.chip.write(self.base + offset, word)


class _Buffer(Buffer):
    """With a copy in the processor's cache, as on a board."""

    def __init__(self, chip: Chip, size: int) -> None:
        super().__init__(secret_array(size, np.uint8))
        self._chip, self._ddr = chip, secret_array(size, np.uint8)
        self.address = _FIRST_BUFFER
        for address, memory in sorted(chip.buffers.items()):
            if self.address + size + _GAP_BYTES > address:
                self.address = address + len(memory) + _GAP_BYTES
        chip.map(self.address, self._ddr)

    def _flush(self, start: int, stop: int) -> None:
        self._ddr[start:stop] = self._memory[start:stop]

    def _invalidate(self, start: int, stop: int) -> None:
        self._memory[start:stop] = self._ddr[start:stop]

    def _free(self) -> None:
        self._chip.unmap(self.address)
