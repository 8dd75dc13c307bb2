import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import ntru_accel as na
from ntru_accel import kem, sves, textbook
from ntru_accel._runtime import backend_of
from ntru_accel._targets.reference import ModelBackend
from pools import wait_until
from support import random_dense, random_multiplier

MODEL = na.open("numpy")
KEY = sves.PrivateKey.generate("EES443EP1", rng=np.random.default_rng(1))
MESSAGES = [b"message %d" % number for number in range(600)]


class HamperedModel(ModelBackend):
    """Calls `hindrance` before each of its products."""

    chunk = 1

    def __init__(self, hindrance):
        super().__init__()
        self.hindrance, self.done = hindrance, 0

    def execute(self, product, cost):
        self.hindrance()
        self.done += product.count
        return super().execute(product, cost)


class Hampered(na.Device):
    def __init__(self, hindrance):
        super().__init__(HamperedModel(hindrance))

    @property
    def done(self):
        return backend_of(self).done


def pause(seconds):
    return Hampered(lambda: time.sleep(seconds))


def fail():
    raise na.DeviceError("the card fell out")


def check_products(device, rng, batch):
    operands = random_dense(rng, 31, batch), random_multiplier(rng, 31, (3, 4, 2), batch), 2048
    add = random_dense(rng, 31)
    np.testing.assert_array_equal(device.convolve(*operands, add), MODEL.convolve(*operands, add))


def seeded():
    return np.random.default_rng(2)


@pytest.mark.parametrize("batch", [None, 0, 1, 2, 2000])
def test_unlike_devices_give_the_models_products_in_order(batch, rng):
    with na.pool([na.open("cpu"), na.open("emu"), na.open("numpy")]) as pool:
        check_products(pool, rng, batch)
        run = pool.last_run
        assert (run.origin, run.cycles) == ("cpu+emu+model", None)
        assert run.products == (1 if batch is None else batch)


def test_clocks_are_those_of_the_busiest_member(rng):
    h, r, meeting = random_dense(rng, 64), random_multiplier(rng, 64, (6,)), threading.Barrier(2)
    members = [na.open("emu"), na.open("emu", "sparse-16")]
    members[1].convolve(np.tile(h, (10, 1)), r, 2048)
    slowest = members[1].last_run.cycles
    for member in map(backend_of, members):  # So that each takes one half.
        member.execute = lambda *work, run=member.execute: (meeting.wait(30), run(*work))[1]
    with na.pool(members) as pool:
        pool.convolve(np.tile(h, (20, 1)), r, 2048)
        assert (pool.last_run.origin, pool.last_run.cycles) == ("emu", slowest)


def test_a_free_device_takes_the_work_that_a_busy_one_cannot(rng):
    caught_up = threading.Event()
    slow = Hampered(lambda: caught_up.wait(30))
    fast = Hampered(lambda: fast.done >= 80 and caught_up.set())
    with na.pool([slow, fast]) as pool:
        check_products(pool, rng, 96)
    assert fast.done >= 88
    assert slow.done + fast.done == 96


@pytest.mark.parametrize(
    ("overlay", "path"), [("sparse-64", "products"), ("sves-64", "whole"), (None, "products")]
)
def test_sves_gives_the_same_bytes_as_on_one_device(overlay, path):
    public, messages = KEY.public_key(), MESSAGES[: 40 if overlay else None]
    with na.pool(na.open("emu" if overlay else "cpu", overlay) for _ in range(2)) as pool:
        ciphertexts = public.encrypt_batch(messages, device=pool, rng=seeded())
        assert pool.last_run.path == path
        assert ciphertexts == public.encrypt_batch(messages, rng=seeded())
        assert KEY.decrypt_batch(public.encrypt_batch(messages, device=pool)) == messages
        assert pool.last_run.path == path
        opened = KEY.decrypt_stream([*ciphertexts, b"short"], device=pool, errors="none")
        assert list(opened) == [*messages, None]
        assert (pool.last_run.path, pool.last_run.products) == (path, 2 * len(messages) + 2)


def test_a_stream_gives_what_came_before_a_bad_message():
    ciphertexts = []
    with na.pool([na.open("cpu"), na.open("cpu")]) as pool:
        stream = KEY.public_key().encrypt_stream([*MESSAGES, bytes(999)], device=pool)
        with pytest.raises(na.InvalidInput, match="message 600 has"):
            ciphertexts.extend(stream)
    assert KEY.decrypt_batch(ciphertexts) == MESSAGES


def test_the_kem_gives_the_same_bytes_as_on_one_device():
    name = kem.PARAMETER_SETS[0]
    with na.pool([na.open("cpu"), na.open("cpu")]) as pool:
        keys = kem.PrivateKey.generate_batch(name, 5, device=pool, rng=seeded())
        alone = kem.PrivateKey.generate_batch(name, 5, rng=seeded())
        assert [key.to_bytes() for key in keys] == [key.to_bytes() for key in alone]
        public = keys[0].public_key()
        sent = public.encapsulate_batch(51, device=pool, rng=seeded())
        assert sent == public.encapsulate_batch(51, rng=seeded())
        fresh = public.encapsulate_batch(51, device=pool)
        assert len(set(fresh.secrets)) == 51
        assert keys[0].decapsulate_batch(fresh.ciphertexts, device=pool) == fresh.secrets
        assert pool.last_run.products == 3 * 51


def test_the_guard_on_timing_holds_for_every_member(rng):
    with na.pool([na.open("cpu"), na.open("emu")]) as pool:
        pool.load("rotor-251-s4")
        with pytest.raises(na.Unsupported, match="rotor-251-s4 depend on the secret"):
            KEY.public_key().encrypt(b"", device=pool)
        name = next(name for name in textbook.PARAMETER_SETS if "251" in name)
        public = textbook.PrivateKey.generate(name, rng=rng).public_key()
        m = rng.integers(-1, 2, (6, 251))
        np.testing.assert_array_equal(
            public.encrypt(m, device=pool, rng=seeded()), public.encrypt(m, rng=seeded())
        )
    with na.pool([na.open("emu", "rotor-251-s4", allow_variable_time=True)]) as pool:
        assert not pool.supports(443)
        with pytest.raises(na.Unsupported, match="takes q up to 512"):
            KEY.public_key().encrypt(b"", device=pool)


def test_a_device_that_hangs_is_dropped_and_its_work_redone(rng):
    stuck, freed = threading.Event(), threading.Event()
    hanging = Hampered(lambda: (stuck.set(), freed.wait(60)))
    with na.pool([hanging, Hampered(lambda: stuck.wait(30))], deadline=1) as pool:
        with pytest.warns(RuntimeWarning, match=r"dropped device 0 \(numpy\).*deadline of 1 s"):
            check_products(pool, rng, 200)
        assert pool.last_run.products == 200
        freed.set()
        check_products(pool, rng, 200)
    assert hanging.done <= 8


def test_a_device_that_fails_is_dropped_and_the_last_one_raises(rng):
    failed = threading.Event()
    last = Hampered(lambda: failed.wait(30))
    with na.pool([Hampered(lambda: (failed.set(), fail())), last]) as pool:
        with pytest.warns(RuntimeWarning, match="device 0.*the card fell out"):
            check_products(pool, rng, 50)
        backend_of(last).hindrance = fail
        no_device = pytest.raises(na.DeviceError, match=r"no device left.*the card fell out")
        with pytest.warns(RuntimeWarning, match="device 1"), no_device:
            check_products(pool, rng, 50)
        assert pool.last_run is None


def test_threads_share_a_pool():
    def work(batch):
        check_products(pool, np.random.default_rng(batch), batch)
        return pool.last_run.products

    with na.pool([pause(0.001), pause(0.001)]) as pool, ThreadPoolExecutor(3) as threads:
        assert list(threads.map(work, range(90, 99))) == list(range(90, 99))


def test_closing_closes_the_members(rng):
    member = na.open("emu")
    pool = na.pool([member])
    assert pool.overlay == member.overlay
    pool.close()
    for device in (pool, member):
        with pytest.raises(na.DeviceError, match="closed"):
            check_products(device, rng, 0)


@pytest.mark.parametrize(
    ("devices", "deadline"),
    [([], 1), (MODEL, 1), ("cpu", 1), ([MODEL] * 2, 1), ([MODEL], 0), ([MODEL], float("nan"))],
)
def test_bad_arguments_are_refused(devices, deadline):
    with pytest.raises(na.InvalidInput):
        na.pool(devices, deadline=deadline)


def test_a_long_share_that_makes_progress_meets_the_deadline():
    with na.pool([pause(0.1)], deadline=1) as pool:  # 13 products for each of two keys.
        assert len(kem.PrivateKey.generate_batch("ntruhps2048509", 2, device=pool)) == 2
        assert pool.last_run.seconds > 2


def test_an_empty_batch_is_refused_as_by_a_member():
    with na.pool([na.open("emu")]) as pool, pytest.raises(na.Unsupported):
        pool.convolve(np.zeros((0, 2000), int), na.Sparse([1], []), 2048)


def test_the_others_cover_for_a_device_that_hangs_without_waiting_for_the_deadline(rng):
    freed = threading.Event()
    members = [*(Hampered(lambda: freed.wait(600)) for _ in range(5)), na.open("cpu")]
    with na.pool(members, deadline=600) as pool:
        start = time.monotonic()
        for batch in (1, 300):
            check_products(pool, rng, batch)
            assert pool.last_run.products == batch
    # Two stalls of 2.5 s, where trying the members one by one would take five.
    assert time.monotonic() - start < 12
    assert not any(backend_of(member).closed for member in members[:-1])
    freed.set()
    wait_until(lambda: all(backend_of(member).closed for member in members))


def test_a_load_waits_no_longer_than_the_deadline_for_a_device_that_hangs(rng, monkeypatch):
    monkeypatch.setattr("ntru_accel._runtime.pool.member.STALL_SECONDS", 0.1)
    freed, hanging = threading.Event(), na.open("emu")
    backend_of(hanging).execute = lambda *_: freed.wait(120)
    with na.pool([hanging, na.open("emu")], deadline=2) as pool:
        with pytest.warns(RuntimeWarning, match="dropped device 0"):
            (check_products(pool, rng, 1), pool.load("sparse-16"))
        assert pool.overlay.name == "sparse-16"
    freed.set()


def compute_for(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        pass


def test_a_device_that_computes_for_longer_than_the_deadline_stays(rng):
    with na.pool([Hampered(lambda: compute_for(1.5))], deadline=0.5) as pool:
        check_products(pool, rng, 1)


def test_hardware_that_is_polled_for_ever_does_not_count_as_computing(rng):
    polled = Hampered(lambda: compute_for(1.5))
    backend_of(polled).runs_on_host = False
    with (
        na.pool([polled], deadline=0.3) as pool,
        pytest.warns(RuntimeWarning, match="deadline"),
        pytest.raises(na.DeviceError, match="no device left"),
    ):
        check_products(pool, rng, 1)


def test_each_kernel_call_counts_as_progress(rng, monkeypatch):
    monkeypatch.setattr(
        "ntru_accel._hardware.engines.products.CALL_CLOCKS", 1
    )  # One product a call.
    board = na.open("emu")
    backend_of(board).counts_cycles, simulate = False, backend_of(board).transport._simulate
    backend_of(board).transport._simulate = lambda call: (time.sleep(0.1), simulate(call))[1]
    with na.pool([board], deadline=1) as pool:
        check_products(pool, rng, 20)
        assert pool.last_run.seconds > 2


def test_what_one_member_cannot_do_is_always_refused():
    kem_key, dense = kem.PrivateKey.generate("ntruhrss701"), np.arange(701)
    sealed, sent = KEY.public_key().encrypt(b""), kem_key.public_key().encapsulate()
    small = na.open("emu", "rotor-251-s4", allow_variable_time=True)
    with na.pool([na.open("cpu"), small, na.open("numpy")]) as pool:
        assert not pool.supports(701, 2048, dense)
        assert not pool.supports(443)
        for call in (
            lambda: pool.convolve(dense, dense, 2048),
            lambda: KEY.public_key().encrypt(b"", device=pool),
            lambda: KEY.public_key().encrypt(b"", device=pool, rng=seeded()),
            lambda: next(KEY.decrypt_stream([sealed], device=pool)),
            lambda: kem_key.decapsulate(sent.ciphertext, device=pool),
        ):
            for _ in range(6):
                with pytest.raises(na.Unsupported, match="rotor-251-s4"):
                    call()


def test_a_stream_meets_the_guard_on_timing_after_a_load():
    sealed = KEY.public_key().encrypt(b"")
    with na.pool([na.open("cpu"), na.open("emu")]) as pool:
        stream = KEY.decrypt_stream([sealed], device=pool)
        pool.load("rotor-251-s4")
        with pytest.raises(na.Unsupported, match="depend on the secret"):
            next(stream)


def test_a_member_without_native_code_refuses_secrets_for_the_pool(monkeypatch):
    sealed = KEY.public_key().encrypt(b"")
    monkeypatch.setenv("NTRU_ACCEL_NATIVE", "off")
    with na.pool([na.open("numpy"), na.open("emu")]) as pool:
        for _ in range(4):
            with pytest.raises(na.Unsupported, match="native code is unavailable"):
                KEY.decrypt(sealed, device=pool)
    with na.pool([na.open("numpy"), na.open("emu", allow_variable_time=True)]) as pool:
        assert KEY.decrypt_batch([sealed] * 2, device=pool) == [b""] * 2
        key = kem.PrivateKey.generate("ntruhps2048509", device=na.open("numpy"))
        sent = key.public_key().encapsulate(device=pool)
        assert key.decapsulate(sent.ciphertext, device=na.open("numpy")) == sent.secret
