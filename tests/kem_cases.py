"""What a device must answer for the KEM: NIST's records, and ciphertexts made to fail one check."""

import functools
import hashlib
import json
from pathlib import Path

import numpy as np

import ntru_accel as na
from nist_kat import FIELDS, CtrDrbg, file_digest, record_from, seeds
from ntru_accel import kem
from ntru_accel._operations import inverse
from ntru_accel._operations.kem import model
from ntru_accel._operations.kem.operations import Decapsulation
from ntru_accel._runtime import Call

DIGESTS = json.loads((Path(__file__).parent / "kem" / "digests.json").read_text())


@functools.cache
def known_keys(name):
    """The seed, the private key and the encapsulation's coins of each of the 100 records."""
    found = []
    for seed in seeds(100):
        rng = CtrDrbg(seed)
        key = kem.PrivateKey.generate(name, rng=rng)
        found.append((seed, key, rng(key._parameters.coins_size)))
    return list(zip(*found, strict=True))


def decapsulation(keys, ciphertexts):
    """With a key for each row, or one for all."""
    parts = [{"h": key.public_key()._h, **vars(key._secret)} for key in keys]
    return Decapsulation(
        count=len(ciphertexts),
        parameters=keys[0]._parameters,
        ciphertexts=np.array([np.frombuffer(each, np.uint8) for each in ciphertexts]),
        **{name: np.squeeze([part[name] for part in parts]) for name in parts[0]},
    )


def check_known_answers(device):
    """The overlay makes no keys, so the host does. Each operation takes one call for all 100."""
    name = device.overlay.parameter_set
    drawn_seeds, keys, coins = known_keys(name)
    publics, left = [key.public_key().to_bytes() for key in keys], iter(coins)
    sent = kem.encapsulate_to(publics, device=device, rng=lambda size: next(left))
    columns = drawn_seeds, publics, [key.to_bytes() for key in keys], *sent
    records = [dict(zip(FIELDS, row, strict=True)) for row in zip(*columns, strict=True)]
    assert file_digest(name, records) == DIGESTS[name]["100 records"]
    with Call(device) as scheduler:
        (secrets,) = scheduler.run(decapsulation(keys, sent.ciphertexts))
    assert secrets.tobytes() == b"".join(sent.secrets)


def check_damaged_record(name, device):
    record = record_from(name, seeds(1)[0], None)
    good, size = record["ct"], len(record["ct"])
    damaged = [
        bytes([good[0] ^ 1]) + good[1:],
        good[:-1] + bytes([good[-1] ^ 0x80]),
        bytes(size),
        b"\xff" * size,
    ]
    key = kem.PrivateKey.from_bytes(record["sk"], name)
    secrets = key.decapsulate_batch([*damaged, good] * 4, device=device)
    assert secrets == [*secrets[:4], record["ss"]] * 4
    pairs = b"".join(
        ciphertext + secret for ciphertext, secret in zip(damaged, secrets[:4], strict=True)
    )
    assert hashlib.sha256(pairs).hexdigest() == DIGESTS[name]["damaged"]


def rejection_secret(key, ciphertext):
    return hashlib.sha3_256(key.to_bytes()[-32:] + ciphertext).digest()


def inverse_of(a, q):
    """Modulo q and Phi."""
    return inverse.invert(((a + (a.sum() + 1) % 2) % q).astype(np.uint16), q).astype(np.int64)


def key_with(parameters, f, g):
    """`from_bytes` takes any ternary f and g, also those that no key generation would draw."""
    n, q, steps = parameters.n, parameters.q, model.Steps(parameters)
    fp = model.modulo_phi(inverse.invert_mod_prime(f + (1 - f.sum()) * n, 3)[np.newaxis])
    over_g = inverse_of(3 * (np.roll(g, 1) - g if parameters.is_hrss else g), q)
    hq = model.modulo_phi(na.open("numpy").convolve(over_g, f[np.newaxis], q))
    parts = model.pack3(f[np.newaxis]), model.pack3(fp), steps.packq(hq)
    return kem.PrivateKey.from_bytes(np.hstack(parts).tobytes() + bytes(range(32)))


def honest_pair(parameters, rng):
    r, m = np.zeros((2, 1, parameters.n), np.int32)
    r[0, :-1] = rng.integers(-1, 2, parameters.n - 1)
    half = parameters.weight // 2 or 200
    places = rng.permutation(parameters.n - 1)
    m[0, places[:half]], m[0, places[half : 2 * half]] = 1, -1
    return r, m


def ciphertext_of(key, r, m, error=0):
    parameters = key._parameters
    lifted = model.lift(parameters, m) + error
    c = na.open("numpy").convolve(key.public_key()._h, r, parameters.q, lifted)
    return model.Steps(parameters).packq(c).tobytes()


def crafted(key, rng):
    """Return good ciphertexts with their secrets, and bad ones that each fail one check alone."""
    parameters = key._parameters
    n, q = parameters.n, parameters.q
    r, m = honest_pair(parameters, rng)
    stored = (np.arange(n) < n - 1)[np.newaxis]
    good = {
        ciphertext_of(key, each, m): hashlib.sha3_256(model.pack3(np.vstack([each, m]))).digest()
        for each in (r, 1 * stored, -1 * stored, 0 * r)
    }

    bad = []
    for place in (0, n // 2, n - 2):
        for value in (2, -2, 4, 5, q // 2 + 1):  # The last three look ternary modulo 4.
            bad.append(ciphertext_of(key, np.where(np.arange(n) == place, value, r), m))
    # These leave m, and r modulo 4, as they were. Over f, they change two coefficients of f c.
    over_f = inverse_of(key._secret.f.astype(np.int64), q)
    for place in (0, 1, n - 2):
        for factor in (np.eye(1, n, dtype=int)[0], over_f):
            bad.append(
                ciphertext_of(key, r, m, 12 * (np.roll(factor, place) - np.roll(factor, -1)))
            )
    if not parameters.is_hrss:
        lighter, heavier = m.copy(), m.copy()
        lighter[0, [m.argmax(), m.argmin()]] = 0
        heavier[0, np.flatnonzero(m == 0)[:2]] = 1, -1
        bad += [ciphertext_of(key, r, lighter), ciphertext_of(key, r, heavier)]
    honest = ciphertext_of(key, r, m)
    spare_bits = -parameters.bits * (n - 1) % 8
    bad += [honest[:-1] + bytes([honest[-1] | 0x80 >> bit]) for bit in range(spare_bits)]
    return good, bad


def check_each_check_alone(key, device, rng):
    """Good ciphertexts stand among the bad, so that no verdict can spill over unseen."""
    good, bad = crafted(key, rng)
    expected = good | {each: rejection_secret(key, each) for each in bad}
    order = [*good] * 3 + bad
    order = [order[index] for index in rng.permutation(len(order))]
    assert key.decapsulate_batch(order, device=device) == [expected[each] for each in order]


def check_rejections(device, rng):
    name = device.overlay.parameter_set
    check_damaged_record(name, device)
    check_each_check_alone(known_keys(name)[1][0], device, rng)
