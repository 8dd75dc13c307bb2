"""Single calls, arrays in and out, and a key for each row."""

import copy
import pickle
import random
import tracemalloc

import numpy as np
import pytest

import ntru_accel as na
from ntru_accel import kem, sves
from ntru_accel._runtime import backend_of

SMALL, SIZE = "ntruhps2048509", 699
CPU = na.open("cpu", threads=2)
DEVICES = {
    "cpu": lambda: CPU,
    "numpy": lambda: na.open("numpy"),
    "emu": lambda: na.open("emu", "mac-701"),
    "pool": lambda: na.pool([na.open("cpu"), na.open("numpy")]),
}


def matrix_of(strings):
    """It is read-only."""
    return np.frombuffer(b"".join(strings), np.uint8).reshape(len(strings), -1)


def strings_of(matrix):
    return [row.tobytes() for row in matrix]


@pytest.fixture(scope="module")
def clients():
    return kem.PrivateKey.generate_batch(SMALL, 37, rng=random.Random(1))


@pytest.fixture
def raw(clients):
    return [client.public_key().to_bytes() for client in clients]


def test_single_calls_agree_with_the_model_and_start_no_scheduler(name, monkeypatch):
    with monkeypatch.context() as patched:
        patched.delattr("ntru_accel._runtime.scheduler.Scheduler.__init__")
        key, other = kem.PrivateKey.generate(name), kem.PrivateKey.generate(name, device=CPU)
        data = key.to_bytes()
        read = kem.PrivateKey.from_bytes(data)
        ciphertext, secret = kem.PublicKey.from_bytes(key.public_key().to_bytes()).encapsulate()
        damaged = ciphertext[:9] + bytes([ciphertext[9] ^ 1]) + ciphertext[10:]
        secrets = [read.decapsulate(each, device=CPU) for each in (ciphertext, damaged)]
    assert CPU.last_run.products == 3
    assert data[:32] != other.to_bytes()[:32]
    assert data[-32:] != other.to_bytes()[-32:]

    model = na.open("numpy")
    modelled = kem.PrivateKey.from_bytes(data, device=model)
    assert modelled.public_key() == read.public_key() == key.public_key()
    assert modelled.decapsulate_batch([ciphertext, damaged], device=model) == secrets
    assert secrets[0] == secret != secrets[1]


def test_a_key_that_was_used_can_be_copied_and_outlives_its_original():
    key = kem.PrivateKey.generate(SMALL)
    ciphertext, secret = key.public_key().encapsulate()
    assert key.decapsulate(ciphertext) == secret
    copies = copy.copy(key), copy.deepcopy(key), pickle.loads(pickle.dumps(key))
    del key
    assert [each.decapsulate(ciphertext) for each in copies] == [secret] * 3


def test_single_calls_respect_a_closed_device(clients):
    device = na.open("cpu")
    device.close()
    for call in (
        clients[0].public_key().encapsulate,
        lambda **on: clients[0].decapsulate(bytes(SIZE), **on),
    ):
        with pytest.raises(na.DeviceError, match="closed"):
            call(device=device)


@pytest.mark.parametrize("name", [SMALL, "ntruhrss701"])
def test_shared_inversions_give_the_keys_of_single_calls(name):
    """The counts make trees with odd levels, partly filled lanes and a second block."""
    rng = random.Random(2)
    singles = [kem.PrivateKey.generate(name, rng=rng) for _ in range(95)]
    for count in (2, 3, 29, 95):
        keys = kem.PrivateKey.generate_batch(name, count, rng=random.Random(2))
        for key, single in zip(keys, singles[:count], strict=True):
            assert (key.to_bytes(), key.public_key()) == (single.to_bytes(), single.public_key())


@pytest.mark.parametrize("count", [0, 1, 5, 14, 24, 25, 1100])
def test_arrays_hold_what_lists_do(clients, count):
    key, public = clients[0], clients[0].public_key()
    lists = public.encapsulate_batch(count, rng=random.Random(3))
    arrays = public.encapsulate_batch(count, device=CPU, rng=random.Random(3), output="array")
    assert [(x.dtype, x.shape) for x in arrays] == [(np.uint8, (count, w)) for w in (SIZE, 32)]
    assert tuple(map(strings_of, arrays)) == lists
    assert arrays.valid.tolist() == [True] * count
    for batch in (arrays.ciphertexts, lists.ciphertexts):
        assert strings_of(key.decapsulate_batch(batch, device=CPU, output="array")) == lists.secrets


@pytest.mark.parametrize("target", DEVICES)
def test_a_key_for_each_row_equals_single_calls(target, clients, raw):
    rng, count = random.Random(4), 37 if target == "cpu" else 3
    expected = [client.public_key().encapsulate(rng=rng) for client in clients[:count]]
    device = DEVICES[target]()
    sent = kem.encapsulate_to(raw[:count], device=device, rng=random.Random(4))
    assert list(zip(*sent, strict=True)) == expected
    arrays = kem.encapsulate_to(matrix_of(raw[:count]), device=device, output="array")
    opened = map(kem.PrivateKey.decapsulate, clients, strings_of(arrays.ciphertexts))
    assert list(opened) == strings_of(arrays.secrets)
    if device is not CPU:
        device.close()


def test_a_key_for_each_row_runs_whole_on_the_overlay():
    keys = [key.public_key().to_bytes() for key in kem.PrivateKey.generate_batch("ntruhrss701", 3)]
    with na.open("emu", "kem-701") as device:
        sent = kem.encapsulate_to(keys, device=device, rng=random.Random(7))
        assert device.last_run.path == "whole"
    assert sent == kem.encapsulate_to(keys, rng=random.Random(7))


def test_every_form_of_keys_is_taken_and_left_unchanged(clients, raw, monkeypatch):
    monkeypatch.setattr("ntru_accel._targets.cpu._KEM_CHUNK", 16)
    expected = kem.encapsulate_to(raw, rng=random.Random(5))
    matrix = matrix_of(raw)
    writable = matrix.copy()
    for keys in (
        [client.public_key() for client in clients],
        (bytearray(key) if i % 2 else clients[i].public_key() for i, key in enumerate(raw)),
        matrix,
        writable,
        matrix.copy("F"),
        np.repeat(matrix, 2, axis=1)[:, ::2],
        matrix[::-1].copy()[::-1],
    ):
        assert kem.encapsulate_to(keys, SMALL, device=CPU, rng=random.Random(5)) == expected
    np.testing.assert_array_equal(writable, matrix)
    same = kem.encapsulate_to(np.broadcast_to(matrix[0], (20, SIZE)))
    assert clients[0].decapsulate_batch(same.ciphertexts) == same.secrets
    assert kem.encapsulate_to([]) == ([], [])
    assert kem.encapsulate_to(matrix[:0], output="array").ciphertexts.shape == (0, SIZE)


BAD_KEYS = {
    "all zeros": bytes(SIZE),
    "spare bits": bytes(range(233)) * 3,
    "all one value": sum(5 << 11 * i for i in range(508)).to_bytes(SIZE, "little"),
    "has 698 bytes": b"x" * 698,
    f"public key of ntruhrss701; it must have 699 for {SMALL}": b"\1" * 1138,
    "not NoneType": None,
    "not PrivateKey": kem.PrivateKey.generate(SMALL),
    "not PublicKey": sves.PrivateKey.generate("EES401EP1").public_key(),
}


@pytest.mark.parametrize("position", [0, 20])
@pytest.mark.parametrize("fault", BAD_KEYS)
def test_a_bad_key_is_named_before_any_work_or_fails_alone(fault, position, raw):
    expected = kem.encapsulate_to(raw, rng=random.Random(6))
    bad, device = BAD_KEYS[fault], na.open("cpu")
    raw.insert(position, bad)
    for keys in [raw, matrix_of(raw)] if isinstance(bad, bytes) and len(bad) == SIZE else [raw]:
        with pytest.raises(na.InvalidInput, match=rf"^public key {position}\b.*{fault}"):
            kem.encapsulate_to(keys, device=device, rng=lambda size: pytest.fail("it drew coins"))
        assert backend_of(device).progressed == 0

        lists = kem.encapsulate_to(keys, rng=random.Random(6), errors="none")
        assert [items.pop(position) for items in lists] == [None, None]
        assert lists == expected
        arrays = kem.encapsulate_to(keys, rng=random.Random(6), errors="none", output="array")
        assert np.flatnonzero(~arrays.valid).tolist() == [position]
        assert tuple(strings_of(matrix[arrays.valid]) for matrix in arrays) == expected
        assert arrays.secrets[position].any()


def test_a_key_that_only_starts_with_one_value_is_good():
    key = bytes(SIZE - 2) + b"\1\0"
    assert kem.encapsulate_to(matrix_of([key]), output="array").valid.all()
    assert kem.PublicKey.from_bytes(key).to_bytes() == key


def test_no_good_key_at_all():
    assert kem.encapsulate_to([b"", None], errors="none") == ([None] * 2, [None] * 2)
    sent = kem.encapsulate_to(np.ones((2, 5), np.uint8), errors="none", output="array")
    assert sent.valid.tolist() == [False, False]
    assert len(set(strings_of(sent.secrets))) == 2


@pytest.mark.parametrize(
    ("batch", "complaint"),
    [
        (np.ones((2, SIZE), np.int64), "must be uint8, not int64"),
        (np.ones((2, SIZE), np.float32), "must be uint8, not float32"),
        (np.ones((2, SIZE + 1), np.uint8), " 0.* has 700 bytes"),
        (np.ones((2, 0), np.uint8), " 0.* has 0 bytes"),
        (np.ones(SIZE, np.uint8), " 0 must be"),
        (np.ones((2, 1, SIZE), np.uint8), " 0 must be"),
        (np.array([bytes(SIZE - 2) + b"\1\0", b"\1"], object), " 1.* has 1 bytes"),
        (np.ma.masked_equal(np.ones((2, SIZE), np.uint8), 1), "masked"),
        (bytes(SIZE), "must be a sequence"),
        (7, "must be a sequence"),
    ],
)
def test_arrays_that_are_refused(clients, batch, complaint):
    for call in (kem.encapsulate_to, clients[0].decapsulate_batch):
        with pytest.raises(na.InvalidInput, match=complaint):
            call(batch, output="array")


def test_bad_options(clients, raw):
    key = clients[0]
    for call, argument in (
        (key.public_key().encapsulate_batch, 1),
        (key.decapsulate_batch, []),
        (kem.encapsulate_to, raw),
    ):
        with pytest.raises(na.InvalidInput, match="output must be 'list' or 'array'"):
            call(argument, output="matrix")
    with pytest.raises(na.InvalidInput, match="errors must be 'raise' or 'none'"):
        kem.encapsulate_to(raw, errors="ignore")
    with pytest.raises(na.InvalidInput, match=r"public key 0: .* must have 1138 for ntruhrss701"):
        kem.encapsulate_to(raw, "ntruhrss701")
    with pytest.raises(na.InvalidInput, match="not one key"):
        kem.encapsulate_to(key.public_key())


def test_results_show_no_secret(raw):
    shown = [repr(kem.encapsulate_to(raw, errors="none", output=x)) for x in ("list", "array")]
    assert shown == ["<kem.PartialEncapsulations count=37>", "<kem.EncapsulationArrays count=37>"]


def test_a_long_batch_needs_little_memory_beyond_its_results(clients, raw):
    keys = np.tile(matrix_of(raw), (300, 1))
    for call in (kem.encapsulate_to, clients[0].decapsulate_batch):
        tracemalloc.start()
        results = call(keys, device=CPU, output="array")
        held, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert peak - held < 40 * len(keys)
        del results
