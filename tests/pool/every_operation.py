"""Checks a Dask pool against one device. As a script, it takes a scheduler's address."""

import sys

import numpy as np
import pytest
from distributed import Client

import ntru_accel as na
from ntru_accel import kem, sves, textbook


def seeded():
    return np.random.default_rng(3)


def with_bad_key(privates):
    """A matrix of their public keys, with gaps between its rows, and zeros in the second."""
    rows = np.array([list(private.public_key().to_bytes()) for private in privates], np.uint8)
    rows[1] = 0
    return np.repeat(rows, 2, axis=0)[::2]


def every_result(device):
    h = seeded().integers(0, 2048, (9, 2, 31), np.uint16)[:, 0]  # With gaps between its rows.
    r = na.Sparse([1, 5], np.array([[row] for row in range(9)]))
    for multiplier in (r, na.ProductForm(r, r, r), h % 2):
        yield device.convolve(h, multiplier, np.int64(2048), h[0]).tolist()
    yield device.convolve(h[:0], na.Sparse([], []), 2048).shape
    yield device.supports(np.int32(31), 2048, r), device.supports(60_000)

    key, messages = sves.PrivateKey.generate("EES401EP2", rng=seeded()), [b"", b"a", b"bc"]
    sealed = key.public_key().encrypt_batch(messages, device=device, rng=seeded())
    yield sealed, key.decrypt_batch([*sealed, b"short"], device=device, errors="none")
    yield key.decrypt_batch(key.public_key().encrypt_batch(messages, device=device))

    source = seeded()
    keys = with_bad_key(sves.PrivateKey.generate("EES443EP1", rng=source) for _ in range(3))
    options = {"device": device, "rng": source, "errors": "none", "output": "array"}
    sent = sves.encrypt_to(keys, keys[:, 9:20], **options)
    yield sent.data.tolist(), sent.valid.tolist()
    sealed = key.public_key().encrypt_batch(keys[:, :9], device=device, output="array")
    yield key.decrypt_batch(sealed[::-1], device=device, output="array").data.tolist()

    name = next(name for name in textbook.PARAMETER_SETS if "503" in name)
    pair = textbook.PrivateKey.generate(name, rng=seeded())
    e = pair.public_key().encrypt(np.eye(2, 503, dtype=int), device=device, rng=seeded())
    yield e.tolist(), pair.decrypt(e, device=device).tolist()

    if device.overlay is None:
        (key,) = kem.PrivateKey.generate_batch("ntruhps2048509", 1, device=device, rng=seeded())
        sent = key.public_key().encapsulate_batch(3, device=device, rng=seeded())
        yield key.to_bytes(), sent, key.decapsulate_batch(sent.ciphertexts, device=device)
        clients = kem.PrivateKey.generate_batch("ntruhps2048509", 3, rng=source)
        sent = kem.encapsulate_to(with_bad_key(clients), **options)
        yield sent.ciphertexts.tolist(), sent.secrets[sent.valid].tolist()
        ciphertexts, secrets = kem.encapsulate_to([key.public_key()] * 2, device=device)
        opened = key.decapsulate_batch(ciphertexts, device=device, output="array")
        assert list(map(bytes, opened)) == secrets


def check(client):
    for target, overlay, options in (
        ("cpu", None, {"threads": np.int8(1)}),
        ("emu", "sves-64", {}),
    ):
        with (
            na.dask_pool(client, target, overlay, allow_unencrypted=True, **options) as pool,
            na.open(target, overlay) as alone,
        ):
            assert list(every_result(pool)) == list(every_result(alone))
            if overlay is not None:
                with pytest.raises(na.Unsupported, match="overlay sves-64 takes N up to"):
                    pool.convolve(np.ones(60_000, int), na.Sparse([1], []), 2048)
    with pytest.raises(na.InvalidInput, match="threads must be"):
        na.dask_pool(client, "cpu", allow_unencrypted=True, threads=np.zeros(2))


if __name__ == "__main__":
    assert np.__version__.startswith("1.")
    with Client(sys.argv[1]) as caller:
        check(caller)
