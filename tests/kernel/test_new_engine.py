"""The toy engine of docs/kernels.md, added to a copy of the project just as that page says."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from ntru_accel._tools.programs import CLANG, VERILATOR, YOSYS
from support import ROOT, require

GUIDE = (ROOT / "docs/kernels.md").read_text().partition("## Adding an engine")[2]
ADDING = re.findall(r"```sh\n(.*?)```", GUIDE, re.S)[0]
COMMANDS = re.findall(r"^ntru-accel (.*)", GUIDE, re.M)


def add_the_engine(folder):
    for name in ("host", "hls", "overlays", "docs/toy-engine"):
        shutil.copytree(ROOT / name, folder / name)
    subprocess.run(["sh", "-ec", ADDING], cwd=folder, check=True, timeout=60)
    return folder


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    return add_the_engine(tmp_path_factory.mktemp("checkout"))


def python(checkout, *arguments):
    return subprocess.run(
        [sys.executable, *arguments],
        cwd=checkout,
        env={**os.environ, "PYTHONPATH": str(checkout / "host")},
        capture_output=True,
        text=True,
        timeout=900,
    )


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_works(checkout, command):
    require(CLANG, VERILATOR, YOSYS)
    outcome = python(checkout, "-m", "ntru_accel", *shlex.split(command))
    assert outcome.returncode == 0, outcome.stderr
    assert "toy" in outcome.stdout + outcome.stderr


def test_its_cycle_model_gives_the_emulators_clocks(checkout):
    program = """
import numpy as np, ntru_accel as na
from ntru_accel._hardware import engine_of

with na.open("emu", "toy-17.toml") as device:
    clocks = []
    for rows in (1, 3, 4):
        device.convolve(np.ones((rows, 17), int), na.Sparse([1, 2, 3], [4, 5]), 64, [1] * 17)
        clocks.append(device.last_run.cycles)
    engine = engine_of(device.overlay)
    measured = [clocks[0], clocks[2] - clocks[1]]
    print([measured, [engine.clocks_alone(17, [5]), engine.steady_clocks(17, [5], 6, True)]])
"""
    outcome = python(checkout, "-c", program)
    assert outcome.returncode == 0, outcome.stderr
    measured, modelled = json.loads(outcome.stdout)
    assert measured == modelled


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("kToy = 100", "kToy = 1", "needs a number of its own"),
        ("kToy = 100", "kTop = 100", "toy needs a number of its own"),
        (
            "kAddendWords = 6",
            "kAddendWords = 5",
            "addend_words of ToyEngine needs an identity slot",
        ),
    ],
)
def test_a_design_that_no_load_could_check_is_refused(tmp_path, old, new, message):
    protocol = add_the_engine(tmp_path) / "hls/engines/toy/protocol.hpp"
    protocol.write_text(protocol.read_text().replace(old, new))
    assert message in python(tmp_path, "-c", "import ntru_accel._hardware").stderr
