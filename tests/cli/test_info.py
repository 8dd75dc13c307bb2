import json
import os

import ntru_accel as na
from ntru_accel._cli import main
from ntru_accel._targets import xrt_board
from ntru_accel._targets.by_name import TARGETS


def test_info_lists_overlays_and_names_the_remedy_for_a_missing_tool(capsys, monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    assert main(["info"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert any("sparse-256x2" in line for line in lines)
    assert any("target emu" in line and "apt install g++" in line for line in lines)


def test_info_as_json(cli):
    facts = json.loads(cli.succeeds("info --json"))
    assert (facts["format_version"], facts["version"]) == (1, na.__version__)
    assert tuple(facts["targets"]) == TARGETS
    assert facts["targets"]["cpu"]["ready"] is facts["cache_writable"] is True
    assert facts["overlays"]["rotor-509"]["builds"] == []
    assert len(facts["overlays"]["sves-64"]["builds"]) == 1


def test_info_tells_what_does_not_work(cli, monkeypatch):
    monkeypatch.setenv("NTRU_ACCEL_NATIVE", "off")
    monkeypatch.setenv("CXX", "false")
    monkeypatch.setenv("NTRU_ACCEL_CACHE", f"{os.devnull}/cache")
    facts = json.loads(cli.succeeds("info --json"))
    assert [name for name in ("numpy", "cpu", "emu") if facts["targets"][name]["ready"]] == [
        "numpy"
    ]
    output = cli.succeeds("info")
    assert "secrets is refused" in output
    assert "cannot be written" in output


def test_info_lists_tools_and_builds(cli, tmp_path, monkeypatch):
    (tmp_path / "sparse-16.xclbin").touch()
    (tmp_path / "vivado").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    lines = [" ".join(line.split()) for line in cli.succeeds("info").splitlines()]
    assert f"vivado {tmp_path / 'vivado'}" in lines
    assert "v++ not on PATH" in lines
    assert f"built: {tmp_path / 'sparse-16.xclbin'}" in lines


def test_info_lists_the_cards_that_the_driver_has(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(xrt_board, "_library", lambda: None)
    monkeypatch.setattr("ntru_accel._targets.alveo_cards.CARDS", tmp_path)
    monkeypatch.delenv("XCL_EMULATION_MODE", raising=False)
    assert "its driver has no card" in cli.succeeds("info")
    rom = tmp_path / "0000:3b:00.1" / "rom.u.0"
    rom.mkdir(parents=True)
    (rom / "VBNV").write_text("xilinx_u250\n")
    assert "ready: 0000:3b:00.1 xilinx_u250\n" in cli.succeeds("info")


def test_selftest_needs_a_target_and_a_batch(cli):
    assert "--target pynq" in cli.fails("selftest")
    assert "--batch must be" in cli.fails("selftest --target emu --batch 0")
    assert "takes no bitstream" in cli.fails("selftest --target emu --bitstream a.bit")


def test_selftest_takes_an_overlay_that_runs_no_sves_set(cli):
    output = cli.succeeds("selftest --target emu --overlay rotor-251-s4 --batch 2")
    assert "N = 251 correct -" in " ".join(output.split())
    assert "Origin: emu" in output
