"""The build cache under concurrency, interruption and damage, and the tool runner."""

import subprocess
import sys
import time

import pytest

import ntru_accel as na
from ntru_accel._flows.cache import cached
from ntru_accel._flows.tools import Tool

SLOW_BUILD = """
import pathlib, sys, time
from ntru_accel._flows.cache import cached

def build(folder):
    (folder / "product").write_text("half")
    with open(sys.argv[1], "a") as log:
        log.write("built ")
    time.sleep(float(sys.argv[2]))
    (folder / "product").write_text("whole")

print((cached("test", ["same"], build) / "product").read_text())
"""
PYTHON = Tool("Python", "install it", lambda: [sys.executable])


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


def test_an_unusable_cache_names_the_remedy(root):
    root.write_text("a file")
    with pytest.raises(na.BuildError, match="NTRU_ACCEL_CACHE"):
        cached("test", [], write_whole)


@pytest.mark.parametrize("compiler", ["no-such-compiler", '"g++'])
def test_a_missing_compiler_names_the_remedy(monkeypatch, compiler):
    monkeypatch.setenv("CXX", compiler)
    with pytest.raises(na.MissingTool, match="apt install"):
        na.open("emu")


def test_tools_have_deadlines_and_report_failures():
    with pytest.raises(na.BuildError, match="did not finish"):
        PYTHON.run(["-c", "import time; time.sleep(600)"], deadline=0.2)
    with pytest.raises(na.BuildError, match="status 1\nbroken"):
        PYTHON.run(["-c", "raise SystemExit('broken')"], deadline=60)
