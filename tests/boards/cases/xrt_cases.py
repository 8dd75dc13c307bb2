"""What only target `xrt` must do."""

import errno
import json

import pytest
from emulated_xrt import COMPLETED, ERROR
from fabric import with_units
from shared_cases import SHORT, check

import ntru_accel as na
from ntru_accel._targets import alveo_cards, xrt_board


def test_each_unit_gets_buffers_in_the_bank_that_it_is_wired_to(rig, rng):
    """A buffer in an unconnected bank: Xilinx/XRT#4224, #5401."""
    check(rig.open(bitstream=rig.build(with_units(3))), rng, 3)
    assert sorted(region.bank for region in rig.fabric.regions.values()) == [0, 0, 1, 1, 2, 2]


def test_28_units_share_four_banks(rig, rng):
    check(rig.open(bitstream=rig.build(with_units(28))), rng, 28)
    assert sorted(region.bank for region in rig.fabric.regions.values()) == sorted(
        [0, 1, 2, 3] * 14
    )


def test_a_card_in_use_cannot_be_swapped_from_under_its_user(rig, device, rng):
    rig.build("sparse-16")
    with pytest.raises(na.DeviceError, match="close any other device object or process"):
        rig.open("sparse-16")
    with rig.open("sparse-64") as sharer:
        check(sharer, rng)
    check(device, rng)
    device.close()
    assert rig.contexts == 0
    check(rig.open("sparse-16"), rng)


def test_a_hang_that_a_load_does_not_clear_asks_for_a_reset(rig, rng):
    rig.build(), rig.build("sparse-16")
    device = rig.open(timeout=SHORT)
    rig.fabric.hangs = True
    with pytest.raises(na.DeviceError, match="did not finish"):
        check(device, rng)
    held = set(rig.fabric.busy[0])
    for overlay in ("sparse-64", "sparse-16"):
        with pytest.raises(na.DeviceError, match="xbutil reset --device"):
            device.load(overlay)
    assert held <= set(rig.fabric.regions)


def test_a_call_that_xrt_reports_as_failed_demands_a_load(rig, device, rng):
    rig.final_state = ERROR
    with pytest.raises(na.DeviceError, match="ntru_kernel_1 in state 5: call load"):
        check(device, rng)
    rig.final_state = COMPLETED
    device.load()
    check(device, rng)


def test_a_failed_transfer_is_reported(rig, device, rng):
    rig.sync_error = errno.EIO
    with pytest.raises(na.DeviceError, match="xrtBOSync failed"):
        check(device, rng)
    rig.sync_error = 0
    check(device, rng)


def test_a_build_for_hardware_is_refused_under_emulation(rig):
    rig.mode = "hw"
    with pytest.raises(na.InvalidInput, match="built for hw: unset XCL_EMULATION_MODE"):
        rig.open(bitstream=rig.build())


def test_a_card_that_is_not_there(rig):
    with pytest.raises(na.DeviceError, match=r"cannot open card 1.*xbutil examine"):
        rig.open(card=1)


def test_a_build_whose_calls_must_not_overlap_is_not_shared(rig, rng):
    bitstream = rig.build()
    rig.another_process_shares = True
    rig.open().close()
    manifest = json.loads(bitstream.with_suffix(".json").read_text())
    del manifest["overlapping_calls"]
    bitstream.with_suffix(".json").write_text(json.dumps(manifest))
    with pytest.raises(na.DeviceError, match="no other process using it"):
        rig.open()
    rig.another_process_shares = False
    with rig.open() as device:
        with pytest.raises(na.DeviceError, match="no other process using it"):
            rig.open()
        check(device, rng)
    check(rig.open(), rng)


def test_a_u250_that_takes_no_xclbin_is_asked_for_its_shell(rig, device):
    with pytest.raises(na.DeviceError, match=r"xbmgmt program --device BDF --shell /opt/.*xsabin"):
        rig.open(bitstream=rig.build("sparse-16"))


def test_the_card_is_compared_with_the_build(rig, monkeypatch):
    rig.mode = "hw"
    monkeypatch.setattr(xrt_board, "emulation_mode", lambda: None)
    monkeypatch.setattr(alveo_cards, "CARDS", rig.folder)
    bitstream = rig.build()
    with pytest.warns(UserWarning, match="cannot tell whether"):
        rig.open(bitstream=bitstream).close()
    name = rig.folder / "0000:3b:00.1/rom.u.1/VBNV"
    name.parent.mkdir(parents=True)
    name.write_text("xilinx_u55c_gen3x16_xdma_base_3\n")
    with pytest.raises(na.InvalidInput, match="built for a u250, and this machine has a u55c"):
        rig.open(bitstream=bitstream)
    with pytest.raises(na.InvalidInput, match="built for a u250"):
        rig.open("sparse-64", bitstream=rig.build(folder="bare", manifest=False))
    name.write_text("xilinx_u250_gen3x16_xdma_shell_4_1\n")
    rig.open(bitstream=bitstream)
