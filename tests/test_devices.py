"""The device interface and the shared driver."""

import contextlib
import threading

import numpy as np
import pytest

import ntru_accel as na
from ntru_accel._flows import emulator
from ntru_accel._hardware import engine_of
from ntru_accel._runtime import backend_of
from support import random_dense, random_multiplier, random_sparse

MODEL = na.open("numpy")


@pytest.fixture
def device():
    with na.open("emu") as opened:
        yield opened


def test_last_run_names_its_origin(device, rng):
    h, r = random_dense(rng, 50), random_sparse(rng, 50, 3, 3, 4)
    assert device.last_run is None
    for target, origin in ((device, "emu"), (MODEL, "model")):
        target.convolve(h, r, q=2048)
        run = target.last_run
        assert (run.origin, run.products, run.cycles is None) == (origin, 4, origin == "model")
        assert run.seconds > 0


def test_a_failed_call_leaves_no_stale_run(device):
    device.convolve([1, 2], [1, 0], 8)
    with pytest.raises(na.InvalidInput):
        device.convolve([1, 2], [1, 0], 7)
    assert device.last_run is None


def test_an_empty_batch_gives_an_empty_result(device, rng):
    for target in (device, MODEL):
        assert target.convolve(np.arange(9), random_sparse(rng, 9, 1, 1, 0), 8).shape == (0, 9)
    assert device.last_run.cycles == 0


def test_plain_ternary_rows_may_differ_in_weight(device, rng):
    r = rng.integers(-1, 2, (5, 101))
    r[1], r[2] = 0, -1
    h = random_dense(rng, 101)
    for q in (2, 4, 2048):
        np.testing.assert_array_equal(device.convolve(h, r, q), MODEL.convolve(h, r, q))


def test_a_large_batch_is_split_and_all_its_clocks_count(device, rng, monkeypatch):
    h, r = random_dense(rng, 90, 11), random_multiplier(rng, 90, (4, 4, 4), 11)
    device.convolve(h, r, 2048)
    whole = device.last_run.cycles
    monkeypatch.setattr(
        "ntru_accel._hardware.engines.products.CALL_CLOCKS",
        3 * engine_of(device.overlay).clock_bound(90, (4, 4, 4)),
    )
    np.testing.assert_array_equal(device.convolve(h, r, 2048), MODEL.convolve(h, r, 2048))
    assert device.last_run.cycles > whole


@pytest.mark.parametrize("batch", [1, 3, 257])
def test_compute_units_share_a_batch_in_order(device, tmp_path, rng, batch):
    path = tmp_path / "four.toml"
    path.write_text('engine = "sparse"\nlanes = 64\ncompute_units = 4\n')
    h, r = random_dense(rng, 743), random_multiplier(rng, 743, (22, 22, 30), batch)
    expected = device.convolve(h, r, 2048)
    alone = device.last_run.cycles
    device.load(path)
    np.testing.assert_array_equal(device.convolve(h, r, 2048), expected)
    assert alone / device.last_run.cycles >= {1: 1, 3: 2.5, 257: 3.8}[batch]


def test_load_swaps_the_overlay(device, rng):
    h, r = random_dense(rng, 443), random_sparse(rng, 443, 20, 20)
    wide = device.convolve(h, r, 2048)
    wide_cycles = device.last_run.cycles
    device.load("sparse-16")
    assert device.overlay.name == "sparse-16"
    np.testing.assert_array_equal(device.convolve(h, r, 2048), wide)
    assert device.last_run.cycles > 2 * wide_cycles


def test_an_error_status_raises_and_the_next_call_works(device, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(
            "ntru_accel._hardware.engines.products.commands.seal", lambda commands: commands
        )
        with pytest.raises(na.DeviceError, match="checksum"):
            device.convolve([1, 2], [0, 1], 8)
    assert device.convolve([1, 2], [0, 1], 8).tolist() == [2, 1]


def test_a_refused_load_keeps_the_old_overlay(device):
    with pytest.raises(na.InvalidInput, match="sparse-16, sparse-64"):
        device.load("sparse-65")
    with pytest.raises(na.Unsupported, match="no bitstream"):
        device.load("sparse-16", bitstream="x.bit")
    assert device.convolve([1, 2], [0, 1], 8).tolist() == [2, 1]


def test_another_design_than_was_asked_for_is_noticed(device, monkeypatch):
    stale = emulator.build(device.overlay)
    monkeypatch.setattr(emulator, "build", lambda overlay: stale)
    with pytest.raises(na.DeviceError, match="lanes is 64 instead of 16"):
        device.load("sparse-16")
    with pytest.raises(na.DeviceError, match="no overlay is loaded"):
        device.convolve([1], [1], 2)
    device.load("sparse-64")
    assert device.convolve([1], [1], 2).tolist() == [1]


LONG = na.Sparse(np.arange(1100), [])


@pytest.mark.parametrize(
    ("n", "q", "r", "message"),
    [
        (1500, 2048, na.Sparse([0], []), "N up to 1499, not 1500"),
        (11, 4096, na.Sparse([0], []), "q up to 2048, not 4096"),
        (3, 2048, [0, 2, 1], "not a dense one"),
        (1499, 2048, na.ProductForm(LONG, LONG, LONG), "up to 2048 indices"),
    ],
)
def test_limits_are_refused_before_the_device(device, monkeypatch, n, q, r, message):
    monkeypatch.setattr(backend_of(device).transport, "exchange", None)
    assert not device.supports(n, q, r)
    assert MODEL.supports(n, q, r)
    with pytest.raises(na.Unsupported, match=f"{message}.* can"):
        device.convolve(np.zeros(n, int), r, q)


def test_a_refusal_names_an_overlay_that_can(tmp_path):
    path = tmp_path / "small.toml"
    path.write_text('engine = "sparse"\nlanes = 4\nbus_bits = 64\nmax_n = 31\n')
    with na.open("emu", path) as device:
        assert device.supports(31)
        with pytest.raises(na.Unsupported, match=r"small takes N up to 31.*overlay sparse-16 can"):
            device.convolve(np.zeros(32, int), na.Sparse([], []), 2048)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (("fpga",), {}, "no target 'fpga'; choose from numpy"),
        (("numpy", "sparse-64"), {}, "has no overlays"),
        (("emu",), {"waveform": "x.vcd"}, "no option 'waveform'; its options: stalls, seed"),
        (("emu",), {"stalls": 1}, "from 0 to 0.99"),
        (("emu", 64), {}, "a name or a path"),
        (("emu", "~no-such-user/x.toml"), {}, "no overlay"),
        (("rtl",), {"waveform": True}, "waveform must be a path"),
        (("emu",), {"allow_variable_time": "no"}, "True or False"),
    ],
)
def test_open_refuses_what_it_cannot_give(arguments, options, message):
    with pytest.raises(na.Error, match=message):
        na.open(*arguments, **options)


def test_no_target_supports_an_impossible_ring(device):
    assert not any(device.supports(n, q) for n, q in [(743, 3), (0, 8), (100_000, 8)])


def test_a_closed_device_says_so(device):
    device.close()
    with pytest.raises(na.DeviceError, match="closed"):
        device.convolve([1], [1], 2)


def test_threads_share_a_device_and_keep_their_own_runs(device):
    outcomes = {}

    def work(batch):
        rng = np.random.default_rng(batch)
        h, r = random_dense(rng, 200), random_sparse(rng, 200, 9, 9, batch)
        same = np.array_equal(device.convolve(h, r, 2048), MODEL.convolve(h, r, 2048))
        outcomes[batch] = (same, device.last_run.products)

    threads = [threading.Thread(target=work, args=(batch,)) for batch in (30, 40, 50)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(60)
    assert outcomes == {batch: (True, batch) for batch in (30, 40, 50)}


def test_a_call_waits_for_the_load_that_another_thread_is_in(monkeypatch):
    device = na.open("emu", "sparse-16")
    answers = []
    asker = threading.Thread(target=lambda: answers.append(device.supports(401)))

    def identified():
        asker.start()
        asker.join(0.2)

    monkeypatch.setattr(backend_of(device).transport, "identified", identified)
    device.load("sparse-16")
    asker.join(60)
    assert answers == [True]


def test_a_call_whose_waveform_cannot_be_kept_has_no_last_run(monkeypatch):
    device = na.open("emu", "sparse-16")
    device.convolve([1, 2, 3], [0, 1, 0], 2048)

    @contextlib.contextmanager
    def on_a_full_disk():
        yield
        raise na.InvalidInput("cannot write the waveform")

    monkeypatch.setattr(backend_of(device).transport, "public_call", on_a_full_disk)
    with pytest.raises(na.InvalidInput, match="waveform"):
        device.convolve([1, 2, 3], [0, 1, 0], 2048)
    assert device.last_run is None
