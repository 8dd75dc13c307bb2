import itertools

import numpy as np
import pytest

from ntru_accel._operations.inverse import invert, invert_mod_prime


def circulant(f):
    return np.array([np.roll(f, i) for i in range(len(f))], np.int64)


@pytest.mark.parametrize(("n", "modulus"), [*((n, 3) for n in range(1, 7)), (3, 8), (4, 4), (3, 7)])
def test_equals_a_search_of_the_whole_ring(n, modulus):
    ring = np.array(list(itertools.product(range(modulus), repeat=n)), np.uint16)
    for f in ring:
        inverses = ring[(ring @ circulant(f) % modulus == np.eye(1, n)).all(axis=1)]
        found = invert_mod_prime(f, modulus) if modulus % 2 else invert(f, modulus)
        assert ([] if found is None else [found.tolist()]) == inverses.tolist()


def test_signed_coefficients_of_any_size(rng):
    f = rng.integers(-1000, 1000, 1171)
    f[0] += 1 - f.sum()
    np.testing.assert_array_equal(invert_mod_prime(f, 3) @ circulant(f) % 3, np.eye(1, 1171)[0])
