"""SVES with everything but the retries on the overlay."""

import random

import numpy as np
import pytest

import ntru_accel as na
from forgeries import FAULTS, MESSAGE, forge
from libntru import Libntru
from ntru_accel import sves
from ntru_accel._hardware import with_settings
from ntru_accel._hardware.engines.sves import commands
from ntru_accel._operations.sves.parameters import SETS
from ntru_accel._tools.programs import CLANG, VERILATOR
from support import one_attempt, require
from sves.test_known_answers import check_recorded, recorded_sets, replaying

MODEL = na.open("numpy")
SHA256_SETS = [parameters.name for parameters in SETS if parameters.hash_name == "sha256"]


# Unlike the shipped overlays in all that it can be.
WITH_SHA1 = na.Overlay.create(
    engine="sves",
    lanes=32,
    taps=2,
    bus_bits=64,
    values=4,
    index_cores=1,
    mask_cores=2,
    hashes="both",
)
REFILLING_SEED = 18205  # Its first b, with the key and the message below, needs a 32nd digest.


@pytest.fixture(scope="module", params=["emu sves-64", "rtl sves-64", "emu sves-z2"])
def chip(request):
    if request.param.startswith("rtl"):
        require(CLANG, VERILATOR)
    return na.open(*request.param.split())


@pytest.fixture(scope="module")
def emu():
    return na.open("emu", "sves-64")


@pytest.fixture(scope="module")
def with_sha1():
    return na.open("emu", WITH_SHA1)


def drbg():
    return na.HmacDrbg(bytes(range(48)))


@pytest.mark.parametrize(("dialect", "recorded"), list(recorded_sets()))
def test_recorded_vectors_by_either_path(dialect, recorded, chip):
    is_whole = recorded["name"] in SHA256_SETS
    if is_whole or chip.target == "emu":
        check_recorded(dialect, recorded, chip)
    else:
        check_recorded(dialect, {**recorded, "cases": recorded["cases"][:1]}, chip)
    assert chip.last_run.path == ("whole" if is_whole else "products")


@pytest.mark.parametrize(("dialect", "recorded"), list(recorded_sets()))
def test_with_sha1_every_recorded_vector_runs_whole(dialect, recorded, with_sha1):
    check_recorded(dialect, recorded, with_sha1)
    assert with_sha1.last_run.path == "whole"


def test_a_ciphertext_of_libntrus_that_needs_a_refill(key_for, with_sha1, monkeypatch):
    """One in 2^15 does, in this set."""
    key, libntru = key_for("EES449EP1"), Libntru("EES449EP1")
    libntru.load(key)
    theirs = libntru.encrypt(b"refill", REFILLING_SEED)
    ours = key.public_key().encrypt(b"refill", device=with_sha1, rng=random.Random(REFILLING_SEED))
    assert (ours, with_sha1.last_run.products) == (theirs, 1)
    assert key.decrypt(theirs, device=with_sha1) == b"refill"

    monkeypatch.setattr(commands, "index_blocks", lambda parameters: parameters.index_blocks)
    assert key.decrypt_batch([theirs], device=with_sha1, errors="none") == [None]


@pytest.mark.parametrize("name", ["EES443EP1", "EES887EP1"])
def test_a_key_for_each_row(name, dialect, chip, rng):
    keys = [sves.PrivateKey.generate(name, dialect=dialect, rng=rng) for _ in range(8)]
    publics, messages = [key.public_key() for key in keys], [rng.bytes(6 * i) for i in range(8)]
    ciphertexts = sves.encrypt_to(publics, messages, device=chip, rng=drbg())
    assert chip.last_run.path == "whole"
    assert ciphertexts == sves.encrypt_to(publics, messages, device=MODEL, rng=drbg())
    assert [key.decrypt(each) for key, each in zip(keys, ciphertexts, strict=True)] == messages


def check_every_length(key, device, rng):
    messages = [rng.bytes(length) for length in range(key.max_message_size + 1)]
    ciphertexts = key.public_key().encrypt_batch(messages, device=device, rng=drbg())
    assert ciphertexts == key.public_key().encrypt_batch(messages, device=MODEL, rng=drbg())
    assert key.decrypt_batch(ciphertexts, device=device) == messages
    assert (device.last_run.path, device.last_run.products) == ("whole", 2 * len(messages))


@pytest.mark.parametrize("name", SHA256_SETS)
def test_every_message_length(name, dialect, key_for, emu, rng):
    check_every_length(key_for(name, dialect), emu, rng)


@pytest.mark.parametrize("name", ["EES761EP1", "EES743EP1"])
def test_every_message_length_with_either_hash(name, dialect, key_for, with_sha1, rng):
    check_every_length(key_for(name, dialect), with_sha1, rng)


def test_every_message_length_on_the_rtl(key_for, rng):
    require(CLANG, VERILATOR)
    check_every_length(key_for("EES743EP1"), na.open("rtl", "sves-64"), rng)


def test_a_failed_dm0_test_is_tried_again_with_a_fresh_b(key_for, emu, rng):
    public = key_for("EES443EP1").public_key()
    bs = [rng.bytes(16) for _ in range(6000)]
    _, balanced = one_attempt(
        public._suite, public._h, [b"again"] * len(bs), np.array([list(b) for b in bs], np.uint8)
    )
    draws = [bs[balanced.tolist().index(verdict)] for verdict in (True, False, True)]
    ciphertexts = public.encrypt_batch([b"", b"again"], device=emu, rng=replaying(list(draws)))
    assert emu.last_run.products == 3
    assert ciphertexts == public.encrypt_batch([b"", b"again"], device=MODEL, rng=replaying(draws))


def test_each_check_rejects_alike_and_leaves_the_neighbours_alone(key_for, dialect, chip, rng):
    key = key_for("EES443EP1", dialect)
    before, after = key.public_key().encrypt_batch([b"before", b""], rng=rng)
    cycles = set()
    for fault in [None, *FAULTS]:
        batch = [before, forge(key, fault, rng), after]
        messages = key.decrypt_batch(batch, device=chip, errors="none")
        assert messages == [b"before", None if fault else MESSAGE, b""], fault
        cycles.add(chip.last_run.cycles)
    assert len(cycles) == 1


def test_compute_units_share_the_operations(key_for, emu):
    key, messages = key_for("EES743EP1"), [b"%d" % number for number in range(201)]
    ciphertexts = key.public_key().encrypt_batch(messages, device=emu, rng=drbg())
    twice = na.open("emu", with_settings(emu.overlay, compute_units=2))
    assert key.public_key().encrypt_batch(messages, device=twice, rng=drbg()) == ciphertexts
    assert emu.last_run.cycles > 1.8 * twice.last_run.cycles


def test_a_stream_follows_a_swap(key_for):
    key, device = key_for("EES443EP1"), na.open("emu", "sves-64")
    stream = key.public_key().encrypt_stream([b"late"], device=device)
    device.load("sparse-64")
    assert (key.decrypt(next(stream)), device.last_run.path) == (b"late", "products")
