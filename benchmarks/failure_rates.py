"""How often textbook NTRU fails to decrypt, and whether `decrypt` always notices."""

from collections import Counter

import numpy as np
from tables import table

import ntru_accel as na
from ntru_accel import textbook

KEYS = 100
BLOCKS = 1000


def outcomes(name, form):
    """Uniform ternary messages: the blocks that are wrong, and how `decrypt` judged them."""
    rng, counts = np.random.default_rng(1), Counter()
    for _ in range(KEYS):
        key = textbook.PrivateKey.generate(name, form=form, rng=rng)
        m = rng.integers(-1, 2, (BLOCKS, key.n), np.int8)
        e = key.public_key().encrypt(m, rng=rng)
        raw = key.decrypt(e, errors="ignore")
        wrong, reported = (raw != m).any(axis=1), np.zeros(BLOCKS, bool)
        try:
            key.decrypt(e)
        except na.DecryptionFailed as error:
            reported[error.positions] = True
        counts["wrong"] += wrong.sum()
        counts["missed"] += (wrong & ~reported).sum()
        counts["false alarms"] += (reported & ~wrong).sum()
        counts["wrong, with the right sum"] += (wrong & ((raw - m).sum(axis=1) % key.q == 0)).sum()
    return counts


def main():
    trials, totals = KEYS * BLOCKS, Counter()
    title = f"Failures in {trials:,} blocks: {KEYS} keys, {BLOCKS:,} blocks each"
    forms = (f"`{form}`" for form in textbook.KEY_FORMS)
    with table("Set", *forms, title=title, figure="Decryption failures") as row:
        for name in textbook.PARAMETER_SETS:
            cells = []
            for form in textbook.KEY_FORMS:
                totals.update(counts := outcomes(name, form))
                wrong = counts["wrong"]
                cells.append(f"{wrong:,} ({100 * wrong / trials:g}%)" if wrong else "0")
            row(f"`{name}`", *cells)
        assert not totals["missed"] + totals["false alarms"], totals
    print("\nIn all:", "; ".join(f"{kind}: {count:,}" for kind, count in totals.items()))


if __name__ == "__main__":
    main()
