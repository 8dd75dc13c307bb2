"""The corrected timing analysis, on a graph small enough to add up by hand and on a real build."""

import re

import pytest

from ntru_accel._flows.xc7 import delays
from ntru_accel._flows.xc7.delays import Arc, Capture, Launch, Limits, TimingGraph
from ntru_accel._flows.xc7.netlist import XOR, Gate
from ntru_accel._flows.xc7.proof import prove
from ntru_accel._flows.xc7.timing import analyse
from ntru_accel._flows.xc7.tracing import Rebuilt


def two_paths(capture_clock_ns):
    """Two flip-flops into a gate, by a long wire and a short one, and on to a third."""
    graph = TimingGraph(
        launches=[Launch(2, "far", 10, 0.5), Launch(3, "near", 10, 0.5)],
        arcs={4: [Arc(2, 20, 0.25), Arc(3, 21, 0.25)]},
        captures=[Capture(Arc(4, 22, 0.25), "end", "D", 11, Limits(setup=0.1, hold=0.4))],
        wire_ns={None: 0, 10: 2.0, 11: capture_clock_ns, 20: 3.0, 21: 0.25, 22: 0.25},
    )
    return Rebuilt(gates=[Gate(4, XOR, (2, 3), "gate")], timing=graph)


def test_setup_takes_the_long_path_and_hold_the_short():
    timing = analyse(two_paths(2.25), {2: "stall"})
    assert timing.period_ns == pytest.approx(4.25 + 0.1 - 0.25)
    assert timing.setup_paths[0].steps == (
        ("far", "stall", 0, 0.5),
        ("gate", "", 3.0, 3.75),
        ("end", "pin D", 0.25, 4.25),
    )
    assert timing.hold_slack_ns == pytest.approx(0.8 * 1.5 - 0.4 - 0.25)
    assert timing.hold_paths[0].steps[0].place == "near"
    assert timing.hold_violations == 0


def test_a_late_clock_breaks_hold():
    timing = analyse(two_paths(2.9))
    assert timing.hold_violations == 1
    assert "-0.100 ns, and 1 pins miss hold" in timing.report()


def test_a_real_build(build):
    timing = analyse(build.rebuilt, prove(build.rebuilt, build.module, build.placement))
    assert 60 < timing.mhz < 200
    assert timing.hold_violations == 0
    periods = [path.ns for path in timing.setup_paths]
    assert periods == sorted(periods, reverse=True)
    assert all(path.steps[1].wire_ns < path.steps[1].ns for path in timing.setup_paths)
    assert re.search(r"SLICE_X\d+Y\d+/\w+ +\S*_stage\.", timing.report())


def test_every_register_and_memory_of_a_real_build_is_timed(build):
    netlist = build.rebuilt
    places = {each.place for each in (*netlist.flip_flops, *netlist.lut_rams, *netlist.block_rams)}
    assert {each.place for each in netlist.timing.launches} == {*places, "PS7"}
    assert {each.place for each in netlist.timing.captures} == {*places, "PS7"}


@pytest.mark.parametrize(
    ("ours", "file", "pattern"),
    [
        (delays.LUT6, "CLBLM_L", r"IOPATH A\d O6"),
        (delays.LUT5, "CLBLM_L", r"IOPATH A\d O5"),
        (delays.FLIP_FLOP_OUTPUT - 0.156, "CLBLM_L", r"(?s:REG_INIT_FF\".{0,200}?)IOPATH CLK Q"),
        (delays.LUT_RAM_ENABLE.setup, "CLBLM_L", r"SETUP WE "),
        (delays.LUT_RAM_DATA.setup, "CLBLM_L", r"SETUP DI\d "),
        (delays.RAM_OUTPUT, "BRAM_L", r"(?s:RAMB18TDP_U_DOA_REG_U_0.{0,200}?)IOPATH CLKARD"),
        (delays.RAM_PINS["ADDR"].setup, "BRAM_L", r"SETUP ADDR[AB]U "),
        (delays.RAM_PINS["DI"].hold, "BRAM_L", r"HOLD DIADIU "),
        (delays.PS_OUTPUT, "PSS2", r"IOPATH (?:MAXIGP0|SAXIHP\d)ACLK"),
        (delays.PS_INPUT.setup, "PSS2", r"SETUP (?:MAXIGP0|SAXIHP\d)"),
    ],
)
def test_delays_are_the_slowest_in_the_database(build, ours, file, pattern):
    text = (build.database.folder / "timings" / f"{file}.sdf").read_text()
    theirs = re.findall(pattern + r".*::([-\d.]+)\)\)", text)
    assert ours == pytest.approx(max(map(float, theirs)), abs=0.005)
