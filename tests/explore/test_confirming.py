"""Measuring points, and the file that keeps them."""

import codecs
import dataclasses
import json
import warnings

import pytest

import ntru_accel as na
from ntru_accel import explore
from ntru_accel._boards import Area
from ntru_accel._flows.tools import CLANG, VERILATOR, YOSYS
from ntru_accel.explore import _measuring, _records
from support import require

LANES = [40, 56, 72]
AXES = {"engine": "sparse", "taps": 1, "ram": "block", "bus_bits": 128, "compute_units": 1}


class Tools:
    """Stands in for minutes of Verilator and Yosys. Its figures tell which point they are for."""

    def __init__(self):
        self.measured = []
        self.errors = {}
        self.clocks = {lanes: 50_000 / lanes for lanes in LANES}

    def measure(self, core, workloads, families):
        if core.lanes in self.errors:
            raise self.errors.pop(core.lanes)
        self.measured.append(core.lanes)
        clocks = {workload._label: self.clocks[core.lanes] for workload in workloads}
        areas = dict.fromkeys(families, Area(core.lanes, 1, 1, 0))
        return _records.Record(core, _records.fingerprint(core), "0" * 16, clocks, areas)


@pytest.fixture
def tools(monkeypatch):
    tools = Tools()
    monkeypatch.setattr(_measuring, "measure", tools.measure)
    monkeypatch.setattr(_measuring, "require_tools", lambda: None)
    return tools


@pytest.fixture
def file(tmp_path):
    return tmp_path / "sweep.jsonl"


@pytest.fixture
def contents(tools, file):
    sweep(file).confirm("all", progress=False)
    return file.read_bytes()


def sweep(file, workload="EES743EP1"):
    return explore.sweep(workload, axes={**AXES, "lanes": LANES}, file=file)


def confirmed(result):
    return [point.lut for point in result.points if point.confirmed]


def test_a_point_is_confirmed_by_the_real_tools(file, monkeypatch, tmp_path, capsys):
    require(CLANG, VERILATOR, YOSYS)
    shipped = explore.sweep(axes={**AXES, "lanes": 64})["sparse-64"]
    monkeypatch.setattr(_records, "SHIPPED", tmp_path / "none")
    result = explore.sweep(axes={**AXES, "lanes": 64}, file=file)
    assert not result.best.confirmed
    assert result.confirm().best == shipped
    assert "1/1" in capsys.readouterr().err
    assert explore.sweep(axes={**AXES, "lanes": 64}, file=file).best == shipped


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


def test_one_file_serves_several_workloads(contents, file):
    other = sweep(file, "EES443EP1")
    assert {(p.clocks_origin, p.area_origin) for p in other.points} == {("model", "yosys")}
    other.confirm(other.points[:1], progress=False)
    assert (confirmed(sweep(file, "EES443EP1")), confirmed(sweep(file))) == ([40], LANES)


def test_a_point_from_other_kernel_source_is_not_used(contents, file):
    first, *others = _records.read(file)
    old = dataclasses.replace(first, source="0" * 16)
    file.write_text("".join(record.line() for record in [old, *others]))
    assert confirmed(sweep(file)) == [56, 72]


@pytest.mark.filterwarnings("ignore:.*skipped a point")
def test_damage_to_any_byte_loses_at_most_its_own_point(contents, file):
    first, second, third = _records.read(file)
    start = contents.index(b"\n")
    for place in range(start, contents.index(b"\n", start + 1) + 1):
        for byte in (contents[place] ^ 1, 0xFF if place % 2 else ord("\n")):
            file.write_bytes(contents[:place] + bytes([byte]) + contents[place + 1 :])
            assert _records.read(file) in ([first, third], [first, second, third])


def test_a_damaged_point_is_named_and_measured_again(contents, tools, file):
    file.write_bytes(contents.replace(b'"lut": 56', b'"lut": 57'))
    with pytest.warns(UserWarning, match="line 2: skipped a point: it is damaged"):
        result = sweep(file)
    assert confirmed(result) == [40, 72]
    assert confirmed(result.confirm("all", progress=False)) == LANES


@pytest.mark.filterwarnings("ignore:.*skipped a point")
@pytest.mark.parametrize("kept", [3, 40, -40, -1])
def test_a_file_cut_short_is_continued(contents, file, kept):
    file.write_bytes(contents[:kept])
    sweep(file).confirm("all", progress=False)
    assert confirmed(sweep(file)) == LANES


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace(".0", "").replace(" ", "").encode(),
        lambda text: "\n".join(
            json.dumps(json.loads(line), sort_keys=True) for line in text.splitlines()
        ).encode(),
    ],
)
def test_a_file_that_another_program_saved_reads_the_same(contents, file, resave):
    file.write_bytes(resave(contents.decode()))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert confirmed(sweep(file)) == LANES


def test_a_point_in_a_later_format_is_skipped(contents, file, monkeypatch):
    record = _records.read(file)[0]
    with monkeypatch.context() as later:
        later.setattr(_records, "_FORMAT", 2)
        file.write_bytes(record.line().encode() + contents.partition(b"\n")[2])
    with pytest.warns(UserWarning, match="it has format 2; this release reads 1"):
        assert confirmed(sweep(file)) == [56, 72]


def test_another_kind_of_file_is_refused_and_left_alone(file):
    sweep(None).save_json(file)
    before = file.read_bytes()
    with pytest.raises(na.InvalidInput, match="is not a sweep file"):
        sweep(file)
    assert file.read_bytes() == before


def test_an_unwritable_file_is_refused_before_measuring(tools, tmp_path):
    with pytest.raises(na.InvalidInput, match="cannot write sweep file"):
        sweep(tmp_path / "absent" / "sweep.jsonl").confirm()
    assert not tools.measured
