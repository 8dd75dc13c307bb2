import hashlib
import json
import os

import pytest

import ntru_accel as na
from limits import full_disk, snapshot
from ntru_accel import sves
from ntru_accel._files import GeneratedFolder

FIRST = {"top.v": "top", "src/a.hpp": "a", "src/old/b.hpp": "b"}
SECOND = {"top.v": "new top", "src/a.hpp": "a", "more/c.hpp": "c"}
RECORD = ".ntru-accel-test.json"


@pytest.fixture
def folder(tmp_path):
    folder = GeneratedFolder(tmp_path / "deep" / "out", "test")
    folder.write(FIRST)
    return folder


def texts(folder):
    found = snapshot(folder.path).items()
    return {name: data.decode() for name, data in found if data is not None and name != RECORD}


def refuses(folder, complaint, **options):
    before = snapshot(folder.path.parent)
    for attempt in (folder.check, folder.write):
        with pytest.raises(na.InvalidInput, match=complaint):
            attempt(SECOND, **options)
    assert snapshot(folder.path.parent) == before


def test_only_our_stale_files_go(folder):
    (folder.path / "src/mine.cpp").write_text("mine")
    GeneratedFolder(folder.path, "other").write({"other.v": "other"})
    unchanged = (folder.path / "src/a.hpp").stat().st_ino
    folder.write(SECOND)
    assert texts(folder).keys() - SECOND == {"src/mine.cpp", "other.v", ".ntru-accel-other.json"}
    assert texts(folder).items() > SECOND.items()
    assert not (folder.path / "src/old").exists()
    assert (folder.path / "src/a.hpp").stat().st_ino == unchanged


@pytest.mark.parametrize("name", ["top.v", "more/c.hpp"])
def test_edited_and_foreign_files_need_force(folder, name):
    (folder.path / name).parent.mkdir(exist_ok=True)
    (folder.path / name).write_text("mine")
    refuses(folder, f"holds {name}, .*--force")
    folder.write(SECOND, force=True)
    assert texts(folder) == SECOND


@pytest.mark.parametrize("touch", [lambda p: p.write_text("mine"), lambda p: p.chmod(0o444)])
def test_a_stale_file_that_the_user_touched_stays(folder, touch):
    touch(folder.path / "src/old/b.hpp")
    with pytest.warns(UserWarning, match="keeps src/old/b.hpp"):
        folder.write(SECOND, force=True)
    assert texts(folder).keys() == {*SECOND, "src/old/b.hpp"}


def test_force_has_limits(folder):
    top = folder.path / "top.v"
    top.write_bytes(sves.PrivateKey.generate("EES401EP2").to_bytes())
    refuses(folder, "holds a key", force=True)
    top.write_text("top")
    top.chmod(0o444)
    refuses(folder, "write-protected", force=True)
    top.unlink()
    os.mkfifo(top)
    refuses(folder, "not a regular file", force=True)
    top.unlink()
    (folder.path / "more").symlink_to("..")
    refuses(folder, "a link is in its way", force=True)


def test_a_record_cannot_reach_outside_the_folder(folder):
    outside = folder.path.parent / "precious"
    outside.write_text("x")
    (folder.path / "up").symlink_to("..")
    record = json.loads((folder.path / RECORD).read_text())
    for name in ("../precious", str(outside), "up/precious", "src/../../precious", "\0", "n" * 999):
        record["sha256"][name] = hashlib.sha256(b"x").hexdigest()
    (folder.path / RECORD).write_text(json.dumps(record))
    folder.write(SECOND)
    assert outside.read_text() == "x"


@pytest.mark.parametrize("text", ["", "[]", '{"name": "mine"}', "[" * 100_000], ids=len)
def test_a_damaged_record(folder, text):
    (folder.path / RECORD).write_text(text)
    refuses(folder, "is damaged")
    folder.write(SECOND, force=True)
    assert texts(folder) == FIRST | SECOND


def test_a_later_record(folder):
    (folder.path / RECORD).write_text('{"format": 2, "sha256": {}}')
    refuses(folder, "later release", force=True)


def test_a_full_disk_changes_nothing(folder, tmp_path):
    before = snapshot(tmp_path)
    for each in (folder, GeneratedFolder(tmp_path / "new" / "out", "test")):
        with pytest.raises(na.InvalidInput, match=r"large\.txt: File too"), full_disk(100_000):
            each.write(SECOND | {"z/large.txt": "x" * 200_000})
    assert snapshot(tmp_path) == before


def test_a_folder_without_a_record_is_adopted_without_loss(folder):
    (folder.path / RECORD).unlink()
    (folder.path / "notes").write_text("mine")
    refuses(folder, "holds top.v")
    with pytest.warns(UserWarning, match="earlier-1"):
        folder.write(SECOND, adopt=[*FIRST, "absent"])
    moved = {"earlier-1/top.v": "top", "earlier-1/src/old/b.hpp": "b"}
    assert texts(folder) == SECOND | moved | {"notes": "mine"}
    (folder.path / "top.v").write_text("mine")
    refuses(folder, "holds top.v", adopt=FIRST)
