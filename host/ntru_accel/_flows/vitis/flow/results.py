"""Putting a finished build's files in the project's folder, with no loss of what is there."""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...._support.errors import BuildError
from ...._tools import system
from ...._tools.system import say

EMULATION_CONFIG = "emconfig.json"
SUFFIXES = {"ip": (".zip",), "bitstream": (".bit", ".hwh"), "xclbin": (".xclbin",)}
_MOST_BYTES = 512 * system.MIB  # No driver loads a larger file.


def check_replaceable(project: Path, settings: Mapping[str, Any], *, force: bool) -> None:
    """Refuse unless all that is in the way is an earlier build of this board, top and mode."""
    present = _present(project, settings)
    for path in present:
        if not path.is_file() or system.is_write_protected(path):
            raise BuildError(f"{path} is write-protected or no file: move it, or build elsewhere")
    if present and not force and not _is_earlier_build(project, settings):
        raise BuildError(
            f"{project} holds {', '.join(sorted(path.name for path in present))}, which this "
            "build would replace: build in another folder, or pass --force"
        )


def publish(
    project: Path, settings: Mapping[str, Any], files: Mapping[str, Path], *, force: bool
) -> None:
    """Copy `files` to their names, all or none. The first is the manifest."""
    targets = {project / name: source for name, source in files.items()}
    present = _present(project, settings)
    if all(path in targets and _is_copy(path, targets[path]) for path in present):
        targets = {path: source for path, source in targets.items() if path not in present}
        present = []
    else:
        check_replaceable(project, settings, force=force)

    with contextlib.ExitStack() as stack:
        copies = {}
        for path, source in targets.items():
            copies[path] = stack.enter_context(system.scratch_for(path))
            _copy(source, copies[path], like=path)
        # The manifest leaves last and arrives first, so after a crash it vouches for what is there.
        if present and not force:
            earlier = system.earlier_folder(project)
            earlier.mkdir()
            for path in reversed(present):
                path.rename(earlier / path.name)
            say(f"The earlier build is now in {earlier}")
        for path in {*present} - {*targets}:  # A .hwh would misdescribe a .bit that has none.
            path.unlink(missing_ok=True)
        for path, copy in copies.items():
            copy.replace(path)


def _present(project: Path, settings: Mapping[str, Any]) -> list[Path]:
    """The files that have this build's names, the manifest first."""
    manifest = settings["manifest"]
    names = [manifest["overlay"] + each for each in (".json", *SUFFIXES[settings["product"]])]
    names += [EMULATION_CONFIG] if manifest["mode"] == "hw_emu" else []
    return [project / name for name in names if os.path.lexists(project / name)]


def _is_earlier_build(project: Path, settings: Mapping[str, Any]) -> bool:
    wanted = settings["manifest"]
    try:
        earlier = system.read_table(project / f"{wanted['overlay']}.json")
        digests = {
            project / (wanted["overlay"] + suffix): earlier["sha256"].get(suffix)
            for suffix in SUFFIXES[settings["product"]]
        }
    except (BuildError, KeyError, AttributeError):
        return False
    return all(earlier.get(key) == wanted[key] for key in ("board", "mode")) and all(
        path.is_file() and path.stat().st_size <= _MOST_BYTES and system.sha256_of(path) == digest
        for path, digest in digests.items()
        if os.path.lexists(path)
    )


def _is_copy(path: Path, source: Path) -> bool:
    same_size = path.is_file() and path.stat().st_size == source.stat().st_size
    return same_size and system.sha256_of(path) == system.sha256_of(source)


def _copy(source: Path, copy: Path, *, like: Path) -> None:
    with source.open("rb") as original, copy.open("xb") as file:
        if like.exists():
            shutil.copymode(like, copy)
            with contextlib.suppress(AttributeError, PermissionError):  # Windows; a plain user.
                os.chown(copy, like.stat().st_uid, like.stat().st_gid)
        shutil.copyfileobj(original, file)
        file.flush()
        os.fsync(file.fileno())
