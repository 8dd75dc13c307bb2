"""AMD's tools take only plain characters in their folder's path, so they may need a copy."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path, PurePath

from ...._support.errors import BuildError
from ...._tools.runner import WORK, Runner, Step, locked
from ...._tools.system import remove


@contextlib.contextmanager
def runner_for(project: Path) -> Iterator[Runner]:
    with locked(project):
        if is_plain(project):
            yield Runner(project)
            return
        # The same place each time, since the tools write it into the work that a later run resumes.
        name = f"ntru-accel-{hashlib.sha256(os.fsencode(project)).hexdigest()[:12]}"
        place = Path(tempfile.gettempdir()).resolve() / name
        if not is_plain(place):
            raise BuildError(
                f"AMD's tools cannot work in {project} or {place.parent}: set TMPDIR to a folder "
                "whose path has only letters, digits and _ . -"
            )
        shutil.rmtree(place, ignore_errors=True)  # That of a build which was killed.
        place.mkdir(mode=0o700)
        try:
            yield _CopyingRunner(project, place)
        finally:
            shutil.rmtree(place, ignore_errors=True)


class _CopyingRunner(Runner):
    def __init__(self, project: Path, place: Path) -> None:
        super().__init__(project)
        self._place = place

    def forget(self, step: Step) -> None:
        super().forget(step)
        for name in step.clears:
            remove(self._place / WORK / name)

    @contextlib.contextmanager
    def working_folder(self) -> Iterator[Path]:
        scripts = [*self.project.glob("*.tcl"), *self.project.glob("*.cfg")]
        for path in (self.project / "src", self.work, *scripts):
            _mirror(path, self._place / path.name)
        try:
            yield self._place
        finally:
            _mirror(self._place / WORK, self.work)


def _mirror(source: Path, copy: Path) -> None:
    """Copy what is new or has changed."""
    if source.is_dir():
        copy.mkdir(exist_ok=True)
        for child in source.iterdir():
            if not (child.is_symlink() and child.is_dir()):
                _mirror(child, copy / child.name)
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
