"""Files as a release wrote them must open in every later one. Add samples; never change one."""

import dataclasses
import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import ntru_accel as na
from ntru_accel import explore, kem, sves
from ntru_accel._flows.manifest import Manifest
from ntru_accel._hardware import protocol
from released.built_overlays import RINGS, outcomes
from support import KEY_DIALECTS

SAMPLES = Path(__file__).with_name("format-1")
RECORDED = json.loads((SAMPLES / "keys-and-calls.json").read_text())
BUILT = "built-overlays.json"


@pytest.mark.parametrize(
    ("engine", "settings"),
    [
        ("sparse", {"lanes": 32, "taps": 2, "ram": "lut", "max_n": 509, "compute_units": 2}),
        ("rotor", {"n": 167, "shift": 3, "padded": True, "mod3": "folding", "bus_bits": 64}),
        ("mac", {"lanes": 48, "max_n": 1373, "coefficient_bits": 14}),
        ("sves", {"lanes": 32, "taps": 1, "max_n": 743}),
    ],
)
def test_overlay_files(engine, settings):
    overlay = na.Overlay.load(SAMPLES / f"{engine}.toml")
    assert {key: getattr(overlay, key) for key in settings} == settings
    assert overlay.engine == engine


@pytest.mark.parametrize("version", protocol.VERSIONS)
def test_a_builds_manifest(version):
    manifest = Manifest.read(SAMPLES.with_name(f"format-{version}") / "built.bit")
    assert manifest.protocol_version == version
    assert manifest.design() == na.Overlay.load(SAMPLES / "sparse.toml")
    assert (manifest.board, manifest.clock_mhz) == ("pynq-z2", 100)


def test_a_build_of_rotor_509_as_a_ring_still_loads_by_that_name():
    ring = {"engine": "rotor", "n": 509, "shift": 1, "padded": False, "mod3": "table"}
    old = dataclasses.replace(Manifest.read(SAMPLES / "built.bit"), settings=ring)
    assert old.holds(na.Overlay.load("rotor-509"))
    assert not old.holds(na.Overlay.load("rotor-251-s1"))
    assert not dataclasses.replace(old, protocol_version=2).holds(na.Overlay.load("rotor-509"))


def test_a_sweep_file():
    stored = json.loads((SAMPLES / "sweep.jsonl").read_text())
    (point,) = explore.read(SAMPLES / "sweep.jsonl")
    assert (point.name, point.overlay.lanes, point.outdated) == ("sparse-16", 16, True)
    assert (point.lut, point.ff, point.bram18, point.dsp) == (3211, 3621, 15, 0)
    assert (point.workload, point.clocks) == ("743/22+22+30/one", 3500)
    assert (point.clocks_origin, point.area_origin) == ("rtl", "yosys")
    assert point.measured_clocks == stored["rtl"]
    assert point.measured_areas["xc7"]._asdict() == stored["yosys"]["xc7"]


@pytest.mark.parametrize("dialect", KEY_DIALECTS)
def test_sves_keys_and_ciphertexts(dialect):
    public, private, ciphertext = map(bytes.fromhex, RECORDED[dialect])
    key = sves.PrivateKey.from_bytes(private, sves.PublicKey.from_bytes(public))
    assert key.decrypt(ciphertext) == b"kept"


def test_kem_keys_and_ciphertexts():
    private, ciphertext, secret = map(bytes.fromhex, RECORDED["kem"])
    assert kem.PrivateKey.from_bytes(private, "ntruhps2048509").decapsulate(ciphertext) == secret


def test_a_sealed_file_of_two_chunks():
    key = kem.PrivateKey.from_bytes(bytes.fromhex(RECORDED["kem"][0]))
    sealed = (SAMPLES.with_name("sealed-1") / "kept.sealed").read_bytes()
    assert key.unseal(sealed) == b"kept" * 16400


def test_unpacked_calls_are_still_those_of_protocol_1():
    """`encode` cannot ask what it is talking to, so by default every build must understand it."""
    r = na.ProductForm(na.Sparse([1], [2]), na.Sparse([3], []), na.Sparse([], [4]))
    call = na.encode("sparse-64", np.arange(11), r, 2048, add=np.ones(11, int))
    assert call.commands.hex() == RECORDED["commands"]


@pytest.mark.parametrize("name", RINGS)
@pytest.mark.parametrize("version", protocol.VERSIONS)
def test_a_built_overlay_gets_the_calls_that_it_understands(version, name):
    """A bitstream cannot be migrated, so a recording of one must answer all that the host asks."""
    recording = json.loads((SAMPLES.with_name(f"format-{version}") / BUILT).read_text())
    unasked = dict(recording["calls"][name])

    def exchange(commands, result_words):
        return bytes.fromhex(unasked.pop(commands.hex()))

    device = na.connect(name, exchange, allow_variable_time=True)
    expected = outcomes(na.open("numpy"), name, recording["keys"])
    assert outcomes(device, name, recording["keys"]) == expected
    assert not unasked


@pytest.mark.skipif(np.__version__ < "2", reason="NumPy 2 pickled their arrays")
def test_pickled_keys():
    stored = pickle.loads((SAMPLES / "keys.pickle").read_bytes())
    key, ciphertext = stored["sves"]
    assert key.decrypt(ciphertext) == key.decrypt(key.public_key().encrypt(b"kept")) == b"kept"
    key, ciphertext, secret = stored["kem"]
    assert kem.PrivateKey.from_bytes(key.to_bytes()).decapsulate(ciphertext) == secret
    key, e = stored["textbook"]
    assert key.decrypt(e)[:4].tolist() == [1, -1, 1, 0]
