"""Units that share ports and SLRs, and the one rule of `explore` and `build` for what fits."""

import collections
import json
import re
from pathlib import Path

import pytest

import ntru_accel as na
from ntru_accel import explore
from ntru_accel._flows import floorplan
from ntru_accel._flows.area_model import axi_area
from ntru_accel._flows.manifest import Manifest
from ntru_accel._hardware.boards import Area, boards
from ntru_accel.explore import _measuring
from sweeps import AXES, Tools

SMALL = na.Overlay.load("sparse-16")


def link(folder="out"):
    """Each unit's bank and SLR."""
    text = Path(folder, "link.cfg").read_text()
    banks = dict(re.findall(r"(?m)^sp=(\S+):(\w+\[\d+\])$", text))
    slrs = dict(re.findall(r"(?m)^slr=(\w+):SLR(\d)$", text))
    assert f"nk=ntru_kernel:{len(slrs)}\n" in text
    assert all(banks[f"{unit}.commands"] == banks[f"{unit}.results"] for unit in slrs)
    return [(banks[f"{unit}.results"], int(slr)) for unit, slr in slrs.items()]


def test_a_full_u250_keeps_to_15_masters_a_bank_each_in_its_own_slr(build):
    assert build("sparse-16-cu28", "--board", "u250", "--dry-run", "--out", "out")[0] == 0
    assert collections.Counter(link()) == {(f"DDR[{slr}]", slr): 7 for slr in range(4)}
    assert "serve 28" in build("sparse-16-cu29", "--board", "u250", "--dry-run")[2]


@pytest.mark.parametrize("name", ["u250", "u55c"])
def test_no_slr_gets_more_than_its_own_capacity_allows(name, rng):
    board = boards()[name]
    axi = axi_area(SMALL, board)
    for _ in range(200):
        core = Area(*(int(rng.integers(1, most // 12)) for most in board.capacity))
        each = [own + more for own, more in zip(core, axi, strict=True)]
        room = [
            min(4 * c // (5 * e) for c, e in zip(s.capacity, each, strict=True)) for s in board.slrs
        ]
        seats = floorplan.seats(SMALL, core, board)
        taken = collections.Counter(seat.slr for seat in seats)
        assert all(taken[number] <= most for number, most in enumerate(room))
        if name == "u250":
            assert len(seats) == sum(min(most, 7) for most in room)
        else:
            assert len({seat.port for seat in seats}) == len(seats) == min(sum(room), 16)


def test_what_the_chip_holds_but_its_slrs_do_not_is_refused():
    core, board = Area(190_000, 0, 0, 0), boards()["u250"]
    assert [seat.slr for seat in floorplan.seats(SMALL, core, board)] == [0, 2, 3]
    assert "room for 3 of its 4" in floorplan.shortage(SMALL.replace(compute_units=4), core, board)


@pytest.mark.parametrize("board", boards())
def test_build_accepts_just_what_explore_says_fits(build, board):
    axes = {"engine": "sparse", "lanes": [64, 256], "taps": [1, 4], "ram": "block", "bus_bits": 128}
    cores = collections.defaultdict(list)
    for point in explore.sweep(board=board, axes=axes).points:
        cores[point.overlay.lanes, point.overlay.taps].append(point)
    verdicts = set()
    for points in cores.values():
        edge = sum(point.fits for point in points)
        for point in points[max(0, edge - 1) : edge + 1]:
            # A build that got past the check stops at its folder, which is a file.
            Path("file").touch()
            error = build(point.name, "--board", board, "--dry-run", "--out", "file")[2]
            assert ("does not fit" not in error) == point.fits, error
            verdicts.add(point.fits)
    assert verdicts == {True, False}


def test_build_goes_by_the_areas_that_explore_has_measured(build, monkeypatch):
    monkeypatch.setattr(_measuring, "measure", Tools().measure)  # Every area is tiny.
    monkeypatch.setattr(_measuring, "require_tools", lambda: None)
    Path("tiny.toml").write_text('like = "pynq-z2"\ncapacity.lut = 2000')
    arguments = "sparse-40-bus128", "--board", "tiny.toml", "--dry-run"
    assert "(origin: model)" in build(*arguments)[2]
    sweep = explore.sweep(board="tiny.toml", axes={**AXES, "lanes": 40}, file="sweep.jsonl")
    assert sweep.confirm("all", progress=False).best.name == arguments[0]
    assert build(*arguments)[0] == 0
    Path("sweep.jsonl").rename("other.jsonl")
    assert [build(*arguments, *more)[0] for more in ([], ["--sweep-file", "other.jsonl"])] == [1, 0]


def test_units_that_share_a_bank_share_its_bandwidth():
    board = boards()["u250"].replace(ports=["DDR[0]", "DDR[2]"], pcie_gb_per_s=1000)
    axes = {"engine": "sparse", "lanes": 256, "taps": 4, "ram": "block", "bus_bits": 512}
    points = explore.sweep(board=board.replace(port_limit_gb_per_s=1), axes=axes).points
    bank = 1e9 / (2 * (points[0].bytes_in + points[0].bytes_out))
    assert [p.operations_per_second / bank for p in points[:4]] == pytest.approx([1, 2, 1.5, 2])


@pytest.mark.parametrize("flow", ["vitis", "vivado"])
def test_units_share_the_interconnect_of_an_hp_port(vitis, build, flow, monkeypatch):
    monkeypatch.setattr("ntru_accel._flows.axi_shell.axi_sources", lambda *_: {"unit.v": ""})
    monkeypatch.setattr("ntru_accel._flows.vivado.with_attributes", dict)
    assert build("sparse-16-cu6", "--board", "kv260", "--flow", flow, "--out", "out")[0] == 0
    calls = vitis.recorded("tcl")
    buses = [words[1:] for words in calls if words[0] == "connect_bd_intf_net"]
    assert max(collections.Counter(pin for bus in buses for pin in bus).values()) == 1
    slave_of, ports = dict(buses), Manifest.read(Path("out/sparse-16-cu6.bit")).ports
    assert sorted(collections.Counter(ports).values()) == [1, 1, 2, 2]
    inputs = collections.defaultdict(list)
    for master, slave in buses:
        if found := re.match(r"ntru_kernel_(\d)/m_axi", master):
            memory, pin = slave.split("/")
            assert slave_of[f"{memory}/M00_AXI"] == f"ps/{ports[int(found[1]) - 1]}"
            inputs[memory].append(pin)
    assert len(inputs) == 4
    for memory, pins in inputs.items():
        assert pins == [f"S{number:02}_AXI" for number in range(len(pins))]
        assert [
            "set_property",
            "-dict",
            f"CONFIG.NUM_SI {len(pins)} CONFIG.NUM_MI 1",
            memory,
        ] in calls


def test_platform_replaces_the_boards_own(vitis, build):
    assert build("sparse-16", "--board", "u250", "--platform", "my u250.xpfm")[0] == 0
    (linker,) = [words for words in vitis.recorded("commands") if "-l" in words]
    assert linker[linker.index("--platform") + 1] == str(Path("my u250.xpfm").absolute())


def test_a_board_of_ones_own_builds_and_its_name_stays_out_of_the_scripts(vitis, build):
    name = "[exit] $x {\\"
    keys = 'like = "pynq-z2"\npart = "xc7z020clg484-1"\nplatform = "avnet.com:zedboard:part0"'
    Path("zed.toml").write_text(f"name = {json.dumps(name)}\n{keys}")
    assert build("sparse-16", "--board", "zed.toml")[0] == 0
    folder = Path("build", f"sparse-16-{name}")
    manifest = Manifest.read(folder / "sparse-16.bit")
    assert (manifest.board, manifest.part) == (name, "xc7z020clg484-1")
    assert ["set_part", "xc7z020clg484-1"] in vitis.recorded("tcl")
    assert not any("exit]" in path.read_text() for path in folder.glob("*.tcl"))


def test_board_files_for_another_chip_stop_a_build_at_once(vitis, build, monkeypatch):
    monkeypatch.setenv("FAKE_LACKS", "chip")
    assert "are not for xc7z020clg400-1" in build("sparse-16", "--board", "pynq-z2")[2]
    assert len(vitis.recorded("steps")) <= 1
