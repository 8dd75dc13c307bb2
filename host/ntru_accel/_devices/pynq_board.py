"""Target `pynq`: a Zynq board, through the PYNQ library."""

from __future__ import annotations

import contextlib
import importlib
import os
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from .._boards import Board, boards
from .._errors import DeviceError, Error, InvalidInput, MissingTool
from .._flows.manifest import Manifest, unit_names
from .._overlay import Overlay
from .board import DEFAULT_TIMEOUT, BoardTransport
from .buffers import COUNTS, POINTERS, Buffer, Unit

_CONTROL = 0x00
_AP_START = 1 << 0
_AP_IDLE = 1 << 2

_CLOCK_ROUNDING = 1.001  # PYNQ and Vivado round the crystal's frequency differently.

_AS_ROOT = "run as root, after `source /etc/profile`"


class PynqBoard(BoardTransport):
    _memory_remedy = (
        "close other notebooks and programs that hold contiguous memory (see CmaFree in "
        "/proc/meminfo), or boot with a larger cma="
    )
    _hang_remedy = "call load() to reset the FPGA"

    def __init__(self, *, timeout: float = DEFAULT_TIMEOUT) -> None:
        super().__init__(timeout)
        self._pynq = _library()
        self._device = _active_device(self._pynq)
        self._design: Any = None
        self._load_records: dict[Path, tuple[int, ...] | None] = {}

    @staticmethod
    def boards() -> Sequence[Board]:
        zynqs = [board for board in boards().values() if board.kind == "zynq"]
        this_one = os.environ.get("BOARD", "").lower()  # PYNQ's images set it.
        return [board for board in zynqs if board.name == this_one] or zynqs

    @staticmethod
    def describe() -> str:
        pynq = _library()
        return f"{_active_device(pynq).name}, pynq {pynq.__version__}"

    def _program(self, overlay: Overlay, bitstream: Path, manifest: Manifest | None) -> list[Unit]:
        handoff = bitstream.with_suffix(".hwh")
        with _reported(f"load {bitstream}"):
            self._pynq.PL.reset()  # Or PYNQ may use the addresses of an earlier .hwh.
            design = self._pynq.Overlay(str(bitstream), download=False, device=self._device)
            modules = ElementTree.parse(handoff)
            units: list[Unit] = []
            for name in unit_names(overlay):
                if name not in design.ip_dict:
                    raise InvalidInput(
                        f"{handoff} has no {name}, so it is not a build of overlay {overlay.name}"
                    )
                units.append(_Unit(self._pynq, self._device, name, design.ip_dict[name], modules))
            design.download()
            if manifest is not None:
                _limit_clock(self._pynq.Clocks, manifest.clock_mhz)
            # Through this file PYNQ tells other processes what is loaded. Reading it PYNQ's way
            # would hash the whole bitstream.
            folder = Path(self._pynq.pl_server.global_state.STATE_DIR)
            records = folder.glob("global_pl_state*.json")
            self._design, self._load_records = design, {path: _version(path) for path in records}
        return units

    def _is_still_loaded(self) -> bool:
        return self._design.is_loaded() and all(
            _version(path) == version for path, version in self._load_records.items()
        )


class _Unit(Unit):
    def __init__(
        self, pynq: Any, device: Any, name: str, description: dict[str, Any], modules: Any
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
        self._reach = {pointer: _mapped_ranges(modules, name, pointer) for pointer in POINTERS}
        self._mmio = pynq.MMIO(description["phys_addr"], description["addr_range"], device=device)

    def allocate(self, pointer: str, size: int) -> Buffer:
        try:
            # Uncached memory is many times slower to read.
            array = self._pynq.allocate((size,), np.uint8, target=self._device, cacheable=True)
        except (RuntimeError, OSError) as error:
            raise MemoryError(str(error)) from None
        first = int(array.device_address)
        last = first + size - 1
        mapped = any(low <= first and last <= high for low, high in self._reach[pointer])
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
        with _reported("flush a buffer"):
            self._array[start:stop].flush()

    def _invalidate(self, start: int, stop: int) -> None:
        with _reported("invalidate a buffer"):
            self._array[start:stop].invalidate()

    def _free(self) -> None:
        self._array.freebuffer()
        self._array = None


def _library() -> Any:
    try:
        pynq = importlib.import_module("pynq")
    except Exception as error:
        absent = isinstance(error, ModuleNotFoundError) and error.name == "pynq"
        raise MissingTool(
            f"pynq {'is not installed' if absent else f'cannot be imported ({error})'}: on a "
            "board, use PYNQ's own Python (`source /etc/profile`); without one, use target emu"
        ) from error
    if not np.__version__.startswith("1."):
        raise MissingTool(
            f"pynq cannot allocate buffers under NumPy {np.__version__}: pip install 'numpy<2'"
        )
    return pynq


def _active_device(pynq: Any) -> Any:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # The error below says the same.
            return pynq.Device.active_device
    except Exception as error:
        cause = str(error) if os.environ.get("XILINX_XRT") else "XILINX_XRT is not set"
        raise DeviceError(
            f"pynq finds no board ({cause}): on a board, {_AS_ROOT}; without one, use target emu"
        ) from error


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


@contextlib.contextmanager
def _reported(action: str) -> Iterator[None]:
    """PYNQ raises exceptions of every kind."""
    try:
        yield
    except Error:
        raise
    except Exception as error:
        remedy = f"; {_AS_ROOT}" if os.geteuid() else ""
        raise DeviceError(
            f"pynq cannot {action}: {type(error).__name__}: {error}{remedy}"
        ) from error


def _halves(offsets: dict[str, int], argument: str) -> list[int]:
    """An argument's registers, low half first. Vitis numbers them if there are two."""
    if argument in offsets:
        return [offsets[argument]]
    halves = [f"{argument}_1", f"{argument}_2"]
    return [offsets[half] for half in halves] if set(halves) <= set(offsets) else []


def _mapped_ranges(modules: Any, unit: str, pointer: str) -> list[tuple[int, int]]:
    """The first and last addresses that the block design routes from this argument's port."""
    ranges = [
        (int(each.get("BASEVALUE"), 16), int(each.get("HIGHVALUE"), 16))
        for each in modules.iterfind(f".//MODULE[@INSTANCE='{unit}']/MEMORYMAP/MEMRANGE")
        if each.get("MASTERBUSINTERFACE", "").lower().endswith(pointer)
    ]
    return ranges or [(0, (1 << 64) - 1)]


def _version(path: Path) -> tuple[int, ...] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size
