"""Whole operations as workloads."""

import pytest

import ntru_accel as na
from ntru_accel import explore
from ntru_accel._hardware import engine_of
from ntru_accel._workloads import Workload, kind_named, latency, limit, rate
from ntru_accel.explore import _measuring
from ntru_accel.explore._tasks import Task, labelled
from sweeps import AXES, LANES


@pytest.mark.parametrize(
    ("workload", "operation", "engines", "whole"),
    [
        ("EES743EP1", "product", {"sparse", "mac", "sves"}, set()),
        ("EES743EP1", "decrypt", {"sparse", "mac", "sves"}, {"sves"}),
        ("ntruhrss701", "encapsulate", {"sparse", "rotor", "mac", "kem"}, {"kem"}),
        ("ntruhrss701", "decapsulate", {"mac", "kem"}, {"kem"}),
    ],
)
def test_a_sweep_has_one_unit_and_every_point_can_run_it(workload, operation, engines, whole):
    sweep = explore.sweep(workload, operation=operation, axes={"taps": 1, "compute_units": 1})
    assert {point.operation for point in sweep.points} == {sweep.operation} == {operation}
    assert {point.overlay.engine for point in sweep.points} == engines
    assert {point.overlay.engine for point in sweep.points if point.whole} == whole
    kind = kind_named(sweep.workload, operation)
    assert not any(limit(engine_of(p.overlay), sweep.workload, kind) for p in sweep.points)
    for point, row in zip(sweep.points, sweep.table(sweep.points).rows, strict=True):
        assert ("products only" in row[-1]) == (operation != "product" and not point.whole)


def test_the_kem_is_rated_by_decapsulations_unless_told():
    assert explore.sweep("NTRUHRSS701", axes={"engine": "mac"}).operation == "decapsulate"


def test_the_kems_front_has_a_small_folded_point_and_its_best_runs_whole():
    sweep = explore.sweep("ntruhrss701")
    assert any(p.whole and p.overlay.folds > 1 and p.lut <= 15_000 for p in sweep.front)
    assert sweep.best.whole


def test_an_overlay_that_only_multiplies_is_rated_by_the_products_needed():
    def clocks(operation):
        return explore.sweep("ntruhrss701", operation=operation, axes={"engine": "mac"})["mac-701"]

    assert clocks("decapsulate").clocks == 3 * clocks("encapsulate").clocks == 3 * 2804


def test_a_set_that_hashes_with_sha1_has_points_that_run_it_whole():
    axes = {"engine": "sves", "lanes": 64, "taps": 1, "compute_units": 1}
    assert all(p.whole for p in explore.sweep("EES401EP1", operation="decrypt", axes=axes).points)


def test_whole_leaves_out_what_needs_the_host():
    axes = {"taps": 1, "ram": "block", "bus_bits": 128}
    every = explore.sweep(operation="encrypt", axes=axes)
    only = explore.sweep(operation="encrypt", axes=axes, whole=True)
    assert set(only.points) == {point for point in every.points if point.whole}
    assert only.front == every.whole_front
    with pytest.raises(na.Unsupported, match="sparse: it runs only its products"):
        explore.sweep(operation="encrypt", axes={"engine": "sparse"}, whole=True)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"operation": "decapsulate"}, "no operation decapsulate, only product, encrypt, decrypt"),
        ({"workload": "743:22,22,30", "operation": "encrypt"}, "only product"),
        ({"operation": "generate"}, "unknown operation"),
        ({"whole": True}, "only a scheme's operation can run whole"),
    ],
)
def test_an_operation_that_the_workload_lacks_is_refused(arguments, complaint):
    with pytest.raises(na.InvalidInput, match=complaint):
        explore.sweep(**arguments)


def test_bare_weights_are_echoed_as_they_were_read():
    def notes(workload):
        return " ".join(explore.sweep(workload, axes={"lanes": 16}).table().notes)

    assert "N = 251 and q = 128, where r has 71 (36 of +1 and 35 of -1)" in notes("251:71:128")
    assert "22 (11 of +1 and 11 of -1) and 30 (15 of" in notes("743:20,22,30")
    assert "Read as" not in notes("EES743EP1")


def test_each_operations_clocks_are_stored_apart(tools, file):
    def sweep(operation):
        return explore.sweep(operation=operation, axes={**AXES, "lanes": LANES[0]}, file=file)

    shown = sweep("decrypt").confirm("all", progress=False).points
    assert explore.read(file) == list(shown)
    origins = [sweep(each).points[0].clocks_origin for each in ("decrypt", "encrypt", "product")]
    assert origins == ["rtl", "model", "model"]


@pytest.mark.parametrize(
    ("overlay", "workload", "operation", "label"),
    [
        ("sparse-64", "EES743EP1", "product", "743/22+22+30/one"),
        ("sparse-64", "EES743EP1", "encrypt", "EES743EP1/encrypt"),
        ("mac-701", "ntruhrss701", "decapsulate", "ntruhrss701/decapsulate"),
        ("kem-701", "ntruhrss701", "decapsulate", "ntruhrss701/decapsulate/whole"),
        ("sves-64", "EES743EP1", "encrypt", "EES743EP1/whole"),
        ("sves-64", "EES743EP1", "decrypt", "EES743EP1/decrypt/whole"),
        ("rotor-509", "ntruhps2048509", "encapsulate", "ntruhps2048509/encapsulate"),
    ],
)
def test_the_models_follow_the_emulator(overlay, workload, operation, label):
    workload = Workload.named(workload)
    task = Task(workload, kind_named(workload, operation))
    with na.open("emu", overlay) as device:
        assert (task.label(device.overlay), labelled(label, workload.q)) == (label, task)
        model = engine_of(device.overlay), task.kind, workload
        assert rate(*model).clocks == pytest.approx(_measuring.steady_clocks(device, *task), 0.02)
        assert latency(*model) == pytest.approx(_measuring.latency(device, *task), rel=0.01)


def test_every_count_of_units_and_of_blocks_is_tried():
    points = explore.sweep(axes={"engine": "sparse", "taps": 1, "ram": "block"}).points
    assert {point.overlay.compute_units for point in points} == {1, 2, 3, 4}
    for bus_bits in (64, 128, 256, 512):
        fewest = {}
        for lanes in range(256, 0, -bus_bits // 16):
            fewest[-(-743 // lanes)] = lanes
        tried = {point.overlay.lanes for point in points if point.overlay.bus_bits == bus_bits}
        assert set(fewest.values()) <= tried


@pytest.mark.parametrize(("board", "least"), [("pynq-z2", 700_000), ("u250", 14_000_000)])
def test_the_best_point_comes_near_the_boards_bandwidth(board, least):
    assert explore.sweep("EES743EP1", board).best.operations_per_second >= least
