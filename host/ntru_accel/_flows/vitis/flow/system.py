"""Files, locks and processes, alike on Linux and Windows."""

from __future__ import annotations

import contextlib
import hashlib
import importlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePath
from typing import IO, Any

MIB = 1 << 20
LOCK = ".lock"


class Failure(Exception):
    """The build cannot go on. The message says why."""


class MissingProgram(Failure):
    pass


def say(text: str) -> None:
    """A terminal that has gone away must not end a build of hours."""
    with contextlib.suppress(OSError):
        print(text, file=sys.stderr, flush=True)


def read_text(path: Path, limit: int) -> str:
    if not path.is_file():  # A pipe would never end.
        raise Failure(f"there is no file {path}")
    if path.stat().st_size > limit:
        raise Failure(f"{path} is larger than the limit of {limit // MIB} MiB")
    return path.read_text(encoding="utf-8", errors="replace")


def read_part(path: Path, *, last: bool = False, size: int = MIB) -> str:
    """The start or the end of a file of any length."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - size) if last else 0)
        return file.read(size).decode(errors="replace").replace("\r\n", "\n")


def read_table(path: Path) -> dict[str, Any]:
    """A JSON object of at most 1 MiB."""
    try:
        table = json.loads(read_text(path, MIB).lstrip("\ufeff"))
    except (ValueError, RecursionError) as error:
        raise Failure(f"{path} is not JSON: {error}") from None
    if not isinstance(table, dict):
        raise Failure(f"{path} is not a JSON object")
    return table


def write_table(path: Path, table: Mapping[str, Any]) -> None:
    with scratch_for(path) as scratch:
        scratch.write_bytes(json.dumps(table, indent=2).encode() + b"\n")
        scratch.replace(path)


@contextlib.contextmanager
def scratch_for(path: Path) -> Iterator[Path]:
    """A name beside `path` to write under first. Whatever still has it at the end is removed."""
    scratch = path.with_name(f".ntru-accel-{os.urandom(6).hex()}")
    try:
        yield scratch
    except OSError as error:
        raise Failure(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        scratch.unlink(missing_ok=True)


def sha256_of(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(MIB):
            digest.update(block)
    return digest.hexdigest()


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def mirror(source: Path, copy: Path) -> None:
    """Copy what is new or has changed."""
    if source.is_dir():
        copy.mkdir(exist_ok=True)
        for child in source.iterdir():
            if not (child.is_symlink() and child.is_dir()):
                mirror(child, copy / child.name)
    elif source.is_file() and not (copy.is_file() and _stamp(copy) == _stamp(source)):
        copy.unlink(missing_ok=True)  # The tools leave some files read-only.
        shutil.copy2(source, copy)


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def is_plain(folder: PurePath) -> bool:
    """Whether AMD's tools can work there. A drive letter will do, but not a network share."""
    return re.fullmatch(r"([A-Za-z]:)?[A-Za-z0-9_./-]+", folder.as_posix()) is not None and (
        len(folder.drive) <= len("C:")
    )


@contextlib.contextmanager
def locked(project: Path) -> Iterator[None]:
    """The operating system holds the lock, so it ends with the process."""
    with (project / LOCK).open("a") as file:
        try:
            _lock(file.fileno())
        except (BlockingIOError, PermissionError):
            raise Failure(f"another build is using {project}: wait, or use another") from None
        except (ImportError, OSError) as error:  # As on some network file systems.
            say(f"warning: cannot lock {project} ({error}): start no second build in it")
        yield


def _lock(descriptor: int) -> None:
    try:
        fcntl = importlib.import_module("fcntl")
    except ImportError:
        msvcrt = importlib.import_module("msvcrt")
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
    else:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


@contextlib.contextmanager
def started(
    command: Sequence[str], folder: Path, environment: Mapping[str, str], output: IO[bytes]
) -> Iterator[subprocess.Popen[bytes]]:
    """Start a command without a shell. If the block ends first, it and its children are killed."""
    with _hangups_as_interrupts():
        process = subprocess.Popen(
            command,
            cwd=folder,
            env={**os.environ, "PWD": str(folder), **environment},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=hasattr(os, "killpg"),
        )
        try:
            yield process
        finally:
            if process.returncode is None:
                _kill_with_children(process)


def _kill_with_children(process: subprocess.Popen[bytes]) -> None:
    """AMD's commands are scripts that start the real programs."""
    with contextlib.suppress(OSError, subprocess.TimeoutExpired):
        if hasattr(os, "killpg"):
            os.killpg(process.pid, signal.SIGKILL)
        else:
            command = ["taskkill", "/F", "/T", "/PID", str(process.pid)]
            subprocess.run(command, capture_output=True, timeout=60)
    process.kill()
    process.wait()


@contextlib.contextmanager
def _hangups_as_interrupts() -> Iterator[None]:
    """A tool would otherwise outlive a kill or a closed terminal."""
    with contextlib.ExitStack() as undo:
        if threading.current_thread() is threading.main_thread():
            for name in ("SIGTERM", "SIGHUP", "SIGBREAK"):
                number = getattr(signal, name, None)
                if number is not None and signal.getsignal(number) == signal.SIG_DFL:
                    signal.signal(number, signal.default_int_handler)
                    undo.callback(signal.signal, number, signal.SIG_DFL)
        yield
