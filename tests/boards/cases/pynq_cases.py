"""What only target `pynq` must do."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pynq
import pytest
from emulated_pynq import DDR_LOW, REGISTERS, SHUTDOWN_MANAGER, EmulatedDevice
from pynq.pl_server import global_state
from shared_cases import check

import ntru_accel as na
from ntru_accel._flows.manifest import Manifest
from ntru_accel._flows.vitis.flow import clocks
from ntru_accel._hardware.boards import board_named
from ntru_accel._hardware.shell_registers import Register
from ntru_accel._targets import pynq_board

NARROW_REGISTERS = {"commands": 0x10, "results": 0x18, "command_words": 0x20, "result_words": 0x28}


def test_this_is_the_pynq_and_numpy_of_a_board():
    """NumPy 2 breaks pynq: Xilinx/PYNQ#1456, Xilinx/Kria-PYNQ#44."""
    assert sys.prefix.endswith(pynq.__version__)
    assert np.__version__.startswith("1.")


def test_a_rebuild_with_other_addresses_is_not_driven_at_the_old_ones(rig, device, rng):
    """Cached addresses after a rebuild: Xilinx/PYNQ#1409, #1652."""
    rig.build(base=0x8000_0000, registers={name: at + 0x10 for name, at in REGISTERS.items()})
    device.load("sparse-64")
    check(device, rng)


@pytest.mark.parametrize("limit", [{"registers": NARROW_REGISTERS}, {"mapped": [DDR_LOW]}])
def test_a_buffer_that_the_design_cannot_reach_is_refused(rig, rng, limit):
    rig.build(**limit)
    with pytest.raises(na.DeviceError, match="0x800000000, which ntru_kernel_1 cannot reach"):
        rig.open()
    assert not rig.fabric.calls
    rig.fabric.next_address = 0x1000_0000
    check(rig.open(), rng)


@pytest.mark.parametrize(("pll_mhz", "divisor"), [(1500, 6), (2000, 8), (1600, 7)])
def test_the_clock_is_the_fastest_that_is_not_above_the_one_that_met_timing(rig, pll_mhz, divisor):
    """The build is for 250 MHz, as 1500 / 6. From 1600, the nearest clock is too fast."""
    emulated = pynq.Device.active_device
    emulated.boot_with_pll(pll_mhz)
    rig.open(bitstream=rig.build())
    assert emulated.clock_mhz == pytest.approx(pll_mhz / divisor)


def test_16_units_share_an_hp_port(rig, rng):
    overlay = na.Overlay.load("sparse-64-cu16")
    check(rig.open(bitstream=rig.build(overlay)), rng, 16)
    assert len(rig.fabric.regions) == 2 * 16


def test_a_build_for_a_board_of_ones_own_is_found_and_checked_by_its_part(rig, rng, monkeypatch):
    overlay, own = na.Overlay.load("sparse-64"), board_named("zcu104").replace(name="mine")
    bitstream = rig.build(folder="build/sparse-64-mine")
    Manifest.of(overlay, own, bitstream).write(bitstream)
    check(rig.open(), rng)
    monkeypatch.setenv("BOARD", "Ultra96")
    with pytest.raises(na.InvalidInput, match="built for a mine, and this is a ultra96-v2"):
        rig.open(bitstream=bitstream)


def test_a_missing_hwh_is_named(rig):
    """No .hwh: dhm2013724/yolov2_xilinx_fpga#96."""
    rig.build(manifest=False).with_suffix(".hwh").unlink()
    with pytest.raises(na.InvalidInput, match=r"sparse-64\.hwh is missing"):
        rig.open()


def test_another_kernel_is_refused_before_it_is_downloaded(rig):
    rig.build(registers={"a": 0x10})
    with pytest.raises(na.InvalidInput, match="no register commands"):
        rig.open()
    assert rig.fabric.design is None


def test_a_build_for_another_board_is_refused(rig, monkeypatch):
    monkeypatch.setenv("BOARD", "Pynq-Z2")
    with pytest.raises(na.InvalidInput, match="built for a zcu104, and this is a pynq-z2"):
        rig.open(bitstream=rig.build())


def test_without_a_manifest_the_hwh_tells_the_chip(rig, monkeypatch):
    monkeypatch.setenv("BOARD", "KV260")
    with pytest.raises(na.InvalidInput, match="built for a xczu7ev, and this is a kv260"):
        rig.open("sparse-64", bitstream=rig.build(manifest=False))


@pytest.mark.parametrize(("file", "text"), [("_SOC_ID", "0x7\n"), ("_BOARD_NAME", "Pynq-Z2\0")])
def test_without_board_the_kernel_tells_the_chip(rig, monkeypatch, file, text):
    monkeypatch.delenv("BOARD")
    with pytest.warns(UserWarning, match="cannot tell whether .* is built for this chip"):
        rig.open(bitstream=rig.build()).close()
    Path("told").write_text(text)
    monkeypatch.setattr(pynq_board, file, Path("told"))
    with pytest.raises(na.InvalidInput, match=r"a zcu104, and this is a (xc7z020|pynq-z2)"):
        rig.open(bitstream=rig.build())


def test_a_design_with_no_memory_map_draws_a_warning(rig):
    with pytest.warns(UserWarning, match="no memory map for ntru_kernel_1"):
        rig.open(bitstream=rig.build(mapped=[]))


def test_no_record_of_loads_draws_a_warning(rig, rng, monkeypatch):
    monkeypatch.setattr(global_state, "save_global_state", lambda state: None)
    with pytest.warns(UserWarning, match="another process's load may go unnoticed"):
        check(rig.open(bitstream=rig.build()), rng)


def test_a_build_that_was_slowed_never_runs_too_fast(rig):
    bitstream, emulated = rig.build(manifest=False), pynq.Device.active_device
    handoff, mhz = clocks.slowed(bitstream.with_suffix(".hwh").read_text(), "xcup", 250, 249.9)
    bitstream.with_suffix(".hwh").write_text(handoff)
    pynq.Overlay(str(bitstream))
    assert emulated.clock_mhz == pytest.approx(mhz, abs=1e-3) == 1500 / 7
    emulated.boot_with_pll(1800)
    rig.open("sparse-64", bitstream=bitstream)
    assert emulated.clock_mhz == 200


def test_the_manifests_clock_and_doubts_reach_the_user(rig):
    bitstream, overlay = rig.build(), na.Overlay.load("sparse-64")
    facts = {"clock_mhz": 190, "timing": "unknown"}
    Manifest.of(overlay, board_named(rig.board), bitstream, **facts).write(bitstream)
    with pytest.warns(UserWarning, match="without a readable timing report"):
        rig.open(bitstream=bitstream)
    assert pynq.Device.active_device.clock_mhz == 187.5


def test_a_thread_may_be_the_first_to_open_the_board(rig, rng):
    rig.build()
    with ThreadPoolExecutor(1) as thread:
        device = thread.submit(rig.open).result()
        thread.submit(check, device, rng).result()
    check(device, rng)


@pytest.mark.parametrize("when", ["at once", "after a failed probe"])
def test_threads_may_be_the_first_to_probe_pynqs_own_device(when):
    script = Path(__file__).with_name("first_probe.py")
    subprocess.run([sys.executable, script, script, when], check=True, timeout=300)


def test_the_loaded_design_is_shut_down_before_it_is_replaced(rig):
    base = rig.build("sparse-16")
    record = global_state.GlobalState(bitfile_name=str(base), active_name="a", timestamp="b")
    record.add("manager", SHUTDOWN_MANAGER)
    global_state.save_global_state(record)
    with pytest.raises(na.InvalidInput, match="no register"):
        rig.open(bitstream=rig.build(registers={"a": 0x10}))
    assert pynq.Device.active_device.shutdowns == 0
    rig.open(bitstream=rig.build())
    assert pynq.Device.active_device.shutdowns == 1


def test_a_record_that_pynq_cannot_read_does_not_stop_a_load(rig, device, rng):
    (record,) = rig.folder.glob("global_pl_state*")
    record.write_text("{")
    with pytest.warns(UserWarning, match="replaced without a shutdown"):
        device.load()
    check(device, rng)


def test_a_swap_by_another_device_object_makes_the_first_stale(rig, device, rng):
    second = rig.open(bitstream=rig.build("sparse-16"))
    assert_stale_until_loaded(device, rng)
    with pytest.raises(na.DeviceError, match="stale"):
        check(second, rng)


def test_a_swap_by_another_process_makes_the_device_stale(rig, device, rng):
    load_in_another_process = """
import sys, pynq, emulated_pynq, fabric
pynq.pl_server.global_state.STATE_DIR = sys.argv[1]
emulated_pynq.EmulatedDevice(fabric.Fabric()).activate()
pynq.Overlay(sys.argv[2])
"""
    command = [sys.executable, "-c", load_in_another_process, rig.folder, rig.build("sparse-16")]
    subprocess.run(command, check=True, timeout=300)
    assert_stale_until_loaded(device, rng)


def test_a_swap_during_a_call_gives_no_results(rig, device, rng):
    other = str(rig.build("sparse-16"))
    emulated = pynq.Device.active_device

    def swap_at_the_first_poll(address, length):
        del emulated.read_registers
        rig.fabric.threads[-1].join()
        pynq.Overlay(other)
        return emulated.read_registers(address, length)

    emulated.read_registers = swap_at_the_first_poll
    with pytest.raises(na.DeviceError, match="stale"):
        check(device, rng)
    device.load()
    check(device, rng)


def assert_stale_until_loaded(device, rng):
    accesses = pynq.Device.active_device.accesses
    with pytest.raises(na.DeviceError, match=r"stale.*Call load"):
        check(device, rng)
    assert pynq.Device.active_device.accesses == accesses, "it touched an unknown design"
    device.load()
    check(device, rng)


def test_an_interrupt_at_any_register_access_leaves_the_device_usable(rig, device, rng):
    emulated = pynq.Device.active_device
    decode = emulated._decode
    for access in range(1, 9):  # Six arguments, the start and the first poll.
        at = emulated.accesses + access

        def interrupted(address, at=at):
            place = decode(address)
            if emulated.accesses == at:
                raise KeyboardInterrupt
            return place

        emulated._decode = interrupted
        with pytest.raises(KeyboardInterrupt):
            check(device, rng)
        check(device, rng)
        assert rig.fabric.is_wiped()


def test_numpy_2_is_named_as_the_cause(rig, monkeypatch):
    monkeypatch.setattr(np, "__version__", "2.1.0")
    with pytest.raises(na.MissingTool, match=r"NumPy 2\.1\.0: pip install 'numpy<2'"):
        rig.open()


def test_an_alveo_card_is_not_taken_for_a_zynq(rig):
    pynq.Device.active_device.capabilities["CALLABLE"] = True
    with pytest.raises(na.DeviceError, match="use target xrt"):
        rig.open()


def test_a_vivado_build_is_driven_through_our_shell(rig):
    """This fabric has no shell, so the driver must find its signature missing."""
    bitstream, overlay = rig.build(registers={}), na.Overlay.load("sparse-64")
    facts = {"flow": "vivado", "unit_addresses": [0xA001_0000]}
    Manifest.of(overlay, board_named(rig.board), bitstream, **facts).write(bitstream)
    emulated, reads = pynq.Device.active_device, []
    read = emulated.read_registers
    emulated.read_registers = lambda address, length: (
        read(address, length) if address >> 28 == 0xF else reads.append(address) or bytes(4)
    )
    with pytest.raises(na.DeviceError, match="no ntru_kernel_1 in an AXI shell"):
        rig.open(bitstream=bitstream)
    assert reads == [0xA001_0000 + Register.SIGNATURE]


def test_no_board_names_xilinx_xrt(rig):
    """No device on a working board: Xilinx/PYNQ#1651."""
    assert "XILINX_XRT" not in os.environ
    EmulatedDevice.present = []
    with pytest.raises(na.DeviceError, match=r"no board \(XILINX_XRT is not set\).*/etc/profile"):
        rig.open()
