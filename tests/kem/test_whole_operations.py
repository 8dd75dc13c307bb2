"""The KEM's own overlays, through the public calls: answers, clocks and refusals."""

import functools
import random

import numpy as np
import pytest

import kem_cases
import ntru_accel as na
from ntru_accel import kem
from ntru_accel._hardware import engine_of
from ntru_accel._operations.kem.operations import Encapsulation
from ntru_accel._operations.kem.parameters import set_named
from ntru_accel._runtime import Call, backend_of
from ntru_accel._tools.programs import CLANG, VERILATOR
from support import require

SHIPPED = ["kem-701", "kem-677"]
LATENCIES = {"kem-701": (1737, 3761), "kem-677": (1757, 3670)}


def overlay_for(name):
    """The shipped sets as they ship. Of the others, one is whole and three are folded."""
    folds = {"ntruhps4096821": 3, "ntruhps40961229": 2, "ntruhrss1373": 2}.get(name, 1)
    return na.Overlay.create(engine="kem", parameter_set=name, folds=folds)


def clocks_of(device, key, count):
    """To encapsulate so many, and to decapsulate them."""
    sent = key.public_key().encapsulate_batch(count, device=device)
    sending = device.last_run.cycles
    assert key.decapsulate_batch(sent.ciphertexts, device=device) == sent.secrets
    return np.array([sending, device.last_run.cycles])


def test_known_answers_and_rejections_of_every_set(name, rng):
    with na.open("emu", overlay_for(name)) as device:
        kem_cases.check_known_answers(device)
        kem_cases.check_rejections(device, rng)
        assert device.last_run.path == "whole"


@pytest.mark.parametrize("overlay", SHIPPED)
def test_rtl_gives_them_too_in_the_emulators_clocks(overlay, key_of, rng):
    require(CLANG, VERILATOR)
    with na.open("rtl", overlay) as device:
        kem_cases.check_known_answers(device)
        kem_cases.check_rejections(device, rng)
        key = key_of(device.overlay.parameter_set)
        assert tuple(clocks_of(device, key, 1)) == LATENCIES[overlay]
    emu, rtl = (na.open(target, overlay, stalls=0.9, seed=3) for target in ("emu", "rtl"))
    assert clocks_of(emu, key, 6).tolist() == clocks_of(rtl, key, 6).tolist()


@pytest.mark.parametrize("overlay", SHIPPED)
def test_keys_that_only_from_bytes_makes_give_the_references_secrets(overlay, rng):
    """They bring the check's sums to their extremes, or make an honest ciphertext wrap modulo q."""
    parameters = set_named(na.Overlay.load(overlay).parameter_set)
    places = np.arange(parameters.n)
    one, ones = 1 * (places == 0), 1 * (places < parameters.n - 1)
    # The g of HPS must sum to zero, but need not end in a zero.
    light = one if parameters.is_hrss else one - one[::-1]
    heavy = ones if parameters.is_hrss else np.sign(places - parameters.n // 2)
    zigzag = ones * (-1) ** places
    verdicts = []
    with na.open("emu", overlay) as device:
        for f, g in ((one, light), (ones, heavy), (-ones, -heavy), (zigzag, zigzag)):
            key = kem_cases.key_with(parameters, f, g)
            good, bad = kem_cases.crafted(key, rng)
            _, m = kem_cases.honest_pair(parameters, rng)
            resonant = kem_cases.ciphertext_of(key, zigzag[np.newaxis], m)
            ciphertexts = [resonant, *good, *bad[::3]]
            expected = key.decapsulate_batch(ciphertexts)
            assert key.decapsulate_batch(ciphertexts, device=device) == expected
            verdicts.append(expected[0] != kem_cases.rejection_secret(key, resonant))
    assert verdicts == [True, True, True, False]


@pytest.mark.parametrize("value", [1, -1])
def test_each_sign_of_m_is_counted(value, rng):
    """An m that does not sum to zero passes every other check only if f does sum to zero."""
    parameters = set_named("ntruhps2048677")
    f, g = (kem_cases.honest_pair(parameters, rng)[1][0] for _ in range(2))
    key = kem_cases.key_with(parameters, f, g)
    r, m = kem_cases.honest_pair(parameters, rng)
    honest = kem_cases.ciphertext_of(key, r, m)
    m[0, np.argmax(m == value)] = 0
    # A multiple of Phi brings the ciphertext's sum back to zero.
    uneven = kem_cases.ciphertext_of(key, r, m, value * pow(parameters.n, -1, parameters.q))
    with na.open("emu", "kem-677") as device:
        good, bad = key.decapsulate_batch([honest, uneven], device=device)
    assert good == key.decapsulate(honest) != kem_cases.rejection_secret(key, honest)
    assert bad == kem_cases.rejection_secret(key, uneven)


def test_an_operation_starts_every_n_and_15_clocks_of_each_pass(name, key_of):
    key, engine = key_of(name), engine_of(overlay_for(name))
    pace = engine.folds * (engine.largest_n + 15)
    with na.open("emu", overlay_for(name)) as device:
        alone, two, ten = (clocks_of(device, key, count) for count in (1, 2, 10))
        assert (ten - two).tolist() == [8 * pace] * 2
        kem.encapsulate_to([key.public_key()] * 10, device=device)
        assert device.last_run.cycles == ten[0]
    for example, clocks in zip(engine.examples(), alone, strict=True):
        assert engine.rate(example).clocks == pace
        assert engine.latency(example) == pytest.approx(clocks, rel=0.01)


def test_no_schedule_deadlocks_or_changes_a_result(name, key_of):
    key = key_of(name)
    with na.open("emu", overlay_for(name), stalls=0.85, seed=5) as device:
        transport = backend_of(device).transport
        transport.added_latency, transport.halve_depths = 1, True
        sent = key.public_key().encapsulate_batch(9, device=device, rng=random.Random(1))
        assert sent == key.public_key().encapsulate_batch(9, rng=random.Random(1))
        assert key.decapsulate_batch(sent.ciphertexts, device=device) == sent.secrets


@pytest.mark.parametrize("stalls", [0, 0.9])
@pytest.mark.parametrize("overlay", SHIPPED)
def test_clocks_follow_no_key_coin_or_verdict(overlay, stalls, rng):
    def clocks(work):
        with na.open("emu", overlay, stalls=stalls, seed=1) as device:
            work(device=device)
            return device.last_run.cycles

    receiving, sending = set(), set()
    for key in kem_cases.known_keys(na.Overlay.load(overlay).parameter_set)[1][:2]:
        good, bad = kem_cases.crafted(key, rng)
        for batch in (good, bad[:4], bad[-4:], [rng.bytes(key.ciphertext_size) for _ in good]):
            receiving.add(clocks(functools.partial(key.decapsulate_batch, list(batch))))
        for source in (
            rng.bytes,
            lambda size: rng.integers(85, size=size, dtype=np.uint8).tobytes(),
        ):
            sending.add(
                clocks(functools.partial(key.public_key().encapsulate_batch, 3, rng=source))
            )
    assert len(receiving) == len(sending) == 1


@pytest.mark.parametrize("place", [None, 0, 699])
def test_only_an_r_of_zeros_is_refused(place, key_of, rng):
    public = key_of("ntruhrss701").public_key()
    trits = np.arange(1400) == place
    coins = [rng.bytes(1400), (3 * rng.integers(85, size=1400) + trits).astype(np.uint8).tobytes()]

    def encapsulate(device):
        left = iter(coins)
        return public.encapsulate_batch(2, device=device, rng=lambda size: next(left))

    with na.open("emu", "kem-701") as device:
        if place is None:
            with pytest.raises(
                na.RandomnessError, match="rng is not random: it gave an r of zeros"
            ):
                encapsulate(device)
        else:
            assert encapsulate(device) == encapsulate(None)


@pytest.mark.parametrize("native", ["on", "off"])
@pytest.mark.parametrize("overlay", SHIPPED)
def test_coins_that_are_drawn_in_place_are_fresh_in_every_call(
    overlay, native, key_of, monkeypatch
):
    key = key_of(na.Overlay.load(overlay).parameter_set)
    with na.open("emu", overlay) as device, monkeypatch.context() as patch:
        if native == "off":
            patch.setenv("NTRU_ACCEL_NATIVE", "off")
        backend_of(device).transport.call_bytes = 1 << 13
        shared = key.public_key().encapsulate_batch(5, device=device)
        apart = kem.encapsulate_to([key.public_key()] * 5, device=device)
    secrets = shared.secrets + apart.secrets
    assert key.decapsulate_batch(shared.ciphertexts + apart.ciphertexts) == secrets
    assert len(set(secrets)) == 10


def test_coins_that_were_left_to_a_swapped_overlay_are_still_drawn(key_of):
    key = key_of("ntruhrss701")
    operands = {"parameters": key._parameters, "h": key.public_key()._h}
    with na.open("numpy") as device, Call(device) as scheduler:
        ciphertexts, secrets = scheduler.run(Encapsulation(count=1, backend_draws=True, **operands))
    assert key.decapsulate(ciphertexts.tobytes()) == secrets.tobytes()


def test_what_it_does_not_hold_is_refused_with_a_remedy(key_of):
    only = "overlay kem-701 only encapsulates and decapsulates with ntruhrss701"
    with na.open("emu", "kem-701") as device:
        backend_of(device).execute = None
        with pytest.raises(na.Unsupported, match=r"makes no keys: give no device.* mac-701 can"):
            kem.PrivateKey.generate("ntruhrss701", device=device)
        with pytest.raises(na.Unsupported, match=f"{only}; overlay kem-677 can run this"):
            key_of("ntruhps2048677").public_key().encapsulate(device=device)
        with pytest.raises(na.Unsupported, match=r'file with .*"ntruhrss1373", folds = 2 can'):
            key_of("ntruhrss1373").decapsulate(bytes(2401), device=device)
    with na.open("emu", "kem-701") as device, pytest.raises(na.Unsupported, match="sparse-16 can"):
        device.convolve([1, 2, 3], na.Sparse([1], []), 8)


def test_the_two_largest_sets_must_fold():
    with pytest.raises(na.InvalidInput, match="ntruhrss1373 needs folds of at least 2"):
        na.Overlay.create(engine="kem", parameter_set="ntruhrss1373")


def test_numpy_derives_a_key_only_where_it_is_allowed(key_of, monkeypatch):
    key = key_of("ntruhrss701")
    sent = key.public_key().encapsulate()
    monkeypatch.setenv("NTRU_ACCEL_NATIVE", "off")
    with na.open("emu", "kem-701") as device:
        with pytest.raises(na.Unsupported, match="allow_variable_time"):
            key.decapsulate(sent.ciphertext, device=device)
        assert key.public_key().encapsulate(device=device) != sent
    with na.open("emu", "kem-701", allow_variable_time=True) as device:
        assert key.decapsulate(sent.ciphertext, device=device) == sent.secret


def test_units_and_pools_share_a_batch(key_of):
    key = key_of("ntruhps2048677")
    twice = na.Overlay.load("kem-677").replace(compute_units=2)
    with na.pool([na.open("emu", twice), na.open("emu", "kem-677")]) as pool:
        sent = key.public_key().encapsulate_batch(7, device=pool)
        assert key.decapsulate_batch(sent.ciphertexts, device=pool) == sent.secrets
        assert pool.last_run.path == "whole"
    assert key.decapsulate_batch(sent.ciphertexts) == sent.secrets
