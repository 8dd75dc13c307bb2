"""Keys from polynomials, against schoolbook arithmetic on lists."""

import random

import numpy as np
import pytest

import ntru_accel as na
from ntru_accel.textbook import PrivateKey, PublicKey

F, G, R, M = (
    [1, -1, 0, -1, 0, 1, 1],
    [1, 1, -1, 0, 0, -1],
    [1, 1, 0, -1, 0, 0, -1],
    [-1, -1, 0, -1, 0, 1],
)
E = [37, 15, 39, 6, 11, 13, 0]


def times(a, b):
    return np.array([sum(int(x) * int(b[k - i]) for i, x in enumerate(a)) for k in range(len(a))])


def test_a_worked_example():
    key = PrivateKey.from_polynomials(F, G, q=41, n=7)
    assert (key.n, key.p, key.q, key.f.tolist()) == (7, 3, 41, F)
    assert key.f_p.tolist() == [2, 1, 0, 0, 0, 2, 2]
    assert key.f_q.tolist() == [23, 30, 6, 38, 22, 10, 36]
    assert key.public_key().h.tolist() == [6, 19, 14, 12, 13, 36, 23]
    assert PublicKey.from_polynomial(key.public_key().h - 41, q=41).encrypt(M, r=R).tolist() == E
    centred = [x - 41 * (x > 20) for x in E]
    assert PrivateKey.from_polynomials(F, q=41).decrypt(centred).tolist() == [*M, 0]


@pytest.mark.parametrize(
    ("n", "p", "q"), [(7, 3, 23), (11, 3, 32), (8, 3, 29), (13, 2, 19), (17, 5, 64), (6, 2, 9)]
)
def test_every_convention_and_its_failures(n, p, q):
    source, wrong, noticed, right = random.Random(n), 0, 0, 0
    for _ in range(200):
        f, g, r = (np.array(source.choices((-1, 0, 1), k=n)) for _ in range(3))
        p_in_h, lowest = source.random() < 0.5, source.choice((0, -((p - 1) // 2)))
        try:
            key = PrivateKey.from_polynomials(f, g, q=q, p=p, p_in_h=p_in_h)
        except na.InvalidInput:
            continue
        one, h = np.eye(1, n)[0], key.public_key().h
        assert (times(f, key.f_p) % p == one).all()
        assert (times(f, key.f_q) % q == one).all()
        assert (times(f, h) % q == g * (p if p_in_h else 1) % q).all()
        m = np.array(source.choices(range(lowest, lowest + p), k=n))
        e = key.public_key().encrypt(m, r=r)
        assert (e == (p * times(times(r, g), key.f_q) + m) % q).all()
        a = p * times(r, g) + times(f, m)
        if -q < 2 * a.min() and 2 * a.max() <= q:
            right += 1
            assert key.decrypt(e).tolist() == [x - p * (2 * x > p) for x in m % p]
        elif ((key.decrypt(e, errors="ignore") - m) % p).any():
            wrong += 1
            try:
                key.decrypt(e)
            except na.DecryptionFailed:
                noticed += 1
    assert min(wrong, right) > 0
    assert noticed >= (0.9 if n > 10 else 0.5) * wrong


def test_batches_random_r_and_devices(rng):
    key, m = PrivateKey.from_polynomials(F, G, q=128, n=7), rng.integers(-1, 2, (5, 7))
    assert (key.decrypt(key.public_key().encrypt(m)) == m).all()
    with na.open("numpy") as device:
        e = key.public_key().encrypt(m, r=R, device=device)
        assert (key.decrypt(e, device=device) == m).all()
        assert device.last_run.products == 5
        with pytest.raises(na.Unsupported, match="power of two"):
            PrivateKey.from_polynomials(F, q=41).decrypt(E, device=device)


@pytest.mark.parametrize("name", ["NTRU167", "NTRU1171"])
def test_a_generated_key_shows_the_same(name, rng):
    key = PrivateKey.generate(name, rng=rng)
    again = PrivateKey.from_polynomials(key.f, q=key.q)
    assert (key.f_p == again.f_p).all()
    assert (key.f_q == again.f_q).all()
    m, h = rng.integers(-1, 2, key.n), key.public_key().h
    assert (key.public_key().encrypt(m, r=[0, -1]) == (m - np.roll(h, 1)) % key.q).all()


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (lambda: PrivateKey.from_polynomials([1, 1, 1, 0, 0], q=41), "no inverse modulo p = 3"),
        (lambda: PrivateKey.from_polynomials([1, 1, 0], q=32), "modulo q = 32.*none modulo 2"),
        (lambda: PrivateKey.from_polynomials(F, G, q=41), "f has 7 and g has 6.*give n"),
        (lambda: PrivateKey.from_polynomials(F, q=41, n=5), "f has 7 coefficients, but N is 5"),
        (lambda: PrivateKey.from_polynomials(F, q=40), "prime or a power of one"),
        (lambda: PrivateKey.from_polynomials(F, q=32, p=2), "no common factor"),
        (lambda: PrivateKey.from_polynomials([1.5], q=41), "integers"),
        (lambda: PrivateKey.from_polynomials(F, q=41).public_key(), "without g"),
        (lambda: PublicKey.from_polynomial(E, q=41).encrypt([-1, 2], r=R), "from -1 to 1, or all"),
    ],
)
def test_bad_input(call, complaint):
    with pytest.raises(na.InvalidInput, match=complaint):
        call()
