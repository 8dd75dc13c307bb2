import pytest

from ntru_accel._cli import main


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
