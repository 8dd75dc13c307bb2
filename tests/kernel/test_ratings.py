"""What engines say that operations cost, against the emulator and the netlist."""

import json

import numpy as np
import pytest
from benchmarks.deep_channels import deep_channels

import ntru_accel as na
from ntru_accel import sves
from ntru_accel._flows import emulator
from ntru_accel._hardware import engine_of
from ntru_accel._hardware.counting import DEEP_CHANNEL_WORDS
from ntru_accel._hardware.engines.sves import DEEP_CHANNELS
from ntru_accel._operations.packed import Packed
from ntru_accel._operations.sves.operations import Decryption, Encryption
from ntru_accel._tools.programs import CLANG
from streams import exchange
from support import require


def sample(kind, name, count, rng):
    key = sves.PrivateKey.generate(name, rng=rng)
    suite = key._suite
    shared = {"count": count, "suite": suite, "h": key.public_key()._h}
    if kind is Decryption:
        noise = rng.integers(0, 256, (count, suite.ciphertext_size), np.uint8)
        return Decryption(**shared, f=key._secret, ciphertexts=Packed.of(noise, noise.shape[1]))
    messages = Packed.of([bytes(32)] * count, suite.max_message_size)
    bs = rng.integers(0, 256, (count, suite.b_size), np.uint8)
    return Encryption(**shared, messages=messages, bs=bs)


@pytest.mark.parametrize("kind", [Encryption, Decryption])
@pytest.mark.parametrize("name", ["EES443EP1", "EES593EP1", "EES677EP1", "EES887EP1"])
def test_whole_operations(kind, name, rng):
    operation = sample(kind, name, 32, rng)
    with na.open("emu", "sves-64") as device:
        engine = engine_of(device.overlay)
        short, long = (engine.batch(operation).call(slice(0, rows)) for rows in (24, 32))
        clocks = (exchange(device, long).cycles - exchange(device, short).cycles) / 8
    rating = engine.rate(operation)
    assert rating.whole
    assert rating.floor <= clocks == pytest.approx(rating.clocks, rel=0.02)
    assert 8 * rating.bytes_in == long.commands.nbytes - short.commands.nbytes
    assert 8 * rating.bytes_out == 16 * (long.result_words - short.result_words)


@pytest.mark.parametrize(("kind", "products"), [(Encryption, 1), (Decryption, 2)])
def test_an_operation_that_is_not_taken_whole_costs_its_products(kind, products, rng):
    engine = engine_of(na.Overlay.load("sparse-64"))
    operation = sample(kind, "EES743EP1", 2, rng)
    assert (engine.takes(operation), engine.limit(operation)) == (False, None)
    rating = engine.rate(operation)
    assert (rating.whole, rating.floor) == (False, 888 * products)
    assert rating.clocks == pytest.approx(rating.floor, rel=0.03)


def test_the_area_model_has_the_sves_graphs_channels():
    require(CLANG)
    stored = json.loads(DEEP_CHANNELS.read_text())
    assert stored == deep_channels(), "run benchmarks/deep_channels.py"


@pytest.mark.parametrize("name", ["sparse-16", "rotor-251-s4", "mac-701"])
def test_the_area_model_has_the_depth_of_the_other_graphs_deep_channels(name):
    channels = emulator.netlist(na.Overlay.load(name))["channels"]
    assert {each["depth"] for each in channels if each["depth"] > 64} == {DEEP_CHANNEL_WORDS}
