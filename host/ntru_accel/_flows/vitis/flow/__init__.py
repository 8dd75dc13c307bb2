"""Runs AMD's tools on a project and checks what they report.

Every project carries a copy of this package and of the few modules of ours that it imports, so it
uses only the standard library of Python 3.8, on Linux and on Windows.
"""

from .results import SUFFIXES, check_replaceable
from .steps import SETTINGS, build, read_settings

__all__ = ["SETTINGS", "SUFFIXES", "build", "check_replaceable", "read_settings"]
