"""Running outside tools: their failures, and YoWASP's first start."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import ntru_accel as na
from limits import COMMAND, run
from ntru_accel._tools import runner
from ntru_accel._tools.cache import cache_root, cached
from ntru_accel._tools.programs import CLANG, YOSYS, Tool
from support import require

PYTHON = Tool("Python", "install it", lambda: [sys.executable])

# Like YoWASP, it writes its machine code in place, but slowly enough for another start to see half.
SLOW_STARTER = """
import os, pathlib, time

def run_slow(arguments):
    code = pathlib.Path(os.environ["YOWASP_CACHE_DIR"], "code")
    if not code.exists():
        with open(os.environ["STARTS"], "a") as log:
            log.write("compiled ")
        code.write_text("half")
        time.sleep(1)
        code.write_text("whole")
    print(code.read_text())
"""
USE_SLOW_STARTER = """
from ntru_accel._tools.programs import yowasp
print(yowasp("Slow", "install it", "slow").run([], deadline=300), end="")
"""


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
    with pytest.raises(na.BuildError, match=r"status -9 \(Killed"):
        PYTHON.run(["-c", "import os; os.kill(os.getpid(), 9)"], deadline=60)


def test_a_long_complaint_keeps_its_first_and_last_lines():
    with pytest.raises(na.BuildError) as caught:
        PYTHON.run(["-c", "print(*range(1000), sep='\\n'); raise SystemExit(1)"], deadline=60)
    quoted = [*map(str, range(30)), "[lines left out]", *map(str, range(970, 1000))]
    assert str(caught.value).splitlines()[1:] == quoted


def test_a_cached_build_keeps_a_log_of_each_step(tmp_path, monkeypatch):
    monkeypatch.setenv("NTRU_ACCEL_CACHE", str(tmp_path))

    def build(folder):
        assert PYTHON.run(["-c", "print('first')"], deadline=60) == "first\n"
        PYTHON.run(["-c", "print(*range(400_000), sep='\\n'); raise SystemExit(1)"], deadline=60)

    for _ in range(2):
        with pytest.raises(na.BuildError, match=r"(?s)status 1\n0\n.*\n399999\nSee") as caught:
            cached("test", [], build)
    log = Path(str(caught.value).rpartition("See ")[2])
    assert sorted(path.name for path in log.parent.iterdir()) == ["1-python.log", log.name]
    assert "\n200000\n" in log.read_text()


@pytest.mark.parametrize("is_terminal", [True, False])
def test_only_a_terminal_gets_early_news(monkeypatch, capsys, is_terminal):
    monkeypatch.setattr(runner, "_FIRST_NEWS_SECONDS", 0.01)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    PYTHON.run(["-c", "import time; time.sleep(0.2)"], deadline=600)
    assert ("python: still running" in capsys.readouterr().err) == is_terminal


def test_a_flow_resumes_and_tries_seeds_on_one_netlist(tmp_path):
    def step(name, **details):
        program = f"open('ran', 'a').write('{name} '); open('work/{name}', 'w')"
        return PYTHON.step(name, ["-c", program], outputs=[name], **details)

    netlist = step("netlist", inputs=["source"])
    seeds = [step(f"seed{seed}", after=[netlist]) for seed in (1, 2)]

    def ran(*steps):
        (tmp_path / "ran").write_text("")
        for each in steps:
            runner.Runner(tmp_path).finish(each)
        return (tmp_path / "ran").read_text().split()

    assert ran(netlist, seeds[0]) == ["netlist", "seed1"]
    assert ran(netlist, *seeds) == ["seed2"]
    (tmp_path / "source").write_text("edited")
    assert ran(netlist, *seeds) == ["netlist", "seed1", "seed2"]


def test_the_command_line_quotes_a_compiler_line_by_line(tmp_path):
    complaint = "stage.hpp:7:3: error: no lane\n    7 |   lane = 0;\n      |   ^~~~\n"
    compiler = tmp_path / "c++"
    compiler.write_text(f"#!/bin/sh\n[ $1 = --version ] && exit\nprintf '{complaint}'\nexit 1\n")
    compiler.chmod(0o755)
    environment = {**os.environ, "CXX": str(compiler), "NTRU_ACCEL_CACHE": str(tmp_path)}
    result = run(*COMMAND, "selftest", "--target", "emu", env=environment)
    assert result.returncode == 1
    quoted, _, log = result.stderr.rpartition("See ")
    assert quoted.endswith(f"failed with status 1\n{complaint}")
    assert Path(log.strip()).read_text().startswith(complaint)


def test_first_starts_of_a_webassembly_tool_take_turns_and_say_why(tmp_path):
    require(YOSYS)
    (tmp_path / "yowasp_slow.py").write_text(SLOW_STARTER)
    (tmp_path / "yowasp_slow-1.dist-info").mkdir()
    (tmp_path / "yowasp_slow-1.dist-info" / "METADATA").write_text("Name: yowasp-slow\nVersion: 1")
    environment = {
        **os.environ,
        "PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path]),
        "NTRU_ACCEL_CACHE": str(tmp_path / "cache"),
        "STARTS": str(tmp_path / "log"),
    }
    command = [sys.executable, "-c", USE_SLOW_STARTER]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    firsts = [subprocess.Popen(command, env=environment, **pipes) for _ in range(3)]
    outputs, notices = zip(*(first.communicate(timeout=300) for first in firsts), strict=True)
    assert outputs == ("whole\n",) * 3
    assert (tmp_path / "log").read_text() == "compiled "
    (notice,) = set(notices) - {""}
    assert notice.startswith("ntru-accel: compiling Slow")
    assert notice.count("\n") == 1
    later = run(*command, env=environment)
    assert (later.stdout, later.stderr) == ("whole\n", "")


def test_yosys_and_clang_keep_nothing_in_the_home_folder(tmp_path, monkeypatch):
    require(CLANG, YOSYS)
    home = tmp_path / "home"
    home.mkdir()
    monkeypatch.setenv("NTRU_ACCEL_CACHE", str(cache_root()))
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    assert YOSYS.version().startswith("Yosys 0.")
    (tmp_path / "empty.cpp").touch()
    CLANG.run(["-S", "-emit-llvm", "empty.cpp"], deadline=300, cwd=tmp_path)
    assert not list(home.iterdir())


def test_yosys_takes_no_subfolder_for_its_namesake_in_the_root(tmp_path):
    require(YOSYS)
    (tmp_path / "usr").mkdir()
    (tmp_path / "usr" / "script.ys").write_text("log found")
    assert "\nfound" in YOSYS.run(["-s", "usr/script.ys"], deadline=300, cwd=tmp_path)


def test_yosys_starts_for_a_user_with_no_home(tmp_path, monkeypatch):
    require(YOSYS)
    (tmp_path / "sitecustomize.py").write_text("import pwd; pwd.getpwuid = {}.__getitem__")
    monkeypatch.setenv("NTRU_ACCEL_CACHE", str(cache_root()))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    assert YOSYS.version().startswith("Yosys 0.")
