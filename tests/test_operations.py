"""Operations are values, and the scheduler treats every kind alike."""

import dataclasses
import pickle
import threading

import numpy as np
import pytest

import ntru_accel as na
from ntru_accel import kem, sves
from ntru_accel._operations.kem.operations import Decapsulation, Encapsulation, KeyGeneration
from ntru_accel._operations.packed import Packed
from ntru_accel._operations.product import Product
from ntru_accel._operations.sves.operations import Decryption, Encryption
from ntru_accel._runtime import Call, backend_of
from support import products_only, random_dense, random_multiplier

COUNT = 7
MODEL = na.open("numpy")


def run(device, operation):
    with Call(device) as scheduler:
        return scheduler.run(operation)


@pytest.fixture(scope="module")
def operations():
    """The KEM's have a key for each row."""
    rng = np.random.default_rng(0)
    key = sves.PrivateKey.generate("EES443EP1", rng=rng)
    texts = {"count": COUNT, "suite": key._suite, "h": key.public_key()._h}
    messages = Packed.of([bytes(range(size)) for size in range(COUNT)], key.max_message_size)
    bs = rng.integers(0, 256, (COUNT, 16), np.uint8)
    encryption = Encryption(**texts, messages=messages, bs=bs)
    sealed = Packed.of(run(MODEL, encryption)[0], key.ciphertext_size)

    parameters = kem.PrivateKey.generate("ntruhps2048509", rng=rng)._parameters
    rows = {"count": COUNT, "parameters": parameters}
    coins = rng.integers(0, 256, (COUNT, parameters.coins_size + 32), np.uint8)
    generation = KeyGeneration(**rows, coins=coins)
    h, f, fp, hq, s = run(na.open("cpu"), generation)
    encapsulation = Encapsulation(**rows, h=h, coins=coins[::-1, 32:])
    sent, secrets = run(MODEL, encapsulation)
    decapsulation = Decapsulation(**rows, h=h, f=f, fp=fp, hq=hq, s=s, ciphertexts=sent)
    np.testing.assert_array_equal(run(MODEL, decapsulation)[0], secrets)

    r = random_multiplier(rng, 61, (4, 5, 6), COUNT)
    product = Product.checked(random_dense(rng, 61), r, 2048, random_dense(rng, 61, COUNT))
    decryption = Decryption(**texts, f=key._secret, ciphertexts=sealed)
    every = product, encryption, decryption, generation, encapsulation, decapsulation
    return {each.kind: (each, run(MODEL, each)) for each in every}


KINDS = ["product", "encrypt", "decrypt", "generate", "encapsulate", "decapsulate"]
DEVICES = {
    "cpu": lambda: na.open("cpu", threads=2),
    "products only": products_only,
    "pool": lambda: na.pool([na.open("cpu"), na.open("cpu")]),
}


@pytest.mark.parametrize("kind", KINDS)
def test_rows_survive_a_journey(kind, operations):
    operation, expected = operations[kind]
    part = pickle.loads(pickle.dumps(operation.rows(2, 99)))
    for found, whole, room in zip(run(na.open("cpu"), part), expected, part.room(), strict=True):
        np.testing.assert_array_equal(found, whole[2:])
        assert (found.shape, found.dtype) == (room.shape, room.dtype)


@pytest.mark.parametrize("name", DEVICES)
@pytest.mark.parametrize("kind", KINDS)
def test_chunks_give_the_same_results_where_they_were_asked_for(kind, name, operations):
    operation, expected = operations[kind]
    with DEVICES[name]() as device:
        backend_of(device).chunk_size = lambda *_: 2
        room = operation.room()
        run(device, dataclasses.replace(operation, into=room))
        assert device.last_run.products == COUNT * operation.products_each
    for found, whole in zip(room, expected, strict=True):
        np.testing.assert_array_equal(found, whole)


@pytest.mark.parametrize("kind", KINDS)
def test_one_chunk_starts_no_thread(kind, operations, monkeypatch):
    monkeypatch.setattr(threading.Thread, "start", None)
    for device in (na.open("cpu", threads=2), products_only()):
        run(device, operations[kind][0])
        assert device.last_run.products == COUNT * operations[kind][0].products_each
