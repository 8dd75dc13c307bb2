"""The KEM on emulated overlays, whose clocks must not follow a weight."""

import random

import numpy as np
import pytest

import ntru_accel as na
from nist_kat import record_from, seeds
from ntru_accel import kem
from ntru_accel._hardware import with_settings
from ntru_accel._runtime import backend_of


def coins_with(weight):
    """A source whose r has that many non-zero coefficients."""
    noise = random.Random(weight)

    def draw(count):
        trits = bytes([1, 2] * (weight // 2)).ljust(count, b"\0")
        return bytes(trit + 3 * noise.randrange(85) for trit in trits)

    return draw


def test_all_of_ntruhrss701_on_mac_701(key_of):
    key, seed = key_of("ntruhrss701"), seeds(1)[0]
    with na.open("emu", overlay="mac-701") as device:
        assert record_from("ntruhrss701", seed, device) == record_from("ntruhrss701", seed, None)
        good = key.public_key().encapsulate().ciphertext
        clocks = set()
        for ciphertext in (good, bytes(len(good)), good[::-1]):
            assert key.decapsulate(ciphertext, device=device) == key.decapsulate(ciphertext)
            clocks.add((device.last_run.products, device.last_run.cycles))
        ((products, _),) = clocks
        assert products == 3


@pytest.mark.parametrize("overlay", ["mac-701", "sparse-64", "rotor-509"])
def test_encapsulation_takes_the_same_clocks_for_every_weight(overlay, key_of):
    public, clocks = key_of("ntruhps2048509").public_key(), set()
    with na.open("emu", overlay=overlay) as device:
        for source in (
            *(lambda weight=weight: coins_with(weight) for weight in (2, 300, 508)),
            lambda: random.Random(5),
        ):
            sent = public.encapsulate_batch(3, device=device, rng=source())
            assert sent == public.encapsulate_batch(3, rng=source())
            clocks.add(device.last_run.cycles)
    assert len(clocks) == 1


def test_a_refusal_comes_before_any_work_and_names_an_overlay(key_of):
    def no_draw(count):
        raise AssertionError

    small, hrss = key_of("ntruhps2048509"), key_of("ntruhrss701")
    with na.open("emu", overlay="sparse-64") as device:
        backend_of(device).execute = None
        for call in (
            lambda: small.decapsulate(bytes(699), device=device),
            lambda: small.decapsulate_batch([], device=device),
            lambda: kem.PrivateKey.generate("ntruhps2048509", device=device, rng=no_draw),
            lambda: hrss.public_key().encapsulate(device=device, rng=no_draw),
        ):
            with pytest.raises(na.Unsupported, match=r"overlay sparse-64 .* overlay mac-701 can"):
                call()


def test_the_widest_set_needs_only_an_overlay_file(key_of, tmp_path):
    key, seed = key_of("ntruhrss1373"), seeds(1)[0]
    with na.open("emu", overlay="mac-701") as device:
        with pytest.raises(na.Unsupported, match=r"engine = .mac., .*coefficient_bits = 14"):
            key.decapsulate_batch(np.zeros((1, 2401), np.uint8), device=device)
        wider = with_settings(device.overlay, coefficient_bits=14, max_n=1373)
        wider.save(tmp_path / "wider.toml")
        device.load(tmp_path / "wider.toml")
        assert record_from("ntruhrss1373", seed, device) == record_from("ntruhrss1373", seed, None)
