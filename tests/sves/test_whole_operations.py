"""SVES with everything but the retries on the overlay."""

import numpy as np
import pytest

import ntru_accel as na
from ntru_accel._hardware import with_settings
from ntru_accel._operations.sves.parameters import SETS
from ntru_accel._tools.programs import CLANG, VERILATOR
from support import one_attempt, require
from sves.test_known_answers import check_recorded, recorded_sets, replaying
from sves.test_rejection import FAULTS, MESSAGE, forge

MODEL = na.open("numpy")
SHA256_SETS = [parameters.name for parameters in SETS if parameters.hash_name == "sha256"]


@pytest.fixture(scope="module", params=["emu", "rtl"])
def chip(request):
    if request.param == "rtl":
        require(CLANG, VERILATOR)
    return na.open(request.param, "sves-64")


@pytest.fixture(scope="module")
def emu():
    return na.open("emu", "sves-64")


def drbg():
    return na.HmacDrbg(bytes(range(48)))


@pytest.mark.parametrize(("dialect", "recorded"), list(recorded_sets()))
def test_recorded_vectors_by_either_path(dialect, recorded, chip):
    is_whole = dialect == "libntru" and recorded["name"] in SHA256_SETS
    if is_whole or chip.target == "emu":
        check_recorded(dialect, recorded, chip)
    else:
        check_recorded(dialect, {**recorded, "cases": recorded["cases"][:1]}, chip)
    assert chip.last_run.path == ("whole" if is_whole else "products")


def check_every_length(key, device, rng):
    messages = [rng.bytes(length) for length in range(key.max_message_size + 1)]
    ciphertexts = key.public_key().encrypt_batch(messages, device=device, rng=drbg())
    assert ciphertexts == key.public_key().encrypt_batch(messages, device=MODEL, rng=drbg())
    assert key.decrypt_batch(ciphertexts, device=device) == messages
    assert (device.last_run.path, device.last_run.products) == ("whole", 2 * len(messages))


@pytest.mark.parametrize("name", SHA256_SETS)
def test_every_message_length(name, key_for, emu, rng):
    check_every_length(key_for(name), emu, rng)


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


def test_each_check_rejects_alike_and_leaves_the_neighbours_alone(key_for, chip, rng):
    key = key_for("EES443EP1")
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
