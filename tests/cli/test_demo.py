import re

import numpy as np
import pytest

from ntru_accel._targets.reference import ModelBackend


def test_shows_clocks_beside_the_floor(cli):
    output = cli.succeeds("demo")
    assert "sparse-64" in output
    assert output.count("correct") == 6
    rows = re.findall(r"(\w+) .* (\w+crypt) +([\d,]+) +([\d,]+) +[\d.]+ +emu", output)
    assert len(rows) == 6
    floors = {}
    for name, operation, *figures in rows:
        clocks, floors[name, operation] = (int(text.replace(",", "")) for text in figures)
        assert clocks >= floors[name, operation]
    assert floors["EES743EP1", "decrypt"] == 2 * (22 + 22 + 30) * 12


@pytest.mark.parametrize(("overlay", "host_hashes"), [("sparse-64", True), ("sves-64", False)])
def test_says_who_hashes(cli, overlay, host_hashes):
    output = cli.succeeds(f"demo --overlay {overlay}")
    assert ("the host hashes" in output) == host_hashes != ("the overlay also hashes" in output)


def test_runs_on_a_target_without_clocks(cli):
    assert "counts no clocks" in cli.succeeds("demo --target numpy")


def test_fails_on_a_device_that_computes_wrongly(cli, monkeypatch):
    def zeros(self, product, cost):
        return (np.zeros((product.count, product.n), np.uint16),)

    monkeypatch.setattr(ModelBackend, "execute", zeros)
    assert "rejected" in cli.fails("demo --target numpy")
