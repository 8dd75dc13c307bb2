import shutil
from pathlib import Path

import pytest

from ntru_accel._cli import main
from support import ROOT


@pytest.mark.parametrize(
    "command", [["explore", "--csv"], ["explore", "--best"], ["bench", "--json"]]
)
def test_no_report_replaces_a_private_key(command, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["keygen", "alice"]) == 0
    key = (tmp_path / "alice.key").read_bytes()
    assert main([*command, "alice.key"]) == 1
    assert "holds a key" in capsys.readouterr().err
    assert (tmp_path / "alice.key").read_bytes() == key


@pytest.mark.parametrize("command", ["bench --json", "kem encapsulate b.pub --force --secrets"])
def test_no_output_replaces_measurements(cli, command):
    cli.succeeds("kem keygen b")
    measured = ROOT / "host/ntru_accel/explore/measured.jsonl"
    shutil.copy(measured, "points")
    assert "is a sweep file" in cli.fails(f"{command} points")
    assert Path("points").read_bytes() == measured.read_bytes()


def test_keygen_does_not_force_its_way_over_measurements(cli):
    shutil.copy(ROOT / "host/ntru_accel/explore/measured.jsonl", "a.pub")
    assert "is a sweep file" in cli.fails("keygen a --force")
