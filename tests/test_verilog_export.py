"""`ntru-accel export`, and its bench under Icarus and Verilator."""

import re
import shutil
import subprocess

import pytest

import ntru_accel as na
from ntru_accel._cli import main
from ntru_accel._flows import synthesis, verilog
from ntru_accel._tools.programs import CLANG, CXX, VERILATOR
from support import require, unavailable

# Two engines and two bus widths, which share the names of most modules.
OVERLAYS = {
    "left": 'engine = "sparse"\nlanes = 8\nmax_n = 64\n',
    "right": 'engine = "rotor"\nn = 17\nshift = 2\nbus_bits = 64\n',
}
BOTH = """
module both;
  wire left_passed, right_passed;
  left_bench #(.FINISH(0), .PORT_BITS(128)) left (.passed(left_passed));
  right_bench #(.FINISH(0)) right (.passed(right_passed));
  always @(left_passed, right_passed) if (left_passed && right_passed) $finish;
endmodule
"""
SOURCES = "*.v shell/*.v bench/*.v"


def export(overlay, folder, *options):
    require(CXX, CLANG)
    return main(["export", str(overlay), "--out", str(folder), *options])


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    for prefix, text in OVERLAYS.items():
        (folder / f"{prefix}.toml").write_text(text)
        assert export(folder / f"{prefix}.toml", folder, "--prefix", prefix) == 0
    return folder


@pytest.fixture
def folder(exported, tmp_path):
    if shutil.which("iverilog") is None:
        unavailable("no Icarus Verilog: apt install iverilog")
    return shutil.copytree(exported, tmp_path / "copy")


def run(command, folder):
    done = subprocess.run(
        f"ulimit -c 0; {command}", shell=True, cwd=folder, capture_output=True, timeout=600
    )
    return done.returncode, (done.stdout + done.stderr).decode()


def described_command(folder, program):
    return re.search(rf"^{program} .*", (folder / "left_ports.md").read_text(), re.M)[0]


def plant(path, pattern, replacement):
    text, count = re.subn(pattern, replacement, path.read_text(), count=1)
    assert count == 1
    path.write_text(text)


def plant_wrong_result(path):
    plant(path, r"(// results\n\w*)(\w)\n", lambda word: f"{word[1]}{int(word[2], 16) ^ 1:x}\n")


def test_two_overlays_pass_in_one_design_under_icarus(folder):
    (folder / "both.v").write_text(BOTH)
    status, output = run(f"iverilog -g2005 -s both -o both.vvp {SOURCES} && vvp both.vvp", folder)
    assert status == 0, output
    assert sorted(re.findall(r"PASS: \d+ calls through (\w+)_axi_stream", output)) == [*OVERLAYS]


def test_two_overlays_pass_in_one_design_under_verilator_and_a_wrong_vector_fails(folder):
    require(VERILATOR)
    (folder / "both.v").write_text(BOTH)
    command = described_command(folder, "verilator").replace("left_bench", "both")
    # One unoptimised unit compiles soonest. Any warning is still an error.
    quickly = '--binary --output-split 0 -MAKEFLAGS "OPT_FAST=-O0 OPT_GLOBAL=-O0"'
    status, output = run(command.replace("--binary", quickly), folder)
    assert (status, output.count("PASS: ")) == (0, 2), output

    plant_wrong_result(folder / "bench/right_vectors.hex")
    status, output = run("obj_dir/Vboth", folder)
    assert status != 0
    assert "FAIL: a wrong result (call 0, through right_axi_stream)" in output

    (folder / "bench/right_vectors.hex").unlink()  # Verilator then reads zeros.
    assert "FAIL: VECTORS is missing" in run("obj_dir/Vboth", folder)[1]


FAULTS = {
    "vector": (
        lambda folder: plant_wrong_result(folder / "bench/left_vectors.hex"),
        "a wrong result (call 0, through left_axi_stream)",
    ),
    "short file": (
        lambda folder: plant(folder / "bench/left_vectors.hex", r"(?s)// masks.*", ""),
        "holds no whole call (call 0",
    ),
    "gate in the core": (
        lambda folder: plant(folder / "left_datapath_stage.v", r" - ", " + "),
        "through left_axi_stream)",
    ),
    "hang": (
        lambda folder: plant(folder / "left_fifo.v", r"write_at != read_at", "0"),
        "the call did not end (call 0",
    ),
    "gate in the shell": (
        lambda folder: plant(folder / "shell/left_axi.v", r"\.rdata\(m_axi", ".rdata(~m_axi"),
        "(call 0, through left_axi)",
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_fails_the_bench(folder, fault):
    planter, message = FAULTS[fault]
    planter(folder)
    status, output = run(described_command(folder, "iverilog"), folder)
    assert (status, "PASS" in output) == (1, False)
    assert message in re.search("FAIL: .*", output)[0]


def test_every_module_has_the_prefix_and_a_file_of_its_name(exported):
    for path in exported.rglob("*.v"):
        assert re.findall(r"^module (\w+)", path.read_text(), re.M) == [path.stem]
        assert path.stem.partition("_")[0] in OVERLAYS
        assert not re.search(r"\bntru_|`NTRU|`define", path.read_text())


def test_the_description_names_every_port(exported):
    description = (exported / "left_ports.md").read_text()
    for path in ("shell/left_axi.v", "left_axi_stream.v", "left_top.v"):
        section = description.partition(f"## `{(exported / path).stem}`")[2].partition("\n## ")[0]
        patterns = [name.replace("*", r"\w+") for name in re.findall(r"`([\w*]+)`", section)]
        ports = re.findall(r"put wire ?(?:\[.*?\])? (\w+)", (exported / path).read_text())
        assert len(ports) > 10
        assert [port for port in ports if not re.fullmatch("|".join(patterns), port)] == []


def test_the_core_is_what_is_measured_and_no_synthesis_runs(exported, tmp_path, monkeypatch):
    monkeypatch.delattr(synthesis, "YOSYS")
    assert export(exported / "left.toml", tmp_path) == 0
    for path in verilog.build(na.Overlay.load(exported / "left.toml")):
        assert (tmp_path / path.name).read_text() == path.read_text()


def test_a_prefix_may_end_in_its_underscore(exported, tmp_path):
    assert export(exported / "left.toml", tmp_path, "--prefix", "My_core2_") == 0
    assert "module My_core2_top " in (tmp_path / "My_core2_top.v").read_text()


@pytest.mark.parametrize("prefix", ["", "2x", "_x", "a b", "a__b", "../a", "é", "a\n", "a" * 33])
def test_a_bad_prefix_is_refused(prefix, tmp_path, capsys):
    assert export("sparse-16", tmp_path / "new", "--prefix", prefix) == 1
    assert "a prefix is a letter" in capsys.readouterr().err
    assert not (tmp_path / "new").exists()
