"""Our router alone, on a few nets. The proof of the tiny build checks it on a whole design."""

import json
import struct
import subprocess

import pytest

from ntru_accel._flows.xc7 import steps
from ntru_accel._flows.xc7.packed_cells import solver
from ntru_accel._tools.programs import CXX
from ntru_accel._tools.runner import Runner
from support import require
from tiny_build import BOARD, open_tools, tiny_build

SOURCES = ["X83Y108/SLICE_X0Y0.AQ", "X83Y108/SLICE_X0Y0.BQ"]
LUT = "X83Y99/SLICE_X0Y0.A"


def route(folder, pins, earlier_ns=(0, 0)):
    """Two flip-flops feed one LUT, on any of its `pins`. Returns the solution's lines, if any."""
    require(CXX)
    choices = " ".join([str(len(pins)), *(f"{LUT}{pin} {ns}" for pin, ns in pins.items())])
    nets = [f"{source} 1 {choices}" for source in SOURCES]
    arcs = [f"0 1 {wire} {ns}" for wire, ns in enumerate(earlier_ns)]
    (folder / "problem").write_text("\n".join(["2", *nets, "2", *arcs, ""]))
    command = [solver("router"), open_tools().chip(BOARD.part), "problem", "solution"]
    failed = subprocess.run(command, cwd=folder, capture_output=True, check=False).returncode
    return None if failed else (folder / "solution").read_text().splitlines()


@pytest.mark.parametrize("late", [0, 1])
def test_the_later_signal_gets_the_faster_pin_and_no_wire_is_shared(late, tmp_path):
    lines = route(tmp_path, {1: 0.53, 6: 0.02}, [5 * (net == late) for net in (0, 1)])
    assert lines[2:] == [str(int(net == late)) for net in (0, 1)]
    first, second = (
        {switch.rpartition("/")[0] for switch in line.split(";")[4::3]} for line in lines[:2]
    )
    assert {f"{LUT}1", f"{LUT}6"} < first | second
    assert not first & second


def test_two_nets_on_one_pin_have_no_solution(tmp_path):
    assert route(tmp_path, {6: 0.02}) is None


def test_a_chip_file_of_a_later_version_leaves_the_routes_to_nextpnr(tmp_path):
    work = tiny_build().placement.parent
    placed = next(iter(json.loads(tiny_build().placement.read_text())["modules"].values()))
    flow = steps.Steps(Runner(tmp_path), open_tools(), BOARD.part)
    flow._chip = tmp_path / "chip.bin"
    flow._chip.write_bytes(struct.pack("<3i", 4, 0x00CA7CA7, 7).ljust(100, b"\0"))
    (tmp_path / "work").mkdir(exist_ok=True)
    (tmp_path / "work" / "wires-1.json").write_bytes((work / "wires-1.json").read_bytes())
    unrouted = flow._with_routes(placed, 1)
    assert (unrouted["cells"], unrouted["netnames"]) == (placed["cells"], placed["netnames"])
    assert unrouted["settings"] == placed["settings"] | steps._ROUTING_SETTINGS
