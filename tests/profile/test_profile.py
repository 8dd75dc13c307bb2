"""`ntru-accel profile`, against planted stages, the cycle models and plain runs of the emulator."""

import dataclasses
import itertools
import json
from pathlib import Path

import pytest

import ntru_accel as na
from ntru_accel._cli import main
from ntru_accel._flows import synthesis, verilog
from ntru_accel._hardware import with_settings
from ntru_accel._hardware.engines.sparse import SparseEngine
from ntru_accel._profile import cells
from ntru_accel._tools.programs import CLANG, CXX, YOSYS
from support import SHAPES, require, steady_clocks

PLANTED = Path(__file__).with_name("planted.hpp")
SMALL = with_settings(na.Overlay.load("sparse-16"), lanes=4, bus_bits=64, max_n=64)
WORDS = 11  # Of a result: 64 coefficients of 11 bits, on a bus of 64.
WORKLOAD = "64:8"


@pytest.fixture(autouse=True)
def _compiler():
    require(CXX)


@pytest.fixture
def planted(monkeypatch):
    monkeypatch.setattr(SparseEngine, "graph", str(PLANTED))
    return SMALL


def by_name(items):
    return {item.name: item for item in items}


def command(capsys, *arguments):
    status = main(["profile", *map(str, arguments)])
    return status, *capsys.readouterr()


def test_a_slow_stage_is_the_bottleneck_and_one_that_only_counts_is_not(planted):
    found = na.profile(planted, WORKLOAD, area=False)
    stages, fifos = by_name(found.stages), by_name(found.fifos)
    assert (found.bottleneck, found.also_limiting) == ("throttle", ())
    assert found.clocks == 64 * WORDS
    assert (stages["throttle"].busy, stages["throttle"].sensitivity) == (1, 1)
    assert (stages["poller"].busy, stages["poller"].sensitivity) == (1, 0)
    assert stages["plain/framer"].blocked == 63 / 64
    assert stages["bus"].busy == WORDS / found.clocks  # Packed, the commands are fewer.

    assert (fifos["backlog"].peak, fifos["backlog"].full) == (16, 63 / 64)
    assert (fifos["trickle"].peak, fifos["trickle"].words) == (1, WORDS)
    assert fifos["trickle"].mean == 2 / 64  # A word can be read two clocks after it was written.
    assert found.fifos.index(fifos["backlog"]) < found.fifos.index(fifos["trickle"])


def test_area_and_the_critical_path_go_to_the_right_stage(planted):
    require(CLANG, YOSYS)
    found = na.profile(planted, WORKLOAD)
    stages = by_name(found.stages)
    folder = synthesis.run_yosys(verilog.build(planted), "xc7", keep_netlist=True)
    whole = synthesis._read_report(folder, "xc7", "")
    for resource in ("lut", "ff", "bram18", "dsp"):
        assert sum(getattr(stage, resource) for stage in found.stages) == getattr(whole, resource)
    # Its registers, and its FIFO's two positions and two flags. The block RAM holds the word.
    assert (stages["throttle"].ff, stages["throttle"].bram18) == (6 + 1 + 2 * 9 + 2, 2)
    assert stages["throttle"].lut < 60
    assert 5 * 32 < stages["poller"].lut < 10 * 32

    path, lines = found.critical_path, PLANTED.read_text().splitlines()
    marked = [f"planted.hpp:{at}" for at, line in enumerate(lines, 1) if line.endswith("// path")]
    assert (path.stage, path.delay_ns) == ("poller", whole.logic_delay_ns)
    assert [step.source for step in path.steps] == [*marked, marked[0]]
    start, *adders, xor, end = (step.arrival_ns for step in path.steps)
    assert all(early < late for early, late in itertools.pairwise([start, *adders, end]))
    assert xor is None

    pair = na.profile(with_settings(planted, compute_units=2), "64:4")
    assert [stage.lut for stage in pair.stages] == [2 * stage.lut for stage in found.stages]
    assert f"{whole.lut:,}" in str(found)
    assert len(found.plot().axes) == 3


# The cycle model's slowest terms: the mask's seven hash blocks, and the product.
@pytest.mark.parametrize(
    ("name", "clocks", "limiting"),
    [
        ("EES443EP1", 490, ["masking/mask/hashes/sha256"]),
        ("EES1171EP1", 4028, ["public_product/engine/sequencer", "public_product/engine/datapath"]),
    ],
)
def test_the_stage_that_limits_whole_encryptions(name, clocks, limiting):
    found = na.profile("sves-64", name, area=False)
    assert (found.operation, found.clocks) == ("encrypt", clocks)
    assert [found.bottleneck, *found.also_limiting] == limiting
    # It sends its datapath an instruction in every clock, though it has nothing to do.
    assert by_name(found.stages)["private_product/engine/sequencer"].starved == 1
    assert by_name(found.stages)["private_product/engine/datapath"].starved == 1


def test_a_narrow_bus_is_named(rng):
    narrow = with_settings(na.Overlay.load("sparse-64"), taps=4, bus_bits=64)
    found = na.profile(narrow, area=False)
    assert found.bottleneck == found.stages[0].name == "bus"
    assert "too narrow" in str(found)
    with na.open("emu", narrow) as device:
        shape = SHAPES["EES743EP1"]
        assert found.clocks == steady_clocks(device, rng, *shape, key_per_operation=False)
    assert found.wider_bus_clocks < 0.75 * found.clocks


def test_the_command_prints_json(capsys):
    status, output, _ = command(capsys, "sparse-16", "ees443ep1", "--no-area", "--json")
    found = json.loads(output)
    assert (status, found["format_version"], found["operation"]) == (0, 1, "convolve")
    assert found["bottleneck"].endswith("sequencer")
    assert (found["critical_path"], found["area_origin"]) == (None, None)
    for stage in found["stages"]:
        assert stage["lut"] is None
        assert stage["busy"] + stage["starved"] + stage["blocked"] == pytest.approx(1)


def test_without_yosys_the_clocks_remain(capsys, monkeypatch):
    monkeypatch.setattr(cells, "YOSYS", dataclasses.replace(YOSYS, locate=lambda: None))
    status, output, _ = command(capsys, "sparse-16", "11:4", "--key-per-operation")
    assert status == 0
    assert "a key each" in output
    assert "No area or critical path: Yosys is not installed" in output


def test_jupyter_gets_tables_and_a_picture():
    found = na.profile("sparse-16", "11:4", area=False)
    html = dataclasses.replace(found, overlay=r"<b>$\nothing$")._repr_html_()
    assert "data:image/png" in html
    assert "Starved" in html
    assert "<b>" not in html


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["sparse-16", "--operation", "decrypt"], "can convolve for EES743EP1"),
        (["sves-64", "--operation", "sign"], "can convolve or encrypt or decrypt"),
        (["sparse-16", "2000:10"], "takes N up to 1499"),
        (["sparse-16", "EES1"], "unknown workload"),
        (["sparse-16", "--family", "ecp5"], "family must be"),
    ],
)
def test_what_cannot_run_is_refused(capsys, arguments, cause):
    status, output, error = command(capsys, *arguments)
    assert (status, output) == (1, "")
    assert cause in error
