"""Each check of decapsulation, with a ciphertext that fails it and no other."""

import hashlib

import numpy as np
import pytest

import ntru_accel as na
from ntru_accel._operations.kem import model
from ntru_accel._operations.kem.operations import steps_for
from ntru_accel._runtime import backend_of


@pytest.fixture(params=["numpy", "cpu"])
def device(request):
    return na.open(request.param)


def rejection_secret(key, ciphertext):
    return hashlib.sha3_256(key.to_bytes()[-32:] + ciphertext).digest()


def honest_pair(parameters, rng):
    r, m = np.zeros((2, 1, parameters.n), np.int32)
    r[0, :-1] = rng.integers(-1, 2, parameters.n - 1)
    half = parameters.weight // 2 or 200
    places = rng.permutation(parameters.n - 1)
    m[0, places[:half]], m[0, places[half : 2 * half]] = 1, -1
    return r, m


def ciphertext_of(key, r, m):
    parameters = key._parameters
    lifted = model.lift(parameters, m)
    c = na.open("numpy").convolve(key.public_key()._h, r, parameters.q, lifted)
    return model.Steps(parameters).packq(c).tobytes()


def test_each_check_alone(name, key_of, device, rng):
    key = key_of(name)
    parameters = key._parameters
    r, m = honest_pair(parameters, rng)
    good, bad = ciphertext_of(key, r, m), []
    for place in (0, parameters.n // 2, parameters.n - 2):
        for value in (2, -2):
            wide = r.copy()
            wide[0, place] = value
            bad.append(ciphertext_of(key, wide, m))
    if not parameters.is_hrss:
        lighter, heavier = m.copy(), m.copy()
        lighter[0, [m.argmax(), m.argmin()]] = 0
        heavier[0, np.flatnonzero(m == 0)[:2]] = 1, -1
        bad += [ciphertext_of(key, r, lighter), ciphertext_of(key, r, heavier)]
    if parameters.n in (509, 677, 701):
        bad += [good[:-1] + bytes([good[-1] | 1 << bit]) for bit in range(4, 8)]

    shared = hashlib.sha3_256(model.pack3(r).tobytes() + model.pack3(m).tobytes())
    expected = [shared.digest(), *(rejection_secret(key, each) for each in bad)]
    assert key.decapsulate_batch([good, *bad], device=device) == expected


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
