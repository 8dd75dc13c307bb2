import json
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from ntru_accel._cli import main
from ntru_accel._tools.programs import CXX
from support import unavailable

HERE = Path(__file__).parent


class FakeVitis:
    """A PATH on which AMD's programs are fake_tools.py, and tclsh is real."""

    def __init__(self, folder, monkeypatch):
        self.folder, self.monkeypatch = folder, monkeypatch
        shutil.copytree(HERE / "samples", folder)
        (folder / "csim.log").write_text("passed 10 calls\n")
        (folder / "cosim.log").write_text("INFO: *** C/RTL co-simulation finished: PASS ***\n")
        self.bin = folder / "bin"
        self.bin.mkdir()
        self.add("tclsh", shutil.which("tclsh") or unavailable("no tclsh: apt install tcl"))
        monkeypatch.setenv("PATH", str(self.bin))
        monkeypatch.setenv("FAKE_FOLDER", str(folder))

    def add(self, program, *command):
        line = shlex.join(map(str, command))
        (self.bin / program).write_text(f'#!/bin/sh\nexec {line} "$@"\n')
        (self.bin / program).chmod(0o755)

    def install(self, release):
        programs = ["vivado", "v++", "emconfigutil", "platforminfo"]
        programs += ["vitis_hls"] * (release < "2025") + ["vitis-run"] * (release >= "2023")
        for program in programs:
            self.add(program, sys.executable, "-S", HERE / "fake_tools.py", program)
        self.monkeypatch.setenv("FAKE_RELEASE", release)
        return self

    def edit(self, sample, old, new):
        text = (self.folder / sample).read_text()
        assert old in text
        (self.folder / sample).write_text(text.replace(old, new))

    def new_steps(self):
        """Those that have started since the last call."""
        steps = self.recorded("steps")
        (self.folder / "steps.jsonl").write_text("")
        return steps

    def recorded(self, kind):
        path = self.folder / f"{kind}.jsonl"
        return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


@pytest.fixture(scope="session")
def linked_xclbin(tmp_path_factory):
    if not Path("/usr/include/xrt/xclbin.h").is_file():
        unavailable("XRT's headers are missing: apt install libxrt-dev")
    program = tmp_path_factory.mktemp("linker") / "linked_xclbin"
    CXX.run([HERE / "linked_xclbin.cpp", "-o", program], deadline=120)
    return program


@pytest.fixture
def no_vitis(linked_xclbin, tmp_path_factory, monkeypatch):
    fake = FakeVitis(tmp_path_factory.mktemp("vitis") / "fake", monkeypatch)
    shutil.copy(linked_xclbin, fake.folder)
    return fake


@pytest.fixture
def vitis(no_vitis):
    return no_vitis.install("2022.1")


def _last_message(errors):
    """On one line."""
    _, prefix, failure = errors.rpartition("ntru-accel: ")
    return " ".join(failure.split()) if prefix else errors.strip().rpartition("\n")[2]


@pytest.fixture
def build(tmp_path_factory, monkeypatch, capsys):
    """Run `ntru-accel build` in an empty folder. Returns its status, output and last message."""
    monkeypatch.chdir(tmp_path_factory.mktemp("user"))

    def run(*arguments):
        status = main(["build", *map(str, arguments)])
        printed = capsys.readouterr()
        return status, printed.out, _last_message(printed.err)

    return run


@pytest.fixture
def overlay_file():
    def write(name="mine", **settings):
        table = {"engine": "sparse", "lanes": 16, **settings}
        path = Path(f"{name}.toml")
        path.write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items()))
        return path

    return write
