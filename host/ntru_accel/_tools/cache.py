"""Build products, stored by a hash of everything that went into them."""

from __future__ import annotations

import errno
import hashlib
import itertools
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from pathlib import Path

from .._support.errors import BuildError, MissingTool
from . import system

_LOCK_DEADLINE_SECONDS = 3600
_SEAL = "contents.sha256"
_LARGEST_BUILD_BYTES = 256 << 20  # Yosys as machine code takes 205 MB.

_private_roots: list[Path] = []
_logs: ContextVar[tuple[Path, Iterator[int]] | None] = ContextVar("logs", default=None)


class _NowhereToBuild(BuildError):
    pass


def cache_root() -> Path:
    if chosen := os.environ.get("NTRU_ACCEL_CACHE"):
        return Path(os.path.expanduser(chosen)).absolute()
    try:
        base = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    except RuntimeError:  # This user has no home, as in many containers.
        base = os.devnull  # No folder can be made below it.
    return Path(base).absolute() / "ntru-accel"


def digest(inputs: Iterable[str | Path]) -> str:
    """Hash strings, and the names and contents of files."""
    total = hashlib.sha256()
    for item in inputs:
        if isinstance(item, str):
            total.update(hashlib.sha256(item.encode()).digest())
        else:
            total.update(bytes.fromhex(system.sha256_of(item, prefix=item.name.encode())))
    return total.hexdigest()


def cached(
    kind: str,
    inputs: Iterable[str | Path],
    build: Callable[[Path], None],
    *,
    maker: str = "",
    notice: str = "",
) -> Path:
    """Return the folder that `build` fills for these inputs, calling it only if need be.

    `build` works in a scratch folder that is sealed and renamed once it returns, so it must not
    record that folder's path. An entry that no longer matches its seal is built again. Where the
    cache cannot take an entry, it goes in a private folder that lasts as long as this process.
    Each `maker` has an entry of its own, but any other's serves if there is no tool or no place.
    A `notice` goes to stderr before any wait for the build.
    """
    try:
        name = f"{kind}-{digest(inputs)[:24]}"
    except OSError as error:
        raise BuildError(f"cannot read {error.filename}: {error.strerror}") from error
    own = f"{name}-{digest([maker])[:8]}" if maker else name
    roots = cache_root(), *filter(_is_private, _private_roots)
    for entry in filter(_is_intact, (root / own for root in roots)):
        return entry
    if notice:
        system.say(f"ntru-accel: {notice}")
    try:
        return _built(roots[0], own, build)
    except (MissingTool, _NowhereToBuild):
        others = (path for root in roots for path in root.glob(f"{name}*") if not path.suffix)
        for entry in filter(_is_intact, others):
            return entry
        raise


def new_log(tool: str) -> Path | None:
    """A place beside the entry that is being built, which outlasts a failure. None if none is."""
    if (logs := _logs.get()) is None:
        return None
    folder, numbers = logs
    folder.mkdir(exist_ok=True)
    return folder / f"{next(numbers)}-{tool}.log"


def _built(root: Path, name: str, build: Callable[[Path], None]) -> Path:
    try:
        return _filled(root / name, build)
    except OSError as error:
        cause = error.strerror or error
    try:
        return _filled(_private_root() / name, build)
    except OSError as error:
        raise _NowhereToBuild(
            f"cannot build in {root} ({cause}) or in a temporary folder "
            f"({error.strerror or error}). Set NTRU_ACCEL_CACHE to a writable folder"
        ) from error


def _filled(entry: Path, build: Callable[[Path], None]) -> Path:
    """Raises OSError if the place is at fault, and not what is being built."""
    entry.parent.mkdir(parents=True, exist_ok=True)
    if os.statvfs(entry.parent).f_flag & getattr(os, "ST_NOEXEC", 0):
        raise OSError(errno.EACCES, "it is mounted noexec, so no library there could be loaded")
    with entry.with_suffix(".lock").open("a") as file:
        if not system.lock(file, wait_seconds=_LOCK_DEADLINE_SECONDS):
            raise BuildError(f"another build has held {file.name} for {_LOCK_DEADLINE_SECONDS} s")
        try:
            if not _is_intact(entry):
                _rebuild(entry, build)
        except BuildError as error:
            # A tool that runs out of room has only its status and its text to say so.
            if _lacked_room(entry.parent, str(error)):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)) from error
            raise
    return entry


def _lacked_room(root: Path, complaint: str) -> bool:
    if any(os.strerror(code) in complaint for code in (errno.ENOSPC, errno.EDQUOT)):
        return True
    # Some tools cut a file short in silence. A second try tells, and shows any other cause.
    return root not in _private_roots and shutil.disk_usage(root).free < _LARGEST_BUILD_BYTES


def _private_root() -> Path:
    """A forked child shares its parent's, for as long as that exists."""
    for root in filter(_is_private, _private_roots):
        return root
    from multiprocessing.util import Finalize  # Slow to import, and seldom needed.

    root = Path(tempfile.mkdtemp(prefix="ntru-accel-"))
    # Unlike atexit, this runs only in the process that asked, and also if that is a pool's worker.
    Finalize(None, shutil.rmtree, (root, True), exitpriority=0)
    _private_roots.append(root)
    return root


def _is_private(root: Path) -> bool:
    """Once a temporary folder has been removed, anyone may take its name."""
    try:
        status = root.lstat()
    except OSError:
        return False
    return status.st_uid == os.geteuid() and status.st_mode & 0o077 == 0


def _rebuild(entry: Path, build: Callable[[Path], None]) -> None:
    logs = entry.with_suffix(".logs")
    # A killed build's compiler may still be writing, so each attempt has a folder of its own.
    for stale in (entry, logs, *entry.parent.glob(f"{entry.name}.partial-*")):
        shutil.rmtree(stale, ignore_errors=True)
    scratch = entry.with_suffix(f".partial-{os.urandom(4).hex()}")
    scratch.mkdir()
    outer = _logs.set((logs, itertools.count(1)))
    try:
        build(scratch)
        (scratch / _SEAL).write_text(_contents_digest(scratch))
        scratch.rename(entry)
    finally:
        _logs.reset(outer)
        shutil.rmtree(scratch, ignore_errors=True)


def _contents_digest(folder: Path) -> str:
    return digest(
        path for path in sorted(folder.rglob("*")) if path.is_file() and path.name != _SEAL
    )


def _is_intact(entry: Path) -> bool:
    try:
        return (entry / _SEAL).read_bytes() == _contents_digest(entry).encode()
    except OSError:
        return False
