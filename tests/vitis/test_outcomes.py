"""A build that works is kept, and its manifest tells what it is."""

import random
import re
from pathlib import Path

import pytest

from ntru_accel import BuildError
from ntru_accel._flows.manifest import Manifest
from ntru_accel._flows.vitis.flow import clocks, reports

BIT = Path("out/sparse-16.bit")
ZYNQ = ("sparse-16", "--board", "pynq-z2", "--out", "out")
HANDOFF = (Path(__file__).with_name("samples") / "top.hwh").read_text()


def test_a_bitstream_that_misses_setup_is_kept_for_a_clock_that_the_dividers_give(vitis, build):
    vitis.edit("timing.rpt", " 1.234", "-0.300")
    status, output, warning = build(*ZYNQ)
    assert status == 0
    assert re.fullmatch(r"warning: missed timing at 99.999 MHz.*--clock 90\.9", warning)
    assert "for 90.908 MHz, with the warnings in sparse-16.json" in output
    manifest = Manifest.read(BIT)
    assert (manifest.timing, manifest.clock_mhz, manifest.target_mhz) == ("lowered", 90.908, 99.999)
    assert (manifest.report["slack_ns"], len(manifest.warnings)) == (-0.3, 1)
    assert re.findall('VALUE="(.*)"', BIT.with_suffix(".hwh").read_text()) == ["11", "1", "90.908"]

    assert build(*ZYNQ, "--clock", "90.9", "--dry-run")[0] == 0
    settings = Path("out/settings.tcl").read_text()
    assert "(clock_mhz) {90.9}" in settings
    assert "(period_ns) {11.001}" in settings


def test_the_slower_clock_is_the_fastest_that_two_dividers_give():
    rng = random.Random(1)
    divisions = {a * b for a in range(1, 64) for b in range(1, 64)}
    for _ in range(40):
        pll, second = rng.choice([1000, 1200, 1500]), rng.randrange(1, 12)
        mhz = pll / (5 * second)
        limit = mhz * rng.uniform(0.4, 0.9999)
        handoff = HANDOFF.replace('VALUE="2"', f'VALUE="{second}"')
        handoff, slower = clocks.slowed(handoff, "xc7", mhz, limit)
        first, second, stated = map(float, re.findall('VALUE="(.*)"', handoff))
        best = max(pll / each for each in divisions if pll / each <= limit)
        assert slower == stated == pytest.approx(best, abs=1e-3)
        assert pll / first / second == pytest.approx(best)
    assert clocks.slowed("", "xcup", 250, 249)[1] == round(1500 / 7, 3)


def test_an_xclbin_that_the_linker_slowed_is_kept(vitis, build, monkeypatch):
    monkeypatch.setenv("FAKE_MHZ", "299")
    (vitis.folder / "kernel_util_routed.rpt").unlink()
    status, output, warning = build("sparse-16", "--board", "u55c", "--out", "out")
    assert (status, "XRT runs it at 299 MHz" in warning) == (0, True)
    assert "as HLS estimates it" in output
    manifest = Manifest.read(BIT.with_suffix(".xclbin"))
    assert (manifest.timing, manifest.clock_mhz, manifest.target_mhz) == ("lowered", 299, 300)


def test_ip_is_kept_with_the_estimated_clock(vitis, build):
    arguments = ("--board", "u250", "--top", "axi-stream", "--clock", "400", "--out", "out")
    assert "missed timing at 400 MHz" in build("sparse-16", *arguments)[2]
    assert Manifest.read(BIT.with_suffix(".zip")).clock_mhz == 342.4


@pytest.mark.parametrize(
    ("unreadable", "timing", "lut"),
    [
        (["timing.rpt"], "unknown", 1001),
        (["utilization.rpt"], "met", 3001),
        (["utilization.rpt", "csynth.xml"], "met", None),
    ],
)
def test_a_report_that_cannot_be_read_costs_no_bitstream(vitis, build, unreadable, timing, lut):
    for name in unreadable:
        (vitis.folder / name).write_bytes(b"\xff a new layout")
    assert build(*ZYNQ)[0] == 0
    manifest = Manifest.read(BIT)
    assert (manifest.timing, manifest.report and manifest.report["lut"]) == (timing, lut)
    assert len(manifest.warnings) == len(unreadable)


def test_a_log_past_the_limit_is_not_taken_for_a_clean_one(vitis, build):
    vitis.edit("csynth.log", "Analyzing", "x" * (16 << 20))
    assert "II is unchecked: the log is over 16 MiB" in build(*ZYNQ)[2]
    assert build(*ZYNQ, "--lenient")[0] == 0
    assert "II is unchecked" in Manifest.read(BIT).warnings[0]


@pytest.mark.parametrize(
    "xclbin",
    [b"", b"\xff" * 1000, bytes(448) + b"\1" + bytes(7) + b"\x0b" + bytes(3) + b"\xff" * 36],
)
def test_a_damaged_xclbin_has_no_clock(tmp_path, xclbin):
    (tmp_path / "a").write_bytes(xclbin)
    with pytest.raises(BuildError, match="cannot find the kernels' clock"):
        reports.kernel_clock_mhz(tmp_path / "a")


MISS = (
    "INFO: [HLS 200-1470] Pipelining result : Target II = 1, Final II = 3, Depth = 4, loop 'steps'"
)
MODULE = "INFO: [HLS 200-42] -- Implementing module '{}' \n"
RENAMED = (
    "WARNING: [XFORM 203-631] Renaming function 'run<stage_first_hash_end, Block>' to 'run.7'\n"
)
VIOLATION = (
    "WARNING: [HLS 200-880] The II Violation in module 'run_2' (loop 'steps'): between 'store' "
    "operation ('x', src/engines/mac/lanes.hpp:55->src/dataflow/vitis.hpp:44) "
    "and 'load' operation\n"
)


@pytest.mark.parametrize(
    ("log", "named"),
    [
        (MODULE.format("run_stage_lanes_end_Move_s"), "stage lanes: .*II = 3"),
        (RENAMED + MODULE.format("run_7_Pipeline_steps"), "stage first_hash: "),
        (MODULE.format("run_2") + VIOLATION, "stage run_2: .*, at engines/mac/lanes.hpp:55$"),
    ],
)
def test_a_missed_ii_names_its_stage(log, named):
    (missed,) = reports.missed_intervals(MODULE.format("run_stage_other_end") + log + MISS)
    assert re.match(named, str(missed))
