"""How fast a board really runs a build: ever faster clocks, until something goes wrong."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any, NamedTuple

from .._runtime.device import Device, backend_of
from .._support.errors import DeviceError, InvalidInput
from .._targets.driver import OverlayBackend
from .._targets.pynq_board import PynqBoard
from .._workloads import Sample

BATCH = 256  # So that a call lasts far longer than it takes to change the clock.


class Step(NamedTuple):
    """These fields are keys of the JSON."""

    clock_mhz: float
    passed: bool
    failure: str | None


def board_of(device: Device) -> PynqBoard:
    backend = backend_of(device)
    board = backend.transport if isinstance(backend, OverlayBackend) else None
    if not isinstance(board, PynqBoard) or not board.counts_cycles:
        raise InvalidInput(
            "--step-clock needs target pynq, and a build of --flow open or vivado, whose shell "
            "can be reset after a hang"
        )
    return board


def step_clock(device: Device, samples: list[Sample[Any]]) -> Iterator[Step]:
    """Stop at the first clock that fails. The build is then loaded afresh, and checked."""
    board = board_of(device)
    os.sync()  # A design that is run too fast might write anywhere in memory.
    for mhz in board.faster_clocks():
        failure = None
        try:
            with board.overclocked(mhz):
                for each in samples:
                    each.check(device)
        except DeviceError as error:
            failure = str(error)
        yield Step(mhz, failure is None, failure)
        if failure is not None:
            break
    device.load()
    samples[0].check(device)
