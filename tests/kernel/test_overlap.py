"""Calls back to back, with stages that start again on their own, give what they give one by one."""

import random
import shutil
from pathlib import Path

import numpy as np
import pytest

import ntru_accel as na
from ntru_accel import sves
from ntru_accel._flows.design import write_design
from ntru_accel._hardware import calls, engine_of, shipped_overlays, with_settings
from ntru_accel._runtime import backend_of
from ntru_accel._support.paths import HLS
from ntru_accel._targets.driver import OverlayBackend
from ntru_accel._targets.simulator import Emulator
from ntru_accel._tools.programs import CXX
from streams import corrupted, example_calls, exchange, sound_call, whole_operations
from support import random_dense, random_multiplier

EAGER = Path(__file__).with_name("eager") / "kernel.cpp"
SMALL_MAC = with_settings(na.Overlay.load("mac-701"), lanes=16, max_n=67)


def sound_calls(overlay, rng):
    if overlay.engine == "kem":
        return example_calls(overlay)
    n = overlay.n if overlay.engine == "rotor" else 37
    sound = [
        sound_call(overlay, rng, n, (5,), 1),
        sound_call(overlay, rng, n, (8,), 2, decrypting=True),
    ]
    if overlay.engine != "rotor":
        sound.append(sound_call(overlay, rng, 67, (3, 4, 2), 2))
    if overlay.engine == "sves":
        key = sves.PrivateKey.generate("EES443EP1", rng=random.Random(0))
        for decrypting in (False, True):
            sound.append(whole_operations(overlay, key, [5, 9], decrypting, rng).call(slice(2)))
        key = sves.PrivateKey.generate("EES443EP1", dialect="reference", rng=random.Random(0))
        each = whole_operations(overlay, key, [5, 9], False, rng, key_each=True)
        sound.append(each.call(slice(2)))
    return sound


def mixed_calls(overlay, rng):
    """Products, identify and whole operations, sound and damaged, in any order."""
    sound = [calls.identify_call(engine_of(overlay).slots), *sound_calls(overlay, rng)]
    mixture = [call for each in sound * 6 for call in (each, corrupted(each, rng))]
    mixture.append(calls.Call(sound[0].commands[:0], 1, 10_000))
    return [mixture[index] for index in rng.permutation(len(mixture))]


def assert_as_one_by_one(device, rng):
    """Every word counts, even padding, so that nothing of one call can show in another."""
    mixture, alone = mixed_calls(device.overlay, rng), na.open("emu", device.overlay)
    statuses = set()
    for call, reply in zip(mixture, backend_of(device).transport.exchange(mixture), strict=True):
        np.testing.assert_array_equal(reply.results, exchange(alone, call).results)
        statuses.add(calls.status_of(reply.results))
    assert {"ok", "identified", "truncated"} < statuses


def open_built(folder, overlay, source=None, plant=None, *, overlap=True):
    """A device for another `source` than the emulator, or for kernels with a planted fault."""
    hls = shutil.copytree(HLS, folder / "hls")
    if plant:
        name, right, wrong = plant
        text = (hls / name).read_text()
        assert text.count(right) == 1
        (hls / name).write_text(text.replace(right, wrong))
    write_design(overlay, folder)
    flags = ["-std=c++14", "-shared", "-fPIC", "-fvisibility=hidden", "-o", folder / "kernel.so"]
    flags += [
        f"-I{path}" for path in (folder, hls, hls / "dataflow" / "sim" / "include", EAGER.parent)
    ]
    sources = [source] if source else ["-DNTRU_EMU", hls / "dataflow" / "sim" / "emulator.cpp"]
    CXX.run([*flags, *sources], deadline=600)

    class Built(Emulator):
        def _build(self, overlay):
            return folder / "kernel.so"

    device = na.Device(OverlayBackend("emu", Built()))
    device.load(overlay)
    backend_of(device).transport._overlap = overlap
    return device


@pytest.mark.parametrize("stalls", [0, 0.7])
@pytest.mark.parametrize("name", shipped_overlays())
def test_every_shipped_overlay(name, stalls, rng):
    device = na.open("emu", name, overlap=True, stalls=stalls, seed=int(rng.integers(1000)))
    if stalls:
        backend_of(device).transport.added_latency, backend_of(device).transport.halve_depths = (
            16,
            True,
        )
    assert_as_one_by_one(device, rng)


@pytest.mark.parametrize("overlay", ["rotor-251-s4", SMALL_MAC, "sves-64"])
def test_the_processes_that_vitis_gets(overlay, tmp_path, rng):
    assert_as_one_by_one(open_built(tmp_path, na.Overlay.load(overlay), EAGER), rng)


def test_a_thief_is_caught_even_by_single_products(tmp_path, rng):
    plant = "dataflow/ports.hpp", "ended_ = ends_call(token);", ""
    device = open_built(tmp_path, SMALL_MAC, plant=plant, overlap=False)
    h, r = random_dense(rng, 37), random_multiplier(rng, 37, (5,), None)

    def multiply():
        for _ in range(20):
            device.convolve(h, r, 2048)

    multiply()
    backend_of(device).transport._overlap = True
    with pytest.raises(
        na.DeviceError, match=r"(commands|moves|decoded) lost a token of the next call"
    ):
        multiply()


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("done = ending_;", "done = true;", "lanes was done before the last token of moves"),
        ("has_drained_ || ending_", "has_drained_", "lanes was done before the last token of sums"),
        ("done = ending_;", "", "sums was written after the last token"),
    ],
)
def test_a_stage_that_would_leave_tokens_behind_is_refused(right, wrong, message, tmp_path):
    with pytest.raises(na.DeviceError, match=message):
        open_built(tmp_path, SMALL_MAC, plant=("engines/mac/lanes.hpp", right, wrong))


def test_long_batches_are_right_and_a_seed_repeats_its_clocks(rng):
    h, r = random_dense(rng, 743), random_multiplier(rng, 743, (22, 22, 30), 1200)
    expected, cycles = na.open("numpy").convolve(h, r, 2048), []
    for seed in (1, 1, 2):
        with na.open("emu", "sparse-256x2", overlap=True, seed=seed) as device:
            np.testing.assert_array_equal(device.convolve(h, r, 2048), expected)
            cycles.append(device.last_run.cycles)
    assert cycles[0] == cycles[1] != cycles[2]


def test_the_option_is_checked():
    with pytest.raises(na.InvalidInput, match="overlap must be True or False, not 1"):
        na.open("emu", overlap=1)
    with pytest.raises(na.InvalidInput, match="target rtl has no option 'overlap'"):
        na.open("rtl", overlap=True)
