"""What engines say that operations cost, against the emulator and the netlist."""

import numpy as np
import pytest

import ntru_accel as na
from ntru_accel import sves
from ntru_accel._flows import emulator
from ntru_accel._hardware import engine_of
from ntru_accel._hardware.counting import DEEP_CHANNEL_WORDS
from ntru_accel._hardware.engines.sves.area import deep_channels
from ntru_accel._operations.packed import Packed
from ntru_accel._operations.sves.operations import Decryption, Encryption
from streams import exchange


def sample(kind, name, count, rng, dialect="libntru"):
    key = sves.PrivateKey.generate(name, dialect=dialect, rng=rng)
    suite = key._suite
    shared = {"count": count, "suite": suite, "h": key.public_key()._h}
    if kind is Decryption:
        noise = rng.integers(0, 256, (count, suite.ciphertext_size), np.uint8)
        return Decryption(**shared, f=key._secret, ciphertexts=Packed.of(noise, noise.shape[1]))
    messages = Packed.of([bytes(32)] * count, suite.max_message_size)
    bs = rng.integers(0, 256, (count, suite.b_size), np.uint8)
    return Encryption(**shared, messages=messages, bs=bs)


@pytest.mark.parametrize("kind", [Encryption, Decryption])
@pytest.mark.parametrize(
    ("overlay", "name", "dialect"),
    [
        ("sves-64", "EES443EP1", "libntru"),
        ("sves-64", "EES593EP1", "reference"),
        ("sves-64", "EES677EP1", "libntru"),
        ("sves-z2", "EES443EP1", "reference"),
        ("sves-z2", "EES587EP1", "libntru"),
        ("sves-z2", "EES677EP1", "libntru"),
        ("sves-z2", "EES887EP1", "reference"),
    ],
)
def test_whole_operations(kind, overlay, name, dialect, rng):
    operation = sample(kind, name, 36, rng, dialect)
    with na.open("emu", overlay) as device:
        engine = engine_of(device.overlay)
        one, short, long = (engine.batch(operation).call(slice(0, rows)) for rows in (1, 24, 36))
        clocks = (exchange(device, long).cycles - exchange(device, short).cycles) / 12
        assert exchange(device, one).cycles == pytest.approx(engine.latency(operation), rel=0.01)
    rating = engine.rate(operation)
    assert rating.whole
    assert rating.floor <= clocks == pytest.approx(rating.clocks, rel=0.02)
    assert 12 * rating.bytes_in == long.commands.nbytes - short.commands.nbytes
    assert 12 * rating.bytes_out == 16 * (long.result_words - short.result_words)


@pytest.mark.parametrize(("kind", "products"), [(Encryption, 1), (Decryption, 2)])
def test_an_operation_that_is_not_taken_whole_costs_its_products(kind, products, rng):
    engine = engine_of(na.Overlay.load("sparse-64"))
    operation = sample(kind, "EES743EP1", 2, rng)
    assert (engine.takes(operation), engine.limit(operation)) == (False, None)
    rating = engine.rate(operation)
    assert (rating.whole, rating.floor) == (False, 888 * products)
    assert rating.clocks == pytest.approx(rating.floor, rel=0.03)


@pytest.mark.parametrize("name", ["sves-64", "sves-z2"])
def test_the_area_model_has_the_depths_of_the_sves_graphs_channels(name):
    overlay = na.Overlay.load(name)
    depths = [each["depth"] for each in emulator.netlist(overlay)["channels"] if each["depth"] > 64]
    counted = [DEEP_CHANNEL_WORDS, *(rows for rows, _ in deep_channels(engine_of(overlay)))]
    assert sorted(depths) == sorted(counted)


@pytest.mark.parametrize("name", ["sparse-16", "rotor-251-s4", "mac-701"])
def test_the_area_model_has_the_depth_of_the_other_graphs_deep_channels(name):
    channels = emulator.netlist(na.Overlay.load(name))["channels"]
    assert {each["depth"] for each in channels if each["depth"] > 64} == {DEEP_CHANNEL_WORDS}
