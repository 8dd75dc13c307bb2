"""What both board targets must do. test_runtimes.py runs these under each runtime."""

import gc
import itertools
import os
import signal
import sys
import threading
import time

import numpy as np
import pytest
from fabric import PATIENCE, with_units

import kem_cases
import ntru_accel as na
from ntru_accel import sves
from ntru_accel._cli import main
from ntru_accel._targets import board
from support import random_dense, random_multiplier

SHORT = 1  # Seconds: a timeout that only a hung kernel meets.

signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job would ignore it.


def check(device, rng, batch=5, n=443, weights=(18, 16, 10)):
    h, m = random_dense(rng, n, batch), random_dense(rng, n, batch)
    r = random_multiplier(rng, n, weights, batch)
    results = device.convolve(h, r, 2048, m)
    np.testing.assert_array_equal(results, na.open("numpy").convolve(h, r, 2048, m))
    return results


@pytest.fixture
def small_calls(monkeypatch):
    """Three or so operations a call."""
    monkeypatch.setattr("ntru_accel._hardware.engines.products.CALL_CLOCKS", 2500)


def test_products_match_the_model_from_memory_above_4_gib(rig, device, rng):
    """Buffers land above 4 GiB: Xilinx/PYNQ#1500, Xilinx/finn#1412."""
    for batch, n, weights in [(None, 11, (4,)), (7, 743, (22, 22, 30)), (3, 1171, (212,))]:
        check(device, rng, batch, n, weights)
    assert (device.last_run.origin, device.last_run.cycles) == (rig.origin, None)
    assert min(rig.fabric.regions) >= 1 << 32
    empty = device.convolve(np.zeros((0, 11), int), na.Sparse([1], [2]), 2048)
    assert empty.shape == (0, 11)


@pytest.mark.parametrize("overlay", ["sparse-64", "sves-64"])
@pytest.mark.parametrize("dialect", sves.DIALECTS)
def test_sves_gives_the_bytes_of_the_model(rig, overlay, dialect):
    rig.build(overlay)
    device = rig.open(overlay)
    key = sves.PrivateKey.generate("EES743EP1", dialect=dialect, rng=na.HmacDrbg(bytes(range(48))))
    messages = [b"", b"on a board", bytes(106)]
    on_board, on_model = (
        key.public_key().encrypt_batch(messages, device=each, rng=na.HmacDrbg(bytes(range(48))))
        for each in (device, na.open("numpy"))
    )
    assert on_board == on_model
    damaged = bytes([on_board[0][0] ^ 0x10]) + on_board[0][1:]
    decrypted = key.decrypt_batch([*on_board, damaged], device=device, errors="none")
    assert decrypted == [*messages, None]
    is_whole = overlay == "sves-64" and dialect != "strongswan"
    assert device.last_run.path == ("whole" if is_whole else "products")


@pytest.mark.parametrize("overlay", ["kem-701", "kem-677"])
def test_the_whole_kem_gives_the_known_answers_and_rejections(rig, overlay, rng):
    rig.build(overlay)
    device = rig.open(overlay)
    kem_cases.check_known_answers(device)
    kem_cases.check_rejections(device, rng)
    assert (device.last_run.path, device.last_run.origin) == ("whole", rig.origin)


def test_results_are_ordinary_arrays_that_outlive_the_device(device, rng):
    """Python dies printing a buffer: Xilinx/PYNQ#949."""
    results = check(device, rng)
    saved = results.copy()
    check(device, rng)
    device.close()
    assert type(results) is np.ndarray
    assert results.flags.owndata
    assert repr(results) == repr(saved)


# Buffers


def test_a_lost_flush_of_the_commands_is_noticed(rig, device, rng):
    rig.fabric.loses_flush = lambda data: data.any()
    with pytest.raises(na.DeviceError, match="refused a call"):
        check(device, rng)


def test_a_lost_flush_of_the_results_buffer_is_noticed(rig, device, rng):
    """Dirty cache lines overwrite results: blue-oil/blueoil#957."""
    rig.fabric.loses_flush = lambda data: not data.any()
    with pytest.raises(na.DeviceError, match="status word"):
        check(device, rng, 20)
    rig.fabric.loses_flush = lambda data: False


def test_a_lost_invalidate_is_noticed(rig, device, rng):
    rig.fabric.loses_invalidates = True
    with pytest.raises(na.DeviceError, match="status word"):
        check(device, rng)


@pytest.mark.parametrize("good_calls", [0, 2])
def test_an_old_status_word_never_passes_for_a_new_one(rig, device, rng, small_calls, good_calls):
    check(device, rng, 9)
    started = itertools.count()

    def stop_writing(unit):
        rig.fabric.writes_results = next(started) != good_calls

    rig.fabric.before_call = stop_writing
    with pytest.raises(na.DeviceError, match="status word"):
        check(device, rng, 9)


def test_big_batches_are_split_over_a_bounded_pool_that_is_reused(rig, rng, monkeypatch):
    monkeypatch.setattr(board, "_BUFFER_BYTES", 64 << 10)
    rig.build()
    device = rig.open()
    check(device, rng, 500)
    assert rig.fabric.calls[0] > 8
    assert max(len(region.host) for region in rig.fabric.regions.values()) == 64 << 10
    assert rig.fabric.peak_bytes <= 4 * 64 << 10
    allocations = rig.fabric.allocations
    check(device, rng, 500)
    check(device, rng, 1)
    assert rig.fabric.allocations == allocations


def test_calls_are_sized_for_the_heaviest_row(rig, rng, monkeypatch):
    monkeypatch.setattr(board, "_BUFFER_BYTES", 8 << 10)
    rig.build()
    h, r = random_dense(rng, 101, 120), rng.choice([-1, 1], (120, 101))
    r[0] = 0
    results = rig.open().convolve(h, r, 2048)
    np.testing.assert_array_equal(results, na.open("numpy").convolve(h, r, 2048))
    assert rig.fabric.peak_bytes <= 4 * 8 << 10


def test_calls_shrink_when_memory_is_short_and_fail_when_there_is_none(rig, device, rng):
    """Allocation fails for large batches: tensil-ai/tensil#91."""
    rig.fabric.capacity = 100 << 10
    check(device, rng, 150)
    allocations = rig.fabric.allocations
    check(device, rng, 150)
    assert rig.fabric.allocations == allocations, "it should remember the limit"

    device.load()
    rig.fabric.capacity = 5000
    with pytest.raises(na.DeviceError, match=r"no memory for buffers.*close other"):
        check(device, rng, 150)
    rig.fabric.capacity = 128 << 20
    calls = rig.fabric.calls[0]
    check(device, rng, 150)
    assert rig.fabric.calls[0] == calls + 1


def test_both_copies_of_every_buffer_are_wiped_after_each_batch(rig, device, rng, small_calls):
    check(device, rng, 10)
    assert len(rig.fabric.regions) == 4
    assert rig.fabric.is_wiped()

    rig.fabric.after_call = lambda results: results[-16:].fill(0)
    with pytest.raises(na.DeviceError, match="status word"):
        check(device, rng, 10)
    rig.fabric.after_call = lambda results: None
    wait_until(lambda: not rig.fabric.busy)
    check(device, rng)
    assert rig.fabric.is_wiped()


def test_a_dropped_device_frees_its_buffers(rig):
    rig.build()
    device = na.open(rig.target)
    assert rig.fabric.regions
    del device
    gc.collect()
    assert not rig.fabric.regions


# Concurrency


def test_four_units_run_at_once_and_share_the_calls_equally(rig, rng, small_calls):
    device = rig.open(bitstream=rig.build(with_units(4)))
    together = threading.Barrier(4)
    rig.fabric.before_call = lambda unit: together.wait(PATIENCE)
    check(device, rng, 36)
    assert dict(rig.fabric.calls) == dict.fromkeys(range(4), 1 + 3)
    assert len(rig.fabric.regions) == 16


def test_the_next_call_reaches_the_device_while_the_kernel_runs(rig, device, rng, small_calls):
    def hold_the_first_call(unit):
        rig.fabric.before_call = lambda unit: None
        running = rig.fabric.busy[unit]
        wait_until(
            lambda: any(
                address not in running and region.device[0] == 2  # The opcode that begins a call.
                for address, region in list(rig.fabric.regions.items())
            )
        )

    rig.fabric.before_call = hold_the_first_call
    check(device, rng, 6)


# Hangs and interrupts


def test_a_hung_kernel_meets_its_deadline_keeps_its_buffers_and_demands_a_load(rig, rng):
    """An endless wait: Xilinx/BNN-PYNQ#30, Xilinx/XRT#5764."""
    rig.build()
    device = rig.open(timeout=SHORT)
    rig.fabric.hangs = True
    with pytest.raises(na.DeviceError, match=r"ntru_kernel_1 did not finish in 1 s: call load"):
        check(device, rng)
    held = set(rig.fabric.busy[0])
    assert held <= set(rig.fabric.regions)
    assert rig.fabric.is_wiped()
    assert device.overlay is None

    rig.fabric.hangs = False
    with pytest.raises(na.DeviceError, match="call load"):
        check(device, rng)
    device.load()
    check(device, rng, 1, 11, (4,))
    assert held.isdisjoint(rig.fabric.regions)


def test_closing_keeps_the_buffers_of_a_hung_kernel(rig, rng):
    rig.build()
    device = rig.open(timeout=SHORT)
    rig.fabric.hangs = True
    with pytest.raises(na.DeviceError, match="did not finish"):
        check(device, rng)
    device.close()
    gc.collect()
    assert set(rig.fabric.busy[0]) <= set(rig.fabric.regions)


@pytest.mark.parametrize("kernel_outlasts_it", [False, True])
def test_ctrl_c_leaves_the_device_usable(rig, device, rng, monkeypatch, kernel_outlasts_it):
    monkeypatch.setattr(board, "_SECONDS_TO_UNWIND", 0.01 if kernel_outlasts_it else PATIENCE)
    go_on = threading.Event()

    def press_ctrl_c(unit):
        rig.fabric.before_call = lambda unit: None
        wait_until(main_thread_is_waiting)
        os.kill(os.getpid(), signal.SIGINT)
        go_on.wait(PATIENCE if kernel_outlasts_it else 0.05)

    rig.fabric.before_call = press_ctrl_c
    with pytest.raises(KeyboardInterrupt):
        check(device, rng, 20)
    assert bool(rig.fabric.busy) == kernel_outlasts_it
    assert rig.fabric.is_wiped()
    go_on.set()
    check(device, rng, 1)
    assert rig.fabric.is_wiped()


def test_after_ctrl_c_on_a_hung_kernel_the_device_says_that_it_is_unusable(rig, rng, monkeypatch):
    rig.build()
    device = rig.open(timeout=SHORT)
    rig.fabric.hangs = True
    with monkeypatch.context() as patch:
        patch.setattr(time, "sleep", lambda seconds: signal.raise_signal(signal.SIGINT))
        with pytest.raises(KeyboardInterrupt):  # Twice: again while it unwinds.
            check(device, rng)
    with pytest.raises(na.DeviceError, match=r"did not finish.*call load"):
        check(device, rng)


# Loading


def test_swapping_overlays(rig, device, rng):
    rig.build("sparse-256x2")
    device.load("sparse-256x2")
    assert device.overlay.name == "sparse-256x2"
    check(device, rng)
    device.load(bitstream=rig.build("sparse-16", folder="a 'b' [c] $d"))
    assert device.overlay.name == "sparse-16"
    check(device, rng)


@pytest.mark.parametrize(
    ("built", "named", "difference"),
    [
        ("sparse-16", "sparse-64", "lanes is 16 instead of 64"),
        ("sparse-256x2", "sparse-64", "bus_bits is 512 instead of 128"),
        ("sparse-64", "sparse-256x2", "bus_bits is 128 instead of 512"),
    ],
)
def test_without_a_manifest_the_identity_guards_a_load(rig, device, rng, built, named, difference):
    bitstream = rig.build(built, folder="bare", manifest=False)
    with pytest.raises(na.DeviceError, match=difference):
        device.load(named, bitstream=bitstream)
    with pytest.raises(na.DeviceError, match="call load"):
        check(device, rng)
    device.load(built, bitstream=bitstream)
    check(device, rng)


def test_a_build_with_too_few_units_is_refused(rig):
    with pytest.raises(na.Error, match="ntru_kernel_2"):
        rig.open(with_units(2), bitstream=rig.build(manifest=False))


def test_a_load_that_is_refused_for_its_files_leaves_the_old_overlay_working(rig, device, rng):
    other = rig.build("sparse-16", folder="other")
    with pytest.raises(na.InvalidInput, match=r"ntru-accel build sparse-16 --board"):
        device.load("sparse-16")
    with pytest.raises(na.InvalidInput, match=r"holds .*lanes=16.* not .*lanes=64"):
        device.load("sparse-64", bitstream=other)
    other.write_bytes(other.read_bytes() + b" ")
    with pytest.raises(na.InvalidInput, match="checksum"):
        device.load(bitstream=other)
    other.with_suffix(".json").unlink()
    with pytest.raises(na.InvalidInput, match="name the overlay"):
        device.load(bitstream=other)
    assert device.overlay.name == "sparse-64"
    check(device, rng)


def test_a_bitstream_that_the_runtime_rejects(rig, device, rng):
    broken = rig.build("sparse-16", manifest=False)
    broken.write_bytes(bytes(1000))
    with pytest.raises(na.DeviceError, match=f"cannot load .*{broken.name}"):
        device.load("sparse-16")
    with pytest.raises(na.DeviceError, match="call load"):
        check(device, rng)
    device.load()
    check(device, rng)


# The command line


def test_selftest_passes_a_sound_board_and_fails_one_wrong_bit(rig, capsys):
    command = ["selftest", "--target", rig.target, "--bitstream", str(rig.build()), "--batch", "4"]
    assert main(command) == 0
    output = capsys.readouterr().out
    assert output.count("correct") == 6
    assert f"Origin: {rig.origin}" in output

    def flip_a_bit(results):
        if len(results) > 1000:
            results[4] ^= 1

    rig.fabric.after_call = flip_a_bit
    assert main(command) == 1
    assert "first number 2 of product 0" in capsys.readouterr().err


def test_info_lists_the_device_and_the_build(rig, capsys):
    bitstream = rig.build()
    assert main(["info"]) == 0
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert any(line.startswith(f"target {rig.target} ready: ") for line in lines)
    assert f"built: {bitstream}" in lines


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.001)


def main_thread_is_waiting():
    """In the driver's loop, not in one of the emulation's callbacks, which swallow exceptions."""
    frame = sys._current_frames()[threading.main_thread().ident]
    return frame.f_code.co_name == "_wait_for"
