import functools

import pytest

from nist_kat import CtrDrbg, seeds
from ntru_accel import kem


@pytest.fixture(params=kem.PARAMETER_SETS)
def name(request):
    return request.param


@pytest.fixture(scope="session")
def key_of():
    """The private key of a set's first known-answer record."""
    return functools.cache(lambda name: kem.PrivateKey.generate(name, rng=CtrDrbg(seeds(1)[0])))
