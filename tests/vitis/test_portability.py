"""The written project needs only Python 3.8, on Linux or Windows. Windows is simulated."""

import ast
import os
import signal
import subprocess
import sys
import time
from pathlib import Path, PurePosixPath, PureWindowsPath

import pytest

from ntru_accel._flows.manifest import Manifest
from ntru_accel._flows.vitis import flow

ON_WINDOWS = [sys.executable, "-S", Path(__file__).with_name("as_on_windows.py")]


@pytest.fixture
def windows(vitis):
    vitis.add("taskkill", "/bin/sh", "-c", f'echo "$@" > {vitis.folder}/killed', "taskkill")
    for program in ("vivado", "v++", "vitis_hls", "platforminfo"):
        (vitis.bin / program).rename(vitis.bin / f"{program}.bat")
    return vitis


@pytest.mark.parametrize(("board", "suffix"), [("kv260", ".bit"), ("u250", ".xclbin")])
def test_a_project_builds_on_windows(windows, build, board, suffix):
    build("sparse-16", "--board", board, "--dry-run", "--out", "my builds")
    for log, ending in [("csynth.log", b"\r\n"), ("timing.rpt", b"\r\n")]:
        path = windows.folder / log
        path.write_bytes(path.read_bytes().replace(b"\n", ending))
    subprocess.run([*ON_WINDOWS, "my builds/build.py"], check=True, timeout=120)
    manifest = Manifest.read(Path("my builds/sparse-16" + suffix))
    assert (manifest.timing, manifest.warnings) == ("met", [])


def test_on_windows_a_build_holds_its_folder_and_stops_its_tools(windows, build):
    build("sparse-16", "--board", "u250", "--dry-run", "--out", "out")
    command = [*ON_WINDOWS, "out/build.py"]
    pid, deadline = windows.folder / "pid", time.monotonic() + 50
    with subprocess.Popen(command, env={**os.environ, "FAKE_HANG": "csim"}) as process:
        while not (pid.exists() and pid.read_text()):
            assert time.monotonic() < deadline
            time.sleep(0.02)
        second = subprocess.run(command, capture_output=True, text=True, timeout=60)
        process.send_signal(signal.SIGTERM)
        assert process.wait(30) == 130
    assert "another build is using" in second.stderr
    assert (windows.folder / "killed").read_text() == f"/F /T /PID {pid.read_text()}\n"


@pytest.mark.parametrize(
    ("path", "plain"),
    [
        (PureWindowsPath(r"C:\work\sparse-16"), True),
        (PureWindowsPath(r"C:\Users\Ann Lee\AppData\Local\Temp"), False),
        (PureWindowsPath(r"\\server\share\work"), False),
        (PurePosixPath("/work/a:b"), False),
        (PurePosixPath("/work/a\\b"), False),
    ],
    ids=str,
)
def test_the_paths_that_the_tools_take(path, plain):
    assert flow.place.is_plain(path) == plain


def test_the_project_is_python_3_8(build):
    later = {"removeprefix", "removesuffix", "is_relative_to", "with_stem", "file_digest", "cache"}
    build("sparse-16", "--board", "u250", "--dry-run", "--out", "out")
    assert Path("out/flow/runner.py").is_file()
    for path in Path("out").rglob("*.py"):
        assert (
            "from __future__ import annotations" in path.read_text() or "->" not in path.read_text()
        )
        for node in ast.walk(ast.parse(path.read_text(), feature_version=(3, 8))):
            assert getattr(node, "attr", None) not in later, path
            assert not (isinstance(node, ast.keyword) and node.arg == "strict"), path
