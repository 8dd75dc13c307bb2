"""The soak passes sound devices, and catches each kind of fault that it is there to find."""

import itertools
import time

import numpy as np
import pytest

import ntru_accel as na
from ntru_accel._runtime import Scheduler
from ntru_accel._targets.driver import OverlayBackend
from soak_checks import Blow, SoakFailure, check_kem, check_products, check_sves

SMALL_KEM = ["ntruhps2048509"]


@pytest.fixture
def pool():
    with na.pool([na.open("cpu"), na.open("cpu")]) as pool:
        yield pool


def test_sound_devices_pass_and_are_counted(pool, rng):
    assert check_products(na.open("emu", overlap=True), rng, 50) == {"products": 50}
    assert check_sves(pool, rng, 20) + check_kem(pool, rng, 8, SMALL_KEM) == {"sves": 20, "kem": 8}


def test_one_wrong_coefficient_is_caught(rng, monkeypatch):
    def flawed(backend, product, cost, sound=OverlayBackend.execute):
        (results,) = sound(backend, product, cost)
        results[-1, -1] ^= np.uint16(1)
        return (results,)

    monkeypatch.setattr(OverlayBackend, "execute", flawed)
    with pytest.raises(SoakFailure, match="differs from the model"):
        check_products(na.open("emu"), rng, 50)


FAULTS = {
    "lost": lambda shares: shares[:-1],
    "doubled": lambda shares: [shares[0]] * len(shares),
    "reordered": lambda shares: shares[::-1],
}
CASES = list(itertools.product(["sves", "kem"], [0, 1], FAULTS))
CASES.remove(("kem", 0, "reordered"))  # Encapsulations have no order.


@pytest.mark.parametrize(("scheme", "call", "fault"), CASES)
def test_a_misplaced_share_is_caught(pool, rng, monkeypatch, scheme, call, fault):
    calls = iter(range(2))

    def flawed(*arguments, sound=Scheduler._windowed, **options):
        shares = list(sound(*arguments, **options))
        return iter(FAULTS[fault](shares) if next(calls) == call else shares)

    monkeypatch.setattr(Scheduler, "_windowed", flawed)
    with pytest.raises(SoakFailure):
        check_sves(pool, rng, 20) if scheme == "sves" else check_kem(pool, rng, 8, SMALL_KEM)


def test_a_long_wait_after_a_blow_is_caught():
    blow = Blow(lambda: None, most_seconds=0.05)
    with pytest.raises(SoakFailure, match="no result for"):
        list(blow.during(map(time.sleep, [0, 0, 0.1]), 3))
