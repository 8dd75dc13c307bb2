"""`ntru-accel build` against stand-ins for AMD's tools. This is not a Vitis run."""

import collections
import dataclasses
import hashlib
import itertools
import json
import os
import re
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import pytest

import ntru_accel as na
from ntru_accel._flows.manifest import Manifest
from ntru_accel._flows.synthesis import Report
from ntru_accel._hardware.boards import boards

HOSTILE = "a b 'c' \"d\" [exec touch pwned] $HOME $(touch pwned) {e};é"


def figures(report):
    return [report[key] for key in ("lut", "lut_memory", "ff", "bram18", "dsp", "slack_ns")]


def arguments_of(name, calls):
    return [words for called, *words in calls if called == name]


@pytest.mark.parametrize(
    ("board", "release"),
    list(zip(boards(), itertools.cycle(["2022.1", "2025.2", "2023.2", "2024.1"]), strict=False)),
)
def test_a_build_ends_in_files_and_a_manifest(no_vitis, build, board, release):
    no_vitis.install(release)
    status, output, _ = build("sparse-64", "--board", board)
    assert status == 0
    zynq = boards()[board].kind == "zynq"
    built = Path(f"build/sparse-64-{board}/sparse-64.{'bit' if zynq else 'xclbin'}")
    assert f"Built {built}" in output
    assert "origin: vitis" in output

    manifest = Manifest.read(built)
    assert manifest.design() == na.Overlay.load("sparse-64")
    assert (manifest.board, manifest.mode, manifest.protocol_version) == (board, "hw", 2)
    assert list(manifest.sha256) == ([".bit", ".hwh"] if zynq else [".xclbin"])
    assert manifest.sha256[built.suffix] == hashlib.sha256(built.read_bytes()).hexdigest()
    assert manifest.clock_mhz == (99.999 if zynq else 300)
    assert list(manifest.report) == [field.name for field in dataclasses.fields(Report)]
    wanted = [1001, 100, 1002, 41, 3, 1.234] if zynq else [2001, 200, 2002, 42, 2, None]
    assert figures(manifest.report) == wanted

    programs = {command[0] for command in no_vitis.recorded("commands")}
    assert programs & {"vitis_hls", "vitis-run"} == {
        "vitis_hls" if release < "2024" else "vitis-run"
    }


def test_the_tcl_route_runs_each_step_once_in_order(vitis, build):
    build("sparse-16", "--board", "u250", "--clock", "250")
    calls = vitis.recorded("tcl")
    steps = [call for call in calls if call[0].endswith("_design")]
    assert steps == [
        ["csim_design"],
        ["csynth_design"],
        ["cosim_design"],
        ["export_design", "-format", "xo"],
    ]
    assert ["set_top", "ntru_kernel"] in calls
    assert ["set_part", "xcu250-figd2104-2L-e"] in calls
    assert ["create_clock", "-period", "4.000"] in calls
    assert ["open_solution", "hls", "-flow_target", "vitis"] in calls


def test_the_config_route_gives_the_documented_commands(no_vitis, build):
    no_vitis.install("2025.2")
    assert build("sparse-16", "--board", "u55c", "--mode", "hw_emu", "--out", "out")[0] == 0
    hls = "--mode hls --config hls_config.cfg --work_dir work"
    platform = "--platform xilinx_u55c_gen3x16_xdma_3_202210_1"
    link = f"-t hw_emu {platform} --temp_dir work/link"
    assert [" ".join(command) for command in no_vitis.recorded("commands")] == [
        "v++ --version",
        f"platforminfo {platform}",
        f"vitis-run --csim {hls}",
        f"v++ -c {hls}",
        f"vitis-run --cosim {hls}",
        f"vitis-run --package {hls}",
        f"v++ -l {link} --config link.cfg -o work/linked.xclbin work/ntru_kernel.xo",
        f"v++ -p work/linked.xclbin {link} -o work/packaged.xclbin",
        f"emconfigutil {platform} --od work",
    ]
    config = Path("out/hls_config.cfg").read_text().splitlines()
    assert {"part=xcu55c-fsvh2892-2L-e", "flow_target=vitis", "clock=3.333ns"} < set(config)
    manifest = Manifest.read(Path("out/sparse-16.xclbin"))
    assert (manifest.mode, figures(manifest.report)) == ("hw_emu", [3001, None, 3002, 41, 1, None])
    assert Path("out/emconfig.json").is_file()


@pytest.mark.parametrize(
    ("board", "port", "port_clock", "enable", "segments"),
    [
        (
            "pynq-z2",
            "S_AXI_HP{n}",
            "S_AXI_HP{n}_ACLK",
            "PCW_USE_S_AXI_HP{n}",
            "S_AXI_HP{n}/HP{n}_DDR_*",
        ),
        (
            "kv260",
            "S_AXI_HP{n}_FPD",
            "saxihp{n}_fpd_aclk",
            "PSU__USE__S_AXI_GP{gp}",
            "SAXIGP{gp}/HP{n}_DDR_*",
        ),
    ],
)
def test_each_unit_has_its_own_hp_port(
    vitis, build, overlay_file, board, port, port_clock, enable, segments
):
    assert build(overlay_file(compute_units=4), "--board", board)[0] == 0
    calls = vitis.recorded("tcl")
    cells = {words[-1]: words[-2] for words in arguments_of("create_bd_cell", calls)}
    buses = arguments_of("connect_bd_intf_net", calls)
    nets = arguments_of("connect_bd_net", calls)
    slave_of, driver_of = dict(buses), {pin: driver for driver, pin in nets}
    assert max(collections.Counter(pin for bus in buses for pin in bus).values()) == 1
    assert len(driver_of) == len(nets)
    assert {pin.split("/")[0] for pair in buses + nets for pin in pair} == set(cells)
    configured = " ".join(words[1] for words in arguments_of("set_property", calls))
    assert "CONFIG.NUM_MI 4" in configured

    numbers = []
    for index in range(4):
        unit = f"ntru_kernel_{index + 1}"
        assert cells[unit] == "xilinx.com:hls:ntru_kernel:1.10"
        assert slave_of[f"control/M0{index}_AXI"] == f"{unit}/s_axi_control"
        bundles = ("gmem_commands", "gmem_results")
        (memory,) = {slave_of[f"{unit}/m_axi_{bundle}"].split("/")[0] for bundle in bundles}
        (n,) = [n for n in range(4) if slave_of[f"{memory}/M00_AXI"] == "ps/" + port.format(n=n)]
        numbers.append(n)
        assert f"CONFIG.{enable.format(n=n, gp=n + 2)} 1" in configured
        for pin in (f"{unit}/ap_clk", f"{memory}/aclk", "ps/" + port_clock.format(n=n)):
            assert driver_of[pin] == driver_of["control/aclk"]
        for pin in (f"{unit}/ap_rst_n", f"{memory}/aresetn"):
            assert driver_of[pin] == "reset/peripheral_aresetn"
        for bundle in bundles:
            space, ddr = f"{unit}/Data_m_axi_{bundle}", "ps/" + segments.format(n=n, gp=n + 2)
            assert ["assign_bd_address", "-target_address_space", space, ddr] in calls
    assert sorted(numbers) == [0, 1, 2, 3]


def test_an_ultrascale_clock_comes_from_the_pll_that_pynq_uses(vitis, build):
    assert build("sparse-16", "--board", "kv260", "--clock", "150")[0] == 0
    clock = "CONFIG.PSU__CRL_APB__PL0_REF_CTRL"
    wanted = ["set_property", "-dict", f"{clock}__SRCSEL IOPLL {clock}__FREQMHZ 150", "ps"]
    assert wanted in vitis.recorded("tcl")


@pytest.mark.parametrize(("board", "units"), [("u250", 4), ("u55c", 16)])
def test_each_unit_has_its_own_bank(build, overlay_file, board, units):
    build(overlay_file(compute_units=units), "--board", board, "--dry-run", "--out", "out")
    lines = Path("out/link.cfg").read_text().splitlines()
    assert f"nk=ntru_kernel:{units}" in lines
    bank_of = dict(line[3:].split(":") for line in lines if line.startswith("sp="))
    names = [f"ntru_kernel_{number + 1}" for number in range(units)]
    assert all(bank_of[f"{unit}.commands"] == bank_of[f"{unit}.results"] for unit in names)
    assert len(set(bank_of.values())) == units


def test_the_stream_top_is_exported_as_ip(vitis, build):
    assert build("sparse-16", "--board", "u250", "--top", "axi-stream")[0] == 0
    calls = vitis.recorded("tcl")
    assert ["set_top", "ntru_stream"] in calls
    assert ["open_solution", "hls", "-flow_target", "vivado"] in calls
    archive = Path("build/sparse-16-u250-axi-stream/sparse-16.zip")
    assert zipfile.ZipFile(archive).namelist() == ["component.xml"]
    assert Manifest.read(archive).report["lut"] == 3001


def test_a_dry_run_builds_without_the_package_to_the_same_files(vitis, build):
    build("sparse-16", "--board", "kv260", "--out", "direct")
    ran = len(vitis.recorded("commands"))
    assert build("sparse-16", "--board", "kv260", "--dry-run", "--out", "written")[0] == 0
    assert len(vitis.recorded("commands")) == ran
    Path("written").rename("moved")
    # -S leaves out site-packages, and with it ntru_accel and NumPy.
    subprocess.run([sys.executable, "-S", "moved/build.py"], check=True, timeout=120)
    for name in ("sparse-16.bit", "sparse-16.hwh", "sparse-16.json"):
        assert Path("moved", name).read_bytes() == Path("direct", name).read_bytes()


@pytest.mark.parametrize("board", ["pynq-z2", "u250"])
def test_any_name_and_path_stay_text(vitis, build, overlay_file, monkeypatch, board):
    monkeypatch.setenv("NTRU_BOARD_FILES", "/my boards/[pwd]")
    assert build(overlay_file(HOSTILE, description=HOSTILE), "--board", board)[0] == 0
    folder = Path("build", f"{HOSTILE}-{board}")
    assert Manifest.read(folder / (HOSTILE + boards()[board].suffixes[0])).overlay == HOSTILE
    assert (folder / "logs/csynth.log").is_file()
    assert "pwned" not in json.dumps(vitis.recorded("commands") + vitis.recorded("tcl"))
    assert not list(Path().rglob("pwned"))
    if board == "pynq-z2":
        assert ["set_param", "board.repoPaths", "{/my boards/[pwd]}"] in vitis.recorded("tcl")


CLEAN_LOOP = "Final II = 1, Depth = 12, loop 'steps'"
FIRST_LINE = "INFO: [HLS 200-10] Analyzing"
HLS_FAULTS = [
    (CLEAN_LOOP, "Final II = 2, Depth = 12, loop 'steps'", "missed II: stage datapath: .*II = 2"),
    ("were satisfied", "were NOT satisfied", "missed II: .*NOT satisfied"),
    ("Pipelining result", "Something new", "missed II: the log shows no pipelined loop"),
    *(
        (
            FIRST_LINE,
            f"WARNING: {line} (src/dataflow/vitis.hpp:5:9)\n",
            "ignored pragma: .*vitis.hpp",
        )
        for line in (
            "[HLS 207-5572] unknown HLS pragma ignored",
            "[HLS 207-5569] unexpected pragma parameter 'style'",
            "[HLS 207-5560] Array_Partition/Array_Reshape pragma is ignored, because",
        )
    ),
]


@pytest.mark.parametrize(("old", "new", "message"), HLS_FAULTS)
def test_a_missed_ii_or_ignored_pragma_stops_the_build_at_once(vitis, build, old, new, message):
    vitis.edit("csynth.log", old, new)
    status, _, error = build("sparse-16", "--board", "kv260")
    assert status == 1
    assert re.search(f"{message}.*--lenient.*logs/csynth.log", error)
    assert ["cosim_design"] not in vitis.recorded("tcl")


@pytest.mark.parametrize(
    ("sample", "old", "new", "message"),
    [
        ("csim.log", "passed 10 calls", "FAILED in call 2", "step csim failed"),
        ("cosim.log", "PASS", "FAIL", "step cosim failed"),
        ("timing.rpt", " 0.021", "-0.021", "missed timing: hold slack is -0.021"),
        ("timing.rpt", " 3.750", "-0.100", "pulse-width slack -0.1 "),
    ],
)
def test_a_failed_build_keeps_the_last_good_one(vitis, build, sample, old, new, message):
    arguments = ("sparse-16", "--board", "pynq-z2", "--out", "out")
    build(*arguments, "--clock", "50")
    earlier = {path: path.read_bytes() for path in Path("out").glob("sparse-16.*")}
    vitis.edit(sample, old, new)
    status, _, error = build(*arguments)
    assert status == 1
    assert re.search(message, error)
    assert [path.read_bytes() for path in earlier] == [*earlier.values()] != []


def test_ultrascale_reports_are_read_too(vitis, build):
    vitis.edit("utilization.rpt", "Slice", "CLB")
    assert "1,001" in build("sparse-16", "--board", "zcu104")[1]


@pytest.mark.parametrize(("board", "program"), [("kv260", "vivado"), ("u250", "v++")])
def test_without_vitis_the_project_is_left_with_the_remedy(no_vitis, build, board, program):
    status, _, error = build("sparse-16", "--board", board, "--out", "out")
    assert status == 1
    assert f"{program} is not on the PATH" in error
    assert "settings64.sh" in error
    alone = subprocess.run([sys.executable, "out/build.py"], capture_output=True, timeout=60)
    assert (alone.returncode, len(alone.stderr.splitlines())) == (1, 1)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_stops_the_tool(vitis, build, monkeypatch, number):
    build("sparse-16", "--board", "kv260", "--dry-run", "--out", "out")
    monkeypatch.setenv("FAKE_HANG", "csim")
    pid, deadline = vitis.folder / "pid", time.monotonic() + 50
    with subprocess.Popen(
        [sys.executable, "out/build.py"],
        # A background job inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while not (pid.exists() and pid.read_text()):
            assert time.monotonic() < deadline
            time.sleep(0.02)
        assert "another build is using" in build("sparse-16", "--board", "u250", "--out", "out")[2]
        process.send_signal(number)
        assert process.wait(30) == 130
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid.read_text()), 0)
