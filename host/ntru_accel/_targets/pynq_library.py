"""The PYNQ library: finding it and its board from any thread, and its record of the last load."""

from __future__ import annotations

import asyncio
import contextlib
import importlib
import os
import threading
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from .._support.errors import DeviceError, Error, MissingTool

_AS_ROOT = "run as root, after `source /etc/profile`"
_probing = threading.Lock()  # PYNQ shows other threads its list of devices while it is empty.


def library() -> Any:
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


def active_device(pynq: Any) -> Any:
    with _probing, warnings.catch_warnings(), _an_event_loop():
        warnings.simplefilter("ignore")  # The error below says the same.
        if vars(pynq.Device).get("_devices") == []:  # PYNQ never repeats a probe that failed.
            del pynq.Device._devices  # noqa: SLF001
        try:
            device = pynq.Device.active_device
        except Exception as error:
            cause = str(error) if os.environ.get("XILINX_XRT") else "XILINX_XRT is not set"
            raise DeviceError(
                f"pynq finds no board ({cause}): on a board, {_AS_ROOT}; without one, use "
                "target emu"
            ) from error
    if device.has_capability("CALLABLE"):  # PYNQ 3.0 also finds PCIe cards.
        raise DeviceError("pynq finds an Alveo card, and no Zynq: use target xrt")
    return device


@contextlib.contextmanager
def _an_event_loop() -> Iterator[None]:
    """PYNQ's probe asks for the thread's loop, though only Alveo cards would use it."""
    with contextlib.ExitStack() as undo:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", DeprecationWarning)
                asyncio.get_event_loop()
        except RuntimeError:
            asyncio.set_event_loop(undo.enter_context(contextlib.closing(asyncio.new_event_loop())))
            undo.callback(asyncio.set_event_loop, None)
        yield


@contextlib.contextmanager
def reported(action: str) -> Iterator[None]:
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


def load_records(pynq: Any) -> list[Path]:
    """The files through which PYNQ tells other processes what is loaded."""
    return list(Path(pynq.pl_server.global_state.STATE_DIR).glob("global_pl_state*.json"))


def drop_unreadable_record(pynq: Any) -> None:
    """It would make every download fail."""
    state = pynq.pl_server.global_state
    try:
        if state.global_state_file_exists():
            state.load_global_state()
    except Exception as error:  # As when PYNQ 3.0 misses the bitstream that the record names.
        warnings.warn(
            f"pynq cannot read its record of the loaded design ({type(error).__name__}), so that "
            "design is replaced without a shutdown",
            stacklevel=2,
        )
        state.clear_global_state()


@contextlib.contextmanager
def no_cached_metadata(pynq: Any) -> Iterator[None]:
    """Hide the record of the last load, with which PYNQ may use the addresses of an earlier .hwh.

    It must come back: the next download stops the loaded design's transfers through the AXI
    shutdown managers that it lists, and to cut one off can block a port until the next boot.
    """
    with contextlib.ExitStack() as undo:
        for record in load_records(pynq):
            undo.callback(_put_back, record.replace(record.with_suffix(".hidden")), record)
        pynq.PL.reset()
        yield


def _put_back(hidden: Path, record: Path) -> None:
    if record.exists():  # Another process has loaded a design meanwhile.
        hidden.unlink()
    else:
        hidden.replace(record)
