"""The library's filter, whole and folded, against NumPy's correlation."""

from pathlib import Path

import numpy as np
import pytest

from lowering.harness import KERNELS, LIMBS, Twins, compile_native, run
from ntru_accel._tools.programs import CLANG
from support import require

BENCHES = Path(__file__).with_name("kernels")
MODULI = {"TritByDense<13>": (3, 8192), "Modulo3": (3, 3), "Modulo4": (4, 4)}  # Held, line.


def bench(lane, size, n, folds):
    shape = f"Folding<LaneGroup<{lane}, {size}>, {n}, {folds}>"
    start = f'#include "lib/folding.hpp"\nnamespace ntru {{ using Shape = {shape}; }}\n'
    return start + "".join((BENCHES / name).read_text() for name in ("sink.hpp", "filter.hpp"))


def operands(rng, lane, n):
    """Random products, and then those of the greatest values and of zeros."""
    return [
        np.vstack([rng.integers(modulus, size=(5, n)), np.full(n, modulus - 1), np.zeros(n, int)])
        for modulus in MODULI[lane]
    ]


def check(library, lane, held, line, stalls=0.0):
    commands = np.zeros((held.size, LIMBS), np.uint64)
    commands[:, 0], commands[:, 1] = held.ravel(), line.ravel()
    results, clocks, error = run(library, commands, held.size, stalls=stalls)
    assert error == ""

    values, n = (held + 1) % 3 - 1 if MODULI[lane][0] == 3 else held, held.shape[1]
    expected = [np.correlate(np.tile(x, 2)[:-1], h) for h, x in zip(values, line, strict=True)]
    np.testing.assert_array_equal(results[:, 0], np.ravel(expected) % MODULI[lane][1])
    assert np.flatnonzero(results[:, 1]).tolist() == list(range(n - 1, held.size, n))
    return clocks


@pytest.mark.parametrize(
    ("lane", "size", "n", "folds", "passes"),
    [
        ("TritByDense<13>", 16, 49, 1, 1),  # The last group holds one value.
        ("TritByDense<13>", 4, 29, 3, 3),
        ("Modulo3", 8, 32, 1, 1),
        ("Modulo4", 16, 101, 5, 4),
    ],
)
def test_a_pass_takes_n_and_a_group_less_one_whatever_the_values(
    tmp_path, rng, lane, size, n, folds, passes
):
    source = (KERNELS / "boundary.hpp").read_text() + bench(lane, size, n, folds)
    library, (held, line) = compile_native(tmp_path, source), operands(rng, lane, n)
    for stalls in (0.0, 0.1, 0.8):
        clocks = check(library, lane, held, line, stalls)
        assert clocks == check(library, lane, 0 * held, 0 * line, stalls)
    one_more = check(library, lane, held, line) - check(library, lane, held[1:], line[1:])
    assert one_more == passes * (n + size - 1)


def test_rtl_has_the_native_results_and_clocks(tmp_path, rng):
    require(CLANG)
    lane = "TritByDense<13>"
    twins, (held, line) = Twins(tmp_path, bench(lane, 4, 23, 2)), operands(rng, lane, 23)
    for stalls in (0.0, 0.5):
        native = check(twins.native, lane, held, line, stalls)
        assert check(twins.rtl, lane, held, line, stalls) == native
