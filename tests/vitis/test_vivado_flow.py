"""`ntru-accel build --flow vivado` against a stand-in for Vivado. This is not a Vivado run."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import ntru_accel as na
from ntru_accel._flows import axi_shell, verilog
from ntru_accel._flows.manifest import Manifest
from ntru_accel._hardware.boards import boards
from ntru_accel._tools.programs import CLANG, CXX
from support import require

ARGUMENTS = ("sparse-16", "--flow", "vivado", "--board", "pynq-z2", "--out", "out")

# From the definition of xilinx.com:interface:aximm:1.0.
AXI_SIGNALS = {
    *(
        f"A{way}{name}"
        for way in "RW"
        for name in ("ADDR", "LEN", "SIZE", "BURST", "CACHE", "PROT")
    ),
    *(f"{channel}{name}" for channel in ("AR", "AW", "R", "W", "B") for name in ("VALID", "READY")),
    *("RDATA", "RRESP", "RLAST", "WDATA", "WSTRB", "WLAST", "BRESP"),
}


@pytest.fixture
def compiler(monkeypatch):
    """The lowering needs it, and the stand-ins are about to take the PATH."""
    require(CXX, CLANG)
    for name in ("sparse-16", "sves-64"):
        verilog.build(na.Overlay.load(name))
    monkeypatch.setenv("CXX", " ".join(CXX.command()))


@pytest.fixture
def vivado(compiler, no_vitis):
    """With no program of Vitis."""
    no_vitis.add(
        "vivado", sys.executable, "-S", Path(__file__).with_name("fake_tools.py"), "vivado"
    )
    return no_vitis


def ports_of(text):
    """Each port's attributes."""
    found = re.findall(r"((?: *\(\* .* \*\)\n)*) *(?:in|out)put wire (?:\[.*?\] )?(\w+)", text)
    return {port: dict(re.findall(r'(\w+) = "(.*)"', attributes)) for attributes, port in found}


@pytest.mark.parametrize(
    ("board", "first", "port_bits", "address_bits"),
    [
        ("pynq-z2", 0x4000_0000, 64, 32),
        ("kv260", 0xA000_0000, 128, 64),
        ("zcu104", 0xA000_0000, 128, 64),
    ],
)
def test_vivado_alone_builds_each_zynq(
    vivado, build, overlay_file, board, first, port_bits, address_bits
):
    status, output, _ = build(overlay_file(compute_units=4), "--flow", "vivado", "--board", board)
    assert status == 0
    assert "origin: vivado; Vivado 2024.1" in output
    folder = Path(f"build/mine-{board}")
    manifest = Manifest.read(folder / "mine.bit")
    assert (manifest.flow, list(manifest.sha256)) == ("vivado", [".bit", ".hwh"])
    assert (manifest.timing, manifest.warnings, manifest.report["lut"]) == ("met", [], 1001)
    assert manifest.unit_addresses == [first + 0x10000 * index for index in range(4)]
    assert manifest.ports == list(boards()[board].ports)

    top = (folder / "src/ntru_axi.v").read_text()
    assert f"PORT_BITS = {port_bits}," in top
    assert f"ADDRESS_BITS = {address_bits} " in top
    calls = vivado.recorded("tcl")
    (sources,) = [words[-1].split() for words in calls if words[0] == "add_files"]
    assert sources == sorted(f"src/{name}" for name in axi_shell.axi_sources(manifest.design()))

    slave_of = dict(words[1:] for words in calls if words[0] == "connect_bd_intf_net")
    driver_of = {words[2]: words[1] for words in calls if words[0] == "connect_bd_net"}
    for index, address in enumerate(manifest.unit_addresses):
        unit = f"ntru_kernel_{index + 1}"
        assert ["create_bd_cell", "-type", "module", "-reference", "ntru_axi", unit] in calls
        assert slave_of[f"control/M0{index}_AXI"] == f"{unit}/s_axi_control"
        memory, slave = slave_of[f"{unit}/m_axi"].split("/")
        assert (slave, slave_of[f"{memory}/M00_AXI"]) == ("S00_AXI", f"ps/{manifest.ports[index]}")
        assert ["set_property", "-dict", "CONFIG.NUM_SI 1 CONFIG.NUM_MI 1", memory] in calls
        assert driver_of[f"{unit}/aclk"] == driver_of["control/aclk"]
        assert driver_of[f"{unit}/aresetn"] == "reset/peripheral_aresetn"
        place = ["-offset", hex(address), "-range", "0x1000", "-target_address_space", "ps/Data"]
        assert ["assign_bd_address", *place, f"{unit}/s_axi_control/reg0"] in calls
        assert ["assign_bd_address", "-target_address_space", f"{unit}/m_axi"] in [
            words[:3] for words in calls
        ]


def test_every_port_belongs_to_an_interface_that_the_script_connects(vivado, build):
    build(*ARGUMENTS, "--dry-run")
    ports = ports_of(Path("out/src/ntru_axi.v").read_text())
    clock, reset = ports.pop("aclk"), ports.pop("aresetn")
    assert "ASSOCIATED_BUSIF s_axi_control:m_axi," in clock["X_INTERFACE_PARAMETER"]
    assert reset["X_INTERFACE_PARAMETER"] == "POLARITY ACTIVE_LOW"
    signals = {"s_axi_control": set(), "m_axi": set()}
    for port, attributes in ports.items():
        kind, bus, signal = attributes["X_INTERFACE_INFO"].split()
        assert (kind, port) == ("xilinx.com:interface:aximm:1.0", f"{bus}_{signal.lower()}")
        signals[bus].add(signal)
    assert signals["m_axi"] == AXI_SIGNALS
    assert signals["s_axi_control"] < AXI_SIGNALS

    most_open = re.search(r"MOST_OPEN = (\d+)", Path("out/src/ntru_bursts.v").read_text())[1]
    assert f"NUM_READ_OUTSTANDING {most_open}," in ports["m_axi_araddr"]["X_INTERFACE_PARAMETER"]


def test_vivado_sees_only_memory_styles_that_it_knows(vivado, build):
    build("sves-64", *ARGUMENTS[1:], "--dry-run")
    text = "".join(path.read_text() for path in Path("out/src").iterdir())
    seen = re.sub(r"`ifdef YOSYS\n.*\n`else\n", "", text)
    assert set(re.findall(r'rom_style = "(\w+)"', seen)) == {"distributed"}
    assert set(re.findall(r'ram_style = "(\w+)"', seen)) <= {"block", "distributed"}


def test_a_dry_run_builds_without_the_package_and_resumes(vivado, build):
    assert build(*ARGUMENTS, "--dry-run")[0] == 0
    assert vivado.new_steps() == []
    assert not list(Path("out").rglob("*.[ch]pp"))

    def steps_of_a_run():
        subprocess.run([sys.executable, "-S", "out/build.py"], check=True, timeout=120)
        return vivado.new_steps()

    assert steps_of_a_run() == ["board", "vivado"]
    assert steps_of_a_run() == []
    with Path("out/src/ntru_fifo.v").open("a") as file:
        file.write("// mine\n")
    assert steps_of_a_run() == ["board", "vivado"]
    assert "src/ntru_fifo.v, which ntru-accel did not write" in build(*ARGUMENTS)[2]


def test_a_missed_clock_is_lowered_and_a_hold_violation_fails(vivado, build):
    vivado.edit("timing.rpt", " 1.234", "-0.300")
    assert build(*ARGUMENTS)[0] == 0
    assert Manifest.read(Path("out/sparse-16.bit")).clock_mhz == pytest.approx(90.9, abs=0.01)
    vivado.edit("timing.rpt", " 0.021", "-0.021")
    assert "hold slack is -0.021" in build(*ARGUMENTS, "--clock", "50")[2]


def test_a_vitis_project_makes_way_and_its_build_is_kept(vivado, build):
    vivado.install("2024.1")
    assert build("sparse-16", "--board", "pynq-z2", "--out", "out")[0] == 0
    assert build(*ARGUMENTS)[0] == 0
    assert {path.suffix for path in Path("out/src").iterdir()} == {".v"}
    assert json.loads(Path("out/earlier-1/sparse-16.json").read_text())["flow"] == "vitis"
    assert Manifest.read(Path("out/sparse-16.bit")).flow == "vivado"


def test_what_is_lacking_is_named(compiler, no_vitis, build):
    assert "install Vivado 2022.1" in build(*ARGUMENTS)[2]
    assert Path("out/build.py").is_file()
    assert (
        "use --flow vitis for u250" in build("sparse-16", "--flow", "vivado", "--board", "u250")[2]
    )
