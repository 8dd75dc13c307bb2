"""Each check of decapsulation, with a ciphertext that fails it and no other."""

import numpy as np
import pytest

import ntru_accel as na
from kem_cases import check_each_check_alone, honest_pair, rejection_secret
from ntru_accel._operations.kem.operations import steps_for
from ntru_accel._runtime import backend_of
from support import REQUIRED_GPU


@pytest.fixture(params=["numpy", "cpu", *REQUIRED_GPU])
def device(request):
    return na.open(request.param)


def test_each_check_alone(name, key_of, device, rng):
    check_each_check_alone(key_of(name), device, rng)


def test_both_counts_of_m_are_checked(key_of, device, rng):
    """No ciphertext isolates these, since its coefficients sum to zero."""
    key = key_of("ntruhps2048509")
    r, m = honest_pair(key._parameters, rng)
    rows = np.repeat(m, 4, axis=0)
    rows[1, m.argmax()], rows[2, m.argmin()], rows[3, m.argmax()] = 0, 0, -1
    ciphertexts = np.zeros((4, key.ciphertext_size), np.uint8)
    secrets = steps_for(key._parameters, backend_of(device).host).choose_secrets(
        np.repeat(r, 4, axis=0).astype(np.uint16),
        (rows % 3).astype(np.uint16),
        ciphertexts,
        key._secret.s,
    )
    rejected = rejection_secret(key, bytes(key.ciphertext_size))
    assert [row.tobytes() == rejected for row in secrets] == [False, True, True, True]


def test_any_bytes_of_the_right_length_give_a_secret(name, key_of, device, rng):
    key = key_of(name)
    ciphertexts = [rng.bytes(key.ciphertext_size) for _ in range(19)]
    expected = [rejection_secret(key, each) for each in ciphertexts]
    assert key.decapsulate_batch(ciphertexts, device=device) == expected
