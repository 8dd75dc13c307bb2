"""Devices, the scheduler that every operation passes through, and pools."""

from .device import Call, Device, backend_of, host_of
from .opening import open
from .scheduler import Scheduler

__all__ = ["Call", "Device", "Scheduler", "backend_of", "host_of", "open"]
