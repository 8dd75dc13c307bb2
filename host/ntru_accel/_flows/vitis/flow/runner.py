"""Running one tool after another in a project's folder."""

from __future__ import annotations

import contextlib
import fcntl
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

WORK, LOGS = "work", "logs"

_DEADLINE_HOURS = 24
_QUOTED_LINES = 5


class Failure(Exception):
    """The build cannot go on. The message says why."""


class MissingProgram(Failure):
    pass


def require(*programs: str) -> None:
    for program in programs:
        if shutil.which(program) is None:
            raise MissingProgram(
                f"{program} is not on the PATH: install Vitis 2022.1 or later and source its "
                "settings64.sh, or copy the project to a machine that has it and run build.py"
            )


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


class Runner:
    def __init__(self, project: Path, place: Path) -> None:
        """Tools run in `place`. Messages name `project`, where the work ends up."""
        self.project = project
        self.place = place
        self.work = place / WORK

    def log_of(self, step: str) -> Path:
        return self.project / LOGS / f"{step}.log"

    def run(self, step: str, *command: str, **environment: str) -> str:
        """Run a command without a shell, and return its output."""
        log = self.log_of(step)
        log.parent.mkdir(parents=True, exist_ok=True)
        say(f"{step}: {' '.join(command)} > {log}")
        with log.open("wb") as output:
            process = subprocess.Popen(
                command,
                cwd=self.place,
                env={**os.environ, "PWD": str(self.place), **environment},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        try:
            with _hangups_as_interrupts():
                status = process.wait(_DEADLINE_HOURS * 3600)
        except BaseException as error:
            # The whole group, since AMD's commands are scripts that start the real programs.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            if isinstance(error, subprocess.TimeoutExpired):
                raise self.failure(step, f"it did not finish in {_DEADLINE_HOURS} hours") from None
            raise
        text = log.read_text(encoding="utf-8", errors="replace")
        if status:
            lines = re.findall(r"^ERROR.*", text, re.MULTILINE)[:_QUOTED_LINES]
            quoted = "\n".join(lines or text.splitlines()[-_QUOTED_LINES:])
            raise self.failure(step, f"{command[0]} ended with status {status}\n{quoted}")
        return text

    def failure(self, step: str, reason: str) -> Failure:
        return Failure(f"step {step} failed: {reason}\nSee {self.log_of(step)}")

    def find(self, *patterns: str) -> Path:
        """The first file in the work folder that matches, trying the patterns in order."""
        for pattern in patterns:
            for path in sorted(self.work.glob(pattern)):
                return path
        raise Failure(f"the tools left no {patterns[0]} in {self.project / WORK}")

    def read(self, *patterns: str) -> str:
        return self.find(*patterns).read_text(encoding="utf-8", errors="replace")


@contextlib.contextmanager
def _hangups_as_interrupts() -> Iterator[None]:
    """A tool has a session of its own, so it would outlive a kill or a closed terminal."""
    numbers = [n for n in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(n) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


@contextlib.contextmanager
def locked(project: Path) -> Iterator[None]:
    with (project / ".lock").open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Failure(f"another build is using {project}: wait, or use another") from None
        yield


def _is_plain(path: Path) -> bool:
    return re.fullmatch(r"[A-Za-z0-9_./-]+", str(path)) is not None


@contextlib.contextmanager
def runner_for(project: Path) -> Iterator[Runner]:
    """Start with no earlier work, in a folder whose path the tools can take.

    They support only plain characters in their working folder's path, so a project at any other
    path is built in a temporary copy.
    """
    for name in (WORK, LOGS):
        with contextlib.suppress(FileNotFoundError):
            shutil.rmtree(project / name)
    if _is_plain(project):
        yield Runner(project, project)
        return
    with tempfile.TemporaryDirectory(prefix="ntru-accel-") as scratch:
        place = Path(scratch).resolve()
        if not _is_plain(place):
            raise Failure(
                f"AMD's tools cannot work in {project} or {place.parent}: set TMPDIR to a folder "
                "whose path has only letters, digits and _ . -"
            )
        shutil.copytree(project / "src", place / "src")
        for script in (*project.glob("*.tcl"), *project.glob("*.cfg")):
            shutil.copy(script, place)
        try:
            yield Runner(project, place)
        finally:
            if (place / WORK).exists():
                shutil.move(str(place / WORK), str(project / WORK))
