"""Runs AMD's tools on a project and checks what they report.

Every project carries a copy of this package, so it uses only the standard library of Python 3.8,
on Linux and on Windows.
"""

from .results import check_replaceable
from .runner import LOGS, WORK
from .steps import SETTINGS, build, read_settings
from .system import LOCK, Failure, MissingProgram, locked

__all__ = [
    "LOCK",
    "LOGS",
    "SETTINGS",
    "WORK",
    "Failure",
    "MissingProgram",
    "build",
    "check_replaceable",
    "locked",
    "read_settings",
]
