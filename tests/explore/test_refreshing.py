"""`make measured-points` measures only what has changed."""

import dataclasses
import shutil

import pytest
from benchmarks.measured_points import refreshed, save, shipped

import ntru_accel as na
from ntru_accel._flows import area_model
from ntru_accel._hardware import with_settings
from ntru_accel.explore import _measuring, _sweep_files
from ntru_accel.explore._fingerprints import Fingerprints


@pytest.mark.parametrize(
    ("change", "simulated", "synthesised"),
    [
        ({"source": "older", "lowering": "older"}, False, False),
        ({"scripts": {"xc7": "older"}}, False, True),
        ({"yosys_version": "older"}, False, True),
        ({"clocks": {}}, True, False),
        ({"verilog": "older"}, True, True),
    ],
)
def test_only_what_changed_is_measured_again(tools, monkeypatch, change, simulated, synthesised):
    monkeypatch.setattr(_measuring, "verilog_digest", lambda core: "0" * 16)
    core = with_settings(na.Overlay.load("sparse-16"), lanes=40)
    record = refreshed(core, None)
    tools.measured, tools.synthesised = [], []
    again = refreshed(core, dataclasses.replace(record, **change))
    assert (again, again.changes(Fingerprints())) == (record, [])
    assert (bool(tools.measured), bool(tools.synthesised)) == (simulated, synthesised)


def test_a_point_is_saved_in_its_place_among_the_others(tmp_path, monkeypatch):
    copy = shutil.copyfile(_sweep_files.SHIPPED, tmp_path / "measured.jsonl")
    monkeypatch.setattr(_sweep_files, "SHIPPED", copy)
    monkeypatch.setattr(area_model, "FIT_FILE", tmp_path / "fit.json")
    first, *others = shipped().values()
    changed = dataclasses.replace(first, verilog="newer")
    save(changed)
    monkeypatch.undo()
    assert _sweep_files.read(copy) == [changed, *others]
