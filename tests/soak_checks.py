"""Random work for the soak. Each result is checked against the NumPy model, which made none."""

import time
from collections import Counter

import numpy as np

import ntru_accel as na
from ntru_accel import kem, sves
from support import random_dense, random_multiplier

MODEL = na.open("numpy")


class SoakFailure(Exception):
    pass


def require(condition, fault):
    if not condition:
        raise SoakFailure(fault)


def log_uniform(rng, low, high):
    return int(np.exp(rng.uniform(np.log(low), np.log(high + 1))))


def random_operands(overlay, rng, most):
    """Mostly small rings, where the hazards are; one batch in 30 may be as large as EES1171EP1."""
    n = log_uniform(rng, 2, 1171 if rng.integers(30) == 0 else 100)
    n = overlay.n if overlay.engine == "rotor" else min(n, overlay.max_n)
    q = 1 << int(rng.integers(2, overlay.coefficient_bits + 1))
    count = min(most, log_uniform(rng, 1, 1000))

    def batch():
        return count if rng.integers(3) else None

    kind = rng.integers(2 if overlay.engine == "rotor" else 3)  # It takes no product form.
    if kind == 0 and overlay.engine == "mac":
        r = random_dense(rng, n, batch(), q)
    elif kind == 0:
        r = (random_dense(rng, n, batch(), 3) - 1) * (rng.random(n) < 20 / n)
    else:
        weights = rng.integers(0, min(n, 12) + 1, 1 if kind == 1 else 3)
        r = random_multiplier(rng, n, weights.tolist(), batch())
    add = random_dense(rng, n, batch(), q) if rng.integers(2) else None
    return random_dense(rng, n, batch(), q), r, q, add


def check_products(device, rng, count):
    """Like the other checks, return how many operations of each kind were made."""
    done = 0
    while done < count:
        h, r, q, add = random_operands(device.overlay, rng, count - done)
        results = device.convolve(h, r, q, add)
        is_right = np.array_equal(results, MODEL.convolve(h, r, q, add))
        require(is_right, f"{device} differs from the model at N = {h.shape[-1]}, q = {q}")
        done += len(np.atleast_2d(results))
    return Counter(products=done)


def damaged(ciphertexts, rng):
    """Flip a bit in one of every 50, and return where."""
    places = rng.choice(len(ciphertexts), -(-len(ciphertexts) // 50), replace=False).tolist()
    for place in places:
        data = bytearray(ciphertexts[place])
        data[rng.integers(len(data))] ^= 1 << int(rng.integers(8))
        ciphertexts[place] = bytes(data)
    return places


def check_sves(device, rng, count, sets=sves.PARAMETER_SETS, blow=None):
    """Half are encryptions. A `Blow` falls in the middle of those, or of the decryptions."""
    key = sves.PrivateKey.generate(rng.choice(sets), dialect=rng.choice(sves.DIALECTS), rng=rng)
    size, pairs = key.max_message_size, -(-count // 2)
    text, lengths = rng.bytes(pairs * size), rng.integers(size + 1, size=pairs).tolist()
    messages = [text[row * size : row * size + length] for row, length in enumerate(lengths)]
    struck = rng.integers(2) if blow else None

    def results(step, method, batch, **options):
        stream = method(batch, device=device, **options)
        return list(blow.during(stream, pairs) if step == struck else stream)

    sealed = results(0, key.public_key().encrypt_stream, messages)
    opened = key.decrypt_batch(sealed, device=MODEL, errors="none")
    require(opened == messages, f"{device} encrypts wrongly for {key}")
    require(len(set(sealed)) == pairs, f"{device} repeats a ciphertext for {key}")

    places = damaged(sealed, rng)
    verdicts = key.decrypt_batch([sealed[place] for place in places], device=MODEL, errors="none")
    for place, verdict in zip(places, verdicts, strict=True):
        messages[place] = verdict
    opened = results(1, key.decrypt_stream, sealed, errors="none")
    require(opened == messages, f"{device} decrypts wrongly for {key}")
    return Counter(sves=2 * pairs)


def check_kem(device, rng, count, sets=kem.PARAMETER_SETS):
    """Half are encapsulations."""
    key, pairs = kem.PrivateKey.generate(rng.choice(sets), rng=rng), -(-count // 2)
    ciphertexts, secrets = key.public_key().encapsulate_batch(pairs, device=device)
    is_right = secrets == key.decapsulate_batch(ciphertexts, device=MODEL)
    require(is_right, f"{device} encapsulates wrongly for {key}")
    require(len(set(secrets)) == pairs, f"{device} loses or repeats a secret for {key}")

    for place in damaged(ciphertexts, rng):
        secrets[place] = key.decapsulate(ciphertexts[place], device=MODEL)
    is_right = secrets == key.decapsulate_batch(ciphertexts, device=device)
    require(is_right, f"{device} decapsulates wrongly for {key}")
    return Counter(kem=2 * pairs)


class Blow:
    """Calls `strike` a third of the way through a stream, and times the waits that follow."""

    def __init__(self, strike, most_seconds):
        self.strike, self.most_seconds = strike, most_seconds
        self.longest_wait = 0.0

    def during(self, stream, length):
        last = None
        for position, item in enumerate(stream):
            if last is not None:
                self.longest_wait = max(self.longest_wait, time.monotonic() - last)
            if position == length // 3:
                self.strike()
            if position >= length // 3:
                last = time.monotonic()
            yield item
        require(self.longest_wait < self.most_seconds, f"no result for {self.longest_wait:.0f} s")
