"""The interface: batches, randomness, key files and bad input."""

import os
import pickle
import random
import subprocess
import sys

import numpy as np
import pytest

import ntru_accel as na
from ntru_accel import kem, sves
from ntru_accel._runtime import backend_of

SMALL = "ntruhps2048509"


@pytest.fixture
def key(key_of):
    return key_of(SMALL)


def test_keys_survive_bytes_and_pickles(name, key_of):
    key = key_of(name)
    public, sent = key.public_key(), key.public_key().encapsulate()
    assert len(key.to_bytes()) == key.private_key_size == public.private_key_size
    assert len(public.to_bytes()) == key.public_key_size
    assert tuple(map(len, sent)) == (key.ciphertext_size, key.secret_size)
    assert {public} == {kem.PublicKey.from_bytes(bytearray(public.to_bytes()), name.upper())}
    for copy in (kem.PrivateKey.from_bytes(key.to_bytes()), pickle.loads(pickle.dumps(key))):
        assert (copy.parameter_set, copy.to_bytes()) == (name, key.to_bytes())
        assert copy.public_key() == public
        assert copy.decapsulate(sent.ciphertext) == sent.secret


def test_a_native_batch_equals_single_calls_of_the_model(name, key_of):
    public, model, rng = key_of(name).public_key(), na.open("numpy"), random.Random(1)
    sent = public.encapsulate_batch(19, rng=random.Random(1))
    assert list(zip(*sent, strict=True)) == [
        public.encapsulate(device=model, rng=rng) for _ in range(19)
    ]
    assert key_of(name).decapsulate_batch(sent.ciphertexts) == sent.secrets


@pytest.mark.parametrize("target", ["numpy", "cpu"])
@pytest.mark.parametrize("name", [SMALL, "ntruhrss701"])
def test_a_batch_of_keys_equals_single_keys(name, target):
    keys = kem.PrivateKey.generate_batch(name, 9, device=na.open(target), rng=random.Random(2))
    rng = random.Random(2)
    for key in keys:
        single = kem.PrivateKey.generate(name, rng=rng)
        assert (key.to_bytes(), key.public_key()) == (single.to_bytes(), single.public_key())


@pytest.mark.parametrize("threads", [1, 3])
def test_chunks_and_threads_keep_the_order(key, threads, monkeypatch):
    expected = key.public_key().encapsulate_batch(100, rng=random.Random(3))
    monkeypatch.setattr("ntru_accel._targets.cpu._KEM_CHUNK", 9)
    device = na.open("cpu", threads=threads)
    assert key.public_key().encapsulate_batch(100, device=device, rng=random.Random(3)) == expected
    assert device.last_run.products == 100
    assert key.decapsulate_batch(expected.ciphertexts, device=device) == expected.secrets
    assert device.last_run.products == 300


@pytest.mark.parametrize("target", ["numpy", "cpu"])
def test_every_form_of_batch(key, target):
    device = na.open(target)
    ciphertexts, secrets = key.public_key().encapsulate_batch(np.int64(3), device=device)
    matrix = np.array([list(each) for each in ciphertexts], np.uint8)
    strided = np.repeat(matrix, 2, axis=1)[:, ::2]
    for batch in (
        tuple(ciphertexts),
        map(bytearray, ciphertexts),
        matrix,
        matrix.copy("F"),
        strided,
    ):
        assert key.decapsulate_batch(batch, device=device) == secrets
    assert key.decapsulate_batch(matrix[::-1], device=device) == secrets[::-1]
    assert key.decapsulate_batch([], device=device) == key.decapsulate_batch(matrix[:0]) == []
    assert key.public_key().encapsulate_batch(0, device=device) == ([], [])
    assert kem.PrivateKey.generate_batch(SMALL, 0, device=device) == []


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_default_randomness_never_repeats_across_chunks_or_forks(key):
    public = key.public_key()
    assert len(set(public.encapsulate_batch(3000).secrets)) == 3000
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            os.write(writing, public.encapsulate().secret)
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading, "rb") as pipe:
        theirs = pipe.read()
    os.waitpid(child, 0)
    assert len(theirs) == 32
    assert theirs != public.encapsulate().secret


@pytest.mark.parametrize("target", ["numpy", "cpu"])
def test_a_broken_rng(key, target):
    device = na.open(target)

    def multiples_of_3(count):
        return bytes(3 * (byte % 86) for byte in os.urandom(count))

    for name in (SMALL, "ntruhrss701"):
        with pytest.raises(na.RandomnessError, match="key of zeros"):
            kem.PrivateKey.generate(name, device=device, rng=multiples_of_3)
    with pytest.raises(na.RandomnessError, match="r of zeros"):
        key.public_key().encapsulate(device=device, rng=multiples_of_3)
    with pytest.raises(na.RandomnessError, match="returned 1 bytes when asked for 2413"):
        key.public_key().encapsulate(device=device, rng=lambda count: b"x")


def test_wrong_lengths(key):
    good, device = key.public_key().encapsulate().ciphertext, na.open("cpu")
    for size in (0, 698, 700):
        with pytest.raises(na.InvalidInput, match=f"the ciphertext has {size} bytes; .* needs 699"):
            key.decapsulate(bytes(size))
        with pytest.raises(na.InvalidInput, match=f"ciphertext 0 has {size} bytes"):
            key.decapsulate_batch(np.zeros((2, size), np.uint8))
        with pytest.raises(na.InvalidInput, match=f"{size} bytes; it must have 699 for {SMALL}$"):
            kem.PublicKey.from_bytes(bytes(size), SMALL)
        with pytest.raises(na.InvalidInput, match=f"it must have 935 for {SMALL}, 1234 for"):
            kem.PrivateKey.from_bytes(bytes(size))
    with pytest.raises(na.InvalidInput, match="ciphertext 1 has 698 bytes"):
        key.decapsulate_batch([good, good[1:], good + b"x"], device=device)
    assert backend_of(device).progressed == 0
    with pytest.raises(na.InvalidInput, match=f"the size of a private key of {SMALL}"):
        kem.PublicKey.from_bytes(key.to_bytes())
    with pytest.raises(na.InvalidInput, match="it must have 1450 for ntruhrss701"):
        kem.PrivateKey.from_bytes(key.to_bytes(), "ntruhrss701")


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (lambda key: kem.PrivateKey.generate("EES743EP1"), "choose from ntruhps2048509"),
        (lambda key: kem.PrivateKey.generate(701), "must be a name"),
        (lambda key: kem.PrivateKey(b""), "keys come from"),
        (lambda key: kem.PublicKey.from_bytes("00"), "must be bytes"),
        (lambda key: kem.PublicKey.from_bytes(bytes(699)), "all zeros"),
        (lambda key: kem.PublicKey.from_bytes(b"\xff" * 699), "spare bits"),
        (lambda key: kem.PublicKey.from_bytes(b"\xff" * 1230), "all one value"),
        (lambda key: kem.PrivateKey.from_bytes(bytes(935)), "corrupt"),
        (lambda key: key.public_key().encapsulate_batch(-1), "from 0 to"),
        (lambda key: key.public_key().encapsulate_batch(2.0), "must be an integer"),
        (lambda key: key.public_key().encapsulate_batch(True), "must be an integer"),
        (lambda key: key.public_key().encapsulate(device="cpu"), "must come from ntru_accel.open"),
        (lambda key: key.decapsulate_batch(bytes(699)), "must be a sequence"),
        (lambda key: key.decapsulate_batch([None]), "ciphertext 0 must be bytes"),
    ],
)
def test_bad_arguments(key, call, complaint):
    with pytest.raises(na.InvalidInput, match=complaint):
        call(key)


def test_damage_to_a_private_key_is_found(name, key_of, rng):
    data = key_of(name).to_bytes()
    size = key_of(name)._parameters.ternary_size
    last_bits = [8 * end - 1 for end in (size, 2 * size, len(data) - 32)]
    for bit in [0, 8 * size, *last_bits, *rng.integers(0, 8 * (len(data) - 32), 15)]:
        damaged = bytearray(data)
        damaged[bit // 8] ^= 1 << bit % 8
        with pytest.raises(na.InvalidInput, match="the private key is corrupt"):
            kem.PrivateKey.from_bytes(damaged)


def test_reprs_hold_no_secrets(key):
    public = key.public_key()
    assert list(map(repr, (key, public, public.encapsulate(), public.encapsulate_batch(2)))) == [
        f"<kem.PrivateKey {SMALL}>",
        f"<kem.PublicKey {SMALL}>",
        "<kem.Encapsulation>",
        "<kem.Encapsulations count=2>",
    ]


def test_a_message_too_long_for_sves_is_sent_here():
    with pytest.raises(na.InvalidInput, match=r"ntru-accel seal.*kem\.PublicKey\.seal"):
        sves.PrivateKey.generate("EES401EP1").public_key().encrypt(bytes(61))


@pytest.mark.parametrize(
    "call", ["key.public_key().encapsulate_batch(%d)", "key.generate_batch('ntruhrss701', %d)"]
)
def test_a_count_that_cannot_fit_in_memory_is_refused_at_once(call):
    program = f"""
import ntru_accel as na, resource
key = na.kem.PrivateKey.generate("ntruhrss701")
resource.setrlimit(resource.RLIMIT_AS, (1 << 30,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (int(sum(resource.getrusage(0)[:2])) + 2,) * 2)
for count in (10**6, 10**12, 10**30):
    try:
        eval({call!r} % count)
    except na.InvalidInput as error:
        print(error)
"""
    single = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    said = subprocess.check_output([sys.executable, "-c", program], env=single, timeout=600)
    assert (said.count(b"not enough memory"), said.count(b"from 0 to 268435456")) == (1, 2)
