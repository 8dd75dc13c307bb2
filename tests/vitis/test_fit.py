"""What a build refuses before any tool runs, and the estimate behind it."""

import re
from pathlib import Path

import pytest

import ntru_accel as na
from ntru_accel._flows.area_model import estimate_area
from ntru_accel._flows.synthesis import synthesise
from ntru_accel._flows.vectors import bench_cases
from ntru_accel._flows.vitis import Project
from ntru_accel._hardware import shipped_overlays
from ntru_accel._hardware.boards import boards
from ntru_accel._hardware.calls import Call
from ntru_accel._support.paths import HLS
from ntru_accel._tools.programs import CLANG, YOSYS
from streams import exchange
from support import require


def test_the_estimate_is_near_yosys():
    require(CLANG, YOSYS)
    overlay = na.Overlay.load("sparse-64")
    report = synthesise(overlay)
    measured = (report.lut, report.ff, report.bram18, report.dsp)
    assert estimate_area(overlay, "xc7") == pytest.approx(measured, rel=0.2)


@pytest.mark.parametrize("name", shipped_overlays())
def test_every_shipped_overlay_has_a_project_whose_calls_fit_cosimulation(name, tmp_path):
    overlay = na.Overlay.load(name)
    Project(overlay=overlay, board=boards()["u250"], clock_mhz=300).write(tmp_path)
    depth = re.search(
        r"NTRU_COSIM_WORDS (\d+)", (HLS / "shell/tops/memory_mapped.hpp").read_text()
    )[1]
    cases = bench_cases(overlay)
    assert len(cases) >= 3
    assert max(max(len(case.commands), len(case.results)) for case in cases) <= int(depth)


@pytest.mark.parametrize("name", {o.engine: o.name for o in shipped_overlays().values()}.values())
def test_each_engine_passes_its_bench_cases(name):
    with na.open("emu", name) as device:
        for case in bench_cases(device.overlay):
            reply = exchange(device, Call(case.commands, len(case.results), 1 << 20))
            assert ((reply.results & case.masks) == case.results).all()


def test_a_refusal_names_changes_that_do_fit(build, overlay_file):
    settings = {"lanes": 192, "taps": 2, "bus_bits": 256, "compute_units": 2}
    status, _, error = build(overlay_file(**settings), "--board", "pynq-z2", "--dry-run")
    assert status == 1
    assert re.search(r"about [\d,]+ BRAM18s of 280, of which 80% is usable", error)
    assert "zcu104 or u250 or u55c" in error
    assert not Path("build").exists()
    changes = dict(re.findall(r"(\w+) = (\d+)", error))
    assert {"compute_units", "lanes"} <= set(changes)
    for key, value in changes.items():
        changed = overlay_file(**{**settings, key: int(value)})
        assert build(changed, "--board", "pynq-z2", "--dry-run")[0] == 0


def test_a_narrow_refusal_spells_out_the_board_file_that_accepts_it(build):
    error = build("sparse-256x2", "--board", "kv260", "--dry-run")[2]
    keys = re.search(r"a board file with (.*) and (usable_share = [\d.]+)", error).groups()
    assert keys == ('like = "kv260"', "usable_share = 0.81")
    Path("fuller.toml").write_text("\n".join(keys))
    assert build("sparse-256x2", "--board", "fuller.toml", "--dry-run")[0] == 0


@pytest.mark.parametrize(
    ("board", "ports", "most"),
    [("pynq-z2", "4 HP ports", 4), ("zcu104", "4 HP ports", 16), ("u55c", "16 memory banks", 16)],
)
def test_more_units_than_the_ports_serve_are_refused(build, overlay_file, board, ports, most):
    overlay = overlay_file(lanes=8, bus_bits=64, compute_units=most + 1)
    error = build(overlay, "--board", board, "--dry-run")[2]
    assert re.search(f"{ports} serve {most}.*compute_units = {most}; board .*u250", error)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--board zedboard", "name a TOML file or one of pynq-z2, pynq-z1, ultra96-v2, kv260"),
        ("--board kv260 --mode hw_emu", "needs an Alveo card"),
        ("--board kv260 --clock 0", "from 10 to 333 MHz"),
        ("--board kv260 --top axi-stream", "set compute_units = 1"),
        ("--board kv260 --out mine.toml", "mine.toml"),
    ],
)
def test_bad_requests_are_refused(build, overlay_file, options, message):
    status, _, error = build(overlay_file(compute_units=2), "--dry-run", *options.split())
    assert (status, message in error) == (1, True)
