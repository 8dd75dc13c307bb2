"""The shipped measurements, and the cycle and area models against them."""

import json
import math

import numpy as np
import pytest
from benchmarks import measured_points
from benchmarks.measured_points import measured_tasks

import ntru_accel as na
from ntru_accel import explore
from ntru_accel._flows import area_model
from ntru_accel._hardware import engine_of, named
from ntru_accel._hardware.boards import board_named
from ntru_accel._operations.product import Product
from ntru_accel._tools.programs import CLANG
from ntru_accel._workloads import Sample, latency, rate, sample
from ntru_accel.explore import Workload, _measuring, _sweep_files
from ntru_accel.explore._fingerprints import Fingerprints
from ntru_accel.explore._measuring import steady_clocks, verilog_digest
from support import require

RECORDS = {
    named(engine_of(record.core)).name: record for record in _sweep_files.read(_sweep_files.SHIPPED)
}
HELD_OUT = [name for name, record in RECORDS.items() if record.held_out]


def modelled(overlay, workload, kind=Product):
    return rate(engine_of(overlay), kind, workload).clocks


def current(name):
    """The record, provided that it describes today's code."""
    changes = RECORDS[name].changes(Fingerprints())
    assert not changes, f"{' and '.join(changes)} changed: run `make measured-points`"
    return RECORDS[name]


def test_the_shipped_points_are_not_outdated():
    assert not _sweep_files.shipped(Fingerprints()).outdated, "run `make measured-points`"


@pytest.mark.parametrize("name", ["sparse-16", "rotor-251-s4", "mac-701", "sves-64"])
def test_the_shipped_points_were_measured_on_todays_verilog(name):
    """This does not trust the fingerprints to cover all that the Verilog depends on."""
    require(CLANG)
    assert RECORDS[name].verilog == verilog_digest(RECORDS[name].core), "run `make measured-points`"


def test_an_engine_with_two_graphs_has_a_fingerprint_for_each():
    ring, filter_ = map(na.Overlay.load, ("rotor-251-s1", "rotor-509"))
    shared = Fingerprints()
    shared.kernel(ring)
    assert shared.kernel(filter_) == Fingerprints().kernel(filter_)


def test_enough_points_are_shipped():
    assert len(RECORDS) >= 20
    assert len(HELD_OUT) >= 6
    cores = {record.core for record in RECORDS.values()}
    assert set(measured_points.SHIPPED) <= cores, "run `make measured-points`"


def test_the_best_point_on_each_zynq_board_is_a_measured_one():
    assert measured_points.unmeasured_best() is None, "run `make measured-points`"


def test_the_shipped_overlays_keep_to_their_budgets():
    def area(name):
        return current(name).areas["xc7"]

    assert area("sves-64").lut <= 18_500
    assert area("sves-64").bram18 <= 96
    # Chip-clocks: clocks with a new key each time, times the largest share of a PYNQ-Z2.
    shares = np.divide(area("rotor-509"), board_named("pynq-z2").capacity)
    assert current("rotor-509").clocks["509/254/each"] * shares.max() <= 80


@pytest.mark.parametrize("name", RECORDS)
def test_the_cycle_model_is_within_2_percent_of_rtl(name):
    record = RECORDS[name]
    assert len(record.clocks) >= 2
    clocks, latencies = {}, {}
    for label, (workload, kind) in measured_tasks(record).items():
        clocks[label] = modelled(record.core, workload, kind)
        latencies[label] = latency(engine_of(record.core), kind, workload)
    assert clocks == pytest.approx(record.clocks, rel=0.02)
    assert latencies == pytest.approx(record.latencies, rel=0.02)


@pytest.mark.parametrize(
    ("name", "clocks_off"),
    [("sparse-16", 0), ("sparse-64", 0), ("sparse-256x2", 0), ("mac-701", 0), ("sves-z2", 2)],
)
def test_the_modelled_latency_follows_the_emulator_on_random_shapes(name, clocks_off, rng):
    with na.open("emu", name) as device:
        for _ in range(25):
            n = int(rng.integers(2, rng.choice([10, 200, 1500])))
            weights = rng.integers(0, min(n, rng.choice([6, 60])) + 1, rng.choice([1, 3]))
            workload = Workload(n, weights, 1 << rng.integers(2, 12))
            model = latency(engine_of(device.overlay), Product, workload)
            assert abs(model - _measuring.latency(device, workload)) <= clocks_off, workload


@pytest.mark.parametrize("weight", [0, 3, 40])
def test_a_latency_that_depends_on_r_is_modelled_by_its_mean(weight):
    workload = Workload(251, weight, 128)
    batch = sample(Product, workload, 200).operation
    with na.open("emu", "rotor-251-s4", allow_variable_time=True) as device:
        each = [Sample(batch.rows(row, row + 1)).check(device).cycles for row in range(200)]
        model = latency(engine_of(device.overlay), Product, workload)
    assert model == pytest.approx(np.mean(each), rel=0.02)


def test_the_cycle_model_follows_the_flush_of_packed_results():
    workloads = [Workload(107, 10, 1 << bits) for bits in range(2, 12)]
    with na.open("emu", "sparse-64") as device:
        measured = [steady_clocks(device, workload) for workload in workloads]
        assert [modelled(device.overlay, workload) for workload in workloads] == measured
    assert set(measured) == {28, 30}


@pytest.mark.parametrize("name", ["sparse-16", "sparse-64", "sparse-256x2"])
def test_the_cycle_model_follows_the_sparse_engine_on_random_shapes(name, rng):
    with na.open("emu", name) as device:
        for _ in range(25):
            n = int(rng.integers(100, 1500))
            weights = rng.integers(0, rng.choice([6, 20, 60]), rng.choice([1, 3]))
            workload = Workload(n, weights, key_per_operation=rng.random() < 0.5)
            expected = steady_clocks(device, workload)
            assert modelled(device.overlay, workload) == pytest.approx(expected, rel=0.02), workload


@pytest.mark.parametrize("name", ["sparse-64", "rotor-251-s4"])
def test_the_shipped_clocks_are_what_the_driver_gets_today(name):
    record = RECORDS[name]
    with na.open("emu", name) as device:
        today = {k: steady_clocks(device, *task) for k, task in measured_tasks(record).items()}
    assert today == pytest.approx(record.clocks, abs=0.001)


@pytest.mark.parametrize(("name", "published"), [("rotor-251-s4", 96.4), ("rotor-251-s8", 76.85)])
def test_the_shifters_mean_is_the_papers(name, published):
    clocks = modelled(na.Overlay.load(name), Workload.named("NTRU251"))
    assert clocks == pytest.approx(published, rel=0.002)


@pytest.mark.parametrize("family", ["xc7", "xcup"])
@pytest.mark.parametrize("name", HELD_OUT)
def test_the_area_model_is_within_15_percent_of_yosys_on_points_left_out_of_its_fit(name, family):
    record = RECORDS[name]
    estimate = area_model.estimate_area(record.core, family)
    assert estimate == pytest.approx(record.areas[family], rel=0.15)


def test_the_shipped_fit_comes_from_the_other_points():
    fit = measured_points.fit([record for record in RECORDS.values() if not record.held_out])
    shipped = json.loads(area_model.FIT_FILE.read_text())
    assert shipped.keys() == fit.keys()
    for engine, resources in fit.items():
        for resource, scales in resources.items():
            assert shipped[engine][resource] == pytest.approx(scales, abs=0.002)
            assert all(math.isfinite(scale) and scale > 0 for scale in scales.values())


def test_an_engine_or_part_with_no_fit_is_labelled(monkeypatch):
    def point(**axes):
        result = explore.sweep("NTRU167", axes={"engine": "mac", "lanes": 40, **axes})
        return result.points[0], result.table(result.points[0]).rows[0][-1]

    assert point()[0].unfitted == ()
    narrow, note = point(coefficient_bits=8)  # No measured point multiplies in LUTs.
    assert narrow.unfitted == ("arithmetic",)
    assert "area not fitted: arithmetic" in note
    monkeypatch.setattr(area_model, "_shipped_scales", dict)
    assert point()[0].unfitted == ("control", "bus", "lanes")
    assert point(lanes=16, bus_bits=64)[0].unfitted == ()  # Yosys has measured this one.
