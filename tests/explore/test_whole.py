"""Overlays that run whole encryptions, in a sweep."""

import pytest

import ntru_accel as na
from ntru_accel import explore
from ntru_accel._hardware import engine_of
from ntru_accel._operations.sves.operations import Encryption
from ntru_accel._workloads import rate
from ntru_accel.explore._measuring import steady_clocks


@pytest.mark.parametrize("name", ["EES443EP1", "EES587EP1", "EES743EP1", "EES887EP1"])
def test_the_cycle_model_follows_the_engine(name):
    with na.open("emu", "sves-64") as device:
        workload = explore.Workload.named(name)
        modelled = rate(engine_of(device.overlay), Encryption, workload).clocks
        assert modelled == pytest.approx(steady_clocks(device, workload, Encryption), rel=0.02)


def test_one_point_serves_where_several_may():
    sweep = explore.sweep("EES443EP1", axes={"engine": "sves"})
    assert [row[0] for row in sweep.table(sweep["sves-64"]).rows] == ["sves-64"]
    with pytest.raises(na.InvalidInput, match="a point"):
        sweep.table(5)
