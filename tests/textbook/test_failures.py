"""`decrypt` reports exactly the blocks that the truth shows to be wrong."""

import pickle

import numpy as np
import pytest

import ntru_accel as na
from ntru_accel import textbook
from ntru_accel.textbook import _failures


def reported(key, e, **options):
    try:
        key.decrypt(e, **options)
    except na.DecryptionFailed as error:
        return error.positions
    return []


def wrong(key, e, m):
    return np.flatnonzero((key.decrypt(e, errors="ignore") != m).any(axis=1)).tolist()


@pytest.mark.parametrize("form", textbook.KEY_FORMS)
@pytest.mark.parametrize("name", textbook.PARAMETER_SETS)
def test_no_miss_and_no_false_alarm(name, form, rng):
    key = textbook.PrivateKey.generate(name, form=form, rng=rng)
    # A message that mirrors f makes one coefficient of f*m as large as it can be.
    hardest = np.roll(np.sign(key.f)[::-1], 1)
    constant = np.repeat([[-1], [0], [1]], key.n, axis=1)
    m = np.vstack([rng.integers(-1, 2, (1000, key.n)), hardest, -hardest, constant])
    e = key.public_key().encrypt(m, rng=rng)
    assert reported(key, e) == wrong(key, e, m)


def test_failures_that_keep_the_sum_are_caught(rng):
    key = textbook.PrivateKey.generate("NTRU251", form="1+3F", rng=rng)
    m = rng.integers(-1, 2, (300, key.n))
    e = key.public_key().encrypt(m, rng=rng)
    raw = key.decrypt(e, errors="ignore")
    hidden = (raw != m).any(axis=1) & (raw.sum(axis=1) == m.sum(axis=1))
    assert hidden.sum() > 10
    assert reported(key, e[hidden]) == list(range(hidden.sum()))


def test_a_message_that_is_off_by_a_constant_is_caught(rng):
    """The probes cancel a constant, so only the sums can tell."""
    public = textbook.PrivateKey.generate("NTRU251", rng=rng).public_key()
    m = np.zeros((1, 251), np.int8)
    e, probes = public.encrypt(m, rng=rng), _failures.probes_of(public.h, 128)
    assert [_failures.failed(probes, 128, e, m + c)[0] for c in (-1, 0, 1)] == [True, False, True]


def test_where_r_cannot_be_recovered_the_sums_still_tell():
    probes = _failures.probes_of(np.array([1, 1, 1, 0, 1, 0, 28], np.uint16), 32)
    e, m = np.zeros((2, 7), int), np.array([[0] * 7, [1] + [0] * 6])
    assert (len(probes), _failures.failed(probes, 32, e, m).tolist()) == (0, [False, True])


@pytest.mark.parametrize("name", ["NTRU401", "NTRU1171-product"])
def test_noise_and_blocks_for_another_key_fail(name, rng):
    key, other = (textbook.PrivateKey.generate(name, rng=rng) for _ in range(2))
    e = other.public_key().encrypt(rng.integers(-1, 2, (50, key.n)), rng=rng)
    assert reported(key, np.vstack([e, rng.integers(0, key.q, e.shape)])) == list(range(100))


@pytest.mark.parametrize("weights", [(0, 0), (1, 0), (3, 90)])
def test_a_block_made_with_any_small_r_decrypts(weights, rng):
    key = textbook.PrivateKey.generate("NTRU401", rng=rng)
    m, r = rng.integers(-1, 2, 401), na.Sparse(*(rng.integers(0, 401, w) for w in weights))
    e = na.open("numpy").convolve(key.public_key().h, r, key.q, m)
    for dtype in (np.int16, np.uint16, np.uint64):
        np.testing.assert_array_equal(key.decrypt(e.astype(dtype)), m)


def test_the_error_holds_the_good_blocks_and_shows_none(rng):
    key = textbook.PrivateKey.generate("NTRU401", rng=rng)
    m = rng.integers(-1, 2, (3, key.n))
    e = key.public_key().encrypt(m, rng=rng)
    e[1] = rng.integers(0, key.q, key.n)
    with na.open("emu") as device:
        with pytest.raises(na.DecryptionFailed, match="1 of 3 blocks, the first at") as caught:
            key.decrypt(e, device=device)
        assert device.last_run.products == 6  # The check adds nothing to the papers' clocks.
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.positions, error.messages[1]) == ([1], None)
    np.testing.assert_array_equal(error.messages[::2], m[::2])
    assert "[" not in repr(error)
    assert reported(key, e[1]) == [0]
