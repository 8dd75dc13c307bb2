"""Files, locks, processes and signals, alike on Linux and Windows, and in Python 3.8."""

from __future__ import annotations

import contextlib
import hashlib
import importlib
import itertools
import json
import os
import shutil
import signal
import stat
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any

from .._support.errors import BuildError

MIB = 1 << 20

_BLOCK_BYTES = 1 << 18
_POLL_SECONDS = 0.05


class Signalled(KeyboardInterrupt):
    """Its argument is the signal."""


def say(text: str) -> None:
    """A terminal that has gone away must not end a build of hours."""
    if sys.stderr is not None:
        with contextlib.suppress(OSError):
            print(text, file=sys.stderr, flush=True)


def read_text(path: Path, limit: int) -> str:
    if not path.is_file():  # A pipe would never end.
        raise BuildError(f"there is no file {path}")
    if path.stat().st_size > limit:
        raise BuildError(f"{path} is larger than the limit of {limit // MIB} MiB")
    return path.read_text(encoding="utf-8", errors="replace")


def read_part(path: Path, *, last: bool = False) -> str:
    """The first or the last MiB of a file of any length."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - MIB) if last else 0)
        return file.read(MIB).decode(errors="replace").replace("\r\n", "\n")


def read_table(path: Path) -> dict[str, Any]:
    """A JSON object of at most 1 MiB."""
    try:
        table = json.loads(read_text(path, MIB).lstrip("\ufeff"))
    except (ValueError, RecursionError) as error:
        raise BuildError(f"{path} is not JSON: {error}") from None
    if not isinstance(table, dict):
        raise BuildError(f"{path} is not a JSON object")
    return table


def write_table(path: Path, table: Mapping[str, Any]) -> None:
    with scratch_for(path) as scratch:
        scratch.write_bytes(json.dumps(table, indent=2).encode() + b"\n")
        scratch.replace(path)


@contextlib.contextmanager
def scratch_for(path: Path) -> Iterator[Path]:
    """A name beside `path` to write under first. Whatever still has it at the end is removed."""
    scratch = scratch_name(path.parent)
    try:
        yield scratch
    except OSError as error:
        raise BuildError(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        scratch.unlink(missing_ok=True)


def scratch_name(folder: Path) -> Path:
    return folder / f".ntru-accel-{os.urandom(6).hex()}"


def earlier_folder(parent: Path) -> Path:
    """A free name for a folder that keeps what is being replaced."""
    folders = (parent / f"earlier-{number}" for number in itertools.count(1))
    return next(each for each in folders if not os.path.lexists(each))


def is_write_protected(path: Path) -> bool:
    """The mode counts even for root, which is who works on a board."""
    return not (path.stat().st_mode & stat.S_IWUSR and os.access(path, os.W_OK))


def sha256_of(path: Path, prefix: bytes = b"") -> str:
    digest = hashlib.sha256(prefix)
    with path.open("rb") as file:
        while block := file.read(_BLOCK_BYTES):
            digest.update(block)
    return digest.hexdigest()


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def lock(file: IO[str], *, wait_seconds: float) -> bool:
    """False if another keeps the lock. The system holds it, so it ends with the file or process."""
    deadline = time.monotonic() + wait_seconds
    while True:
        with contextlib.suppress(BlockingIOError, PermissionError):
            _lock(file.fileno())
            return True
        if time.monotonic() >= deadline:
            return False
        time.sleep(_POLL_SECONDS)


def _lock(descriptor: int) -> None:
    try:
        fcntl = importlib.import_module("fcntl")
    except ImportError:
        msvcrt = importlib.import_module("msvcrt")
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
    else:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


def kill_with_children(process: subprocess.Popen[str]) -> None:
    """Compilers and AMD's commands only start the real programs."""
    with contextlib.suppress(OSError, subprocess.TimeoutExpired):
        if hasattr(os, "killpg"):
            os.killpg(process.pid, signal.SIGKILL)
        else:
            command = ["taskkill", "/F", "/T", "/PID", str(process.pid)]
            subprocess.run(command, capture_output=True, timeout=60)
    process.kill()
    process.wait()


@contextlib.contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """Clean up after `kill` or a hang-up as after Ctrl-C, so that no tool or scratch file stays."""

    def unwind(number: int, _frame: object) -> None:
        raise Signalled(signal.Signals(number))

    with contextlib.ExitStack() as undo:
        if threading.current_thread() is threading.main_thread():
            for name in ("SIGTERM", "SIGHUP", "SIGBREAK"):
                number = getattr(signal, name, None)
                if number and signal.getsignal(number) == signal.SIG_DFL:  # Not under nohup.
                    undo.callback(signal.signal, number, signal.signal(number, unwind))
        yield
