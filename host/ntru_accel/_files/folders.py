"""A folder of generated files, in which the user may keep files too.

A record in the folder tells ours from theirs: {"format": 1, "sha256": {NAME: DIGEST, ...}}.
"""

from __future__ import annotations

import contextlib
import hashlib
import itertools
import json
import os
import warnings
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from .._support.errors import InvalidInput
from .._tools.system import earlier_folder, is_write_protected
from .inputs import read_small_file
from .outputs import Output, check_writable, whole_files
from .paths import PathLike, user_path

FORMAT = 1
_MAX_RECORD_BYTES = 1 << 20
_MAX_FILE_BYTES = 1 << 26  # Nothing that we generate is this large.
_NAMES_SHOWN = 5


@dataclass
class _Changes:
    write: dict[str, bytes] = field(default_factory=dict)
    remove: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class GeneratedFolder:
    """Exports of different kinds, such as "verilog" and "project", can share one folder."""

    def __init__(self, path: PathLike, kind: str) -> None:
        self.path = user_path(path)
        self._record_name = f".ntru-accel-{kind}.json"

    def has_record(self) -> bool:
        return os.path.lexists(self.path / self._record_name)

    def check(
        self, files: Mapping[str, str | bytes], *, force: bool = False, adopt: Collection[str] = ()
    ) -> None:
        """Refuse what `write` would refuse, and change nothing."""
        self._changes(files, force, adopt)

    def write(
        self, files: Mapping[str, str | bytes], *, force: bool = False, adopt: Collection[str] = ()
    ) -> None:
        """Write `files`, whose names are relative and use "/", and remove our own stale ones.

        A file that we did not write, or that was edited since, is never removed, and is replaced
        only with `force`. A key, a link or a write-protected file is never replaced. A failure
        leaves the folder as it was.

        `adopt` names the files that release 0.1.0, which kept no record, may have written here.
        They may have been edited, so they move to a subfolder to make room.
        """
        changes = self._changes(files, force, adopt)
        write_tree({self.path / name: data for name, data in changes.write.items()}, replace=True)
        for name in changes.remove:
            self._remove(name)
        for note in changes.notes:
            warnings.warn(note, stacklevel=2)

    def _changes(
        self, files: Mapping[str, str | bytes], force: bool, adopt: Collection[str]
    ) -> _Changes:
        contents = {
            name: data.encode() if isinstance(data, str) else data for name, data in files.items()
        }
        try:
            if os.path.lexists(self.path) and not self.path.is_dir():
                raise InvalidInput(f"{self.path} is not a folder")
            return self._compare(contents, force, () if self.has_record() else adopt)
        except OSError as error:
            raise InvalidInput(f"cannot use {error.filename}: {error.strerror}") from error

    def _compare(self, contents: dict[str, bytes], force: bool, adopt: Collection[str]) -> _Changes:
        changes = _Changes()
        record = self._record(force)
        digests = {name: _digest(data) for name, data in contents.items()}
        found = {name: self._read(name) for name in sorted({*contents, *record, *adopt})}
        ours = {
            n for n, data in found.items() if data is not None and _digest(data) == record.get(n)
        }
        adopted = {
            name: data
            for name in adopt
            if (data := found[name]) is not None
            and data != contents.get(name)
            and not is_write_protected(self.path / name)
        }

        theirs = []
        for name, data in contents.items():
            if found[name] == data:
                continue  # Untouched, its date tells a build tool that nothing has changed.
            self._check_place(name)
            if os.path.lexists(self.path / name) and name not in ours and name not in adopted:
                theirs.append(name)
            changes.write[name] = data
        if theirs and not force:
            raise InvalidInput(
                f"{self.path} holds {_listed(theirs)}, which ntru-accel did not write or which "
                "changed since: name another folder, or replace them with --force"
            )

        kept = []
        for name in sorted({*record, *adopted} - {*contents}):
            if name in adopted or (name in ours and not is_write_protected(self.path / name)):
                changes.remove.append(name)
            elif found[name] is not None:
                kept.append(name)
                digests[name] = record[name]
        if kept:
            changes.notes.append(
                f"{self.path} keeps {_listed(kept)} from an earlier export, as edited or "
                "write-protected; this export does not use them"
            )
        if adopted:
            attic = earlier_folder(self.path)
            copies = {f"{attic.name}/{name}": data for name, data in adopted.items()}
            changes.write = copies | changes.write
            changes.notes.append(f"the files of an earlier release are now in {attic}")
        if digests != record:
            self._check_place(self._record_name)
            text = json.dumps({"format": FORMAT, "sha256": digests}, indent=1, sort_keys=True)
            changes.write[self._record_name] = f"{text}\n".encode()
        return changes

    def _record(self, force: bool) -> dict[str, str]:
        if not self.has_record():
            return {}
        path = self.path / self._record_name
        try:
            record = json.loads(read_small_file(path, _MAX_RECORD_BYTES, "a record of files"))
            version, digests = record["format"], dict(record["sha256"].items())
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            if force:
                return {}
            raise InvalidInput(f"{path} is damaged: name another folder, or use --force") from None
        if version != FORMAT:
            raise InvalidInput(f"{path} is from a later release: upgrade, or name another folder")
        return digests

    def _is_inside(self, name: str) -> bool:
        """Whether it is in the folder, with no link on the way to it."""
        parts = name.split("/")
        if not name.isprintable() or {"", ".", ".."} & {*parts}:
            return False
        ways = (self.path.joinpath(*parts[: depth + 1]) for depth in range(len(parts)))
        return not any(map(os.path.islink, itertools.takewhile(os.path.lexists, ways)))

    def _read(self, name: str) -> bytes | None:
        """None unless it could be a file of ours."""
        path = self.path / name
        if self._is_inside(name) and os.path.isfile(path) and path.stat().st_size < _MAX_FILE_BYTES:
            return path.read_bytes()
        return None

    def _check_place(self, name: str) -> None:
        path = self.path / name
        if not self._is_inside(name):
            raise InvalidInput(f"cannot write {path}: a link is in its way; name another folder")
        if path.exists() and not path.is_file():
            raise InvalidInput(f"cannot write {path}: it is not a regular file")
        # A new subfolder can be made wherever a file of its name could.
        first = next(place for place in (path, *path.parents) if place.parent.exists())
        check_writable(first, replace=True)

    def _remove(self, name: str) -> None:
        try:
            (self.path / name).unlink(missing_ok=True)
        except OSError as error:
            warnings.warn(f"cannot remove {error.filename}: {error.strerror}", stacklevel=3)
        with contextlib.suppress(OSError):
            for parent in Path(name).parents[:-1]:
                (self.path / parent).rmdir()  # Only if it is empty.


def write_tree(contents: Mapping[Path, bytes], *, replace: bool) -> None:
    """Write all the files, and the folders that they need, or nothing."""
    with contextlib.ExitStack() as undo:
        for path in contents:
            _make_folder(path.parent, undo)
        with whole_files([Output(path, replace) for path in contents]) as files:
            for file, data in zip(files, contents.values(), strict=True):
                file.write(data)
        undo.pop_all()


def _make_folder(path: Path, undo: contextlib.ExitStack) -> None:
    def remove() -> None:
        with contextlib.suppress(OSError):
            path.rmdir()

    if not path.is_dir():
        _make_folder(path.parent, undo)
        try:
            path.mkdir(exist_ok=True)
        except OSError as error:
            raise InvalidInput(f"cannot make {path}: {error.strerror}") from error
        undo.callback(remove)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _listed(names: Iterable[str]) -> str:
    names = sorted(names)
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more
