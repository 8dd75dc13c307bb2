"""Target `bits`: the shipped bitstreams and a fresh one, run from their bits alone."""

import base64
import hashlib
import io
import json
import shutil

import numpy as np
import pytest

import ntru_accel as na
from ntru_accel import sves
from ntru_accel._cli import main
from ntru_accel._flows.manifest import Manifest
from ntru_accel._flows.xc7 import rebuild
from ntru_accel._hardware import engine_of, shipped_overlays
from ntru_accel._hardware.calls import identify_call
from ntru_accel._runtime import backend_of
from ntru_accel._targets import bits, bitstreams
from ntru_accel._targets.bits import BitsSimulator
from ntru_accel._targets.bits.identity import overlay_identified
from support import ROOT, SHAPES, random_dense, random_multiplier
from tiny_build import open_tools, tiny_build

LIBNTRU = json.loads((ROOT / "tests" / "sves" / "sves_libntru.json").read_bytes())["sets"]


@pytest.fixture(autouse=True)
def _no_builds_of_the_users(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv(bitstreams.SEARCH_PATH, raising=False)
    open_tools()


@pytest.fixture(params=["sparse-16", "sparse-64"])
def shipped(request):
    with na.open("bits", request.param) as device:
        yield device


@pytest.fixture
def bare(tmp_path):
    """The tiny build, without its manifest."""
    return shutil.copy(tiny_build().bitstream, tmp_path / "bare.bit")


def check(device, n=17, weights=(4, 2, 2), batch=3):
    rng = np.random.default_rng(n)
    h, m = random_dense(rng, n, batch), random_dense(rng, n, batch)
    operands = h, random_multiplier(rng, n, weights, batch), 2048, m
    np.testing.assert_array_equal(device.convolve(*operands), na.open("numpy").convolve(*operands))
    assert device.last_run.origin == "bits"
    return device.last_run.cycles


def test_a_shipped_build_equals_the_model(shipped):
    for n, weights in [(17, (5,)), (401, (40,)), (1499, (6,)), SHAPES["EES443EP1"]]:
        check(shipped, n, weights)


def libntru_case(name):
    """Only a digest of their ciphertext is kept. Their coins give its bytes back."""
    recorded = next(each for each in LIBNTRU if each["name"] == name)
    key = sves.PrivateKey.from_bytes(
        *(base64.b64decode(recorded[half]) for half in ("private_key", "public_key"))
    )
    (case,) = recorded["cases"]
    message, coins = bytes.fromhex(case["message"]), bytes.fromhex("".join(case["b_tries"]))
    return key, message, io.BytesIO(coins), case["ciphertext_sha256"]


@pytest.mark.parametrize("name", ["EES401EP2", "EES541EP1", "EES743EP1"])
def test_a_shipped_build_decrypts_what_libntru_wrote(shipped, name):
    key, message, coins, digest = libntru_case(name)
    ciphertext = key.public_key().encrypt(message, device=na.open("numpy"), rng=coins)
    assert hashlib.sha256(ciphertext).hexdigest() == digest
    assert key.decrypt(ciphertext, device=shipped) == message
    assert shipped.last_run.origin == "bits"


def test_the_shipped_sves_64_runs_libntrus_operations_whole():
    key, message, coins, digest = libntru_case("EES743EP1")
    with na.open("bits", "sves-64") as device:
        ciphertext = key.public_key().encrypt(message, device=device, rng=coins)
        assert (device.last_run.origin, device.last_run.path) == ("bits", "whole")
        assert hashlib.sha256(ciphertext).hexdigest() == digest
        both = [ciphertext, bytes([ciphertext[0] ^ 1]) + ciphertext[1:]]
        assert key.decrypt_batch(both, device=device, errors="none") == [message, None]
        assert device.last_run.path == "whole"
        check(device)


def test_load_swaps_and_the_default_is_shipped():
    with na.open("bits") as device:
        assert device.overlay.name == "sparse-64"
        device.load("sparse-16")
        check(device)
        with pytest.raises(na.InvalidInput, match=r"build mac-701 --board \S+ --flow open"):
            device.load("mac-701")
        check(device)


def test_a_fresh_build_runs_and_counts_a_few_more_clocks_than_its_kernel():
    with na.open("bits", bitstream=tiny_build().bitstream) as device:
        clocks = check(device, *SHAPES["EES443EP1"])
        assert check(device, *SHAPES["EES443EP1"]) == clocks
        rng = np.random.default_rng(0)
        n, weights = SHAPES["EES443EP1"]
        with na.open("emu", device.overlay) as emu:
            h = random_dense(rng, n, 3)
            emu.convolve(h, random_multiplier(rng, n, weights, 3), 2048, h)
            assert 0 < clocks - emu.last_run.cycles < 200


def test_stalls_cost_clocks_and_change_no_result():
    clocks = []
    for stalls in (0, 0.7):
        with na.open("bits", bitstream=tiny_build().bitstream, stalls=stalls, seed=5) as device:
            clocks.append(check(device, 443, (2,)))
    assert clocks[0] < clocks[1]


def test_without_a_manifest_the_design_says_what_it_is(bare):
    with na.open("bits", bitstream=bare) as device:
        assert device.overlay == na.Overlay.load(tiny_build().overlay)
        check(device)
        with pytest.raises(na.DeviceError, match="bus_bits is 64 instead of 128"):
            device.load("sparse-16", bitstream=bare)


@pytest.mark.parametrize("name", ["sparse-64", "rotor-251-s4", "mac-701", "sves-64", "kem-677"])
def test_every_engines_identity_gives_its_overlay(name):
    overlay = shipped_overlays()[name]
    with na.open("emu", overlay) as device:
        call = identify_call(engine_of(overlay).slots)
        (reply,) = backend_of(device).transport.exchange([call])
    assert overlay_identified("any", reply.results, overlay.compute_units) == overlay


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda bits: bits[:-1], "truncated"),
        (lambda bits: bits[:9999] + bytes([bits[9999] ^ 1]) + bits[10_000:], "damaged"),
        (lambda bits: bits.replace(b"7z020", b"7z045"), "xc7z045, not for a board with an xc7z0"),
    ],
)
def test_a_bad_file_is_refused_and_the_old_overlay_stays(bare, damage, message):
    with na.open("bits", bitstream=bare) as device:
        bare.write_bytes(damage(bare.read_bytes()))
        with pytest.raises(na.InvalidInput, match=message):
            device.load()
        check(device)


def test_the_same_bits_are_rebuilt_only_once(bare, monkeypatch):
    na.open("bits", bitstream=tiny_build().bitstream).close()
    monkeypatch.setattr(rebuild, "rebuild", None)
    na.open("bits", bitstream=bare).close()


def test_the_deadline_is_in_clocks_and_ends_in_a_reset(monkeypatch):
    with na.open("bits", bitstream=tiny_build().bitstream) as device:
        with monkeypatch.context() as patch:
            patch.setattr(bits, "_SLOWDOWN", 0)
            with pytest.raises(na.DeviceError, match="in 2,000 clocks, and has been reset"):
                check(device, *SHAPES["EES443EP1"])
        check(device)


def test_selftest_is_brief(capsys):
    assert main(["selftest", "--target", "bits", "--overlay", "sparse-64", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["passed"], report["origin"], report["batch"]) == (True, "bits", 8)
    (timing,) = report["timings"]
    assert timing["clocks_per_product"] > timing["floor_clocks"]
    assert main(["selftest", "--target", "bits", "--step-clock"]) == 1
    assert "needs target pynq" in capsys.readouterr().err


def test_bench_projects_at_the_builds_own_clock(tmp_path):
    options = ["--target", "bits", "--overlay", "sparse-16", "--clock", "500", "--json", "out"]
    assert main(["bench", "17:4", *options]) == 0
    rows = json.loads((tmp_path / "out").read_text())["measurements"]
    build = bitstreams.find(na.Overlay.load("sparse-16"), BitsSimulator.boards())
    mhz = Manifest.read(bitstreams.plain(build)).clock_mhz
    assert [(row["batch"], row["clock_mhz"]) for row in rows] == [(1, mhz), (8, mhz)]


def test_info_lists_it_and_the_shipped_builds(capsys):
    assert main(["info", "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert facts["targets"]["bits"]["ready"]
    assert facts["overlays"]["sparse-16"]["builds"][0].endswith("sparse-16.bit.xz")
