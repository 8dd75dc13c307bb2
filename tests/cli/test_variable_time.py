"""Without native code, NumPy handles secrets only for a user who asks for that."""

from pathlib import Path

import pytest

from limits import snapshot

COMMANDS = [
    "keygen a --set EES401EP1",
    "encrypt a.pub --set EES401EP1 -i plain -o sealed",
    "decrypt a.key -i sealed -o opened",
    "kem keygen b --set ntruhps2048509",
    "kem encapsulate b.pub --secrets kept -o sent",
    "kem decapsulate b.key -i sent -o received",
]


@pytest.mark.parametrize("consent", ["--target numpy", "--allow-variable-time"])
def test_each_command_needs_consent(cli, monkeypatch, consent):
    monkeypatch.setenv("NTRU_ACCEL_NATIVE", "off")
    Path("plain").write_text("message\n")
    for command in COMMANDS:
        before = snapshot(Path())
        line = cli.fails(command)
        assert "NTRU_ACCEL_NATIVE is off" in line
        assert "timing reveals secrets" in line
        assert snapshot(Path()) == before
        cli.succeeds(f"{command} {consent}")
    assert Path("opened").read_text() == "message\n"
    assert Path("received").read_text() == Path("kept").read_text()


def test_bench_protects_nothing_and_so_needs_none(cli, monkeypatch):
    monkeypatch.setenv("NTRU_ACCEL_NATIVE", "off")
    assert "numpy" in cli.succeeds(
        "bench EES401EP2 --target numpy --operation encrypt --max-batch 1"
    )
