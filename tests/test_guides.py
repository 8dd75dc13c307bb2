"""The guides' commands work as written. Those that cannot run here are fenced as `shell`."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

from benchmarks import tables
from packaging.requirements import Requirement

from ntru_accel._tools.programs import CLANG, VERILATOR, YOSYS
from support import ROOT, require
from tiny_build import open_tools

GUIDES = ROOT / "docs/guides"


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", (GUIDES / name).read_text(), re.S)


def run(script, folder, checkout=ROOT):
    """In a shell, with this Python's commands and the package of `checkout`."""
    environment = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(checkout / "host"),
    }
    outcome = subprocess.run(
        ["bash", "-e", "-o", "pipefail", "-c", script],
        cwd=folder,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=800,
    )
    assert outcome.returncode == 0, outcome.stdout + outcome.stderr
    return outcome.stdout


def test_first_steps(tmp_path):
    """tests/test_manual.py runs its Python."""
    encrypting, exploring = (run(script, tmp_path) for script in blocks("first-steps.md", "sh"))
    assert encrypting.endswith("hello\n")
    assert (exploring.count(" Origin "), exploring.count(" Limit ")) == (2, 1)
    assert {"pareto.png", "table.tex"} <= set(os.listdir(tmp_path))


def test_the_boards_guide_on_the_shipped_bits(tmp_path):
    open_tools()
    (checking,), (swapping,) = blocks("pynq-z2.md", "sh"), blocks("pynq-z2.md", "py")
    run(checking.replace("--target pynq", "--target bits"), tmp_path)
    assert list(tmp_path.glob("jupyter_notebooks/ntru-accel/*.ipynb"))
    printed = run(shlex.join(["python", "-c", swapping.replace('"pynq"', '"bits"')]), tmp_path)
    assert re.fullmatch(r"\d+ clocks .* sparse-16\n\d+ clocks .* sparse-64\n", printed)


def test_the_board_gets_a_wheel_of_every_package_that_its_image_lacks():
    copied = blocks("pynq-z2.md", "shell")[0].splitlines()[0]
    needed = map(Requirement, tables.stored(ROOT / "pyproject.toml")["project"]["dependencies"])
    board = {"python_version": "3.10", "platform_machine": "armv7l"}
    names = {each.name for each in needed if not each.marker or each.marker.evaluate(board)}
    assert names - set(re.findall(r"[\w-]+", copied)) == {"numpy"}


def test_the_changed_kernel_buys_what_its_guide_says(tmp_path):
    require(CLANG, YOSYS)
    for name in ("host", "hls", "overlays"):
        shutil.copytree(ROOT / name, tmp_path / name)
    run("git init -q && git add hls", tmp_path)
    before, _, after, _ = (run(x, tmp_path, tmp_path) for x in blocks("changing-a-kernel.md", "sh"))
    run("git diff --exit-code", tmp_path)

    def figures(printed):
        clocks = re.findall(r"([\d,.]+) clocks an operation", printed)
        brams = re.search(r"\| total(?: *\| *(\S+)){3}", printed)[1]
        return [float(figure.replace(",", "")) for figure in (brams, *clocks)]

    (brams, one_key, a_key_each), changed = figures(before), figures(after)
    assert changed[0] < brams
    assert changed[1] == one_key
    assert changed[2] > a_key_each


def test_the_last_step_of_the_users_workflow(tmp_path):
    require(CLANG, VERILATOR)
    (tmp_path / "test_on_rtl.py").write_text(*blocks("your-ci.md", "python"))
    step = (GUIDES / "ntru-accel.yml").read_text().rpartition("run: |\n")[2]
    assert "1 passed" in run(textwrap.dedent(step), tmp_path)
