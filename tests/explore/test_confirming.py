"""Measuring points."""

import pytest

import ntru_accel as na
from ntru_accel import explore
from ntru_accel._tools.programs import CLANG, VERILATOR, YOSYS
from ntru_accel.explore import _sweep_files
from support import require
from sweeps import AXES, LANES, confirmed, sweep


def test_a_point_is_confirmed_by_the_real_tools(file, monkeypatch, tmp_path, capsys):
    require(CLANG, VERILATOR, YOSYS)
    shipped = explore.sweep(axes={**AXES, "lanes": 64})["sparse-64"]
    monkeypatch.setattr(_sweep_files, "SHIPPED", tmp_path / "none")
    result = explore.sweep(axes={**AXES, "lanes": 64}, file=file)
    assert not result.best.confirmed
    assert result.confirm().best == shipped
    assert "1/1" in capsys.readouterr().err
    assert explore.sweep(axes={**AXES, "lanes": 64}, file=file).best == shipped
    assert explore.read(file) == [shipped]


def test_an_interrupted_sweep_resumes(tools, file):
    tools.errors[72] = KeyboardInterrupt()
    with pytest.raises(KeyboardInterrupt):
        sweep(file).confirm("all", progress=False)
    assert confirmed(sweep(file).confirm("all", progress=False)) == LANES
    assert tools.measured == LANES


def test_a_failed_point_spares_the_others_and_is_tried_again(tools, file):
    tools.errors[72] = na.BuildError("Yosys failed with status 1")
    result = sweep(file).confirm("all", progress=False)
    assert confirmed(result) == [40, 56]
    assert result["sparse-72-bus128"].failure == "Yosys failed with status 1"
    assert result.best.overlay.lanes == 56
    assert sweep(file).confirm("all", progress=False).best.overlay.lanes == 72


def test_confirming_the_best_goes_on_until_the_best_is_measured(tools):
    tools.clocks[72] = 10_000
    assert sweep(None).confirm("best", progress=False).best.overlay.lanes == 56
    assert tools.measured == [72, 56]


def test_one_file_serves_several_workloads(contents, tools, file):
    other = sweep(file, "EES443EP1")
    assert {(p.clocks_origin, p.area_origin) for p in other.points} == {("model", "yosys")}
    other.confirm(other.points[:1], progress=False)
    assert (confirmed(sweep(file, "EES443EP1")), confirmed(sweep(file))) == ([40], LANES)
    assert tools.synthesised == LANES
    assert explore.read(file)[-1] == other.points[0]
