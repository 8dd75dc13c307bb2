"""Target `pynq`: a Zynq board, through the PYNQ library."""

from __future__ import annotations

import contextlib
import os
import platform
import time
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from .._flows.manifest import Manifest, unit_names
from .._hardware import Overlay
from .._hardware.boards import Board, boards, chip_of
from .._hardware.shell_registers import UNIT_SPAN
from .._support.errors import InvalidInput
from . import bitstreams, zynq
from .board import DEFAULT_TIMEOUT, BoardTransport, Job
from .buffers import Unit
from .handoff import Handoff
from .pynq_library import (
    active_device,
    drop_unreadable_record,
    library,
    load_records,
    no_cached_metadata,
    reported,
)
from .pynq_units import Memory, VitisUnit
from .shell_unit import ShellUnit

_CRAWL_MHZ = 5  # Raising the clock takes Python milliseconds, in which a call must not get far.

_BOARD_NAME = Path("/proc/device-tree/chosen/pynq_board")
_SOC_ID = Path("/sys/devices/soc0/soc_id")  # On a Zynq-7000, the device field of its IDCODE.
_ZYNQ_7000_CHIPS = {"0x2": "xc7z010", "0x7": "xc7z020", "0xc": "xc7z030", "0x11": "xc7z045"}


class PynqBoard(BoardTransport):
    _memory_remedy = (
        "close other notebooks and programs that hold contiguous memory (see CmaFree in "
        "/proc/meminfo), or boot with a larger cma="
    )
    _hang_remedy = "call load() to reset the FPGA"

    def __init__(self, *, timeout: float = DEFAULT_TIMEOUT) -> None:
        super().__init__(timeout)
        self._pynq = library()
        self._device = active_device(self._pynq)
        self._clock = zynq.FabricClock(self._pynq)
        self._trial_mhz: float | None = None
        self._design: Any = None
        self._load_records: dict[Path, tuple[int, ...] | None] = {}

    @staticmethod
    def boards() -> Sequence[Board]:
        this_one = _this_board()
        return [this_one] if this_one else [b for b in boards().values() if b.kind == "zynq"]

    @staticmethod
    def describe() -> str:
        pynq = library()
        return f"{active_device(pynq).name}, pynq {pynq.__version__}"

    def faster_clocks(self) -> list[float]:
        """What `overclocked` can take, up to twice the present clock."""
        with reported("set the clock"):
            return self._clock.steps_up(2 * self._clock.mhz)

    @contextlib.contextmanager
    def overclocked(self, mhz: float) -> Iterator[None]:
        """Calls run at `mhz`, and every register is still read and written at the safe clock.

        A shell that is run too fast may leave an access unanswered, which hangs the processor.
        """
        self._trial_mhz = mhz
        try:
            yield
        finally:
            self._restore_clock()
            self._trial_mhz = None

    def _start(self, job: Job) -> None:
        if self._trial_mhz is None:
            super()._start(job)
            return
        self._clock.set(_CRAWL_MHZ)
        super()._start(job)
        self._clock.set(self._trial_mhz)
        time.sleep(job.clock_bound / (self._trial_mhz * 1e6))
        self._restore_clock()

    def _unwind(self) -> None:
        self._restore_clock()  # Ctrl-C may have come while it was raised.
        super()._unwind()

    def _restore_clock(self) -> None:
        if self._trial_mhz is not None and self.clock_mhz is not None:
            self._clock.set(self.clock_mhz)

    def _check_build(self, bitstream: Path, manifest: Manifest | None) -> None:
        if manifest is not None and manifest.flow == "open":
            part = bitstreams.part_built_for(bitstream, manifest)
            _check_chip(bitstream, manifest.board, chip_of(part))
            bitstreams.checked_bits(bitstream, part)
        else:
            handoff = Handoff(bitstream.with_suffix(".hwh"))
            if manifest is not None and (known := manifest.built_part()):
                _check_chip(bitstream, manifest.board, chip_of(known))
            else:
                _check_chip(bitstream, None, handoff.chip)
        if manifest is not None:
            _check_addresses(bitstream, manifest)

    def _program(self, overlay: Overlay, bitstream: Path, manifest: Manifest | None) -> list[Unit]:
        units: Sequence[Unit]
        with reported(f"load {bitstream}"):
            drop_unreadable_record(self._pynq)
            if manifest is not None and manifest.flow == "open":
                # With no .hwh, PYNQ describes the DDR by itself, and leaves the clock as it is.
                design = self._pynq.Bitstream(str(bitstream), device=self._device)
                units = self._shell_units(overlay, manifest, None)
                mhz: float | None = manifest.clock_mhz
                self._clock.set(manifest.clock_mhz)
            else:
                handoff = Handoff(bitstream.with_suffix(".hwh"))
                with no_cached_metadata(self._pynq):
                    design = self._pynq.Overlay(str(bitstream), download=False, device=self._device)
                if manifest is not None and manifest.flow == "vivado":
                    units = self._shell_units(overlay, manifest, handoff)
                else:
                    units = self._vitis_units(overlay, bitstream, design, handoff)
                mhz = handoff.clock_mhz if manifest is None else manifest.clock_mhz
            design.download()
            # PYNQ 3 applies a .hwh's dividers to the PLL as it booted, whatever Vivado assumed.
            if mhz:
                self._clock.limit(mhz)
            else:
                warnings.warn(f"cannot tell what clock {bitstream} is built for", stacklevel=2)
            self.clock_mhz = self._clock.mhz
            zynq.widen_ports(self._pynq, self._device, _hp_ports(manifest))
            self._design, self._load_records = design, self._record_versions()
            shells = [unit for unit in units if isinstance(unit, ShellUnit)]
            for unit in shells:
                unit.check_present()
            self.counts_cycles = bool(shells)
        if not self._load_records:
            warnings.warn(
                "this pynq keeps no record of its loads where we look, so another process's load "
                "may go unnoticed: let no other use the FPGA",
                stacklevel=2,
            )
        return list(units)

    def _shell_units(
        self, overlay: Overlay, manifest: Manifest, handoff: Handoff | None
    ) -> list[Unit]:
        units: list[Unit] = []
        addresses = bitstreams.unit_addresses(overlay, manifest)
        for name, address in zip(unit_names(overlay), addresses, strict=True):
            ranges = [zynq.HP_REACH] if handoff is None else handoff.reach(name, "m_axi")
            memory = Memory(self._pynq, self._device, name, ranges, 64)
            registers = self._pynq.MMIO(address, UNIT_SPAN, device=self._device)
            units.append(ShellUnit(name, registers, memory.allocate))
        return units

    def _vitis_units(
        self, overlay: Overlay, bitstream: Path, design: Any, handoff: Handoff
    ) -> list[Unit]:
        units: list[Unit] = []
        for name in unit_names(overlay):
            if name not in design.ip_dict:
                raise InvalidInput(
                    f"{bitstream.with_suffix('.hwh')} has no {name}, so it is not a build of "
                    f"overlay {overlay.name}"
                )
            units.append(VitisUnit(self._pynq, self._device, name, design.ip_dict[name], handoff))
        return units

    def _is_still_loaded(self) -> bool:
        if self._design.timestamp != self._device.timestamp:  # As `pynq.Overlay.is_loaded`.
            return False
        if not self._load_records:
            return not self._record_versions()
        return all(_version(path) == version for path, version in self._load_records.items())

    def _record_versions(self) -> dict[Path, tuple[int, ...] | None]:
        """Reading a record PYNQ's way would hash the whole bitstream."""
        return {path: _version(path) for path in load_records(self._pynq)}


def _check_chip(bitstream: Path, built_board: str | None, built: str | None) -> None:
    this_board = _this_board()
    this = chip_of(this_board.part) if this_board else _ZYNQ_7000_CHIPS.get(_text_of(_SOC_ID))
    if this is None and platform.machine() == "aarch64" and (built or "").startswith("xc7"):
        this = "64-bit Zynq"
    if built is None or this is None:
        cause = "its .hwh names no part" if this else "BOARD names no board that we know"
        warnings.warn(
            f"cannot tell whether {bitstream} is built for this chip: {cause}", stacklevel=2
        )
    elif built != this:
        remedy = f"with --board {this_board.name}" if this_board else "for a board with that chip"
        raise InvalidInput(
            f"{bitstream} is built for a {built_board or built}, and "
            f"this is a {this_board.name if this_board else this}: build it {remedy}"
        )


def _check_addresses(bitstream: Path, manifest: Manifest) -> None:
    """No checksum covers a manifest, and these numbers become writes to physical memory."""
    overlay = manifest.design()
    addresses, ports = bitstreams.unit_addresses(overlay, manifest), _hp_ports(manifest)
    is_sound = set(ports) <= set(zynq.HP_PORTS)
    if manifest.flow != "vitis":
        is_sound &= len(set(addresses)) == len(addresses) == overlay.compute_units
    if ports and manifest.flow != "vitis":
        is_sound &= all(at in zynq.GP_ADDRESSES and at % UNIT_SPAN == 0 for at in addresses)
    if not is_sound:
        raise InvalidInput(
            f"manifest {bitstream.with_suffix('.json')} has no valid unit_addresses and ports: "
            "copy it from the build again"
        )


def _hp_ports(manifest: Manifest | None) -> Sequence[str]:
    """Those that a build for a Zynq-7000 uses. On an UltraScale+, PYNQ sets the widths."""
    if manifest is None or not (manifest.built_part() or "").startswith("xc7"):
        return ()
    return manifest.ports or boards()["pynq-z2"].ports[: manifest.design().compute_units]


def _text_of(path: Path) -> str:
    try:
        return path.read_text(encoding="latin-1").strip("\0\n").lower()
    except OSError:
        return ""


def _this_board() -> Board | None:
    """PYNQ's images name it in the device tree, and a login copies that to BOARD."""
    name = _text_of(_BOARD_NAME) or os.environ.get("BOARD", "").lower()
    board = boards().get("ultra96-v2" if name == "ultra96" else name)  # V1 has the same chip.
    return board if board is not None and board.kind == "zynq" else None


def _version(path: Path) -> tuple[int, ...] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size
