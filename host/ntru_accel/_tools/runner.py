"""The one way in which an outside program is run: with a log, a deadline and signs of life.

`execute` runs one step. A `Runner` keeps a record of the steps in a folder, so that a long flow
goes on where it stopped. Every Vitis project carries a copy of this module and of `system`, so they
use only the standard library of Python 3.8, on Linux and on Windows.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import IO, Any

from .._support.errors import BuildError, MissingTool
from . import system
from .system import say

WORK, LOGS, LOCK = "work", "logs", ".lock"

_RECORD = "finished-steps.json"
_HOUR = 3600
_FIRST_NEWS_SECONDS, _LONGEST_SILENCE_SECONDS = 10.0, 60.0
_QUOTED_ERRORS, _QUOTED_AT_EACH_END = 5, 30
_QUOTED_CHARACTERS, _NEWS_CHARACTERS = 1000, 300


@dataclass(frozen=True)
class Step:
    name: str
    command: Sequence[str]
    environment: Mapping[str, str] = field(default_factory=dict)
    deadline: float = 24 * _HOUR
    """In seconds."""
    remedy: str = ""
    """What to do if it fails. The fields below are for a `Runner`."""
    release: str = ""
    """Of the tool. No other release's work counts as finished."""
    inputs: Sequence[str] = ()
    """The project's files that it reads."""
    after: Sequence[Step] = ()
    """The steps whose work it reads. When one of them runs again, so does this."""
    outputs: Sequence[str] = ()
    """A pattern for each file that it must leave in the work folder."""
    reports: Sequence[str] = ()
    """The same for files that it may omit. NAME.log is a copy of its log."""
    clears: Sequence[str] = ()
    """The files and folders there that are its own. They go before it runs, and no others do."""
    check: Callable[[], str | None] = lambda: None
    """Says why the step has failed, even though its command has not."""


def execute(
    step: Step, title: str, folder: Path | None, log: Path | None, *, quiet_seconds: float = 0
) -> str:
    """Run a step without a shell. With no `log`, as for a quick question, return its output.

    Messages call it `title`. It gives no news for `quiet_seconds`.
    """
    with log.open("wb") if log else contextlib.nullcontext(subprocess.PIPE) as output:
        with _started(step, title, folder, output) as process:
            text = _waited(process, step, log, quiet_seconds)
            status = process.returncode
        if status == 0:
            return text
        if status is None:
            is_long = step.deadline > _HOUR
            limit = f"{step.deadline / _HOUR:g} hours" if is_long else f"{step.deadline:.0f} s"
            ending = f"did not finish in {limit}"
        else:
            cause = f" ({signal.strsignal(-status)})" if status < 0 else ""
            ending = f"failed with status {status}{cause}"
    error = _failure([f"{title} {ending}", *_quoted(text or _ends_of(log))], step.remedy, log)
    if log:
        with log.open("ab") as file:  # If the disk had no room for a complaint, this tells.
            file.write(os.fsencode(f"\n{shlex.join(step.command)} {ending}\n"))
    raise error


@contextlib.contextmanager
def _started(
    step: Step, title: str, folder: Path | None, output: IO[bytes] | int
) -> Iterator[subprocess.Popen[str]]:
    """If the block ends before the process, it and its children are killed."""
    place = {"PWD": os.path.abspath(folder)} if folder else {}
    try:
        process = subprocess.Popen(
            [_located(step.command[0]), *step.command[1:]],
            cwd=folder,
            env={**os.environ, **place, **step.environment},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            errors="replace",
            start_new_session=hasattr(os, "killpg"),
        )
    except OSError as error:
        raise MissingTool(f"cannot start {title}: {error}") from error
    with process:
        try:
            yield process
        finally:
            if process.returncode is None:
                system.kill_with_children(process)


def _located(program: str) -> str:
    """With its suffix, without which Windows does not start a .bat."""
    path = shutil.which(program)
    return program if path is None else os.path.abspath(path)


def _waited(process: subprocess.Popen[str], step: Step, log: Path | None, quiet: float) -> str:
    """Wait until the process ends or the deadline passes. Returns what it wrote to a pipe."""
    start, silence = time.monotonic(), max(quiet, _FIRST_NEWS_SECONDS)
    while (left := start + step.deadline - time.monotonic()) > 0:
        with contextlib.suppress(subprocess.TimeoutExpired):
            return process.communicate(timeout=min(silence, left))[0] or ""
        if silence < left:
            elapsed = timedelta(seconds=round(time.monotonic() - start))
            latest = _ends_of(log).strip().rpartition("\n")[2] or "no output yet"
            say(f"{step.name}: still running after {elapsed}: {latest[:_NEWS_CHARACTERS]}")
        silence = min(1.5 * silence, _LONGEST_SILENCE_SECONDS)
    return ""


def _ends_of(log: Path | None) -> str:
    if log is None:
        return ""
    start = system.read_part(log) + "\n" if log.stat().st_size > system.MIB else ""
    return start + system.read_part(log, last=True)


def _quoted(output: str) -> list[str]:
    """FPGA tools mark their errors. A compiler names the cause first, and most others last."""
    lines = re.findall(r"^ERROR.*", output, re.MULTILINE)[:_QUOTED_ERRORS] or output.splitlines()
    if len(lines) > 2 * _QUOTED_AT_EACH_END + 1:
        lines[_QUOTED_AT_EACH_END:-_QUOTED_AT_EACH_END] = ["[lines left out]"]
    return [line[:_QUOTED_CHARACTERS] for line in lines]


def _failure(lines: Sequence[str], remedy: str, log: Path | None) -> BuildError:
    return BuildError("\n".join([*lines, *filter(None, [remedy, f"See {log}" if log else ""])]))


@contextlib.contextmanager
def locked(project: Path) -> Iterator[None]:
    """Keep other builds out of a project's folder."""
    with (project / LOCK).open("a") as file:
        try:
            if not system.lock(file, wait_seconds=0):
                raise BuildError(f"another build is using {project}: wait, or use another")
        except (ImportError, OSError) as error:  # As on some network file systems.
            say(f"warning: cannot lock {project} ({error}): start no second build in it")
        yield


class Runner:
    """Steps run in `project`, which must be `locked`, and write in its work folder."""

    def __init__(self, project: Path) -> None:
        self.project = project
        self.work = project / WORK
        self._finished: dict[str, Any] = {}
        with contextlib.suppress(BuildError):  # A lost record only costs time.
            self._finished = system.read_table(self.work / _RECORD)

    def finish(self, step: Step) -> None:
        """Run a step, unless it has finished before with the same inputs."""
        if self.is_finished(step):
            say(f"{step.name}: up to date")
            return
        self.forget(step)
        # Taken first, so that an input which is edited meanwhile does not pass for built.
        record = {"run": os.urandom(8).hex(), "inputs": self._fingerprint(step)}
        self.run(step)
        if f"{step.name}.log" in step.reports:
            shutil.copyfile(self.log_of(step.name), self.work / f"{step.name}.log")
        self._finished[step.name] = {**record, "outputs": self._digests(step)}
        system.write_table(self.work / _RECORD, self._finished)

    def is_finished(self, step: Step) -> bool:
        record = self._finished.get(step.name)
        return (
            isinstance(record, dict)
            and all(map(self.is_finished, step.after))
            and record.get("inputs") == self._fingerprint(step)
            and record.get("outputs") == self._digests(step)
        )

    def forget(self, step: Step) -> None:
        """Remove a step's work, so that none of it can pass for the next run's."""
        if self._finished.pop(step.name, None) is not None:
            system.write_table(self.work / _RECORD, self._finished)
        for name in step.clears:
            system.remove(self.work / name)

    def run(self, step: Step) -> None:
        """Run a step, and keep no record of it."""
        log = self.log_of(step.name)
        for folder in (log.parent, self.work):
            folder.mkdir(exist_ok=True)
        say(f"{step.name}: {' '.join(step.command)} > {log}")
        with self.working_folder() as folder:
            execute(step, f"step {step.name}", folder, log)
        for pattern in step.outputs:
            if self.find(pattern) is None:
                lines = [f"step {step.name} left no {WORK}/{pattern}", *_quoted(_ends_of(log))]
                raise _failure(lines, step.remedy, log)
        if reason := step.check():
            raise self.failure(step.name, reason)

    def working_folder(self) -> contextlib.AbstractContextManager[Path]:
        """Where a step runs. Its work must be in the project once the block has ended."""
        return contextlib.nullcontext(self.project)

    def log_of(self, name: str) -> Path:
        return self.project / LOGS / f"{name}.log"

    def end_of_log(self, name: str) -> str:
        return system.read_part(self.log_of(name), last=True)

    def failure(self, name: str, reason: str) -> BuildError:
        return _failure([f"step {name} failed: {reason}"], "", self.log_of(name))

    def find(self, pattern: str) -> Path | None:
        """Of the files in the work folder that match, the one nearest to it."""
        files = (path for path in self.work.glob(pattern) if path.is_file())
        return min(files, key=lambda path: (len(path.parts), path), default=None)

    def _fingerprint(self, step: Step) -> str:
        tool = step.release, os.path.realpath(_located(step.command[0]))
        files = {name: _digest(self.project / name) for name in step.inputs}
        earlier = [str(self._finished[each.name].get("run")) for each in step.after]
        facts = json.dumps([tool, step.command, step.environment, files, earlier], sort_keys=True)
        return hashlib.sha256(facts.encode()).hexdigest()

    def _digests(self, step: Step) -> list[str | None]:
        return [_digest(self.find(pattern)) for pattern in (*step.outputs, *step.reports)]


def _digest(path: Path | None) -> str | None:
    return system.sha256_of(path) if path is not None and path.is_file() else None
