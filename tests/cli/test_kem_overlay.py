"""The studies and the pools on an overlay that runs only the KEM's whole operations."""

import json
from pathlib import Path

import pytest

import ntru_accel as na
from ntru_accel import kem
from ntru_accel._cli import demo
from ntru_accel._hardware.engines.kem.commands import Records
from ntru_accel._profile import pace

ON_IT = "--target emu --overlay kem-701"


def test_demo_runs_the_kem_and_says_that_the_overlay_hashes(cli, monkeypatch):
    monkeypatch.setattr(demo, "_BATCH", 3)
    output = cli.succeeds(f"demo {ON_IT}")
    assert output.count("emu     whole") == 2
    assert ("the overlay also hashes" in output, "the host hashes" in output) == (True, False)


def test_selftest_checks_and_times_both_operations(cli):
    report = json.loads(cli.succeeds(f"selftest {ON_IT} --batch 2 --json"))
    assert (report["passed"], report["timings"]) == (True, [])
    assert [each["operation"] for each in report["whole_timings"]] == ["encapsulate", "decapsulate"]
    assert report["checks"] == [
        {"operation": "KEM, whole: encapsulate, decapsulate", "parameters": "ntruhrss701"}
    ]


@pytest.mark.parametrize("command", ["demo", "selftest --batch 2"])
def test_one_wrong_bit_fails_them(cli, monkeypatch, command):
    take = Records.take

    def spoilt(self, rows, results):
        take(self, rows, results)
        self.results[-1][rows.start, 0] ^= 1

    monkeypatch.setattr(Records, "take", spoilt)
    monkeypatch.setattr(demo, "_BATCH", 3)
    assert "ntruhrss701" in cli.fails(f"{command} {ON_IT}")


def test_bench_finds_it_among_the_shipped_overlays(cli):
    cli.succeeds("bench ntruhrss701 --operation decapsulate --target emu --max-batch 1 --json a")
    rows = json.loads(Path("a").read_text())["measurements"]
    clocks = {row["overlay"]: row["clocks"] for row in rows}
    assert clocks["kem-701"] < clocks["mac-701"] / 2


def test_profile_takes_decapsulations_by_default(monkeypatch):
    monkeypatch.setattr(pace, "_LONG", (12, 0, 1 << 19))
    monkeypatch.setattr(
        pace, "_sensitivities", lambda probe, *_: [1] * (len(probe.netlist["stages"]) + 1)
    )
    profile = na.profile("kem-701", "ntruhrss701", area=False)
    assert (profile.operation, profile.clocks) == ("decapsulate", pytest.approx(716, rel=0.02))
    with pytest.raises(na.Unsupported, match="only encapsulates and decapsulates"):
        na.profile("kem-701", "EES743EP1", area=False)


def test_a_pool_runs_them_whole():
    key = kem.PrivateKey.generate("ntruhrss701")
    with na.pool([na.open("emu", "kem-701"), na.open("emu", "kem-701")]) as pool:
        ciphertexts, secrets = key.public_key().encapsulate_batch(4, device=pool)
        assert pool.last_run.path == "whole"
        assert key.decapsulate_batch(ciphertexts, device=pool) == secrets
        assert pool.last_run.path == "whole"
    assert key.decapsulate_batch(ciphertexts) == secrets
