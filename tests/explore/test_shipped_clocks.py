"""Projections beside the clocks that the shipped bitstreams really have."""

import json

from ntru_accel import explore
from ntru_accel.explore import _shipped_clocks


def test_a_sweep_says_when_it_assumes_a_faster_clock(monkeypatch, tmp_path):
    clocks = {"pynq-z2": {"sparse-16": 83.333, "sparse-64": 71.428}}
    monkeypatch.setattr(_shipped_clocks, "clocks_mhz", lambda board: clocks.get(board.name, {}))

    def sweep(board="pynq-z2", **options):
        return explore.sweep(board=board, axes={"engine": "sparse", "lanes": 16}, **options)

    def on_clocks(notes):
        return [note for note in notes if "MHz" in note]

    (note,) = on_clocks(sweep().table().notes)
    assert "assume 100 MHz" in note
    assert "sparse-16 ships at 83.3 MHz and sparse-64 ships at 71.4 MHz" in note
    assert on_clocks(explore.projections().notes) == [note]
    sweep().save_json(tmp_path / "points.json")
    assert note in json.loads((tmp_path / "points.json").read_text())["notes"]
    assert "sparse-16" not in on_clocks(sweep(clock_mhz=80).table().notes)[0]
    for within_reach in (sweep(clock_mhz=71.43), sweep("kv260")):
        assert on_clocks(within_reach.table().notes) == []


def test_only_a_table_that_shows_the_engine_says_so(monkeypatch):
    monkeypatch.setattr(_shipped_clocks, "clocks_mhz", lambda board: {"sves-64": 75})
    sweep = explore.sweep(axes={"lanes": 64, "taps": 1})
    assert sweep.table(sweep["sparse-64"]).notes == ()
    assert "sves-64 ships at 75 MHz" in sweep.table(sweep["sves-64"]).notes[0]
