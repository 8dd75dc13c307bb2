"""Finished steps are not redone, cheap checks come first, and a long step shows signs of life."""

import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from ntru_accel import BuildError
from ntru_accel._flows.manifest import Manifest
from ntru_accel._flows.vitis import flow
from ntru_accel._tools import runner

ZYNQ = ("sparse-16", "--board", "kv260", "--out", "out")
ALVEO = ("sparse-16", "--board", "u250", "--out", "out")
HLS = ["csim", "csynth", "cosim", "package"]


def append(path, text="\n"):
    with Path(path).open("a") as file:
        file.write(text)


@pytest.mark.parametrize(
    ("release", "board", "out", "failing", "left"),
    [
        ("2022.1", "kv260", "out", "vivado", ["board", "vivado"]),
        ("2025.2", "u250", "out", "xclbin", ["platform", "xclbin"]),
        ("2025.2", "kv260", "my builds", "cosim", ["board", "cosim", "package", "vivado"]),
    ],
)
def test_a_failed_build_goes_on_where_it_stopped(
    no_vitis, build, monkeypatch, release, board, out, failing, left
):
    vitis, arguments = no_vitis.install(release), ("sparse-16", "--board", board, "--out", out)
    monkeypatch.setenv("FAKE_FAIL", failing)
    assert f"step {failing} failed" in build(*arguments)[2]
    assert vitis.new_steps()[-1] == failing
    monkeypatch.delenv("FAKE_FAIL")
    assert build(*arguments)[0] == 0
    assert vitis.new_steps() == left
    assert build(*arguments)[0] == 0
    assert vitis.new_steps() == []
    assert not list(Path(out).glob("earlier*"))


def test_only_the_steps_that_read_a_changed_file_are_redone(vitis, build):
    def steps_now():
        flow.build(Path("out"))
        return [step for step in vitis.new_steps() if step != "platform"]

    assert build(*ALVEO, "--dry-run")[0] == 0
    assert steps_now() == [*HLS, "link", "xclbin"]
    for name, redone in [
        ("link.cfg", ["link", "xclbin"]),
        ("src/calls.txt", ["csim", "cosim"]),
        ("src/.design.hpp.swp", []),
        ("work/packaged.xclbin", ["xclbin"]),
        ("src/shell/framer.hpp", [*HLS, "link", "xclbin"]),
    ]:
        append(f"out/{name}")
        assert steps_now() == redone, name
    shutil.rmtree("out/logs")
    assert steps_now() == []
    shutil.rmtree("out/work/hls")
    assert steps_now() == [*HLS[1:], "link", "xclbin"]


def test_another_clock_or_release_redoes_everything(no_vitis, build):
    for release, clock in [("2024.1", 200), ("2024.1", 150), ("2025.2", 150)]:
        no_vitis.install(release)
        assert build(*ZYNQ, "--top", "axi-stream", "--clock", clock)[0] == 0
        assert no_vitis.new_steps() == HLS


def test_waiving_or_adding_a_check_costs_no_synthesis(vitis, build):
    vitis.edit("csynth.log", "Final II = 1, Depth = 12", "Final II = 2, Depth = 12")
    assert build(*ZYNQ)[0] == build(*ZYNQ)[0] == 1
    assert vitis.new_steps() == ["board", "csim", "csynth", "board"]
    assert build(*ZYNQ, "--lenient", "--no-cosim")[0] == 0
    assert vitis.new_steps() == ["board", "package", "vivado"]
    assert build(*ZYNQ, "--lenient")[0] == 0
    assert vitis.new_steps() == ["cosim"]
    assert Manifest.read(Path("out/sparse-16.bit")).missed_ii == {"datapath": 2}


def test_an_earlier_runs_bitstream_does_not_pass_for_this_ones(vitis, build, monkeypatch):
    build(*ZYNQ)
    append("out/block_design.tcl")
    monkeypatch.setenv("FAKE_NO_BITSTREAM", "1")
    with pytest.raises(BuildError, match=r"vivado left no work/.*top_wrapper\.bit"):
        flow.build(Path("out"))


@pytest.mark.parametrize(
    ("arguments", "lacking", "message"),
    [
        (ZYNQ, "board", "no board files for xilinx.com:kv260_som.*NTRU_BOARD_FILES"),
        (ZYNQ, "part", "cannot open a project for xck26-sfvc784-2LV-c: add that device"),
        (ALVEO, "platform", "Install the development platform xilinx_u250.*PLATFORM_REPO_PATHS"),
    ],
)
def test_what_is_not_installed_is_named_before_any_long_step(
    vitis, build, monkeypatch, arguments, lacking, message
):
    monkeypatch.setenv("FAKE_LACKS", lacking)
    assert re.search(message, build(*arguments)[2])
    assert vitis.new_steps() in (["board"], ["platform"])


@pytest.mark.parametrize("program", ["emconfigutil", "vitis_hls"])
def test_a_missing_program_is_named_before_any_step(vitis, build, program):
    (vitis.bin / program).unlink()
    assert f"{program} is not on the PATH" in build(*ALVEO, "--mode", "hw_emu")[2]
    assert vitis.new_steps() == []


def test_board_files_from_the_vivado_store_are_found(vitis, build, monkeypatch):
    monkeypatch.setenv("FAKE_BOARD_FOLDER", "/home/a user/board_store")
    assert build("sparse-16", "--board", "pynq-z2")[0] == 0


def test_a_long_step_shows_that_it_is_alive_until_its_deadline(vitis, build, monkeypatch, capsys):
    build(*ALVEO, "--dry-run")
    monkeypatch.setenv("FAKE_HANG", "csim")
    monkeypatch.setattr(runner, "_FIRST_NEWS_SECONDS", 0.05)
    monkeypatch.setattr(runner, "_LONGEST_SILENCE_SECONDS", 0.05)
    news, clock = [], time.monotonic

    def say(text):
        news.append(text)
        if "Phase 3" in text:  # A day passes.
            monkeypatch.setattr(time, "monotonic", lambda: clock() + 24 * 3600)

    monkeypatch.setattr(runner, "say", say)
    with pytest.raises(BuildError, match="step csim did not finish in 24 hours"):
        flow.build(Path("out"))
    assert re.fullmatch(r"csim: still running after 0:00:\d\d: Phase 3 Routing", news[-1])
    with pytest.raises(ProcessLookupError):
        os.kill(int((vitis.folder / "pid").read_text()), 0)


def test_a_build_that_was_killed_leaves_no_lock_and_no_finished_step(vitis, build, monkeypatch):
    build(*ALVEO, "--dry-run")
    killed = subprocess.run(
        [sys.executable, "-S", "out/build.py"],
        env={**os.environ, "FAKE_KILL": "cosim"},
        timeout=120,
    )
    assert killed.returncode == -9
    vitis.new_steps()
    assert build(*ALVEO)[0] == 0
    assert vitis.new_steps() == ["platform", "cosim", "package", "link", "xclbin"]
