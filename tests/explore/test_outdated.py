"""Stored points outlive the code that they were measured on, and say so."""

import dataclasses
import importlib.metadata
import json
import pickle
import shutil

import pytest

import ntru_accel as na
from ntru_accel import explore
from ntru_accel._cli import main
from ntru_accel._flows import design, lowering, yosys_script
from ntru_accel._support.paths import HLS
from ntru_accel._tools.programs import CLANG
from ntru_accel.explore import _fingerprints, _sweep_files
from support import require
from sweeps import LANES, altered, confirmed, sweep

pytestmark = pytest.mark.filterwarnings("ignore:Set aside")


@pytest.fixture
def edit(tmp_path, monkeypatch):
    """Edits a copy of the kernels and the lowering, which the fingerprints then read."""
    hls = shutil.copytree(HLS, tmp_path / "hls")
    flows = shutil.copytree(_fingerprints._FLOWS, tmp_path / "flows")
    for module in (design, _fingerprints):
        monkeypatch.setattr(module, "HLS", hls)
    monkeypatch.setattr(
        design, "_STAND_INS", (hls / "dataflow" / "sim", hls / "dataflow" / "lower")
    )
    monkeypatch.setattr(_fingerprints, "_FLOWS", flows)

    def edit(name, old, new):
        path = tmp_path / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    return edit


def outdated(file):
    return {point.outdated for point in explore.read(file)}


def test_stored_points_come_back_as_the_sweep_showed_them(tools, file):
    shown = sweep(file, "EES443EP1", "u250", clock_mhz=123).confirm("all", progress=False).points
    assert explore.read(file) == list(shown)


@pytest.mark.parametrize(
    ("name", "old", "new", "what"),
    [
        ("hls/engines/sparse/graph.hpp", "512", "256", "kernel"),
        ("hls/shell/framer.hpp", "#pragma once", '#pragma once\nstatic_assert(1, "");', "kernel"),
        ("hls/shell/framer.hpp", "#pragma once", '#include "absent.hpp"', "kernel"),
        ("hls/dataflow/rtl/fifo.v", "posedge", "negedge", "lowering"),
        ("hls/dataflow/lower/ports.hpp", "#pragma once", "#pragma once\nint x;", "lowering"),
        ("flows/lowering/emit.py", "posedge", "negedge", "lowering"),
        ("flows/lowering/emit.py", "def ", "fed ", "lowering"),
        ("flows/verilog.py", " & ", " | ", "lowering"),
    ],
)
def test_a_change_of_code_outdates_a_point_and_keeps_it(edit, contents, file, name, old, new, what):
    before = explore.read(file)
    edit(name, old, new)
    assert explore.read(file) == [dataclasses.replace(point, outdated=True) for point in before]
    with pytest.warns(UserWarning, match=f"3 outdated points of sweep.jsonl: the {what} has"):
        assert confirmed(sweep(file)) == []


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("hls/engines/sparse/graph.hpp", ", 512", " , /* deep */\n 512"),
        ("hls/engines/sparse/graph.hpp", "// ", '// A "note: '),
        ("hls/engines/rotor/graph.hpp", "512", "256"),
        ("hls/dataflow/rtl/fifo.v", "\n", " // Why\r\n"),
        ("flows/lowering/emit.py", "\n\n\ndef ", "\n# Why\ndef  "),
        ("flows/lowering/emit.py", '."""\n', '. More."""\n'),
        ("flows/verilog.py", "import annotations\n", 'import annotations\n"New"\n'),
    ],
)
def test_comments_layout_and_other_engines_outdate_nothing(edit, contents, file, name, old, new):
    edit(name, old, new)
    assert outdated(file) == {False}


def test_a_change_of_the_script_outdates_only_its_own_family(contents, file, monkeypatch):
    script = yosys_script.script
    for changed, expected in (("xcup", False), ("xc7", True)):
        monkeypatch.setattr(
            yosys_script, "script", lambda f, changed=changed: script(f) + "; opt" * (f == changed)
        )
        assert outdated(file) == {expected}


def test_another_yosys_outdates_a_point_but_having_none_does_not(contents, file, monkeypatch):
    def absent(name):
        raise importlib.metadata.PackageNotFoundError(name)

    monkeypatch.setattr(importlib.metadata, "version", lambda name: "0.1")
    assert outdated(file) == {True}
    monkeypatch.setattr(importlib.metadata, "version", absent)
    monkeypatch.setenv("PATH", "")
    assert outdated(file) == {False}
    monkeypatch.setattr(yosys_script, "VERSION", "0.1")
    assert outdated(file) == {True}


def test_every_python_gives_one_fingerprint(tmp_path):
    """Of syntax whose tokens or tree have changed between versions."""
    path = tmp_path / "sample.py"
    path.write_text(
        "class A:\n"
        "    def f(self, a=0, *, b=None, c=u'\\u00e9\\U0001fae8'):\n"
        "        return f'{a:>{b}}' f'{c!r}{{' 'x' f'{a=}', f'', b'', ..., -0.0\n"
        "from . import x\n"
    )
    assert _fingerprints.files_digest([path]) == "c45ba0c9dccacc47"


def test_older_and_newer_measurements_of_a_design_are_all_kept(edit, contents, tools, file):
    edit("hls/engines/sparse/graph.hpp", "512", "256")
    tools.clocks[40] = 7
    sweep(file).confirm("all", progress=False)
    assert file.read_bytes().startswith(contents)
    smallest = [(p.clocks, p.outdated) for p in explore.read(file) if p.lut == 40]
    assert smallest == [(1250, True), (7, False)]
    assert (confirmed(sweep(file)), sweep(file).set_aside) == (LANES, 3)


def test_an_edit_during_a_sweep_does_not_pass_an_old_area_off_as_new(edit, contents, tools, file):
    other = sweep(file, "EES443EP1")
    edit("hls/engines/sparse/graph.hpp", "512", "256")
    other.confirm("all", progress=False)
    assert tools.synthesised == 2 * LANES


@pytest.mark.parametrize(
    "design",
    [
        {"engine": "sparse", "lanes": 17},
        {"engine": "sparse", "lanes": 16, "banks": 3},
        {"engine": "toom", "lanes": 16},
        {"engine": "mac", "lanes": 16, "max_n": 100},
    ],
)
def test_a_design_that_cannot_be_rated_today_comes_back_whole(contents, file, design):
    file.write_text(altered(contents.splitlines()[0], design=design))
    (point,) = pickle.loads(pickle.dumps(explore.read(file)))
    assert (point.lut, point.area_origin) == (40, "yosys")
    assert (point.clocks, point.clocks_origin) == (1250, "rtl")
    assert {key: getattr(point.overlay, key) for key in design} == design
    assert point.outdated
    assert "this release" in point.failure
    assert "outdated" in point._repr_html_()
    result = sweep(file)
    assert result.set_aside == 1
    assert "outdated" in result.table(point).rows[0][-1]


def test_a_line_without_an_area_takes_it_from_the_same_verilog(contents, file):
    line = contents.decode().splitlines(keepends=True)[0]
    file.write_text(line + altered(line, yosys={}) + altered(line, yosys={}, verilog="1" * 16))
    assert [point.area_origin for point in explore.read(file)] == ["yosys", "yosys", "model"]


def test_every_view_of_a_sweep_says_what_it_set_aside(contents, file, tmp_path, capsys):
    first, *others = contents.decode().splitlines(keepends=True)
    file.write_text("".join([altered(first, without=["lowering"]), *others]))
    result, notice = sweep(file), "Set aside 1 outdated point of sweep.jsonl: the lowering has"
    assert (result.set_aside, confirmed(result)) == (1, [56, 72])
    assert notice in result._repr_html_()
    assert "outdated points set aside: 1 stored" in repr(result)
    assert "set aside" in result.table(result.points[0]).rows[0][-1]

    report = tmp_path / "report.json"
    assert main(["explore", "--axis", "lanes=40", f"--file={file}", f"--json={report}"]) == 0
    assert notice in capsys.readouterr().out
    assert json.loads(report.read_text())["set_aside"] == 1


def test_a_changed_kernel_is_said_to_outdate_the_shipped_measurements(edit, tmp_path, capsys):
    edit("hls/engines/sparse/sequencer.hpp", "#pragma once", "#pragma once\nint x;")
    points = explore.read(_sweep_files.SHIPPED)
    count = sum(point.overlay.engine in ("sparse", "sves") for point in points)
    notice = f"Set aside {count} outdated points of the shipped measurements: the kernel has"
    with pytest.warns(UserWarning, match=notice):
        result = explore.sweep(axes={"lanes": 64})
    assert (result.set_aside, result.shipped_set_aside) == (0, count)
    assert result["sparse-64"].clocks_origin == "model"
    assert notice in str(explore.projections())
    assert main(["explore", "--axis", "lanes=64", f"--file={tmp_path / 'none'}"]) == 0
    assert notice in capsys.readouterr().out


def test_the_fingerprints_cover_all_that_a_lowering_reads():
    require(CLANG)
    read = {path for path in lowering.inputs() if not isinstance(path, str)}
    covered = {
        *_fingerprints.lowering_sources(),
        *design.kernel_sources(na.Overlay.load("sves-64")),
    }
    assert read <= covered
