"""The table of decryption failures in docs/textbook.md."""

import numpy as np

from ntru_accel import textbook

KEYS = 100
BLOCKS = 1000


def failures(name, form):
    """The blocks with any wrong coefficient, among uniform ternary messages."""
    rng = np.random.default_rng(1)
    wrong = 0
    for _ in range(KEYS):
        key = textbook.PrivateKey.generate(name, form=form, rng=rng)
        m = rng.integers(-1, 2, (BLOCKS, key.n), np.int8)
        wrong += np.any(key.decrypt(key.public_key().encrypt(m, rng=rng)) != m, axis=1).sum()
    return wrong


def main():
    trials = KEYS * BLOCKS
    print(f"Failures in {trials:,} blocks: {KEYS} keys, {BLOCKS:,} blocks each\n")
    print("| Set |", " | ".join(f"`{form}`" for form in textbook.KEY_FORMS), "|\n|---|--:|--:|")
    for name in textbook.PARAMETER_SETS:
        counts = [failures(name, form) for form in textbook.KEY_FORMS]
        cells = [f"{count:,} ({100 * count / trials:g}%)" if count else "0" for count in counts]
        print(f"| `{name}` |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
