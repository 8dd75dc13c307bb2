"""A build loses nothing in its folder, and leaves whole files or none."""

import hashlib
import json
import os
from pathlib import Path

import pytest

from limits import AS_A_USER, CAPPED, COMMAND, complaint, full_disk, run, snapshot
from ntru_accel import BuildError
from ntru_accel._flows.manifest import Manifest
from ntru_accel._flows.vitis import flow

OUT = Path("out")
ZYNQ = ("sparse-16", "--board", "kv260", "--out", OUT)
ALVEO = ("sparse-16", "--board", "u250", "--out", OUT)


def put(name, text="mine"):
    (OUT / name).parent.mkdir(parents=True, exist_ok=True)
    (OUT / name).write_text(text)


def results_in(folder):
    return {path.name: path.read_bytes() for path in folder.glob("sparse-16.*")}


def test_the_users_files_outlive_every_build(vitis, build):
    build(*ZYNQ, "--dry-run")
    mine = ["src/mine.cpp", "link.cfg", "work/notes.txt", "logs/mine.log", "flow/mine.py"]
    for name in mine:
        put(name)
    assert build(*ZYNQ)[0] == build(*ZYNQ, "--clock", "100", "--force")[0] == 0
    assert [(OUT / name).read_text() for name in mine] == ["mine"] * len(mine)


@pytest.mark.parametrize(
    "name",
    ["link.cfg", "src/design.hpp", "flow/project.json", "sparse-16.xclbin", "sparse-16.json"],
)
def test_a_file_that_the_user_made_or_edited_needs_force(build, name):
    build(*ZYNQ, "--dry-run")
    put(name)
    before = snapshot(OUT)
    status, _, error = build(*ALVEO, "--dry-run")
    assert (status, name in error, "--force" in error) == (1, True, True)
    assert snapshot(OUT) == before
    assert build(*ALVEO, "--dry-run", "--force")[0] == 0


@pytest.mark.parametrize("names", [["README.md", "src/mine.c", "flow/project.json"], ["work/a"]])
def test_a_folder_of_other_files_is_left_alone(build, names):
    for name in names:
        put(name, '{"name": "mine"}')
    before = snapshot(OUT)
    assert build(*ZYNQ, "--dry-run")[0] == 1
    assert snapshot(OUT) == before


def test_an_earlier_build_is_set_aside_unless_forced(vitis, build):
    build(*ALVEO)
    first = results_in(OUT)
    (OUT / "sparse-16.xclbin").chmod(0o640)
    assert build(*ALVEO, "--clock", "250")[0] == 0
    assert results_in(OUT / "earlier-1") == first != results_in(OUT)
    assert (OUT / "sparse-16.xclbin").stat().st_mode & 0o777 == 0o640
    assert "holds sparse-16.json, sparse-16.xclbin" in build(*ALVEO, "--mode", "hw_emu")[2]
    assert build(*ALVEO, "--mode", "hw_emu", "--force")[0] == 0
    assert Manifest.read(OUT / "sparse-16.xclbin").mode == "hw_emu"
    assert not (OUT / "earlier-2").exists()


@pytest.mark.parametrize("user", [AS_A_USER, []], ids=["plain", "perhaps root"])
def test_a_write_protected_result_is_never_replaced(build, user):
    put("sparse-16.bit")
    (OUT / "sparse-16.bit").chmod(0o444)
    assert "write-protected" in complaint(*user, *COMMAND, "build", *ZYNQ, "--force")


def test_a_full_disk_leaves_the_earlier_project(build):
    with full_disk(20_000):
        assert build(*ZYNQ, "--dry-run")[0] == 1
    assert not OUT.exists()
    build(*ZYNQ, "--dry-run")
    before = snapshot(OUT)
    with full_disk(20_000):
        status, _, error = build("sparse-64", *ALVEO[1:], "--dry-run")
    assert (status, "src/calls.txt" in error) == (1, True)
    assert snapshot(OUT) == before


def test_a_full_disk_leaves_the_earlier_results_and_the_work(vitis, build):
    (vitis.folder / "top.hwh").write_text("x" * 50_000)
    build(*ZYNQ)
    (OUT / "sparse-16.hwh").unlink()
    (OUT / "sparse-16.json").write_text((OUT / "sparse-16.json").read_text() + "\n")
    before = snapshot(OUT)
    with full_disk(20_000), pytest.raises(BuildError, match=r"cannot write .*sparse-16\.hwh"):
        flow.build(OUT)
    assert snapshot(OUT) == before
    vitis.new_steps()
    Manifest.read(flow.build(OUT))
    assert vitis.new_steps() == []


def test_a_project_of_the_first_release_is_taken_over_without_loss(vitis, build):
    """It differs in having no record, of its files or of its steps."""
    build(*ZYNQ)
    for name in (".ntru-accel-project.json", "work/finished-steps.json", "board.tcl"):
        (OUT / name).unlink()
    put("hls.tcl", "edited")
    put("src/mine.cpp")
    put("link.cfg")
    first = results_in(OUT)
    assert "link.cfg" in build("sparse-64", *ALVEO[1:], "--dry-run")[2]
    assert build(*ZYNQ, "--clock", "100")[0] == 0
    assert (OUT / "earlier-1/hls.tcl").read_text() == "edited"
    assert (OUT / "src/mine.cpp").read_text() == "mine"
    assert first in (results_in(OUT), results_in(OUT / "earlier-2"))


def test_a_tilde_that_names_no_user_is_part_of_the_name(build):
    assert build(*ZYNQ[:-1], "~old", "--dry-run")[0] == 0
    assert Path("~old/build.py").is_file()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[" * 500_000, "is not JSON"),
        (" " * (1 << 21), "larger than the limit of 1 MiB"),
        (json.dumps({"product": [], "manifest": 1}), "does not hold a project's settings"),
        (None, "there is no file"),
    ],
    ids=["nested", "large", "foreign", "pipe"],
)
def test_damaged_settings_are_refused_in_one_line(build, content, message):
    build(*ZYNQ, "--dry-run")
    (OUT / flow.SETTINGS).unlink()
    os.mkfifo(OUT / flow.SETTINGS) if content is None else put(flow.SETTINGS, content)
    result = run(*CAPPED, COMMAND[0], OUT / "build.py")
    (line,) = result.stderr.splitlines()
    assert (result.returncode, message in line) == (1, True)


def test_a_damaged_record_of_steps_only_costs_time(vitis, build):
    arguments = (*ZYNQ, "--top", "axi-stream", "--no-cosim")
    build(*arguments)
    for damage in ("[" * 100_000, '{"csynth": [], "package": {"run": {}}}'):
        vitis.new_steps()
        put("work/finished-steps.json", damage)
        assert build(*arguments)[0] == 0
        assert vitis.new_steps() == ["csim", "csynth", "package"]


@pytest.mark.parametrize("force", [False, True])
def test_a_bitstream_without_a_handoff_leaves_no_earlier_one_beside_it(vitis, build, force):
    arguments = ("sparse-16", "--board", "pynq-z2", "--out", "out")
    build(*arguments)
    Path("new.bit").write_text("other bits")
    manifest = json.loads(Path("out/sparse-16.json").read_text())
    manifest["sha256"] = {".bit": hashlib.sha256(b"other bits").hexdigest()}
    Path("new.json").write_text(json.dumps(manifest))
    files = {f"sparse-16{suffix}": Path(f"new{suffix}") for suffix in (".json", ".bit")}
    flow.results.publish(Path("out"), flow.read_settings(Path("out")), files, force=force)
    assert not Path("out/sparse-16.hwh").exists()
    assert Path("out/earlier-1/sparse-16.hwh").exists() != force
    assert build(*arguments)[0] == 0
