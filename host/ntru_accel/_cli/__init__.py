"""The `ntru-accel` command.

Each module in `_COMMANDS` has a `register(commands)` that adds its parsers and sets `run`, a
function of the parsed arguments. A command fails by raising; `main` prints the one line.
"""

from __future__ import annotations

import argparse
import contextlib
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from importlib import metadata
from typing import NoReturn

from .._errors import Error
from . import bench, build, crypt, demo, explore, info, kem, keygen, notebooks, selftest, synth

_COMMANDS = (demo, info, keygen, crypt, kem, synth, explore, bench, build, selftest, notebooks)

_FAILED = 1
_BAD_USAGE = 2
_INTERRUPTED = 130  # 128 + SIGINT, as a shell reports it
_BROKEN_PIPE = 141  # 128 + SIGPIPE


class _UsageError(Exception):
    pass


class _Signalled(KeyboardInterrupt):
    pass


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise _UsageError(f"{message} (see '{self.prog} --help')")


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    try:
        arguments = _parser().parse_args(argv)
        with warnings.catch_warnings(), _unwinding_on_signals():
            warnings.showwarning = _show_warning
            arguments.run(arguments)
        if sys.stdout is not None:
            sys.stdout.flush()
    except _UsageError as error:
        return _fail(str(error), _BAD_USAGE)
    except Error as error:
        if isinstance(error.__cause__, BrokenPipeError):
            return _fail(str(error), _BROKEN_PIPE)
        return _fail(str(error), _FAILED)
    except _Signalled as signalled:
        return _fail(f"ended by {signalled.args[0].name}", 128 + signalled.args[0])
    except KeyboardInterrupt:
        return _fail("interrupted", _INTERRUPTED)
    except BrokenPipeError:
        _drop_unwritable_output()
        return _fail("the reader closed the output early", _BROKEN_PIPE)
    except OSError as error:
        _drop_unwritable_output()
        place = "" if error.filename is None else f"{error.filename}: "
        return _fail(f"{place}{error.strerror or error}", _FAILED)
    return 0


@contextlib.contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """Clean up after `kill` as after Ctrl-C, so that no scratch file keeps plaintext."""

    def unwind(number: int, _frame: object) -> None:
        raise _Signalled(signal.Signals(number))

    with contextlib.ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGTERM, signal.SIGHUP):
                if signal.getsignal(number) == signal.SIG_DFL:  # Not under nohup.
                    stack.callback(signal.signal, number, signal.signal(number, unwind))
        yield


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="ntru-accel", description="NTRU on FPGA overlays, their emulators and a NumPy model."
    )
    parser.add_argument(
        "--version", action="version", version=f"%(prog)s {metadata.version('ntru-accel')}"
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in _COMMANDS:
        module.register(commands)
    return parser


def _fail(message: str, status: int) -> int:
    line = " | ".join(filter(None, map(str.strip, message.splitlines())))
    print(f"ntru-accel: {line}", file=sys.stderr)
    return status


def _show_warning(message: Warning | str, *_place: object, **_details: object) -> None:
    _fail(f"warning: {message}", 0)


def _drop_unwritable_output() -> None:
    """Python flushes stdout again at exit, and would report the same failure a second time."""
    try:
        if sys.stdout is not None:
            sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
