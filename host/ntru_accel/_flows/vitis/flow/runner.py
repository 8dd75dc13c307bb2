"""Logged, resumable steps in a project's folder. This knows nothing of any one tool."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any

from . import system
from .system import Failure, MissingProgram, say

WORK, LOGS = "work", "logs"

_RECORD = "finished-steps.json"
_DEADLINE_HOURS = 24
_FIRST_NEWS_SECONDS, _LONGEST_SILENCE_SECONDS = 10.0, 60.0
_QUOTED_LINES, _QUOTED_CHARACTERS = 5, 300


@dataclass(frozen=True)
class Step:
    name: str
    command: Sequence[str]
    environment: Mapping[str, str] = field(default_factory=dict)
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
    remedy: str = ""


def located(program: str) -> str:
    """With its suffix, without which Windows does not start a .bat."""
    path = shutil.which(program)
    if path is None:
        raise MissingProgram(
            f"{program} is not on the PATH: install Vitis 2022.1 or later and source its "
            "settings64.sh (on Windows, run settings64.bat), or copy the project to a machine "
            "that has it and run build.py"
        )
    return os.path.abspath(path)


class Runner:
    def __init__(self, project: Path, place: Path) -> None:
        """Tools run in `place`. If that is not the project, their work is copied back."""
        self.project = project
        self.work = project / WORK
        self.release = ""
        """Of the tools. No other release's work counts as finished."""
        self._place = place
        self._finished: dict[str, Any] = {}
        with contextlib.suppress(Failure):  # A lost record only costs time.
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
        self._save()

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
            self._save()
        for work in {self.work, self._place / WORK}:
            for name in step.clears:
                system.remove(work / name)

    def run(self, step: Step) -> None:
        """Run a step, and keep no record of it."""
        log = self.log_of(step.name)
        for folder in (log.parent, self.work):
            folder.mkdir(exist_ok=True)
        say(f"{step.name}: {' '.join(step.command)} > {log}")
        command = [located(step.command[0]), *step.command[1:]]
        with contextlib.ExitStack() as stack:
            if self._place != self.project:
                self._copy_to_place()
                stack.callback(system.mirror, self._place / WORK, self.work)
            output = stack.enter_context(log.open("wb"))
            process = system.started(command, self._place, step.environment, output)
            status = self._wait(step.name, stack.enter_context(process))

        missing = [pattern for pattern in step.outputs if self.find(pattern) is None]
        if status or missing:
            ending = f"ended with status {status}" if status else f"left no {WORK}/{missing[0]}"
            lines = [f"{step.command[0]} {ending}", *self._errors_in(step.name), step.remedy]
            raise self.failure(step.name, "\n".join(filter(None, lines)))
        if reason := step.check():
            raise self.failure(step.name, reason)

    def log_of(self, name: str) -> Path:
        return self.project / LOGS / f"{name}.log"

    def end_of_log(self, name: str) -> str:
        return system.read_part(self.log_of(name), last=True)

    def failure(self, name: str, reason: str) -> Failure:
        return Failure(f"step {name} failed: {reason}\nSee {self.log_of(name)}")

    def find(self, pattern: str) -> Path | None:
        """Of the files in the work folder that match, the one nearest to it."""
        files = (path for path in self.work.glob(pattern) if path.is_file())
        return min(files, key=lambda path: (len(path.parts), path), default=None)

    def _wait(self, name: str, process: subprocess.Popen[bytes]) -> int:
        start, silence = time.monotonic(), _FIRST_NEWS_SECONDS
        deadline = start + _DEADLINE_HOURS * 3600
        while (left := deadline - time.monotonic()) > 0:
            with contextlib.suppress(subprocess.TimeoutExpired):
                return process.wait(min(silence, left))
            elapsed = timedelta(seconds=round(time.monotonic() - start))
            latest = self.end_of_log(name).strip().rpartition("\n")[2] or "no output yet"
            say(f"{name}: still running after {elapsed}: {latest[:_QUOTED_CHARACTERS]}")
            silence = min(1.5 * silence, _LONGEST_SILENCE_SECONDS)
        raise self.failure(name, f"it did not finish in {_DEADLINE_HOURS} hours")

    def _errors_in(self, name: str) -> list[str]:
        text = self.end_of_log(name)
        errors = re.findall(r"^ERROR.*", text, re.MULTILINE)[:_QUOTED_LINES]
        return [line[:_QUOTED_CHARACTERS] for line in errors or text.splitlines()[-_QUOTED_LINES:]]

    def _fingerprint(self, step: Step) -> str:
        tool = self.release, os.path.realpath(located(step.command[0]))
        files = {name: _digest(self.project / name) for name in step.inputs}
        earlier = [str(self._finished[each.name].get("run")) for each in step.after]
        facts = json.dumps([tool, step.command, step.environment, files, earlier], sort_keys=True)
        return hashlib.sha256(facts.encode()).hexdigest()

    def _digests(self, step: Step) -> list[str | None]:
        return [_digest(self.find(pattern)) for pattern in (*step.outputs, *step.reports)]

    def _save(self) -> None:
        system.write_table(self.work / _RECORD, self._finished)

    def _copy_to_place(self) -> None:
        scripts = [*self.project.glob("*.tcl"), *self.project.glob("*.cfg")]
        for path in (self.project / "src", self.work, *scripts):
            system.mirror(path, self._place / path.name)


def _digest(path: Path | None) -> str | None:
    return system.sha256_of(path) if path is not None and path.is_file() else None


@contextlib.contextmanager
def runner_for(project: Path) -> Iterator[Runner]:
    """The tools take only plain characters in their folder's path, so they may need a copy."""
    with system.locked(project):
        if system.is_plain(project):
            yield Runner(project, project)
            return
        # The same place each time, since the tools write it into the work that a later run resumes.
        name = f"ntru-accel-{hashlib.sha256(os.fsencode(project)).hexdigest()[:12]}"
        place = Path(tempfile.gettempdir()).resolve() / name
        if not system.is_plain(place):
            raise Failure(
                f"AMD's tools cannot work in {project} or {place.parent}: set TMPDIR to a folder "
                "whose path has only letters, digits and _ . -"
            )
        shutil.rmtree(place, ignore_errors=True)  # That of a build which was killed.
        place.mkdir(mode=0o700)
        try:
            yield Runner(project, place)
        finally:
            shutil.rmtree(place, ignore_errors=True)
