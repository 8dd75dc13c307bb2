"""The one way in which an output is written."""

from __future__ import annotations

import contextlib
import errno
import io
import os
import select
import stat
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from .._support.errors import InvalidInput
from .._tools.system import is_write_protected
from .drafts import Draft, publish_together
from .keys import holds_key, may_be_kem_ciphertext
from .paths import STANDARD_OUTPUT, PathLike, descriptor_named, identity, user_path
from .sweeps import holds_sweep

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


@dataclass(frozen=True)
class Output:
    path: PathLike
    replace: bool
    secret: bool = False
    """A new file is for its owner alone."""
    key_material: bool = False
    """So is one that replaces a file which everyone could read."""
    replace_key: bool = False

    @property
    def name(self) -> str:
        name = os.fspath(self.path)
        return "standard output" if name == STANDARD_OUTPUT else name


def write_text(path: PathLike, text: str) -> None:
    """Write UTF-8 to a file, or to a pipe or device."""
    with whole_file(path, replace=True) as file:
        file.write(text.encode(errors="replace"))


@contextlib.contextmanager
def whole_file(path: PathLike, *, replace: bool, secret: bool = False) -> Iterator[BinaryIO]:
    """Give a file that takes the name `path` only if the block ends normally.

    It keeps the permissions and owner of a file that it replaces, and never replaces a key, a
    sweep file or a write-protected file. Pipes and devices are written directly. Failures raise
    InvalidInput.
    """
    with whole_files([Output(path, replace, secret)]) as (file,):
        yield file


@contextlib.contextmanager
def whole_files(outputs: Sequence[Output]) -> Iterator[list[BinaryIO]]:
    """As `whole_file`, for files that belong together: all take their names, or none does."""
    with contextlib.ExitStack() as stack:
        drafts = _drafts(outputs, stack)
        files: list[io.BufferedWriter] = []
        failures: list[InvalidInput] = []
        for output, draft in zip(outputs, drafts, strict=True):
            with _blaming(output):
                descriptor = _open_stream(output) if draft is None else os.dup(draft.descriptor)
            files.append(io.BufferedWriter(_RawFile(descriptor, output, failures)))
            stack.callback(_abandon, files[-1])
        try:
            yield list(files)
        except Exception as error:
            if failures:  # A library may have turned it into something else.
                raise failures[0] from failures[0].__cause__
            if isinstance(error, OSError) and error.filename is None and len(files) == 1:
                raise _cannot_write(outputs[0], error) from error
            raise
        for output, draft, file in zip(outputs, drafts, files, strict=True):
            file.close()
            if failures:
                raise failures[0]
            if draft is not None:
                with _blaming(output):
                    os.fsync(draft.descriptor)
                    _check(output)  # The work may have taken hours.
        try:
            publish_together([draft for draft in drafts if draft is not None])
        except OSError as error:
            raise InvalidInput(f"cannot write {error.filename}: {error.strerror}") from error


def check_writable(path: PathLike, *, replace: bool) -> None:
    """Refuse now, ahead of long work, what `whole_file` would refuse."""
    check_outputs([Output(path, replace)])


def check_outputs(outputs: Sequence[Output]) -> None:
    """As `check_writable`, and refuse two names for one file."""
    with contextlib.ExitStack() as stack:
        _drafts(outputs, stack)


def _drafts(outputs: Sequence[Output], stack: contextlib.ExitStack) -> list[Draft | None]:
    """One for each output, with None for a pipe or device."""
    drafts: list[Draft | None] = []
    names: dict[object, str] = {}
    for output in outputs:
        path = user_path(output.path)
        with _blaming(output):
            is_stream = _check(output)
            place = identity(output.path)
            if place in names and place != identity(os.devnull):
                raise InvalidInput(
                    f"{names[place]} and {output.name} both name one file; each needs its own"
                )
            names[place] = output.name
            if is_stream:
                drafts.append(None)
                continue
            draft = stack.enter_context(contextlib.closing(Draft(path, replace=output.replace)))
            draft.create(secret=output.secret, key_material=output.key_material)
            drafts.append(draft)
    return drafts


def _check(output: Output) -> bool:
    """Refuse what must not be written, and tell whether the output is a stream."""
    path = user_path(output.path)
    if (descriptor := descriptor_named(path)) is not None:
        if stat.S_ISREG(os.fstat(descriptor).st_mode) and os.access(path, os.R_OK):
            _spare_key(output, path, appending=True)
        return True
    if os.path.basename(output.path) in ("", ".", "..") or path.is_dir():
        raise InvalidInput(f"cannot write {output.name or repr('')}: name a file, not a folder")
    if path.is_block_device():
        raise InvalidInput(f"cannot write {output.name}: it is a disk")
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            return True
    except FileNotFoundError as error:
        if not path.parent.exists():
            error.strerror = f"{error.strerror}; name a file in a folder that exists"
            raise
        if output.replace or not path.is_symlink():
            return False
    if not output.replace:
        raise OSError(errno.EEXIST, os.strerror(errno.EEXIST))
    _spare_key(output, path, appending=False)
    if os.access(path, os.R_OK) and holds_sweep(path):
        raise InvalidInput(f"{output.name} is a sweep file, which the output would overwrite")
    if is_write_protected(path):
        raise OSError(errno.EACCES, "Permission denied: the file is write-protected")
    return False


def _spare_key(output: Output, path: Path, *, appending: bool) -> None:
    if output.replace_key or not holds_key(path):
        return
    if not may_be_kem_ciphertext(path):
        raise InvalidInput(f"{output.name} holds a key, which the output would overwrite")
    if not appending:
        raise InvalidInput(f"{output.name} holds a key or a KEM ciphertext: name another file")


def _open_stream(output: Output) -> int:
    path = user_path(output.path)
    descriptor = descriptor_named(path)
    # A copy of a descriptor shares its position, so it appends where the shell does.
    return os.open(path, os.O_WRONLY | os.O_NOCTTY) if descriptor is None else os.dup(descriptor)


def _cannot_write(output: Output, error: OSError) -> InvalidInput:
    return InvalidInput(f"cannot write {output.name}: {error.strerror or error}")


@contextlib.contextmanager
def _blaming(output: Output) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _cannot_write(output, error) from error


def _abandon(file: BinaryIO) -> None:
    with contextlib.suppress(InvalidInput, OSError):
        file.close()


class _RawFile(io.FileIO):
    """Its errors name it, whichever of several open files fails. It adds them to `failures`."""

    def __init__(self, descriptor: int, output: Output, failures: list[InvalidInput]) -> None:
        super().__init__(descriptor, "w")
        self._output, self._failures = output, failures

    def write(self, data: ReadableBuffer, /) -> int:
        try:
            while (written := super().write(data)) is None:  # A pipe that was left non-blocking.
                select.select([], [self], [])
            return written
        except OSError as error:
            self._failures.append(_cannot_write(self._output, error))
            raise self._failures[-1] from error
