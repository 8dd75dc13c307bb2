"""`make measured-points` measures only what has changed."""

import dataclasses

import pytest
from benchmarks.measured_points import refreshed

import ntru_accel as na
from ntru_accel._hardware import with_settings
from ntru_accel.explore import _measuring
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
