"""The `ntru-accel` command.

Each command's module has a `register(commands)` that adds its parsers and sets `run`, a
function of the parsed arguments. A command fails by raising; `main` tells the user.
"""

from __future__ import annotations

import argparse
import contextlib
import os
import sys
import threading
import traceback
import warnings
from collections.abc import Iterator, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any, NoReturn

from .._support.errors import BuildError, Error, InvalidInput
from .._tools.system import Signalled, unwinding_on_signals
from .console import guarded_streams, one_line, report

_FAILED = 1
_BAD_USAGE = 2
_INTERRUPTED = 130  # 128 + SIGINT, as a shell reports it
_BROKEN_PIPE = 141  # 128 + SIGPIPE

_MOST_ARGUMENTS = 1000
_LONGEST_ARGUMENT = 4096  # As for a path in Linux.
_TRACEBACK_VARIABLE = "NTRU_ACCEL_TRACEBACK"


class _UsageError(Exception):
    pass


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise _UsageError(f"{message} (see '{self.prog} --help')")


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    try:
        with guarded_streams(), _side_failures_as_warnings(), unwinding_on_signals():
            _run(sys.argv[1:] if argv is None else argv)
    except (Exception, KeyboardInterrupt) as error:
        if os.environ.get(_TRACEBACK_VARIABLE):
            raise
        text, status = _explained(error)
        report(text)
        return status
    return 0


def _run(argv: Sequence[str]) -> None:
    if len(argv) > _MOST_ARGUMENTS or any(len(each) > _LONGEST_ARGUMENT for each in argv):
        raise _UsageError(
            f"the limit is {_MOST_ARGUMENTS} arguments, of {_LONGEST_ARGUMENT} characters each"
        )
    try:
        arguments = _parser().parse_args(argv)
    except SystemExit:  # It has printed the help or the version.
        sys.stdout.flush()
        raise
    arguments.run(arguments)


def _explained(error: BaseException) -> tuple[str, int]:
    """What to tell the user, and the exit status."""
    reader_left = any(isinstance(each, BrokenPipeError) for each in (error, error.__cause__))
    match error:
        case _UsageError():
            return one_line(str(error)), _BAD_USAGE
        case Signalled():
            return f"ended by {error.args[0].name}", 128 + error.args[0]
        case KeyboardInterrupt():
            return "interrupted", _INTERRUPTED
        case InvalidInput() | Warning():
            return one_line(str(error)), _BROKEN_PIPE if reader_left else _FAILED
        case BuildError():  # It may quote a tool, whose lines and columns mean something.
            return str(error).rstrip(), _FAILED
        case Error():
            return " | ".join(filter(None, map(str.strip, str(error).splitlines()))), _FAILED
        case MemoryError():
            return "out of memory", _FAILED
        case FileNotFoundError() if not os.path.isdir(_working_folder()):
            return "the working folder no longer exists: change to another", _FAILED
        case OSError():
            place = "" if error.filename is None else f"{error.filename}: "
            text = one_line(f"{place}{error.strerror or error}")
            return text, _BROKEN_PIPE if reader_left else _FAILED
    # Nobody has checked this exception's text, so it may quote a key or a message.
    frames = traceback.extract_tb(error.__traceback__)[-1:]
    place = "".join(f" in {Path(frame.filename).name}, line {frame.lineno}" for frame in frames)
    return f"unexpected {type(error).__name__}{place}; {_TRACEBACK_VARIABLE}=1 shows more", _FAILED


def _working_folder() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:
        return ""


@contextlib.contextmanager
def _side_failures_as_warnings() -> Iterator[None]:
    """Python would print a traceback for a failure in another thread or in a finaliser."""

    def show_warning(message: Warning | str, *_place: object, **_details: object) -> None:
        report(f"warning: {message}")

    def show_failure(failure: Any) -> None:
        show_warning(_explained(failure.exc_value)[0])

    hooks = threading.excepthook, sys.unraisablehook
    threading.excepthook = sys.unraisablehook = show_failure
    try:
        with warnings.catch_warnings():
            warnings.showwarning = show_warning
            yield
    finally:
        threading.excepthook, sys.unraisablehook = hooks


def _parser() -> argparse.ArgumentParser:
    # Here, so that `main` can report Ctrl-C or a lack of memory while they load.
    from . import (
        bench,
        build,
        crypt,
        demo,
        explore,
        export,
        info,
        kem,
        keygen,
        notebooks,
        profile,
        sealing,
        selftest,
        setup,
        synth,
    )

    parser = _Parser(
        prog="ntru-accel", description="NTRU on FPGA overlays, their emulators and a NumPy model."
    )
    parser.add_argument(
        "--version", action="version", version=f"%(prog)s {metadata.version('ntru-accel')}"
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (
        demo,
        info,
        keygen,
        sealing,
        crypt,
        kem,
        synth,
        export,
        profile,
        explore,
        bench,
        setup,
        build,
        selftest,
        notebooks,
    ):
        module.register(commands)
    return parser
