"""Target `pynq`: a Zynq board, through the PYNQ library."""

from __future__ import annotations

import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .._flows.manifest import Manifest, unit_names
from .._hardware import Overlay
from .._hardware.boards import Board, boards
from .._support.errors import DeviceError, InvalidInput
from .board import DEFAULT_TIMEOUT, BoardTransport
from .buffers import COUNTS, POINTERS, Buffer, Unit
from .handoff import Handoff, chip_of
from .pynq_library import active_device, library, load_records, no_cached_metadata, reported

_CONTROL = 0x00
_AP_START = 1 << 0
_AP_IDLE = 1 << 2

_CLOCK_ROUNDING = 1.001  # PYNQ and Vivado round the crystal's frequency differently.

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

    def _check_build(self, bitstream: Path, manifest: Manifest | None) -> None:
        built_board = None if manifest is None else boards().get(manifest.board)
        handoff = Handoff(bitstream.with_suffix(".hwh"))
        built = chip_of(built_board.part) if built_board else handoff.chip
        this_board = _this_board()
        this = chip_of(this_board.part) if this_board else _ZYNQ_7000_CHIPS.get(_text_of(_SOC_ID))
        if built is None or this is None:
            cause = "its .hwh names no part" if this else "BOARD names no board that we know"
            warnings.warn(
                f"cannot tell whether {bitstream} is built for this chip: {cause}", stacklevel=2
            )
        elif built != this:
            remedy = (
                f"with --board {this_board.name}" if this_board else "for a board with that chip"
            )
            raise InvalidInput(
                f"{bitstream} is built for a {built_board.name if built_board else built}, and "
                f"this is a {this_board.name if this_board else this}: build it {remedy}"
            )

    def _program(self, overlay: Overlay, bitstream: Path, manifest: Manifest | None) -> list[Unit]:
        handoff = Handoff(bitstream.with_suffix(".hwh"))
        with reported(f"load {bitstream}"):
            with no_cached_metadata(self._pynq):
                design = self._pynq.Overlay(str(bitstream), download=False, device=self._device)
            units: list[Unit] = []
            for name in unit_names(overlay):
                if name not in design.ip_dict:
                    raise InvalidInput(
                        f"{bitstream.with_suffix('.hwh')} has no {name}, so it is not a build of "
                        f"overlay {overlay.name}"
                    )
                units.append(_Unit(self._pynq, self._device, name, design.ip_dict[name], handoff))
            design.download()
            if mhz := handoff.clock_mhz if manifest is None else manifest.clock_mhz:
                _limit_clock(self._pynq.Clocks, mhz)
            else:
                warnings.warn(f"cannot tell what clock {bitstream} is built for", stacklevel=2)
            self._design, self._load_records = design, self._record_versions()
        if not self._load_records:
            warnings.warn(
                "this pynq keeps no record of its loads where we look, so another process's load "
                "may go unnoticed: let no other use the FPGA",
                stacklevel=2,
            )
        return units

    def _is_still_loaded(self) -> bool:
        if not self._load_records:
            return self._design.is_loaded() and not self._record_versions()
        return self._design.is_loaded() and all(
            _version(path) == version for path, version in self._load_records.items()
        )

    def _record_versions(self) -> dict[Path, tuple[int, ...] | None]:
        """Reading a record PYNQ's way would hash the whole bitstream."""
        return {path: _version(path) for path in load_records(self._pynq)}


class _Unit(Unit):
    def __init__(
        self, pynq: Any, device: Any, name: str, description: dict[str, Any], handoff: Handoff
    ) -> None:
        self.name = name
        self._pynq, self._device = pynq, device
        offsets = {
            register: int(details["address_offset"])
            for register, details in description.get("registers", {}).items()
        }
        self._offsets = {argument: _halves(offsets, argument) for argument in POINTERS + COUNTS}
        for argument, found in self._offsets.items():
            if not found:
                raise InvalidInput(f"{name} has no register {argument}, so it is not our kernel")
        self._reach = {pointer: handoff.reach(name, pointer) for pointer in POINTERS}
        if not all(self._reach.values()):
            warnings.warn(
                f"the .hwh has no memory map for {name}, so a buffer that it cannot reach would "
                "go unnoticed",
                stacklevel=2,
            )
        self._mmio = pynq.MMIO(description["phys_addr"], description["addr_range"], device=device)

    def allocate(self, pointer: str, size: int) -> Buffer:
        try:
            # Uncached memory is many times slower to read.
            array = self._pynq.allocate((size,), np.uint8, target=self._device, cacheable=True)
        except (RuntimeError, OSError) as error:
            raise MemoryError(str(error)) from None
        first = int(array.device_address)
        last = first + size - 1
        reach = self._reach[pointer]
        mapped = not reach or any(low <= first and last <= high for low, high in reach)
        if not mapped or last >> 32 * len(self._offsets[pointer]):
            array.freebuffer()
            raise DeviceError(
                f"PYNQ placed a buffer at {first:#x}, which {self.name} cannot reach: build with "
                "64-bit addresses and all of the DDR mapped, or keep contiguous memory below 2 GiB"
            )
        return _Buffer(array)

    def start(self, buffers: Sequence[Buffer], counts: Sequence[int]) -> None:
        addresses = [buffer.address for buffer in buffers if isinstance(buffer, _Buffer)]
        for offsets, value in zip(self._offsets.values(), [*addresses, *counts], strict=True):
            for half, offset in enumerate(offsets):
                self._mmio.write(offset, int(value) >> 32 * half & 0xFFFFFFFF)
        self._mmio.write(_CONTROL, _AP_START)

    def is_idle(self) -> bool:
        # Not ap_done: a read clears it, so Ctrl-C just after one would lose it.
        return int(self._mmio.read(_CONTROL)) & (_AP_START | _AP_IDLE) == _AP_IDLE

    def close(self) -> None:
        """The registers are unmapped with their last reference."""


class _Buffer(Buffer):
    def __init__(self, array: Any) -> None:
        super().__init__(array.view(np.ndarray))
        self._array = array
        self.address = int(array.device_address)

    def _flush(self, start: int, stop: int) -> None:
        with reported("flush a buffer"):
            self._array[start:stop].flush()

    def _invalidate(self, start: int, stop: int) -> None:
        with reported("invalidate a buffer"):
            self._array[start:stop].invalidate()

    def _free(self) -> None:
        self._array.freebuffer()
        self._array = None


def _text_of(path: Path) -> str:
    try:
        return path.read_text(encoding="latin-1").strip("\0\n").lower()
    except OSError:
        return ""


def _this_board() -> Board | None:
    """PYNQ's images name it in the device tree, and a login copies that to BOARD."""
    board = boards().get(_text_of(_BOARD_NAME) or os.environ.get("BOARD", "").lower())
    return board if board is not None and board.kind == "zynq" else None


def _limit_clock(clocks: Any, mhz: float) -> None:
    """PYNQ 3 applies the .hwh's dividers to the PLL as it booted, whatever Vivado assumed.

    Every release rounds a frequency to the nearest dividers, upwards too, so ask for ever less.
    """
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Of that rounding.
        for percent in range(100, 0, -1):
            if clocks.fclk0_mhz <= mhz * _CLOCK_ROUNDING:
                return
            clocks.fclk0_mhz = mhz * percent / 100
    raise DeviceError(
        f"the FPGA's clock stays at {clocks.fclk0_mhz:g} MHz, and the design met timing only at "
        f"{mhz:g} MHz: build it with a higher --clock"
    )


def _halves(offsets: dict[str, int], argument: str) -> list[int]:
    """An argument's registers, low half first. Vitis numbers them if there are two."""
    if argument in offsets:
        return [offsets[argument]]
    halves = [f"{argument}_1", f"{argument}_2"]
    return [offsets[half] for half in halves] if set(halves) <= set(offsets) else []


def _version(path: Path) -> tuple[int, ...] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size
