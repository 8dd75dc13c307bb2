"""The AXI shell's costs, its lint, its register map and what it refuses."""

import dataclasses

import pytest

import ntru_accel as na
from ntru_accel._flows import axi_shell
from ntru_accel._flows.area_model import SHELL_AREAS, axi_area
from ntru_accel._flows.floorplan import board_shares
from ntru_accel._hardware.boards import Area, board_named
from ntru_accel._hardware.shell_registers import Control, Fault, Register, fault_text, unit_address
from ntru_accel._tools.programs import CLANG, VERILATOR, YOSYS
from ntru_accel._workloads import Workload
from shell import designs, figures
from shell.designs import BOARD, overlay_with
from support import SHAPES, require


@pytest.mark.parametrize("latency", [1, 40])
@pytest.mark.parametrize("name", ["sparse-16", "sparse-64"])
def test_it_adds_at_most_3_percent_to_a_batch(name, latency):
    require(CLANG, VERILATOR)
    for shape, each in (("EES443EP1", False), ("EES443EP1", True), ("EES743EP1", True)):
        workload = Workload(*SHAPES[shape], key_per_operation=each)
        clocks = figures.clocks(na.Overlay.load(name), workload, 32, latency)
        assert clocks.core < clocks.shell <= 1.03 * clocks.core


def test_a_batch_that_the_port_limits_keeps_the_port_busy():
    require(CLANG, VERILATOR)
    # Packed, a message is too short for that, so the addend is as wide as the key.
    workload = Workload(1171, 16, key_per_operation=True)
    clocks = figures.clocks(na.Overlay.load("sparse-64"), workload, 64, 40, wide_addend=True)
    assert clocks.core < clocks.port < clocks.shell <= 1.03 * clocks.port


def test_the_stored_area_is_current_and_small():
    require(YOSYS)
    assert figures.area(128) == SHELL_AREAS[128], "run benchmarks/axi_shell.py"
    assert max(area.lut for area in SHELL_AREAS.values()) <= 1500


def test_shares_count_the_measured_shell_only_where_the_open_flow_builds():
    overlay = overlay_with(compute_units=2)
    shares = board_shares(overlay, Area(1000, 0, 0, 0), BOARD)
    assert shares["lut"] == 2 * (1000 + SHELL_AREAS[128].lut) / BOARD.capacity.lut
    assert axi_area(overlay, board_named("u250")).lut > 2000


@pytest.mark.parametrize(
    ("design", "top"),
    [
        *(
            (designs.zynq(bits, units), "ntru_zynq")
            for bits, units in ((64, 1), (128, 4), (512, 2))
        ),
        (designs.unit(256, 128, 64), "ntru_axi"),
    ],
)
def test_verilator_finds_no_lint(design, top, tmp_path):
    require(VERILATOR)
    # Outputs may go unused, and the PS7 has hundreds of pins to spare.
    waivers = [f"-rule {rule}" for rule in ("UNUSEDSIGNAL", "PINCONNECTEMPTY")]
    waivers.append('-rule PINMISSING -file "ntru_zynq.v" -match "*AXI*"')
    stand_in_rules = ("DECLFILENAME", "UNDRIVEN", "WIDTH")
    waivers += [f'-rule {rule} -file "ps7.v" -match "*"' for rule in stand_in_rules]
    waivers.append('-rule UNUSEDPARAM -file "ntru_fifo.v"')  # Only an attribute reads STYLE.
    rules = "\n".join(["`verilator_config", *(f"lint_off {waiver}" for waiver in waivers), ""])
    sources = {"waivers.vlt": rules, **design.sources}
    designs.write(sources, tmp_path)
    options = ["--lint-only", "-Wall", "--default-language", "1364-2005", "--top-module", top]
    assert "%Warning" not in VERILATOR.run([*options, *sources], deadline=300, cwd=tmp_path)


def test_the_registers_are_where_vitis_puts_them():
    assert list(Register)[:7] == [0x00, 0x10, 0x14, 0x1C, 0x20, 0x28, 0x30]
    assert [Control.START, Control.DONE, Control.IDLE, Control.READY] == [1, 2, 4, 8]
    assert [unit_address(0), unit_address(3)] == [0x4000_0000, 0x4003_0000]


def test_each_fault_has_words_of_its_own():
    assert len({fault_text(0), *map(fault_text, Fault)}) == 1 + len(Fault)
    assert fault_text(Fault.READ_ERROR | Fault.WRITE_ERROR).count("refused") == 2


@pytest.mark.parametrize(
    ("units", "board", "cause"),
    [
        (5, BOARD, "5 compute units.* 4 HP ports"),
        (1, board_named("kv260"), "Zynq-7000 boards, and kv260"),
    ],
)
def test_what_the_ps7_cannot_serve_is_refused_by_name(units, board, cause):
    with pytest.raises(na.Unsupported, match=cause):
        axi_shell.zynq_sources(overlay_with(compute_units=units), board)


def test_a_board_has_no_port_that_the_ps7_cannot_serve():
    with pytest.raises(na.InvalidInput, match="S_AXI_ACP"):
        dataclasses.replace(BOARD, ports=("S_AXI_ACP",))


@pytest.mark.parametrize(("port", "address"), [(32, 32), (96, 32), (256, 32), (64, 31), (64, 65)])
def test_widths_that_it_cannot_have_are_refused(port, address):
    with pytest.raises(na.Unsupported, match=f"not {port if address == 32 else address}"):
        axi_shell.axi_sources(overlay_with(bus_bits=128), port, address)
