"""The AXI shell in Icarus Verilog, between the master and the memories of cocotbext-axi."""

import os
import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from cocotb_tools.runner import get_runner

import ntru_accel as na
from ntru_accel._flows import axi_shell
from ntru_accel._tools.programs import CLANG
from shell.designs import BOARD, Design, ps7, unit, write, zynq
from streams import corrupted, exchange, sound_call
from support import require, unavailable

SPARSE_16 = na.Overlay.load("sparse-16")


@pytest.fixture
def failures(tmp_path, monkeypatch):
    """Runs some of scenarios.py on a design, and gives the report of each that fails."""
    if not shutil.which("iverilog"):
        unavailable("Icarus Verilog is not installed: apt install iverilog")

    def run(design, *scenarios, **environment):
        # Seeing this, cocotb's runner would exit at a failure, where we want to read it.
        monkeypatch.delenv("PYTEST_CURRENT_TEST")
        runner = get_runner("icarus")
        runner.build(
            sources=write(design.sources, tmp_path),
            hdl_toplevel=design.top,
            build_dir=tmp_path,
            timescale=("1ns", "1ns"),
        )
        ports = [port[-3:].lower() for port in BOARD.ports[: design.overlay.compute_units]]
        environment |= {"BUS_BITS": str(design.overlay.bus_bits), "PORTS": " ".join(ports)}
        results = runner.test(
            "shell.scenarios",
            design.top,
            test_filter=rf"\.({'|'.join(scenarios)})$",
            extra_env={**environment, "COCOTB_REWRITE_ASSERTION_FILES": ""},
        )
        cases = ElementTree.parse(results).findall(".//testcase")
        assert sorted(case.get("name") for case in cases) == sorted(scenarios)
        return {
            case.get("name"): ElementTree.tostring(failure, "unicode")
            for case in cases
            for failure in (*case.iter("failure"), *case.iter("error"))
        }

    return run


def test_the_shipped_width_behind_a_ps7(failures):
    calls = "lengths_and_addresses", "address_waits_for_data", "control_and_clocks"
    faults = "error_responses", "bad_arguments", "overlapping_start"
    resets = "soft_reset", "soft_reset_waits_for_the_memory", "hard_reset"
    processor = "processor_bursts", "every_address_answers"
    assert not failures(zynq(), *calls, *faults, *resets, *processor)


@pytest.mark.parametrize("bus_bits", [256, 512])
def test_wider_buses(failures, bus_bits):
    assert not failures(unit(bus_bits), "lengths_and_addresses", "soft_reset")


def test_a_bus_as_wide_as_the_port(failures):
    assert not failures(unit(64), "every_short_length_at_every_offset", "full_buffers")


def test_the_wide_ports_and_addresses_of_ultrascale(failures):
    assert not failures(unit(256, 128, 64), "lengths_and_addresses", "high_addresses")


def test_four_units_each_have_a_port(failures):
    assert not failures(zynq(64, units=4), "units_side_by_side", "every_address_answers")


def test_the_real_core_answers_sound_and_malformed_calls_as_the_emulator(failures, tmp_path):
    require(CLANG)
    rng = np.random.default_rng(0)
    sound = sound_call(SPARSE_16, rng, batch=2)
    with na.open("emu", overlay=SPARSE_16) as device:
        arrays = [
            array
            for call in (sound, *(corrupted(sound, rng) for _ in range(3)), sound)
            for array in (call.commands, exchange(device, call).results.copy())
        ]
    np.savez(tmp_path / "calls.npz", *arrays)
    sources = axi_shell.zynq_sources(SPARSE_16, BOARD) | {"ps7.v": ps7()}
    design = Design(sources, axi_shell.ZYNQ_TOP, SPARSE_16)
    assert not failures(design, "recorded_calls", CALLS=os.fspath(tmp_path / "calls.npz"))


# The right Verilog, the wrong, the scenario that must notice, and what it must say.
PLANTED = {
    "bursts ignore boundaries": (
        "len_to_boundary = ~first_beat",
        "len_to_boundary = 15",
        "lengths_and_addresses",
        "crosses 4 KiB",
    ),
    "bursts are too long": (
        "m_axi_arprot, m_axi_awprot} = 0",
        "m_axi_arprot, m_axi_awprot} = 1 << 6",
        "lengths_and_addresses",
        "over 16 beats",
    ),
    "a burst is a beat too long": (
        "beats_left[3:0] - 4'd1",
        "beats_left[3:0]",
        "lengths_and_addresses",
        "outside the buffers",
    ),
    "an address ignores a stall": (
        "if (ready) valid <= 0",
        "valid <= 0",
        "address_waits_for_data",
        "an offer changed",
    ),
    "data ignores a stall": (
        ".read(wready)",
        ".read(1'b1)",
        "lengths_and_addresses",
        "an offer changed",
    ),
    "reads overflow their buffer": (
        ".allowed(!buffered[HALF_BIT])",
        ".allowed(1'b1)",
        "full_buffers",
        "results are wrong|SimTimeoutError",
    ),
    "a read error is lost": (
        ".rerror(m_axi_rresp[1])",
        ".rerror(1'b0)",
        "error_responses",
        "unrecorded",
    ),
    "a write error is lost": (
        ".berror(m_axi_bresp[1])",
        ".berror(1'b0)",
        "error_responses",
        "unrecorded",
    ),
    "a soft reset abandons bursts": (
        "finished <= open == 0",
        "finished <= open == 0 || stop",
        "soft_reset_waits_for_the_memory",
        "idle with a burst open",
    ),
    "the core is not reset between calls": (
        ".rst(core_reset)",
        ".rst(!aresetn)",
        "soft_reset",
        "results are wrong|SimTimeoutError",
    ),
}
PLANTED_IN_BRIDGE = {
    "IDs lose a bit": (
        "{1'b1, seen_id,",
        "{2'b10, seen_id[10:0],",
        "processor_bursts",
        "unexpected burst ID",
    ),
    "a burst ends at its first beat": (
        "{seen_len, seen_len == 0}",
        "{seen_len, 1'b1}",
        "every_address_answers",
        "unexpected rlast",
    ),
    "only units answer": (
        "if (unit_rvalid == read_unit)",
        "if (unit_rvalid != 0)",
        "every_address_answers",
        "SimTimeoutError",
    ),
}


@pytest.mark.parametrize("fault", PLANTED | PLANTED_IN_BRIDGE)
def test_a_planted_fault_is_noticed(failures, fault):
    right, wrong, scenario, complaint = (PLANTED | PLANTED_IN_BRIDGE)[fault]
    design = unit(64) if fault in PLANTED else zynq(64)
    assert "".join(design.sources.values()).count(right) == 1
    planted = {name: text.replace(right, wrong) for name, text in design.sources.items()}
    assert re.search(complaint, failures(design._replace(sources=planted), scenario)[scenario])
