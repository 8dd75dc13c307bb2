"""A file that is being written, and does not yet have its name."""

from __future__ import annotations

import contextlib
import errno
import os
import stat
from collections.abc import Sequence
from pathlib import Path

from .._tools.system import scratch_name

_ACL = "system.posix_acl_access"


class Draft:
    """Where the system allows it has no name at all, so even `kill -9` leaves nothing behind."""

    def __init__(self, path: Path, *, replace: bool) -> None:
        self.path = path
        self.descriptor = -1
        self._replace = replace
        self._destination = Path(os.path.realpath(path))
        self._scratch = scratch_name(self._destination.parent)
        self._earlier = scratch_name(self._destination.parent)
        self._is_nameless = False
        self._owner: int | None = None
        self._is_published = False

    def create(self, *, secret: bool, key_material: bool) -> None:
        is_new = not self._destination.exists()
        mode = 0o666 if is_new and not (secret or key_material) else 0o600
        try:
            self.descriptor = _open_nameless(self._destination.parent, mode)
            self._is_nameless = True
        except OSError:  # FAT and NFS have no such files. Any other cause comes up again here.
            self.descriptor = os.open(self._scratch, os.O_RDWR | os.O_CREAT | os.O_EXCL, mode)
        if not is_new:
            self._inherit(key_material)

    def publish(self, *, undoably: bool) -> None:
        if self._replace:
            if self._is_nameless:
                self._link(self._scratch)
            if self._owner is not None:
                os.fchown(self.descriptor, self._owner, -1)
            if undoably and self._destination.exists():
                try:
                    os.link(self._destination, self._earlier)
                except OSError:
                    os.rename(self._destination, self._earlier)
            os.replace(self._scratch, self._destination)
        elif self._is_nameless:
            self._link(self._destination)
        else:
            # Claim the name, or fail if it is taken. A hard link would do both steps at once,
            # but a board's FAT-formatted card has none.
            os.close(os.open(self._destination, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))
            self._is_published = True
            os.replace(self._scratch, self._destination)
        self._is_published = True

    def undo(self) -> None:
        if self._earlier.exists():
            os.replace(self._earlier, self._destination)
            self.forget_earlier()  # Renaming one link over another of the same file leaves both.
        elif self._is_published:
            self._destination.unlink()

    def forget_earlier(self) -> None:
        with contextlib.suppress(OSError):
            self._earlier.unlink()

    def close(self) -> None:
        if self.descriptor >= 0:
            os.close(self.descriptor)
        with contextlib.suppress(OSError):
            self._scratch.unlink()

    def _link(self, name: Path) -> None:
        # With a folder's descriptor, even an unused one, Python asks linkat to follow the link.
        os.link(f"/proc/self/fd/{self.descriptor}", name, src_dir_fd=self.descriptor)

    def _inherit(self, key_material: bool) -> None:
        """Change only what differs, since FAT refuses every change."""
        earlier, new = self._destination.stat(), os.fstat(self.descriptor)
        try:
            if earlier.st_gid != new.st_gid:
                os.fchown(self.descriptor, -1, earlier.st_gid)
            if earlier.st_uid != new.st_uid:
                # Only a trial: once it is given away, the file is not ours to set up or to link.
                os.fchown(self.descriptor, earlier.st_uid, -1)
                os.fchown(self.descriptor, new.st_uid, -1)
                self._owner = earlier.st_uid
        except OSError:
            raise OSError(
                errno.EPERM, "a new file could not keep its owner and group; name another file"
            ) from None
        if key_material and earlier.st_mode & stat.S_IROTH:
            return
        _copy_attributes(self._destination, self.descriptor)
        if (mode := earlier.st_mode & 0o777) != os.fstat(self.descriptor).st_mode & 0o777:
            os.fchmod(self.descriptor, mode)


def publish_together(drafts: Sequence[Draft]) -> None:
    """If one fails, put back what the others replaced. The error names the one that failed."""
    for count, draft in enumerate(drafts, 1):
        try:
            draft.publish(undoably=len(drafts) > 1)
        except BaseException as error:
            for begun in reversed(drafts[:count]):
                begun.undo()
            if isinstance(error, OSError):
                error.filename = str(draft.path)
            raise
    for draft in drafts:
        draft.forget_earlier()


def _open_nameless(folder: Path, mode: int) -> int:
    if not hasattr(os, "O_TMPFILE") or not os.path.isdir("/proc/self/fd"):
        raise OSError(errno.EOPNOTSUPP, os.strerror(errno.EOPNOTSUPP))
    return os.open(folder, os.O_TMPFILE | os.O_RDWR, mode)


def _copy_attributes(source: Path, descriptor: int) -> None:
    """Under an access control list, the mode's group bits would mean something else without it."""
    if not hasattr(os, "listxattr"):
        return
    try:
        names = os.listxattr(source)
    except OSError:
        return  # The file system has none.
    if _ACL in names:
        os.setxattr(descriptor, _ACL, os.getxattr(source, _ACL))
    elif _ACL in os.listxattr(descriptor):  # From the folder's default.
        os.removexattr(descriptor, _ACL)
