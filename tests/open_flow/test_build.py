"""`build --flow open`. Each build here resumes a copy of the tiny one, so none routes again."""

import json
import re
import shutil
import subprocess
from types import SimpleNamespace

import pytest

import ntru_accel as na
from ntru_accel._cli import main
from ntru_accel._flows.manifest import Manifest
from ntru_accel._flows.xc7 import bitfile, flow, frames
from ntru_accel._flows.xc7.database import open_database
from ntru_accel._flows.xc7.packed_cells import solver
from tiny_build import BOARD, DESCRIPTION, open_tools, tiny_build

COMMAND = "build tiny.toml --board pynq-z2 --flow open --out out --seeds 1"


@pytest.fixture
def interrupted(tmp_path, monkeypatch):
    """A build that has routed, and got no further."""
    skipped = shutil.ignore_patterns("tiny.*", "proved.*", "unproved-*", "frames-*")
    shutil.copytree(tiny_build().bitstream.parent, tmp_path / "out", ignore=skipped)
    (tmp_path / "tiny.toml").write_text(DESCRIPTION)
    monkeypatch.chdir(tmp_path)
    return tmp_path / "out"


def test_it_resumes_and_gives_the_same_bits_in_another_place(interrupted, capfd):
    assert main([*COMMAND.split(), "--json"]) == 0
    output, news = capfd.readouterr()
    finished = re.findall(r"(\S+): up to date", news)
    assert finished == ["yosys", "pack", "anneal-1", "place-1", "route-1", "finish-1"]
    facts, bits = json.loads(output), (interrupted / "tiny.bit").read_bytes()
    assert facts["bitstream"] == str(interrupted / "tiny.bit")
    assert (facts["origin"], facts["hold_violations"]) == ("nextpnr", 0)
    assert 71.4 <= facts["clock_mhz"] <= facts["estimated_mhz"] / 1.15
    assert 2500 < facts["lut"] < 5000
    assert bits == tiny_build().bitstream.read_bytes()
    assert b"work" not in bits[: bitfile.read_header(bits, "").start]
    assert Manifest.read(interrupted / "tiny.bit").design() == tiny_build().overlay


def test_bits_that_fail_their_proof_never_appear(interrupted, monkeypatch, capfd):
    def inverted(match):
        return match[1] + match[2].translate(str.maketrans("01", "10"))

    def with_a_wrong_lut(fasm, database):
        table = r"(SLICEL_X\d\.[A-D]LUT\.INIT\[63:0\] = 64'b)([01]+)"
        return assemble(re.sub(table, inverted, fasm, count=1), database)

    assemble = frames.assemble
    monkeypatch.setattr(frames, "assemble", with_a_wrong_lut)
    assert main(COMMAND.split()) == 1
    assert "no seed gave a bitstream" in capfd.readouterr().err
    assert not list(interrupted.rglob("*.bit"))


def best_of(outcomes, monkeypatch, folder, **wishes):
    """Each seed has an estimate, or an error. Returns the winner, and the seeds that were tried."""
    tried = []

    def proved(_steps, _netlist, _placed, seed, _folder):
        tried.append(seed)
        if isinstance(outcomes[seed - 1], str):
            raise na.BuildError(outcomes[seed - 1])
        return flow._Candidate(seed, b"", SimpleNamespace(mhz=outcomes[seed - 1]), 0)

    monkeypatch.setattr(flow, "_proved", proved)
    request = flow.Request(overlay=na.Overlay.load("sparse-16"), board=BOARD, **wishes)
    steps = SimpleNamespace(pack=lambda *_: None, place=lambda *_: None)
    return flow._best_of_seeds(steps, {}, request, folder).seed, tried


@pytest.mark.parametrize(
    ("outcomes", "wishes", "expected"),
    [
        ([114.9, 115.1, 130], {}, (2, [1, 2])),
        ([90, 99, 95, 130], {}, (2, [1, 2, 3])),
        ([120, 130, 125, 140], {"seeds": 3}, (2, [1, 2, 3])),
        (["did not route", 83], {"clock_mhz": 71.4285}, (2, [1, 2])),
        ([0, 0, 120], {"first_seed": 3}, (3, [3])),
    ],
)
def test_the_choice_among_seeds(outcomes, wishes, expected, monkeypatch, tmp_path):
    assert best_of(outcomes, monkeypatch, tmp_path, **wishes) == expected


@pytest.mark.parametrize(
    ("outcomes", "complaint"),
    [
        ([100, 114, 90], r"does not meet timing at 100 MHz.* 114\.0 MHz, which allows 90\.909"),
        (3 * ["did not route"], "no seed gave a bitstream\nseed 1: did not route"),
    ],
)
def test_no_good_seed(outcomes, complaint, monkeypatch, tmp_path):
    with pytest.raises(na.BuildError, match=complaint):
        best_of(outcomes, monkeypatch, tmp_path, clock_mhz=100)


@pytest.mark.parametrize(("ours", "router_s"), [(1, False), (0, True)])
def test_either_analysis_s_hold_violation_fails_a_seed(ours, router_s, monkeypatch, tmp_path):
    timing = SimpleNamespace(hold_violations=ours, report=str)
    steps = SimpleNamespace(route=lambda *_: b"", database=None)
    steps.router_saw_hold_violations = lambda _seed: router_s
    monkeypatch.setattr(flow, "rebuild", lambda *_: None)
    monkeypatch.setattr(flow, "proof", SimpleNamespace(prove=slice, placement_of=slice))
    monkeypatch.setattr(flow, "analyse", lambda *_: timing)
    (tmp_path / "logs").mkdir()
    with pytest.raises(na.BuildError, match="hold violation"):
        flow._proved(steps, {}, {}, 1, tmp_path)


@pytest.mark.parametrize(
    ("asked", "given"), [(100, 100), (99, 90.909), (71.4, 71.428), (66.7, 66.666), (150, 142.857)]
)
def test_a_clock_is_a_whole_divider_of_the_source(asked, given):
    request = flow.Request(overlay=na.Overlay.load("sparse-16"), board=BOARD, clock_mhz=asked)
    assert request.target_mhz == given


def test_a_netlist_that_does_not_fit():
    request = flow.Request(overlay=na.Overlay.load("sparse-16"), board=BOARD)
    with pytest.raises(na.BuildError, match="needs 281 BRAM18s of 280"):
        flow._area({"cells": dict.fromkeys(range(281), {"type": "RAMB18E1"})}, request)  # noqa: RUF024


def test_a_part_that_the_database_lacks_is_refused_with_those_that_it_has(tmp_path):
    open_tools()
    board = BOARD.replace(part="xc7z045ffg900-2", capacity=BOARD.capacity)
    with pytest.raises(na.Unsupported, match=r"no xc7z045ffg900-2, only .*xc7z010clg400-1"):
        flow.build(flow.Request(overlay=na.Overlay.load("sparse-16"), board=board), tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("sparse-16 --board kv260 --flow open", "Zynq-7000"),
        ("large.toml --board pynq-z2 --flow open", "does not fit"),
        ("sparse-16 --board pynq-z2 --flow open --clock nan", "from 10 to 150 MHz"),
        ("sparse-16 --board pynq-z2 --flow open --seeds 0", "1 to 100"),
        ("sparse-16 --board pynq-z2 --flow open --lenient", "only for --flow vitis"),
        ("sparse-16 --board pynq-z2 --seeds 2", "only for --flow open"),
    ],
)
def test_what_is_refused_at_once(options, complaint, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "large.toml").write_text('engine = "sparse"\nlanes = 256\ntaps = 4\nbus_bits = 512')
    assert main(["build", *options.split()]) == 1
    assert complaint in capsys.readouterr().err
    assert not (tmp_path / "build").exists()


def test_without_vitis_a_plain_build_names_this_flow(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", "")
    assert main(["build", "sparse-16", "--board", "pynq-z2", "--out", str(tmp_path)]) == 1
    assert "--flow open" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("fasm", "complaint"),
    [
        ("CLBLL_L_X2Y0.NO_SUCH_FEATURE", "does not know"),
        ("\n".join(f"CLBLM_L_X2Y0.SLICEL_X1.AFFMUX.{x}" for x in ("O5", "O6")), "contradicts"),
    ],
)
def test_features_that_have_no_bits(fasm, complaint):
    with pytest.raises(na.BuildError, match=complaint):
        frames.assemble(fasm, open_database(open_tools().database, BOARD.part))


@pytest.mark.parametrize(("slices", "rows"), [(2, ["0", "1"]), (1, [])])
def test_flip_flops_with_different_enables_need_a_slice_each(slices, rows, tmp_path):
    sites = [f"0 0 {row} -1" for row in range(slices)]
    items = [f"4 {controls} -1 0 0" for controls in (0, 1)]
    (tmp_path / "problem").write_text("\n".join([str(slices), *sites, "2", *items, "0", "0", ""]))
    subprocess.run([solver("annealer"), "problem", "1", "solution"], cwd=tmp_path, check=True)
    assert sorted((tmp_path / "solution").read_text().split()[::2]) == rows
