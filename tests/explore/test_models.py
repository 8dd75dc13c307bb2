"""The shipped measurements, and the cycle and area models against them."""

import json
import math
import shutil

import numpy as np
import pytest

import ntru_accel as na
from ntru_accel._boards import board_named
from ntru_accel._flows import area_model, design
from ntru_accel._overlay import shipped_overlays
from ntru_accel._paths import HLS
from ntru_accel.explore import Workload, _records
from ntru_accel.explore._measuring import steady_clocks
from ntru_accel.explore._space import named
from ntru_accel.explore._whole import WholeEncryptions

RECORDS = {named(record.core).name: record for record in _records.read(_records.SHIPPED)}
HELD_OUT = [name for name, record in RECORDS.items() if record.held_out]


def modelled(overlay, workload):
    return overlay._steady_clocks(workload.n, workload.weights, workload.key_per_operation)


def workload_of(label):
    n, weights, keys = label.split("/")
    counts = tuple(map(int, weights.split("+")))
    return Workload(int(n), counts, 128, key_per_operation=keys == "each")


def test_the_shipped_points_match_the_kernel_source():
    stale = [name for name, r in RECORDS.items() if r.source != _records.fingerprint(r.core)]
    assert not stale, "the kernel has changed: run `make measured-points`"


def test_enough_points_are_shipped():
    assert len(RECORDS) >= 20
    assert len(HELD_OUT) >= 6
    assert not shipped_overlays().keys() - RECORDS.keys(), "run `make measured-points`"


def test_the_shipped_overlays_keep_to_their_budgets():
    def area(name):
        return RECORDS[name].areas["xc7"]

    assert area("sves-64").lut <= 22_000
    assert area("sves-64").bram18 <= 120
    # Chip-clocks: clocks with a new key each time, times the largest share of a PYNQ-Z2.
    shares = np.divide(area("rotor-509"), board_named("pynq-z2").capacity)
    assert RECORDS["rotor-509"].clocks["509/254/each"] * shares.max() <= 130


def test_a_fingerprint_follows_the_code_of_its_own_engine_only(tmp_path, monkeypatch):
    overlay = na.Overlay.load("sparse-16")
    original = _records.fingerprint(overlay)
    shutil.copytree(HLS / "ntru", tmp_path / "ntru")
    monkeypatch.setattr(design, "HLS", tmp_path)

    def after_editing(name, old, new):
        path = tmp_path / "ntru" / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))
        return _records.fingerprint(overlay)

    assert after_editing("sparse/graph.hpp", ", 512", " , /* deep */\n 512") == original
    assert after_editing("sparse/graph.hpp", "// ", "// Note: ") == original
    assert after_editing("rotor/graph.hpp", "512", "256") == original
    assert after_editing("sparse/graph.hpp", "512", "256") != original


@pytest.mark.parametrize("name", RECORDS)
def test_the_cycle_model_is_within_2_percent_of_rtl(name):
    record = RECORDS[name]
    assert len(record.clocks) >= 2
    model = {}
    for label in record.clocks:
        if label.endswith("/whole"):
            whole = WholeEncryptions.of(record.core, Workload.named(label.removesuffix("/whole")))
            model[label] = whole.modelled_clocks(record.core)
        else:
            model[label] = modelled(record.core, workload_of(label))
    assert model == pytest.approx(record.clocks, rel=0.02)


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
    clocks = RECORDS[name].clocks
    with na.open("emu", name) as device:
        today = {label: steady_clocks(device, workload_of(label)) for label in clocks}
    assert today == pytest.approx(clocks, abs=0.001)


@pytest.mark.parametrize(("name", "published"), [("rotor-251-s4", 96.4), ("rotor-251-s8", 76.85)])
def test_the_shifters_mean_is_the_papers(name, published):
    clocks = modelled(na.Overlay.load(name), Workload.named("NTRU251"))
    assert clocks == pytest.approx(published, rel=0.002)


@pytest.mark.parametrize("name", HELD_OUT)
def test_the_area_model_is_within_15_percent_of_yosys_on_points_left_out_of_its_fit(name):
    record = RECORDS[name]
    estimate = area_model.estimate_area(record.core, "xc7")
    assert estimate == pytest.approx(record.areas["xc7"], rel=0.15)


def test_the_shipped_fit_comes_from_the_other_points():
    fit = area_model.fit({r.core: r.areas["xc7"] for r in RECORDS.values() if not r.held_out})
    shipped = json.loads(area_model.FIT_FILE.read_text())
    assert shipped.keys() == fit.keys()
    for engine, resources in fit.items():
        for resource, scales in resources.items():
            assert shipped[engine][resource] == pytest.approx(scales, abs=0.002)
            assert all(math.isfinite(scale) and scale > 0 for scale in scales.values())
