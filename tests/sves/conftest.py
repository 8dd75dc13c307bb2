import functools
import random

import pytest

import ntru_accel as na
from ntru_accel import sves
from support import KEY_DIALECTS, REQUIRED_GPU


@pytest.fixture(scope="session")
def key_for():
    """One seeded private key for each set and dialect."""

    @functools.cache
    def generate(name, dialect="libntru"):
        return sves.PrivateKey.generate(name, dialect=dialect, rng=random.Random(name))

    return generate


@pytest.fixture(params=KEY_DIALECTS)
def dialect(request):
    return request.param


@pytest.fixture(scope="session", params=["numpy", "cpu", "emu", *REQUIRED_GPU])
def device(request):
    overlay = {"overlay": "sparse-64"} if request.param == "emu" else {}
    with na.open(request.param, **overlay) as opened:
        yield opened
