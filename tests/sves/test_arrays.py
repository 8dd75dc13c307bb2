"""Matrices in and out, a key for each row, and single calls."""

import itertools
import pickle
import random
import sys
import threading
import tracemalloc

import numpy as np
import pytest

import ntru_accel as na
from ntru_accel import kem, sves
from ntru_accel._targets.backend import Backend
from ntru_accel._targets.cpu import CpuBackend
from support import products_only

MODEL = na.open("numpy")


def matrix(strings):
    """It is read-only."""
    return np.frombuffer(b"".join(strings), np.uint8).reshape(len(strings), -1)


def strings(rows):
    return [row.tobytes() for row in rows]


def keys_of(name, count, dialect="libntru"):
    source = random.Random(count)
    return [sves.PrivateKey.generate(name, dialect=dialect, rng=source) for _ in range(count)]


def opened(keys, ciphertexts):
    return [c and key.decrypt(bytes(c)) for key, c in zip(keys, ciphertexts, strict=True)]


def raw(keys):
    return [key.public_key().to_bytes() for key in keys]


@pytest.fixture(params=["cpu", "numpy", "products", "variable", "pool", "sparse-64", "sves-64"])
def target(request, monkeypatch):
    monkeypatch.setattr(Backend, "chunk", 19)
    with {
        "cpu": lambda: na.open("cpu", threads=2),
        "numpy": lambda: na.open("numpy"),
        "products": products_only,
        "variable": lambda: na.open("cpu", allow_variable_time=True),
        "pool": lambda: na.pool([na.open("cpu"), na.open("numpy")]),
    }.get(request.param, lambda: na.open("emu", request.param))() as device:
        yield device


def test_arrays_hold_what_lists_do(target, key_for, rng):
    key = key_for("EES443EP1")
    public, messages = key.public_key(), [rng.bytes(size) for size in range(41)]
    listed = public.encrypt_batch(messages, device=MODEL, rng=random.Random(0))
    sent = public.encrypt_batch(messages, device=target, rng=random.Random(0), output="array")
    assert (sent.dtype, strings(sent)) == (np.uint8, listed)
    sent = public.encrypt_batch(messages, device=target, output="array")
    sent[[3, 40], 5] ^= 1
    before = sent.copy()
    rows = key.decrypt_batch(sent, device=target, errors="none", output="array")
    messages[3] = messages[40] = None
    assert rows.valid.tolist() == [message is not None for message in messages]
    assert rows.lengths.tolist() == [len(message or b"") for message in messages]
    assert strings(rows.data) == [(x or b"").ljust(key.max_message_size, b"\0") for x in messages]
    assert (len(rows), repr(rows)) == (41, "<sves.Rows count=41 valid=39>")
    assert (sent == before).all()


@pytest.mark.parametrize("failure", [KeyboardInterrupt, na.DeviceError])
def test_a_failure_on_one_thread_stops_the_others(failure, key_for, monkeypatch):
    monkeypatch.setattr(Backend, "chunk", 16)
    public, messages = key_for("EES743EP1").public_key(), np.zeros((8000, 1), np.uint8)
    device, calls = na.open("cpu", threads=3), itertools.count()
    public.encrypt_batch(messages[:800], device=device, output="array")
    assert 800 <= device.last_run.products < 820
    execute = CpuBackend.execute

    def failing(*arguments):
        if next(calls) == 5:
            raise failure
        return execute(*arguments)

    monkeypatch.setattr(CpuBackend, "execute", failing)
    with pytest.raises(failure):
        public.encrypt_batch(messages, device=device, output="array")
    assert next(calls) < 100
    assert device.last_run is None


def test_arrays_raise_for_a_rejection_as_lists_do(key_for):
    key = key_for("EES443EP1")
    with pytest.raises(na.DecryptionFailed, match="1 of 2") as caught:
        key.decrypt_batch([key.public_key().encrypt(b"good"), b"bad"], output="array")
    assert (caught.value.positions, caught.value.messages) == ([1], [b"good", None])


@pytest.mark.parametrize("count", [0, 1])
def test_the_smallest_arrays(count, key_for):
    key = key_for("EES443EP1")
    public, messages = key.public_key(), np.ones((count, 7), np.uint8)
    for sent in (
        public.encrypt_batch(messages, output="array"),
        sves.encrypt_to([public] * count, messages, "EES443EP1", output="array"),
    ):
        assert sent.shape == (count, key.ciphertext_size)
        assert key.decrypt_batch(sent, output="array").lengths.tolist() == [7] * count
    assert sves.encrypt_to([], []) == []


def test_arrays_make_no_object_for_each_row(key_for):
    key, messages = key_for("EES401EP2"), np.zeros((20_000, 32), np.uint8)
    publics = np.broadcast_to(matrix(raw([key])), (len(messages), key.public_key_size))
    device, blocks = na.open("cpu", threads=1), []

    def round_trip(count):
        how = {"device": device, "output": "array"}
        sent = sves.encrypt_to(publics[:count], messages[:count], "EES401EP2", **how)
        key.decrypt_batch(sent, **how)

    round_trip(2)  # A first call loads code and fills caches.
    sys.setprofile(lambda *_: blocks.append(sys.getallocatedblocks() - len(blocks)))
    try:
        round_trip(len(messages))
    finally:
        sys.setprofile(None)
    assert max(blocks) - blocks[0] < 1000


def test_memory_beyond_the_results_does_not_grow_with_the_keys(key_for):
    def spare(count):
        publics, messages = raw([key_for("EES443EP1")]) * count, np.zeros((count, 1), np.uint8)
        tracemalloc.start()
        sent = sves.encrypt_to(publics, messages, device=na.open("cpu", threads=1), output="array")
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return peak - sent.nbytes

    assert spare(20_480) - spare(2048) < 20_480 * 40  # Unpacked, a key takes 886 bytes.


@pytest.mark.parametrize(
    ("messages", "complaint"),
    [
        (np.zeros((2, 4), np.int64), "must be uint8, not int64"),
        (np.zeros((2, 4), np.float32), "must be uint8, not float32"),
        (np.zeros((2, 4), bool), "must be uint8, not bool"),
        (np.zeros((2, 2, 2), np.uint8), "message 0 must be bytes"),
        (np.zeros(2, np.uint8), "message 0 must be bytes"),
        (np.array([[1], [1, 2]], object), "message 0 must be bytes, not list"),
        (np.ma.masked_equal(np.eye(2, dtype=np.uint8), 1), "masked"),
    ],
)
def test_an_unfit_array_is_refused(messages, complaint, key_for):
    public = key_for("EES443EP1").public_key()
    with pytest.raises(na.InvalidInput, match=complaint):
        public.encrypt_batch(messages, output="array")
    with pytest.raises(na.InvalidInput, match=complaint):
        sves.encrypt_to([public] * 2, messages)
    with pytest.raises(na.InvalidInput, match=r"public.key"):
        sves.encrypt_to(messages, [b"", b""])


def test_ragged_rows_are_messages_of_their_own_lengths(key_for):
    key, ragged = key_for("EES443EP1"), [np.ones(size, np.uint8) for size in (1, 3)]
    sent = key.public_key().encrypt_batch(np.array(ragged, object), output="array")
    assert key.decrypt_batch(sent) == strings(ragged)


def test_an_unknown_output_is_refused(key_for):
    key = key_for("EES443EP1")
    for call in (key.decrypt_batch, key.public_key().encrypt_batch):
        with pytest.raises(na.InvalidInput, match=r"output must be 'list'.*'array'.*not 'matrix'"):
            call([], output="matrix")


@pytest.mark.parametrize("name", ["EES449EP1", "EES443EP1"])  # The first retries often.
def test_a_key_for_each_row(name, target, rng):
    keys, messages = keys_of(name, 24), [rng.bytes(size) for size in range(24)]
    expected = sves.encrypt_to(raw(keys), messages, device=MODEL, rng=random.Random(2))
    assert opened(keys, expected) == messages
    assert sves.encrypt_to(raw(keys), messages, device=target, rng=random.Random(2)) == expected
    sent = sves.encrypt_to(matrix(raw(keys)), messages, device=target, output="array")
    assert opened(keys, strings(sent)) == messages
    assert target.last_run.products >= 24


@pytest.mark.parametrize("name", sves.PARAMETER_SETS)
def test_every_set_takes_a_key_for_each_row(name, dialect, rng):
    keys = keys_of(name, 3, dialect) * 7
    messages, publics = [rng.bytes(30) for _ in keys], [key.public_key() for key in keys]
    assert opened(keys, sves.encrypt_to(publics, messages)) == messages
    assert opened(keys, sves.encrypt_to(raw(keys), messages, name)) == messages


def test_keys_in_any_form():
    keys = keys_of("EES443EP1", 3)
    first, second, third = raw(keys)

    def refilled():
        buffer = bytearray()
        for buffer[:] in raw(keys):
            yield buffer

    for publics in (
        (keys[0].public_key(), bytearray(second), memoryview(third)),
        refilled(),
        np.asfortranarray(matrix(raw(keys))),
        np.array([first, second, third]),
        np.array([key.public_key() for key in keys]),
    ):
        assert opened(keys, sves.encrypt_to(publics, [b"a", b"b", b"c"])) == [b"a", b"b", b"c"]


def flipped(data, place, bits):
    damaged = bytearray(data)
    damaged[place] ^= bits
    return bytes(damaged)


BAD_KEYS = {
    "wrong sum": lambda good: flipped(good, 9, 1),
    "padding": lambda good: flipped(good, -1, 0x80),
    "not an SVES public key": lambda good: flipped(good, 2, 1),
    "all zeros": lambda good: good[:4] + bytes(len(good) - 4),
    "has 613 bytes": lambda good: good[:-1],
    "has 615 bytes": lambda good: good + b"\0",
    "not NoneType": lambda good: None,
    "is for EES743EP1": lambda good: raw(keys_of("EES743EP1", 1))[0],
    "is for EES401EP1 or EES401EP2": lambda good: raw(keys_of("EES401EP1", 1))[0],
    "is for EES587EP1": lambda good: keys_of("EES587EP1", 1)[0].public_key(),
    r"is for EES443EP1 \(reference": lambda good: raw(keys_of("EES443EP1", 1, "reference"))[0],
    "this is a private key": lambda good: keys_of("EES443EP1", 1)[0].to_bytes(),
    "not PrivateKey": lambda good: keys_of("EES443EP1", 1)[0],
    "not PublicKey": lambda good: kem.PrivateKey.generate("ntruhps2048509").public_key(),
}


@pytest.mark.parametrize("native", ["", "off"])
@pytest.mark.parametrize("position", [0, 2])
@pytest.mark.parametrize("cause", BAD_KEYS)
def test_a_bad_key_is_named_or_fails_alone(cause, position, native, monkeypatch):
    keys, messages = keys_of("EES443EP1", 4), [b"a", b"b", b"c", b"d"]
    publics = raw(keys)
    publics[position] = BAD_KEYS[cause](publics[position])
    with monkeypatch.context() as patch:
        patch.setenv("NTRU_ACCEL_NATIVE", native)
        device = MODEL if native else None
        with pytest.raises(na.InvalidInput, match=f"public key {position}.*{cause}"):
            sves.encrypt_to(publics, messages, device=device, rng=pytest.fail)
        listed = sves.encrypt_to(publics, messages, device=device, errors="none")
        rows = sves.encrypt_to(
            publics, matrix(messages), device=device, errors="none", output="array"
        )
    messages[position] = None
    assert opened(keys, listed) == messages
    assert rows.valid.tolist() == [message is not None for message in messages]
    assert (
        opened(
            keys, [x[:n].tobytes() or None for x, n in zip(rows.data, rows.lengths, strict=True)]
        )
        == messages
    )
    assert not rows.data[position].any()


def test_what_concerns_the_whole_call_always_raises():
    publics = raw(keys_of("EES401EP2", 2))
    for arguments, complaint in (
        ((publics, [b"", b""]), "could be for EES401EP1 or EES401EP2"),
        ((publics, [b""], "EES401EP2"), "2 public keys for 1 messages"),
        ((publics, [b"", bytes(61)], "EES401EP2"), "message 1 has 61 bytes"),
        ((publics[0], [b""]), "must be a sequence"),
    ):
        with pytest.raises(na.InvalidInput, match=complaint):
            sves.encrypt_to(*arguments, errors="none")


def test_no_key_is_good():
    assert sves.encrypt_to([b"", b"junk"], [b"a", b"b"], errors="none") == [None, None]
    rows = sves.encrypt_to([b"junk"], [b"a"], "EES443EP1", errors="none", output="array")
    assert (rows.data.shape, rows.valid.tolist()) == ((1, 610), [False])


@pytest.mark.parametrize("name", sves.PARAMETER_SETS)
def test_single_calls_agree_with_the_model(name, dialect, key_for, rng):
    key = key_for(name, dialect)
    messages = [rng.bytes(size) for size in (0, 1, 2, 33, key.max_message_size)]
    sent = [key.public_key().encrypt(message) for message in messages]
    assert key.decrypt_batch(sent, device=MODEL) == list(map(key.decrypt, sent)) == messages
    with pytest.raises(na.DecryptionFailed) as caught:
        key.decrypt(flipped(sent[3], 7, 4))
    assert (caught.value.positions, caught.value.messages) == ([0], [None])


def test_a_single_call_makes_a_handful_of_python_calls(key_for):
    key, calls = key_for("EES743EP1"), []
    public = key.public_key()
    key.decrypt(public.encrypt(b""))
    sys.setprofile(lambda frame, event, _: event == "call" and calls.append(frame.f_code.co_name))
    try:
        key.decrypt(public.encrypt(b""))
    finally:
        sys.setprofile(None)
    assert len(calls) <= 20, calls


def test_a_single_call_keeps_the_devices_record(key_for, monkeypatch):
    key, device = key_for("EES743EP1"), na.open("cpu")
    sent = key.public_key().encrypt(b"a", device=device)
    key.decrypt(sent, device=device)
    run = device.last_run
    assert (run.origin, run.products, run.cycles, run.path) == ("cpu", 2, None, "products")
    assert 0 < run.seconds < 60
    elsewhere = threading.Thread(target=lambda: key.public_key().encrypt(b"", device=device))
    elsewhere.start()
    elsewhere.join()
    assert device.last_run == run

    with pytest.raises(na.InvalidInput, match="the message has 107 bytes"):
        key.public_key().encrypt(bytes(107), device=device)
    assert device.last_run is None
    device.close()
    with pytest.raises(na.DeviceError, match="closed"):
        key.decrypt(sent, device=device)


def test_a_single_call_retries_and_counts_its_attempts(key_for):
    key, device, attempts = key_for("EES449EP1"), na.open("cpu"), set()
    for _ in range(200):  # 15% of attempts fail.
        sent = key.public_key().encrypt(b"again", device=device)
        attempts.add(device.last_run.products)
        assert key.decrypt(sent) == b"again"
    assert {1, 2} <= attempts


def test_threads_share_a_key_in_single_calls(key_for):
    key, outcomes = key_for("EES443EP1"), []

    def work(mark):
        messages = [bytes([mark, number]) for number in range(250)]
        outcomes.append([key.decrypt(key.public_key().encrypt(x)) for x in messages] == messages)

    threads = [threading.Thread(target=work, args=(mark,)) for mark in range(4)]
    for action in (threading.Thread.start, threading.Thread.join):
        list(map(action, threads))
    assert outcomes == [True] * 4


def test_a_key_that_has_been_used_still_pickles(key_for):
    key = key_for("EES443EP1")
    key.decrypt(key.public_key().encrypt(b"used"))
    copied = pickle.loads(pickle.dumps(key))
    assert copied.decrypt(copied.public_key().encrypt(b"used")) == b"used"


@pytest.mark.parametrize("native", ["", "off"])
def test_every_row_and_every_call_has_a_b_of_its_own(native, key_for, monkeypatch):
    public = key_for("EES443EP1").public_key()
    monkeypatch.setenv("NTRU_ACCEL_NATIVE", native)
    device = MODEL if native else None
    sent = [x for _ in range(3) for x in public.encrypt_batch([b"same"] * 70, device=device)]
    sent += [public.encrypt(b"same", device=device) for _ in range(5)]
    assert len(set(sent)) == len(sent)
    assert len({sves.PrivateKey.generate("EES443EP1", device=device).to_bytes() for _ in "ab"}) == 2
