"""Runs AMD's tools on a project and checks what they report.

Every project carries a copy of this package, so it uses only the standard library of Python 3.8.
"""

from .runner import LOGS, WORK, Failure, MissingProgram, locked
from .steps import SETTINGS, build

__all__ = ["LOGS", "SETTINGS", "WORK", "Failure", "MissingProgram", "build", "locked"]
