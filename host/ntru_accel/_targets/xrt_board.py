"""Target `xrt`: an Alveo card or Vitis's hardware emulation, through XRT's C interface."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
import subprocess
import sys
from collections.abc import Sequence
from ctypes import c_char_p, c_int, c_size_t, c_uint, c_uint64, c_void_p
from pathlib import Path
from typing import Any

import numpy as np

from .._flows.manifest import KERNEL, Manifest, unit_names
from .._hardware import Overlay
from .._hardware.boards import Board, boards
from .._support.errors import DeviceError, InvalidInput, MissingTool
from . import alveo_cards
from .board import DEFAULT_TIMEOUT, BoardTransport
from .buffers import POINTERS, Buffer, Unit

_LIBRARY = "libxrt_coreutil.so.2"
_SETUP = "source /opt/xilinx/xrt/setup.sh"
_EMULATION_TIMEOUT = 3600.0  # The RTL simulator makes some thousand clocks a second.

_TO_DEVICE, _FROM_DEVICE = 0, 1
# enum ert_cmd_state. Any other state is a failure.
_COMPLETED = 4
_UNDER_WAY = {1, 2, 3, 7}  # New, queued, running and submitted.

# The result, then the arguments. A failure gives a null handle or a negative number.
_FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "xrtDeviceOpen": (c_void_p, c_uint),
    "xrtDeviceClose": (c_int, c_void_p),
    "xrtDeviceLoadXclbinFile": (c_int, c_void_p, c_char_p),
    "xrtDeviceGetXclbinUUID": (c_int, c_void_p, c_char_p),
    "xrtPLKernelOpen": (c_void_p, c_void_p, c_char_p, c_char_p),
    "xrtPLKernelOpenExclusive": (c_void_p, c_void_p, c_char_p, c_char_p),
    "xrtKernelArgGroupId": (c_int, c_void_p, c_int),
    "xrtKernelClose": (c_int, c_void_p),
    "xrtBOAlloc": (c_void_p, c_void_p, c_size_t, c_uint64, c_uint),
    "xrtBOMap": (c_void_p, c_void_p),
    "xrtBOSync": (c_int, c_void_p, c_int, c_size_t, c_size_t),
    "xrtBOFree": (c_int, c_void_p),
    "xrtRunOpen": (c_void_p, c_void_p),
    "xrtRunSetArg": (c_int, c_void_p, c_int),  # The value follows as a variadic argument.
    "xrtRunStart": (c_int, c_void_p),
    "xrtRunState": (c_int, c_void_p),
    "xrtRunClose": (c_int, c_void_p),
}


class _CallFailed(DeviceError):
    def __init__(self, function: str, code: int) -> None:
        reason = os.strerror(abs(code)) if code else "see XRT's message on standard error"
        super().__init__(f"{function} failed: {reason}")


class XrtBoard(BoardTransport):
    _memory_remedy = "close other programs that hold the card's memory"
    _hang_remedy = (
        "call load() again; if that fails too, end this process and reset the card with "
        "`xbutil reset --device BDF`, with the BDF that `xbutil examine` lists (later releases "
        "call that tool xrt-smi)"
    )

    def __init__(self, *, card: int = 0, timeout: float | None = None) -> None:
        default = _EMULATION_TIMEOUT if emulation_mode() else DEFAULT_TIMEOUT
        super().__init__(default if timeout is None else timeout)
        if type(card) is not int or not 0 <= card < 1 << 16:
            raise InvalidInput(f"card must be an index from 0, not {card!r}")
        try:
            self._device = _library().xrtDeviceOpen(card)
        except _CallFailed as error:
            raise DeviceError(
                f"XRT cannot open card {card} ({error}): see that `xbutil examine` lists it; "
                "without a card, use target emu"
            ) from None
        self._uuid = b""
        if emulation_mode():
            self.origin = "vitis"

    @staticmethod
    def boards() -> Sequence[Board]:
        return [board for board in boards().values() if board.kind == "alveo"]

    @staticmethod
    def describe() -> str:
        _library()
        if emulation_mode():
            return f"no card but emulation, since XCL_EMULATION_MODE is {emulation_mode()}"
        cards = [" ".join(card).strip() for card in alveo_cards.cards().items()]
        if not cards:
            raise DeviceError("XRT is installed, but its driver has no card: see `xbutil examine`")
        return ", ".join(cards)

    def close(self) -> None:
        try:
            super().close()
        finally:
            if not self._abandoned:
                _library().xrtDeviceClose(self._device)

    def _check_build(self, bitstream: Path, manifest: Manifest | None) -> None:
        if manifest is not None and manifest.mode != (emulation_mode() or "hw"):
            remedy = "unset XCL_EMULATION_MODE"
            if manifest.mode != "hw":
                remedy = f"export XCL_EMULATION_MODE={manifest.mode}"
            raise InvalidInput(f"{bitstream} is built for {manifest.mode}: {remedy}, and restart")
        if not emulation_mode():
            alveo_cards.check_card(bitstream, _model_built_for(bitstream, manifest))

    def _program(self, overlay: Overlay, bitstream: Path, manifest: Manifest | None) -> list[Unit]:
        try:
            _library().xrtDeviceLoadXclbinFile(self._device, os.fsencode(bitstream))
        except _CallFailed as error:
            remedy = alveo_cards.shell_advice(_model_built_for(bitstream, manifest)) + (
                "close any other device object or process that is using the card, and see that "
                "the card runs the deployment platform of the build's version"
            )
            if self._abandoned:
                remedy = f"a call that never finished holds the card; {self._hang_remedy}"
            raise DeviceError(f"XRT cannot load {bitstream} ({error}): {remedy}") from None
        self._uuid = self._loaded_uuid()

        # XRT starts one user's call on a shared unit before another's has ended.
        shared = manifest is not None and manifest.overlapping_calls
        units: list[Unit] = []
        with contextlib.ExitStack() as undo:
            for name in unit_names(overlay):
                try:
                    units.append(_Unit(self._device, self._uuid, name, shared))
                except _CallFailed as error:
                    raise DeviceError(
                        f"XRT cannot open {name} ({error}): is {bitstream} a build of overlay "
                        f"{overlay.name}, and is no other process using it? Only builds whose "
                        "manifest allows overlapping_calls can be shared"
                    ) from None
                undo.callback(units[-1].close)
            undo.pop_all()
        return units

    def _is_still_loaded(self) -> bool:
        return self._loaded_uuid() == self._uuid

    def _loaded_uuid(self) -> bytes:
        uuid = ctypes.create_string_buffer(16)
        _library().xrtDeviceGetXclbinUUID(self._device, uuid)
        return uuid.raw


class _Unit(Unit):
    def __init__(self, device: int, uuid: bytes, name: str, shared: bool) -> None:
        self.name = name
        self._device = device
        # One handle for each unit: only then does XRT name that unit's own bank.
        open_kernel = _library().xrtPLKernelOpen if shared else _library().xrtPLKernelOpenExclusive
        self._kernel = open_kernel(device, uuid, f"{KERNEL}:{{{name}}}".encode())
        try:
            self._banks = {
                pointer: _library().xrtKernelArgGroupId(self._kernel, index)
                for index, pointer in enumerate(POINTERS)
            }
            self._run = _library().xrtRunOpen(self._kernel)
        except BaseException:
            _library().xrtKernelClose(self._kernel)
            raise

    def allocate(self, pointer: str, size: int) -> Buffer:
        try:
            handle = _library().xrtBOAlloc(self._device, size, 0, self._banks[pointer])
        except _CallFailed as error:
            raise MemoryError(str(error)) from None
        return _Buffer(handle, size)

    def start(self, buffers: Sequence[Buffer], counts: Sequence[int]) -> None:
        handles = [c_void_p(buffer.handle) for buffer in buffers if isinstance(buffer, _Buffer)]
        for index, value in enumerate([*handles, *map(c_uint, counts)]):
            _library().xrtRunSetArg(self._run, index, value)
        _library().xrtRunStart(self._run)

    def is_idle(self) -> bool:
        state: int = _library().xrtRunState(self._run)
        if state != _COMPLETED and state not in _UNDER_WAY:
            raise DeviceError(f"XRT ended a call of {self.name} in state {state}")
        return state == _COMPLETED

    def close(self) -> None:
        _library().xrtRunClose(self._run)
        _library().xrtKernelClose(self._kernel)


class _Buffer(Buffer):
    def __init__(self, handle: int, size: int) -> None:
        self.handle = handle
        mapping = (ctypes.c_uint8 * size).from_address(_library().xrtBOMap(handle))
        super().__init__(np.ctypeslib.as_array(mapping))

    def _flush(self, start: int, stop: int) -> None:
        _library().xrtBOSync(self.handle, _TO_DEVICE, stop - start, start)

    def _invalidate(self, start: int, stop: int) -> None:
        _library().xrtBOSync(self.handle, _FROM_DEVICE, stop - start, start)

    def _free(self) -> None:
        _library().xrtBOFree(self.handle)


def _model_built_for(xclbin: Path, manifest: Manifest | None) -> str | None:
    return alveo_cards.model_built_for(xclbin, None if manifest is None else manifest.board)


def emulation_mode() -> str | None:
    return os.environ.get("XCL_EMULATION_MODE") or None


@functools.cache
def _library() -> ctypes.CDLL:
    root = os.environ.get("XILINX_XRT")
    own = Path(root or "/opt/xilinx/xrt", "lib", _LIBRARY)
    path = str(own) if os.path.exists(own) else _LIBRARY
    remedy = f"`{_SETUP}`; without a card, use target emu"
    try:
        library = ctypes.CDLL(path, use_errno=True)
        for name, (result, *arguments) in _FUNCTIONS.items():
            function = getattr(library, name)
            function.restype, function.argtypes, function.errcheck = result, arguments, _checked
    except (OSError, AttributeError) as error:
        raise MissingTool(f"XRT cannot be loaded ({error}): install it and {remedy}") from None

    # XRT aborts the whole process if it cannot find its back end.
    back_end = own.with_name(f"libxrt_{(emulation_mode() or 'core').replace('_', '')}.so.2")
    if not (root and os.path.exists(back_end)) and not _survives_opening(path):
        cause = f"there is no {back_end}" if root else "XILINX_XRT is not set"
        raise MissingTool(f"XRT cannot start, since {cause}: {remedy}")
    return library


def _survives_opening(library: str) -> bool:
    """Try it in a child, since distributions lay XRT out in ways of their own."""
    trial = (
        "import ctypes, os, resource, sys; resource.setrlimit(resource.RLIMIT_CORE, (0, 0));"
        "ctypes.CDLL(sys.argv[1]).xrtDeviceOpen(0); os._exit(0)"
    )
    try:
        command = [sys.executable, "-I", "-S", "-c", trial, library]
        return subprocess.run(command, capture_output=True, timeout=60).returncode == 0
    except (OSError, subprocess.TimeoutExpired):
        return False


def _checked(result: Any, function: Any, arguments: object) -> Any:
    code = ctypes.set_errno(0)
    if result is None or (function.restype is c_int and result < 0):
        raise _CallFailed(function.__name__, code)
    return result
