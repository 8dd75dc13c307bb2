"""Builds of the open flow, which have no .hwh, on a PYNQ-Z2."""

import json
import os
import platform
import shutil
from pathlib import Path

import pynq
import pytest
from emulated_z2 import AFI, FPGA0_CLK_CTRL, IO_PLL_CTRL, PATIENCE, SLCR
from shared_cases import check as check_any

import ntru_accel as na
from ntru_accel import sves
from ntru_accel._cli import main
from ntru_accel._flows.manifest import Manifest
from ntru_accel._hardware.shell_registers import Register
from ntru_accel._operations.product import Product
from ntru_accel._selftest import clock_limit, products
from ntru_accel._targets import board, pynq_board
from ntru_accel._tools.system import sha256_of
from ntru_accel._workloads import Workload, sample

SMALL = Workload(17, (4,), 2048)


def check(device, rng, batch=2):
    check_any(device, rng, batch, 17, (4, 2, 2))


@pytest.fixture
def tiny(tmp_path):
    """A copy of the tiny build, which says that it is for 76.9 MHz."""
    built = Path(os.environ["TINY_BITSTREAM"])
    shutil.copy(built.with_suffix(".json"), tmp_path)
    bitstream = Path(shutil.copy(built, tmp_path))
    amend(bitstream, clock_mhz=76.923)
    return bitstream


def amend(bitstream, **fields):
    manifest = bitstream.with_suffix(".json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | fields))


def test_the_shipped_builds_load_and_swap_with_no_other_file(z2, open_pynq, rng):
    device = open_pynq()
    for name in ("sparse-64", "sparse-16"):
        assert device.overlay.name == name
        check(device, rng)
        assert device.last_run.origin == "board"
        assert device.last_run.cycles > 0
        manifest = Manifest.read(Path(z2.bitfile_name))
        assert z2.clock_at_download == z2.clock_mhz == pytest.approx(manifest.clock_mhz, abs=0.01)
        z2.log.clear()
        device.load("sparse-16")
        assert z2.log[:2] == [Register.RESET, "download"]
    assert not os.listdir()


def test_whole_encryptions_run_with_no_other_file(open_pynq):
    key, device = sves.PrivateKey.generate("EES443EP1"), open_pynq("sves-64")
    ciphertext = key.public_key().encrypt(b"out of the box", device=device)
    assert (device.last_run.origin, device.last_run.path) == ("board", "whole")
    assert key.decrypt(ciphertext, device=na.open("numpy")) == b"out of the box"


def test_the_clocks_are_those_of_the_shells_counter(z2, open_pynq, tiny, rng):
    device = open_pynq(bitstream=tiny)
    check(device, rng)
    assert device.last_run.cycles == z2.chip.read(0x4000_0000 + Register.CLOCKS) > 17


@pytest.mark.parametrize(("pll_mhz", "divider"), [(1000, 13), (1250, 17), (1600, 21)])
def test_the_clock_is_set_before_the_download_and_never_rounded_up(
    z2, open_pynq, tiny, pll_mhz, divider
):
    z2.registers[SLCR][IO_PLL_CTRL] = pll_mhz // 50 << 12
    z2.registers[SLCR][FPGA0_CLK_CTRL] = 1 << 20 | 20 << 8
    open_pynq(bitstream=tiny)
    assert z2.clock_at_download == z2.fastest_access == pll_mhz / divider


def test_a_clock_that_the_download_raised_is_lowered_before_any_access(z2, open_pynq, tiny):
    z2.after_download = lambda: setattr(pynq.Clocks, "fclk0_mhz", 125)
    open_pynq(bitstream=tiny)
    assert z2.fastest_access == z2.clock_mhz == 1000 / 13


def test_the_ports_in_use_are_set_to_64_bits(z2, open_pynq, tiny, rng):
    for port in AFI:
        z2.registers[port][[0, 5]] = 0x001, 0xF01
    check(open_pynq(bitstream=tiny), rng)
    assert [z2.registers[port][[0, 5]].tolist() for port in AFI[:2]] == [[0, 0xF00], [1, 0xF01]]


@pytest.mark.parametrize(
    ("register", "cause"), [(Register.COMMANDS, "a read"), (Register.RESULTS, "a write")]
)
def test_an_error_response_is_reported(z2, open_pynq, tiny, rng, register, cause):
    device = open_pynq(bitstream=tiny)
    z2.on_write = lambda offset, word: word | 0x4000_0000 * (offset == register)
    with pytest.raises(na.DeviceError, match=f"the memory refused {cause}"):
        check(device, rng)
    z2.on_write = lambda offset, word: word
    check(device, rng)


@pytest.mark.parametrize("cause", ["deadline", "Ctrl-C"])
def test_a_call_that_does_not_end_is_reset(z2, open_pynq, tiny, rng, monkeypatch, cause):
    device, was_busy = open_pynq(bitstream=tiny), []

    def give_up(unit, seconds):
        was_busy.append(not unit.is_idle() and z2.chip.has_open_bursts)
        if cause == "Ctrl-C" and seconds == PATIENCE:
            raise KeyboardInterrupt
        return False

    late = pytest.raises(na.DeviceError, match="did not finish in 600 s, and has been reset")
    with monkeypatch.context() as patch:
        patch.setattr(board, "_wait_for", give_up)
        with late if cause == "deadline" else pytest.raises(KeyboardInterrupt):
            check_any(device, rng)
    assert was_busy[0]
    assert z2.log[-1] == Register.RESET
    assert not z2.chip.has_open_bursts
    assert not any(copy.any() for copies in z2.buffers.values() for copy in copies)
    check(device, rng)


def test_another_load_makes_the_device_stale_and_it_then_touches_nothing(z2, open_pynq, tiny, rng):
    device = open_pynq(bitstream=tiny)
    pynq.Bitstream(str(tiny)).download()
    z2.log.clear()
    with pytest.raises(na.DeviceError, match="stale"):
        check(device, rng)
    device.load()
    assert z2.log[0] == "download"
    check(device, rng)


def flipped(bits):
    return bits[:2_000_000] + bytes([bits[2_000_000] ^ 4]) + bits[2_000_001:]


IDCODE, OTHER_IDCODE = bytes.fromhex("03727093"), bytes.fromhex("03722093")
DAMAGES = {
    "flipped": flipped,
    "truncated": lambda bits: bits[:-4096],
    "empty": lambda bits: b"",
    "another header": lambda bits: bits.replace(b"7z020", b"7z010"),
    "another IDCODE": lambda bits: bits.replace(IDCODE, OTHER_IDCODE, 1),
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_or_foreign_file_is_never_downloaded(z2, open_pynq, tiny, rng, damage):
    device = open_pynq(bitstream=tiny)
    z2.log.clear()
    tiny.write_bytes(DAMAGES[damage](tiny.read_bytes()))
    with pytest.raises(na.InvalidInput, match="does not match its checksum"):
        device.load()
    amend(tiny, sha256={".bit": sha256_of(tiny)})
    with pytest.raises(na.InvalidInput, match=tiny.name):
        device.load()
    tiny.with_suffix(".json").unlink()
    with pytest.raises(na.InvalidInput, match=r"need .*\.json for their clock"):
        device.load()
    assert not z2.log
    check(device, rng)


@pytest.mark.parametrize(
    "fields", [{"unit_addresses": [SLCR]}, {"unit_addresses": []}, {"ports": ["S_AXI_HP9"]}]
)
def test_a_manifest_with_wrong_addresses_is_refused(z2, open_pynq, tiny, fields):
    amend(tiny, **fields)
    with pytest.raises(na.InvalidInput, match="no valid unit_addresses and ports"):
        open_pynq(bitstream=tiny)
    assert not z2.log


def test_a_unit_that_the_bits_lack_is_named(open_pynq, tiny):
    amend(tiny, unit_addresses=[0x4002_0000])
    with pytest.raises(na.DeviceError, match="has no ntru_kernel_1"):
        open_pynq(bitstream=tiny)


def test_a_board_of_another_name_is_known_by_its_chip(z2, open_pynq, tiny, monkeypatch):
    monkeypatch.setenv("BOARD", "Arty-Z7")
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    with pytest.raises(na.InvalidInput, match="built for a pynq-z2, and this is a 64-bit Zynq"):
        open_pynq(bitstream=tiny)
    monkeypatch.setattr(pynq_board, "_SOC_ID", Path("soc_id"))
    Path("soc_id").write_text("0x2\n")
    with pytest.raises(na.InvalidInput, match="this is a xc7z010"):
        open_pynq(bitstream=tiny)
    assert not z2.log
    Path("soc_id").write_text("0x7\n")
    open_pynq(bitstream=tiny)


@pytest.fixture
def while_raised(z2, monkeypatch):
    """Runs a hook where the driver sleeps through a call at the raised clock."""
    hooks = []
    monkeypatch.setattr(pynq_board, "time", type("Time", (), {"sleep": lambda _: hooks[0]()}))
    monkeypatch.setattr(clock_limit, "BATCH", 2)
    monkeypatch.setattr(os, "sync", lambda: None)
    return hooks


@pytest.mark.parametrize("failure", ["wrong", "hang", None])
def test_stepping_the_clock_finds_the_limit_and_restores_it(
    z2, open_pynq, tiny, while_raised, monkeypatch, failure
):
    device, wait_for = open_pynq(bitstream=tiny), board._wait_for

    def hang_once(unit, seconds):
        monkeypatch.setattr(board, "_wait_for", wait_for)
        return False

    def run():
        z2.chip.run(1000)
        if z2.clock_mhz > 105 and failure == "wrong":
            list(z2.buffers.values())[-1][1][0] ^= 1
        elif z2.clock_mhz > 105 and failure == "hang":
            monkeypatch.setattr(board, "_wait_for", hang_once)

    while_raised.append(run)
    monkeypatch.setattr(products, "_LONG_BATCH", 1)
    steps = list(clock_limit.step_clock(device, [sample(Product, SMALL, clock_limit.BATCH)]))
    tried = [83.33, 90.91, 100, 111.11, 125, 142.86]
    assert [step.clock_mhz for step in steps] == (tried[:4] if failure else tried)
    assert [step.passed for step in steps] == [True] * (len(steps) - 1) + [not failure]
    assert z2.fastest_access == z2.clock_mhz == 1000 / 13
    assert z2.log.count("download") == 2


def test_ctrl_c_at_a_raised_clock_restores_it_before_any_access(z2, open_pynq, tiny, while_raised):
    def press_ctrl_c():
        raise KeyboardInterrupt

    while_raised.append(press_ctrl_c)
    with pytest.raises(KeyboardInterrupt):
        list(
            clock_limit.step_clock(
                open_pynq(bitstream=tiny), [sample(Product, SMALL, clock_limit.BATCH)]
            )
        )
    assert z2.fastest_access == z2.clock_mhz == 1000 / 13


def test_selftest_reports_the_clocks(z2, tiny, while_raised, monkeypatch, capsys):
    while_raised.append(lambda: None)
    monkeypatch.setattr(board, "_wait_for", lambda unit, _: any(iter(unit.is_idle, None)))
    monkeypatch.setattr(products, "is_slow", lambda device: True)
    monkeypatch.setattr("ntru_accel._cli.selftest._usual_workloads", lambda device: {None: SMALL})
    monkeypatch.setattr("ntru_accel._cli.selftest._check_everything", lambda device, say: ())
    command = ["selftest", "--target", "pynq", "--bitstream", str(tiny), "--step-clock", "--json"]
    assert main(command) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["passed"], report["origin"]) == (True, "board")
    assert report["clock_mhz"] == pytest.approx(1000 / 13)
    assert report["timings"][0]["clocks_per_product"] > report["timings"][0]["floor_clocks"]
    assert report["clock_steps"][0] == {"clock_mhz": 83.33, "passed": True, "failure": None}


def test_bench_measures_a_board_although_it_counts_clocks(open_pynq, tiny, monkeypatch):
    monkeypatch.setattr("ntru_accel._runtime.open", lambda *_: open_pynq(bitstream=tiny))
    options = ["--target", "pynq", "--overlay", "sparse-16", "--max-batch", "1", "--json", "b"]
    assert main(["bench", "17:4", *options]) == 0
    (row,) = json.loads(Path("b").read_text())["measurements"]
    assert (row["origin"], row["projected"]) == ("board", False)
