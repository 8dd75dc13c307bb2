"""Devices, the scheduler that every operation passes through, and pools."""

from .device import Call, Device, at_once, backend_of, host_of
from .edge import (
    Errors,
    Output,
    checked_errors,
    checked_output,
    kept,
    key_strings,
    with_gaps,
    with_zero_rows,
)
from .opening import open
from .scheduler import Scheduler

__all__ = [
    "Call",
    "Device",
    "Errors",
    "Output",
    "Scheduler",
    "at_once",
    "backend_of",
    "checked_errors",
    "checked_output",
    "host_of",
    "kept",
    "key_strings",
    "open",
    "with_gaps",
    "with_zero_rows",
]
