"""Build products, stored by a hash of everything that went into them."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from .._errors import BuildError

_LOCK_DEADLINE_SECONDS = 3600.0
_SEAL = "contents.sha256"


def cache_root() -> Path:
    if chosen := os.environ.get("NTRU_ACCEL_CACHE"):
        return Path(os.path.expanduser(chosen)).absolute()
    base = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(base).absolute() / "ntru-accel"


def digest(inputs: Iterable[str | Path]) -> str:
    """Hash strings, and the names and contents of files."""
    total = hashlib.sha256()
    for item in inputs:
        data = item.encode() if isinstance(item, str) else item.name.encode() + item.read_bytes()
        total.update(hashlib.sha256(data).digest())
    return total.hexdigest()


def cached(kind: str, inputs: Iterable[str | Path], build: Callable[[Path], None]) -> Path:
    """Return the folder that `build` fills for these inputs, calling it only if need be.

    `build` works in a scratch folder that is sealed and renamed once it returns, so it must not
    record that folder's path. An entry that no longer matches its seal is built again.
    """
    entry = cache_root() / f"{kind}-{digest(inputs)[:24]}"
    try:
        if not _is_intact(entry):
            entry.parent.mkdir(parents=True, exist_ok=True)
            with _locked(entry.with_suffix(".lock")):
                if not _is_intact(entry):
                    _rebuild(entry, build)
    except OSError as error:
        raise BuildError(
            f"cannot build in {entry.parent}: {error}. Set NTRU_ACCEL_CACHE to a writable folder"
        ) from error
    return entry


def _rebuild(entry: Path, build: Callable[[Path], None]) -> None:
    # A killed build's compiler may still be writing, so each attempt has a folder of its own.
    for stale in (entry, *entry.parent.glob(f"{entry.name}.partial-*")):
        shutil.rmtree(stale, ignore_errors=True)
    scratch = entry.with_suffix(f".partial-{os.urandom(4).hex()}")
    scratch.mkdir()
    try:
        build(scratch)
        (scratch / _SEAL).write_text(_contents_digest(scratch))
        scratch.rename(entry)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _contents_digest(folder: Path) -> str:
    return digest(
        path for path in sorted(folder.rglob("*")) if path.is_file() and path.name != _SEAL
    )


def _is_intact(entry: Path) -> bool:
    try:
        return (entry / _SEAL).read_bytes() == _contents_digest(entry).encode()
    except FileNotFoundError:
        return False


@contextlib.contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Hold a lock that the system releases if this process dies."""
    deadline = time.monotonic() + _LOCK_DEADLINE_SECONDS
    with path.open("a") as file:
        while True:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() > deadline:
                    raise BuildError(
                        f"another build has held {path} for {_LOCK_DEADLINE_SECONDS:.0f} s"
                    ) from None
                time.sleep(0.05)
        yield
