"""What a sweep says without any tool."""

import csv
import dataclasses
import itertools
import json

import numpy as np
import pytest

import ntru_accel as na
from ntru_accel import explore
from ntru_accel._targets.simulator import Emulator
from ntru_accel.explore import Workload
from support import random_dense, random_multiplier, unavailable


@pytest.fixture(scope="module")
def both_engines():
    return explore.sweep("NTRU251", axes={"engine": ["sparse", "rotor"], "taps": [1, 2]})


def one_point(workload, board, **settings):
    axes = {"engine": "sparse", "ram": "block", "max_n": 1499, "coefficient_bits": 11, **settings}
    (point,) = explore.sweep(workload, board, axes=axes).points
    return point


def test_the_front_is_exactly_what_nothing_beats(both_engines):
    allowed = [point for point in both_engines.points if point.constant_time]
    places = {(point.share, point.operations_per_second) for point in allowed}
    unbeaten = [
        (share, rate)
        for share, rate in sorted(places)
        if not any(s <= share and r >= rate for s, r in places - {(share, rate)})
    ]
    assert [(p.share, p.operations_per_second) for p in both_engines.front] == unbeaten


def test_the_best_is_the_smallest_near_the_fastest_that_fits(both_engines):
    fitting = [point for point in both_engines.points if point.fits and point.constant_time]
    fastest = max(point.operations_per_second for point in fitting)
    near = [point for point in fitting if point.operations_per_second >= 0.98 * fastest]
    assert both_engines.best in near
    assert both_engines.best.share == min(point.share for point in near)


def test_a_point_that_leaks_is_best_only_if_allowed():
    axes = {"engine": "rotor", "compute_units": 1, "shift": [1, 8]}
    careful = explore.sweep("NTRU251", axes=axes)
    assert careful.best.overlay.padded
    assert "variable time" in str(careful.table([careful["rotor-251-s8"]]))
    assert not explore.sweep("NTRU251", axes=axes, allow_variable_time=True).best.constant_time


def test_every_figure_names_its_origin(both_engines):
    def origins(point):
        return point.clocks_origin, point.area_origin, point.confirmed

    one, two = both_engines["sparse-64"], both_engines["sparse-64-cu2"]
    assert origins(one) == ("rtl", "yosys", True)
    assert origins(two) == ("derived from rtl", "derived from yosys", True)
    assert (two.clocks, two.lut) == (one.clocks / 2, 2 * one.lut)
    assert origins(both_engines["sparse-96-bus128-cu2"]) == ("model", "model", False)
    small = {"lanes": 64}
    assert origins(explore.sweep("EES401EP1", axes=small)["sparse-64"]) == ("model", "yosys", False)
    other_family = explore.sweep("NTRU251", "kv260", axes={"lanes": 256})  # Only xc7 is measured.
    assert origins(other_family["sparse-256-bus256"]) == ("rtl", "model", False)


def test_names_are_distinct(both_engines):
    assert len({point.name for point in both_engines.points}) == len(both_engines.points)


@pytest.mark.parametrize("each", [False, True])
def test_the_bytes_are_those_that_the_driver_moves(each, rng, monkeypatch):
    moved, simulate = [], Emulator._simulate

    def counting(self, call):
        reply = simulate(self, call)
        moved.append(np.array([call.commands.nbytes, reply.results.nbytes]))
        return reply

    monkeypatch.setattr(Emulator, "_simulate", counting)
    workload = Workload.named("EES743EP1", key_per_operation=each)
    with na.open("emu", "sparse-64") as device:
        for count in (5, 15):
            h = random_dense(rng, 743, count if each else None)
            r = random_multiplier(rng, 743, workload.weights, count)
            device.convolve(h, r, 2048, rng.integers(-1, 2, (count, 743)))
    point = explore.sweep(workload, axes={"lanes": 64})["sparse-64"]
    assert [point.bytes_in, point.bytes_out] == list((moved[-1] - moved[-2]) / 10)


@pytest.mark.parametrize(
    ("board", "lanes", "units", "limit", "rate"),
    [
        ("kv260", 32, 1, "kernel", lambda p: 200e6 / p.clocks),
        ("kv260", 256, 1, "port", lambda p: 16 * 200e6 / p.bytes_in),
        ("pynq-z2", 256, 2, "memory", lambda p: 2.1e9 / (2 * (p.bytes_in + p.bytes_out))),
        ("u250", 256, 4, "PCIe", lambda p: 15.75e9 / p.bytes_in),
    ],
)
def test_the_slowest_link_sets_the_rate(board, lanes, units, limit, rate):
    workload = Workload(743, (10, 10, 10), key_per_operation=True)
    point = one_point(workload, board, lanes=lanes, taps=2, bus_bits=512, compute_units=units)
    assert (point.limited_by, point.operations_per_second) == (limit, pytest.approx(rate(point)))


def test_the_best_point_loads_back_from_its_file(both_engines, tmp_path):
    description = 'a "quoted" \\ line\nengine = "rotor"\x7f \U0001f600'
    overlay = dataclasses.replace(both_engines.best.overlay, description=description)
    overlay.save(tmp_path / "best.toml")
    loaded = na.Overlay.load(tmp_path / "best.toml")
    assert (loaded, loaded.description) == (overlay, description)


def test_json_and_csv_hold_every_point_and_text_stays_text(tmp_path):
    name = '=HYPERLINK("<b>")'
    sweep = explore.sweep(Workload(251, 72, 128, name=name), axes={"lanes": 16, "shift": 4})
    sweep.save_json(tmp_path / "points.json")
    sweep.save_csv(tmp_path / "points.csv")
    report = json.loads((tmp_path / "points.json").read_text())
    with (tmp_path / "points.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))

    assert (report["format_version"], report["best"]) == (1, sweep.best.name)
    for point, entry, row in zip(sweep.points, report["points"], rows, strict=True):
        assert (entry["name"], entry["lut"]) == (row["name"], int(row["lut"]))
        assert (entry["clocks"], entry["area_origin"]) == (point.clocks, point.area_origin)
        assert entry["on_front"] == (row["on_front"] == "true") == (point in sweep.front)
        assert row["workload"].startswith("'=")
    assert "&lt;b&gt;" in sweep._repr_html_()
    assert "<b>" not in sweep._repr_html_() + sweep.workload._repr_html_()
    assert sweep.best.name in sweep.best._repr_html_()


@pytest.mark.parametrize("area", ["share", "lut"])
def test_the_picture_shows_the_front_the_best_and_the_capacity(both_engines, area):
    try:
        figure = both_engines.plot(area=area)
    except na.MissingTool as error:
        unavailable(str(error))
    (ax,) = figure.axes
    lines = {line.get_label(): line.get_xydata().tolist() for line in ax.lines}
    best = both_engines.best
    assert lines["best that fits"] == [[getattr(best, area), best.operations_per_second]]
    assert (np.diff(lines["Pareto front, constant time"][:-1], axis=0) > 0).all()
    capacity = {"share": 1, "lut": 53_200}[area]
    assert [[capacity, 0], [capacity, 1]] in lines.values()
    assert figure._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"workload": "EES743"}, "unknown workload 'EES743'; choose from EES401EP1"),
        ({"board": "z2"}, "no board 'z2': name a TOML file or one of pynq-z2"),
        ({"clock_mhz": float("nan")}, "clock must be from 1 to 1000 MHz"),
        ({"axes": {"lane": 16}}, "unknown axis 'lane'; choose from engine, .*lanes"),
        ({"axes": {"taps": [1, 3]}}, "taps must be one of 1, 2, 4, 8, not 3"),
        ({"axes": {"taps": []}}, "taps must be one of"),
        ({"axes": {"lanes": range(4, 400), "max_n": range(743, 999)}}, "over 20,000 combinations"),
        ({"axes": {"lanes": itertools.repeat(16)}}, "over 20,000 values"),
    ],
)
def test_bad_arguments_are_refused_with_the_choices(arguments, complaint):
    with pytest.raises(na.InvalidInput, match=complaint):
        explore.sweep(**arguments)


@pytest.mark.parametrize(
    "weights", [(), (1, 2), -1, 252, 1.5, "72", True, [[1], [2], [3]], range(10**12)]
)
def test_impossible_weights_are_refused(weights):
    with pytest.raises(na.InvalidInput, match="one or three counts from 0 to N = 251"):
        Workload(251, weights)


def test_an_empty_sweep_says_why():
    with pytest.raises(na.Unsupported, match="rotor: it takes a ternary r, not a product form"):
        explore.sweep("EES743EP1", axes={"engine": "rotor"})
    with pytest.raises(na.Unsupported, match="lanes must be a multiple of"):
        explore.sweep("EES743EP1", axes={"engine": "sparse", "lanes": 17})
    with pytest.raises(na.Unsupported, match="no point fits pynq-z2: the smallest, sparse-448x4"):
        _ = explore.sweep(axes={"engine": "sparse", "lanes": 448, "taps": 4}).best


def test_a_picture_is_saved_where_matplotlib_would_save_it(tmp_path):
    try:
        figure = explore.sweep(axes={"engine": "mac"}).plot()
    except na.MissingTool as error:
        unavailable(str(error))
    figure.savefig(tmp_path / "bare", dpi=20)
    figure.savefig(tmp_path / "named.png", format="svg")
    assert (tmp_path / "bare.png").read_bytes().startswith(b"\x89PNG")
    assert "<svg" in (tmp_path / "named.png").read_text()


def test_a_narrow_bus_is_named_as_the_limit():
    axes = {"engine": "sparse", "lanes": [16, 256], "taps": [1, 4], "bus_bits": [64, 512]}
    result = explore.sweep("EES743EP1", "u250", axes=axes)
    for name in ("sparse-256-bus64", "sparse-256x4-bus64"):
        assert (result[name].clocks, result[name].limited_by) == (436, "bus")
    for name in ("sparse-16-bus64", "sparse-256-bus512"):
        assert result[name].limited_by == "kernel"
