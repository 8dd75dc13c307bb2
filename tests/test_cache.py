"""The build cache under concurrency, interruption and damage, and where it cannot be written."""

import errno
import os
import shutil
import subprocess
import sys
import time
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

import ntru_accel as na
from limits import AS_A_USER
from ntru_accel._tools.cache import cached

SLOW_BUILD = """
import pathlib, sys, time
from ntru_accel._tools.cache import cached

def build(folder):
    (folder / "product").write_text("half")
    with open(sys.argv[1], "a") as log:
        log.write("built ")
    time.sleep(float(sys.argv[2]))
    (folder / "product").write_text("whole")

print((cached("test", ["same"], build) / "product").read_text())
"""
PRELUDE = """
import os, sys
from ntru_accel._tools.cache import cached

def write_whole(folder):
    (folder / "product").write_text("whole")
"""


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("NTRU_ACCEL_CACHE", str(tmp_path / "a cache"))
    return tmp_path / "a cache"


def start_build(log, seconds):
    command = [sys.executable, "-c", SLOW_BUILD, log, str(seconds)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def write_whole(folder):
    (folder / "product").write_text("whole")


def test_concurrent_builders_build_once(tmp_path):
    builders = [start_build(tmp_path / "log", 0.5) for _ in range(3)]
    assert [builder.communicate(timeout=60)[0] for builder in builders] == ["whole\n"] * 3
    assert (tmp_path / "log").read_text() == "built "


def test_a_killed_build_leaves_nothing_behind(tmp_path, root):
    with start_build(tmp_path / "log", 600) as builder:
        deadline = time.monotonic() + 60
        while not (tmp_path / "log").exists() and time.monotonic() < deadline:
            time.sleep(0.02)
        builder.kill()
    assert list(root.glob("*partial*"))
    assert (cached("test", ["same"], write_whole) / "product").read_text() == "whole"
    assert not list(root.glob("*partial*"))


def test_an_interrupted_build_is_not_kept(root):
    def interrupted(folder):
        write_whole(folder)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached("test", [], interrupted)
    assert not [path for path in root.iterdir() if path.is_dir()]


@pytest.mark.parametrize("damage", [lambda path: path.write_text("wh"), lambda path: path.unlink()])
def test_a_damaged_entry_is_built_again(damage):
    damage(cached("test", [], write_whole) / "product")
    assert (cached("test", [], write_whole) / "product").read_text() == "whole"


def test_the_key_follows_the_contents_of_files(tmp_path):
    source = tmp_path / "source"
    source.write_text("one")
    first = cached("test", [source], write_whole)
    assert cached("test", [source], None) == first
    source.write_text("two")
    assert cached("test", [source], write_whole) != first


def run_with_temporary_folder(tmp_path, program, *prefix):
    """Returns what `program` prints, once it is known to have left no temporary file."""
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    done = subprocess.run(
        [*prefix, sys.executable, "-c", PRELUDE + program],
        env={**os.environ, "TMPDIR": str(temporary)},
        cwd=temporary,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert not list(temporary.iterdir())
    return done.stdout


USE_TWICE = """
entry = cached("test", [], write_whole)
assert cached("test", [], None) == entry
print(entry.parent.parent.name, oct(entry.parent.stat().st_mode), (entry / "product").read_text())
"""


def test_a_file_in_place_of_the_cache_gives_a_private_folder(tmp_path, root):
    root.write_text("a file")
    assert run_with_temporary_folder(tmp_path, USE_TWICE) == "temporary 0o40700 whole\n"
    assert root.read_text() == "a file"


def test_a_user_with_no_home_gets_a_private_folder(tmp_path, monkeypatch):
    for name in ("NTRU_ACCEL_CACHE", "XDG_CACHE_HOME", "HOME"):
        monkeypatch.delenv(name, raising=False)
    no_account = "import pwd; pwd.getpwuid = {}.__getitem__"
    printed = run_with_temporary_folder(tmp_path, no_account + USE_TWICE)
    assert printed == "temporary 0o40700 whole\n"


def test_a_read_only_cache_serves_what_it_has(tmp_path, root):
    stored = cached("stored", [], write_whole)
    root.chmod(0o555)
    program = 'print(cached("stored", [], None))' + USE_TWICE
    printed = run_with_temporary_folder(tmp_path, program, *AS_A_USER)
    assert printed == f"{stored}\ntemporary 0o40700 whole\n"


def test_forks_neither_remove_the_private_folder_nor_leave_their_own(tmp_path, root):
    root.write_text("a file")
    program = """
import multiprocessing
worker = multiprocessing.get_context("fork").Process(target=cached, args=("own", [], write_whole))
worker.start()
worker.join()
entry = cached("test", [], write_whole)
if os.fork() == 0:
    sys.exit(cached("test", [], None) != entry)
print(worker.exitcode, os.wait()[1], (entry / "product").read_text())
"""
    assert run_with_temporary_folder(tmp_path, program) == "0 0 whole\n"


def test_a_private_folder_that_others_may_write_is_given_up(root):
    root.write_text("a file")
    first = cached("shared", [], write_whole)
    first.parent.chmod(0o777)
    assert cached("shared", [], write_whole).parent != first.parent


@pytest.mark.parametrize(
    ("failure", "free"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), 1 << 40),
        (na.BuildError(f"ld: final link failed: {os.strerror(errno.EDQUOT)}"), 1 << 40),
        (na.BuildError("model.cpp: unexpected end of file"), 4096),
    ],
)
def test_a_full_cache_gives_a_private_folder(root, monkeypatch, failure, free):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=free))

    def build(folder):
        if root in folder.parents:
            raise failure
        write_whole(folder)

    assert (cached("full", [str(failure)], build) / "product").read_text() == "whole"


def test_a_cache_from_which_nothing_may_run_gives_a_private_folder(root, monkeypatch):
    def statvfs(path):
        return SimpleNamespace(f_flag=os.ST_NOEXEC if path == root else 0)

    monkeypatch.setattr(os, "statvfs", statvfs)
    assert root not in cached("noexec", [], write_whole).parents


def test_a_faulty_source_is_built_once(monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=1 << 40))
    build = Mock(side_effect=na.BuildError("a typo"))
    with pytest.raises(na.BuildError, match="a typo"):
        cached("faulty", [], build)
    assert build.call_count == 1


def test_with_nowhere_to_build_the_error_names_both_causes_and_the_remedy(root):
    root.write_text("a file")
    build = Mock(side_effect=OSError(errno.ENOSPC, "No space left on device"))
    with pytest.raises(na.BuildError, match=r"a cache \(File exists.*No space.*NTRU_ACCEL_CACHE"):
        cached("nowhere", [], build)


def test_with_nowhere_to_build_another_makers_entry_serves():
    """As in a read-only container whose CXX was set only while its image was built."""
    stored = cached("image", [], write_whole, maker="clang++")
    build = Mock(side_effect=OSError(errno.EROFS, "Read-only file system"))
    assert cached("image", [], build) == stored
