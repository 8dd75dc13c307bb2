"""The kernels' own source, run on this processor behind the real driver."""

import hashlib
import sys
import types

import numpy as np
import pytest

import gpu_stand_in
import ntru_accel as na
from forgeries import FAULTS, MESSAGE, forge
from ntru_accel import kem, sves
from ntru_accel._operations.product import Centre, Product
from ntru_accel._targets.cuda import pipeline
from support import multiply, random_dense, random_multiplier

MODEL = na.open("numpy")


@pytest.fixture
def gpu(machine, monkeypatch):
    machine.emulates = True
    monkeypatch.setattr(pipeline, "_LARGEST_CHUNK", 20_000)
    with na.open("cuda") as device:
        yield device


@pytest.fixture
def cards(machine, monkeypatch):
    """Two GPUs that hold arrays. Neither is the current one."""
    cards = [gpu_stand_in.Gpu(machine, index) for index in range(2)]
    cupy = types.SimpleNamespace(
        ndarray=gpu_stand_in.Array, asarray=lambda array: cards[machine.current].upload(array)
    )
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    machine.emulates = True
    return cards


def copies_on_gpus(machine, secret):
    return sum(secret in array.tobytes() for array in machine.arrays)


def seeded():
    return np.random.default_rng(1)


def test_sves_gives_the_models_bytes_and_rejects_by_each_check(machine, gpu, rng):
    key = sves.PrivateKey.generate("EES449EP1", rng=rng)
    messages = [rng.bytes(size) for size in (0, 1, 18, 19, 27, 28, 29, key.max_message_size)]
    sent = key.public_key().encrypt_batch(messages, device=gpu, rng=seeded())
    assert gpu.last_run.path == "whole"
    assert sent == key.public_key().encrypt_batch(messages, device=MODEL, rng=seeded())
    forged = [forge(key, fault, rng) for fault in (*FAULTS, None)]
    opened = key.decrypt_batch([*sent, *forged], device=gpu, errors="none")
    assert opened == [*messages, *[None] * len(FAULTS), MESSAGE]
    assert machine.unwiped == 0


def test_a_product_form_in_the_reference_dialect_with_a_key_each(gpu, rng):
    keys = [sves.PrivateKey.generate("EES443EP1", dialect="reference", rng=rng) for _ in range(9)]
    messages = rng.integers(0, 256, (9, 20), np.uint8)
    sent = sves.encrypt_to([key.public_key() for key in keys], messages, device=gpu, output="array")
    assert [key.decrypt(row.tobytes()) for key, row in zip(keys, sent, strict=True)] == [
        row.tobytes() for row in messages
    ]
    opened = keys[1].decrypt_batch(sent[:3], device=gpu, output="array", errors="none")
    assert opened.lengths.tolist() == [0, 20, 0]
    assert opened.data.tobytes() == bytes(49) + messages[1].tobytes() + bytes(29 + 49)


@pytest.mark.parametrize("name", ["ntruhps2048509", "ntruhrss701"])
def test_the_kem_gives_the_models_bytes_and_leaves_no_secret(machine, gpu, rng, name):
    key = kem.PrivateKey.generate(name, rng=rng)
    sent = key.public_key().encapsulate_batch(3, device=gpu, rng=seeded())
    assert sent == key.public_key().encapsulate_batch(3, device=MODEL, rng=seeded())
    good = sent.ciphertexts[0]
    bad = [bytes([good[0] ^ 1]) + good[1:], good[:-1] + bytes([good[-1] | 0x80])]
    rejections = [hashlib.sha3_256(key.to_bytes()[-32:] + each).digest() for each in bad]
    assert key.decapsulate_batch([*bad, *sent.ciphertexts], device=gpu) == rejections + sent.secrets

    fresh = key.public_key().encapsulate_batch(30, device=gpu)
    assert machine.launches[-1][2] < 30  # So it took several chunks.
    assert key.decapsulate_batch(fresh.ciphertexts) == fresh.secrets
    assert len(set(fresh.secrets)) == 30
    assert machine.unwiped == 0
    assert machine.regions
    assert all(set(memory) <= {0, 0xA5} for memory in machine.regions.values())


@pytest.mark.parametrize(
    ("weights", "secret"),
    [(None, False), ((9,), True), ((19,), False), ((3, 4, 5), True), ((3, 4, 5), False)],
)
def test_products_equal_the_model(gpu, rng, weights, secret):
    h, m = rng.integers(0, 1 << 16, (2, 9, 131), np.uint16)
    r = random_multiplier(rng, 131, weights, 9) if weights else random_dense(rng, 131, 9)
    centre = Centre.HALF_POSITIVE if secret else None
    product = Product.checked(h, r, 1 << 16, m, centre=centre, secret=secret)
    np.testing.assert_array_equal(multiply(gpu, product), multiply(MODEL, product))


def test_arrays_stay_on_their_gpu_through_retries(machine, cards, monkeypatch, rng):
    key = sves.PrivateKey.generate("EES449EP1", rng=rng)
    messages = rng.integers(0, 256, (16, 9), np.uint8)
    monkeypatch.setattr("os.urandom", seeded().bytes)
    with na.open("cuda", gpus=[0, 1]) as gpu:
        how = {"device": gpu, "output": "device"}
        sent = key.public_key().encrypt_batch(cards[1].upload(messages), **how)
        assert len(machine.launches) > 1
        opened = key.decrypt_batch(sent, **how)
    assert {each.device.id for each in (sent, opened.data, opened.lengths, opened.valid)} == {1}
    np.testing.assert_array_equal(np.asarray(opened.data)[:, :9], messages)


@pytest.mark.usefixtures("cards")
def test_a_rejection_leaves_no_message_on_the_gpu(machine, gpu, rng):
    key = sves.PrivateKey.generate("EES449EP1", rng=rng)
    with pytest.raises(na.DecryptionFailed) as failure:
        key.decrypt_batch([key.public_key().encrypt(MESSAGE), b""], device=gpu, output="device")
    assert failure.value.messages == [MESSAGE, None]
    assert copies_on_gpus(machine, MESSAGE) == 0


@pytest.mark.usefixtures("cards")
def test_the_only_secrets_on_the_gpu_are_those_returned(machine, gpu, monkeypatch, rng):
    key = kem.PrivateKey.generate("ntruhrss701", rng=rng)
    how = {"device": gpu, "output": "device"}
    sent = kem.encapsulate_to([key.public_key(), b"bad"], errors="none", **how)
    assert sent.valid.tolist() == [True, False]
    ciphertext = sent.ciphertexts[0].tobytes()
    secret = key.decapsulate(ciphertext)
    assert copies_on_gpus(machine, secret) == 1

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(pipeline, "add_busy_times", interrupt)
    with pytest.raises(KeyboardInterrupt):
        key.decapsulate_batch([ciphertext], **how)
    assert copies_on_gpus(machine, secret) == 1


def test_only_cuda_leaves_results_on_a_gpu():
    with pytest.raises(na.Unsupported, match="needs target cuda, not cpu"):
        kem.PrivateKey.generate("ntruhrss701").public_key().encapsulate_batch(1, output="device")
