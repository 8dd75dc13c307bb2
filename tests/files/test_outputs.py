import base64
import errno
import os
import stat
import struct
import sys
from pathlib import Path

import pytest

import ntru_accel as na
from limits import AS_A_USER, full_disk, run, snapshot
from ntru_accel import kem, sves
from ntru_accel._files import Output, check_writable, whole_file, whole_files, write_text

ACL = "system.posix_acl_access"
# Entries of (tag, permissions, id): the owner, user 1234, the group, the mask and the others.
ENTRIES = (1, 6, -1), (2, 6, 1234), (4, 0, -1), (0x10, 6, -1), (0x20, 0, -1)
FOR_ONE_MORE_USER = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *e) for e in ENTRIES)


def failing(code):
    def fail(*arguments, **keywords):
        raise OSError(code, os.strerror(code))

    return fail


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("old").write_text("old")
    umask = os.umask(0o022)
    yield
    os.umask(umask)


@pytest.fixture(params=["with links", "without links"])
def any_file_system(request, monkeypatch):
    if request.param == "without links":  # As on a board's FAT-formatted card.
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
        monkeypatch.setattr(os, "link", failing(errno.EPERM))
        monkeypatch.setattr(os, "listxattr", failing(errno.EOPNOTSUPP), raising=False)


def mode(path):
    return stat.S_IMODE(os.stat(path).st_mode)


def write(*outputs):
    with whole_files(outputs) as files:
        for file in files:
            file.write(b"new")


def write_as_a_user(path, *privileges):
    program = f"from ntru_accel._files import write_text; write_text({path!r}, 'new')"
    return run(*AS_A_USER, *privileges, sys.executable, "-c", program).stderr


@pytest.mark.usefixtures("any_file_system")
@pytest.mark.parametrize(
    ("options", "earlier", "expected"),
    [
        ({}, None, 0o644),
        ({}, 0o600, 0o600),
        ({}, 0o666, 0o666),
        ({"secret": True}, None, 0o600),
        ({"secret": True}, 0o640, 0o640),
        ({"key_material": True}, None, 0o600),
        ({"key_material": True}, 0o640, 0o640),
        ({"key_material": True}, 0o644, 0o600),
    ],
)
def test_modes(options, earlier, expected):
    os.remove("old") if earlier is None else os.chmod("old", earlier)
    write(Output("old", earlier is not None, **options))
    assert (snapshot(Path()), mode("old")) == ({"old": b"new"}, expected)


def test_the_owner_stays_or_the_file_does():
    if os.geteuid() != 0:
        pytest.skip("only root can make another user's file")
    os.chown("old", 1234, 5678)
    os.chmod("old", 0o666)
    assert "could not keep its owner" in write_as_a_user("old", "setpriv", "--bounding-set=-chown")
    assert snapshot(Path()) == {"old": b"old"}
    assert write_as_a_user("old") == ""
    status = os.stat("old")
    assert (status.st_uid, status.st_gid, mode("old"), Path("old").read_text()) == (
        1234,
        5678,
        0o666,
        "new",
    )


def test_an_access_list_is_neither_lost_nor_gained():
    Path("shared").touch()
    try:
        os.setxattr("shared", ACL, FOR_ONE_MORE_USER)
    except OSError:
        pytest.skip("this file system has no access control lists")
    write_text("shared", "new")
    assert os.getxattr("shared", ACL) == FOR_ONE_MORE_USER
    os.setxattr(".", "system.posix_acl_default", FOR_ONE_MORE_USER)
    write_text("old", "new")
    assert ACL not in os.listxattr("old")


def test_a_read_only_folder():
    os.chmod(".", 0o555)
    assert "cannot write old: Permission denied" in write_as_a_user("old")
    os.chmod(".", 0o755)
    assert snapshot(Path()) == {"old": b"old"}


def test_links():
    os.symlink("old", "soft")
    os.link("old", "hard")
    for other in ("./old", "soft", "hard"):
        with pytest.raises(na.InvalidInput, match="both name one file"):
            write(Output("old", True), Output(other, True))
    write_text("soft", "new")
    assert os.path.islink("soft")
    assert snapshot(Path()) == {"old": b"new", "soft": b"new", "hard": b"old"}


def test_a_descriptor_is_appended_to_under_any_name():
    with open("old", "a") as log:
        os.symlink(f"/dev/fd/{log.fileno()}", "link")
        write_text("link", ", new")
    assert Path("old").read_text() == "old, new"


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("protected", "write-protected"),
        ("", "name a file"),
        ("absent/", "name a file"),
        ("absent/file", "No such file"),
        ("old/file", "Not a directory"),
        ("loop", "symbolic links"),
        ("/dev/fd/987", "Bad file descriptor"),
        pytest.param("n" * 300, "too long", id="long"),
        ("a\0b", "no file can have the name"),
        ("\ud800", "no file can have the name"),
        (3, "not int"),
    ],
)
def test_refusals_come_ahead_of_the_work_too(path, expected):
    Path("protected").touch(0o444)
    os.symlink("loop", "loop")
    before = snapshot(Path())
    with pytest.raises(na.InvalidInput, match=expected):
        check_writable(path, replace=True)
    with pytest.raises(na.InvalidInput, match=expected):
        write_text(path, "new")
    assert snapshot(Path()) == before


def test_a_tilde_that_names_no_user_is_a_name():
    write_text("~old.png", "new")
    assert Path("~old.png").read_text() == "new"


@pytest.mark.parametrize("form", [bytes, base64.encodebytes, lambda raw: raw.hex().encode()])
def test_python_calls_spare_every_kind_of_key(form):
    keys = [sves.PrivateKey.generate("EES443EP1", dialect=each) for each in sves.DIALECTS]
    for private in (*keys, kem.PrivateKey.generate("ntruhps2048509")):
        for key in (private, private.public_key()):
            Path("old").write_bytes(form(key.to_bytes()))
            with pytest.raises(na.InvalidInput, match="holds a key"):
                na.Overlay.load("sparse-16").save("old")


@pytest.mark.usefixtures("any_file_system")
def test_a_file_that_appears_meanwhile_is_kept():
    with pytest.raises(na.InvalidInput, match="exists"), whole_file("new", replace=False):
        Path("new").write_text("precious")
    assert snapshot(Path()) == {"old": b"old", "new": b"precious"}


@pytest.mark.usefixtures("any_file_system")
def test_a_full_disk_is_blamed_on_the_right_file_even_if_a_library_hides_it():
    def careless_library(files):
        try:
            files[1].write(bytes(200_000))
        except Exception:
            raise RuntimeError from None

    with (
        pytest.raises(na.InvalidInput, match="cannot write old: File too large"),
        full_disk(100_000),
        whole_files([Output("new", False), Output("old", True), Output("more", False)]) as files,
    ):
        careless_library(files)
    assert snapshot(Path()) == {"old": b"old"}


@pytest.mark.usefixtures("any_file_system")
@pytest.mark.parametrize("failure", [OSError(errno.EBUSY, "busy"), KeyboardInterrupt()], ids=repr)
def test_if_the_last_file_cannot_take_its_name_the_others_are_put_back(monkeypatch, failure):
    Path("last").write_text("last")
    failures, replace = [failure], os.replace

    def replace_all_but_the_last(source, destination):
        if Path(destination).name == "last" and failures:
            raise failures.pop()
        replace(source, destination)

    monkeypatch.setattr(os, "replace", replace_all_but_the_last)
    with pytest.raises((na.InvalidInput, KeyboardInterrupt), match=r"last: busy|^$"):
        write(Output("old", True), Output("new", False), Output("last", True))
    assert snapshot(Path()) == {"old": b"old", "last": b"last"}
