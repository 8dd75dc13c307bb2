import asyncio
import contextlib
import os
import signal
import threading
import time

import numpy as np
import pytest

import ntru_accel as na
from ntru_accel import kem, sves
from ntru_accel._runtime import backend_of
from ntru_accel._targets.cpu import CpuBackend
from ntru_accel._tools import native
from pools import loopback_client, wait_until
from support import random_dense, random_multiplier

KEY = sves.PrivateKey.generate("EES443EP1", rng=np.random.default_rng(1))
PUBLIC = KEY.public_key()
MESSAGES = [b"%d" % number for number in range(200)]
# Far above the stall after which others take over, and under the 30 s of Dask's own timeout.
CARRY_ON_SECONDS = 25


@pytest.fixture(scope="module")
def processes():
    with loopback_client(2) as client:
        yield client


@pytest.fixture(scope="module")
def threads():
    with loopback_client(2, processes=False) as client:
        yield client


@pytest.fixture
def victim(processes):
    """The process of a worker. Its nanny replaces it if it is killed."""
    wait_until(lambda: len(processes.nthreads()) == 2)
    pid = min(processes.run(os.getpid).values())
    yield pid
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, signal.SIGCONT)


def rotated(pool, rows=4):
    h = np.arange(rows * 5).reshape(-1, 5) % 2048
    return np.array_equal(pool.convolve(h, na.Sparse([1], []), 2048), np.roll(h, 1, axis=1))


@pytest.mark.filterwarnings("ignore:dropped worker")
@pytest.mark.parametrize("direct", [False, True], ids=["relayed", "direct"])
@pytest.mark.parametrize("blow", [signal.SIGSTOP, signal.SIGKILL], ids=["frozen", "killed"])
def test_losing_a_worker_loses_repeats_and_reorders_nothing(processes, victim, blow, direct):
    processes.direct_to_workers = direct
    # Odd rows show the order. Even rows are alike, so reused randomness would repeat a ciphertext.
    messages = [b"%d" % number if number % 2 else b"" for number in range(10_000)]
    ciphertexts = []
    with na.dask_pool(processes, "cpu", threads=1) as pool:
        backend_of(pool)._share, backend_of(pool).chunk = (
            100,
            200,
        )  # So that work is in flight at the blow.
        for ciphertext in PUBLIC.encrypt_stream(messages, device=pool):
            ciphertexts.append(ciphertext)
            if len(ciphertexts) == 3000:
                os.kill(victim, blow)
                start = time.monotonic()
    assert time.monotonic() - start < CARRY_ON_SECONDS
    assert KEY.decrypt_batch(ciphertexts) == messages
    assert len(set(ciphertexts)) == len(messages)


def test_a_frozen_worker_is_left_out_until_it_thaws(processes, victim, recwarn):
    with na.dask_pool(processes, "cpu", deadline=1) as pool:
        wait_until(lambda: rotated(pool) and len(backend_of(pool)._dispatcher.members) == 2)
        os.kill(victim, signal.SIGSTOP)
        wait_until(
            lambda: (
                rotated(pool) and len(backend_of(pool)._dispatcher.members) == 1 and rotated(pool)
            )
        )
        assert "is frozen" in str(recwarn.pop(RuntimeWarning).message)
        os.kill(victim, signal.SIGCONT)
        wait_until(lambda: rotated(pool) and len(backend_of(pool)._dispatcher.members) == 2)


def test_a_pool_opens_without_waiting_for_a_frozen_worker(processes, victim, monkeypatch):
    monkeypatch.setattr("ntru_accel._runtime.pool.cluster._STRAGGLER_SECONDS", 0)
    os.kill(victim, signal.SIGSTOP)
    with na.dask_pool(processes, "cpu", deadline=600) as pool:
        assert rotated(pool)
        os.kill(victim, signal.SIGCONT)


def test_a_device_that_hangs_is_dropped_until_the_next_load(threads, monkeypatch):
    first, freed, execute = threading.Lock(), threading.Event(), CpuBackend.execute

    def hang_once(backend, *arguments):
        if first.acquire(blocking=False):
            freed.wait(120)
        return execute(backend, *arguments)

    monkeypatch.setattr(CpuBackend, "execute", hang_once)
    with na.dask_pool(threads, "cpu", deadline=0.5) as pool:
        with pytest.warns(RuntimeWarning, match="no answer within the deadline of 0.5 s"):
            wait_until(
                lambda: (
                    rotated(pool)
                    and len(backend_of(pool)._dispatcher.members) == 1
                    and rotated(pool)
                )
            )
        freed.set()
        pool.load()
        assert len(backend_of(pool)._dispatcher.members) == 2


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_worker_that_compiles_for_longer_than_the_deadline_stays(threads, monkeypatch):
    key, library, built = kem.PrivateKey.generate("ntruhps2048509"), native.library, set()

    def slow_at_first(name, *arguments):
        use = threading.current_thread(), name
        if use[0] is not threading.main_thread() and use not in built:
            built.add(use)
            time.sleep(1.2)
        return library(name, *arguments)

    monkeypatch.setattr(native, "library", slow_at_first)
    with na.dask_pool(threads, "cpu", deadline=0.3, threads=1) as pool:
        assert KEY.decrypt(PUBLIC.encrypt(b"slow", device=pool)) == b"slow"
        sent = key.public_key().encapsulate(device=pool)
    assert key.decapsulate(sent.ciphertext) == sent.secret
    assert {"products", "sves", "kem"} <= {name for _, name in built}


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_other_tasks_of_the_cluster_hold_up_nothing(threads):
    from distributed import Event

    gate = Event(client=threads)
    others = [threads.submit(gate.wait, 120, workers=[at], pure=False) for at in threads.nthreads()]
    with na.dask_pool(threads, "cpu") as pool:
        assert rotated(pool)
    assert not any(task.done() for task in others)
    gate.set()
    threads.gather(others)


def test_a_frozen_scheduler_meets_a_deadline(threads, monkeypatch):
    with na.dask_pool(threads, "cpu", deadline=0.3) as pool, monkeypatch.context() as patch:
        handlers = threads.cluster.scheduler.handlers
        patch.setitem(handlers, "run_function", lambda **_: asyncio.sleep(10))
        with pytest.raises(na.DeviceError, match="scheduler gave no answer"):
            wait_until(lambda: not rotated(pool))


def test_overlays_load_on_every_worker(threads, rng):
    with na.dask_pool(threads, "emu", "sves-64") as pool:
        ciphertexts = PUBLIC.encrypt_batch(MESSAGES[:9], device=pool)
        assert KEY.decrypt_batch(ciphertexts, device=pool) == MESSAGES[:9]
        run = pool.last_run
        assert (run.origin, run.path, run.products, run.cycles > 0) == ("emu", "whole", 18, True)

        pool.load("rotor-251-s4")
        with pytest.raises(na.Unsupported, match="depend on the secret"):
            PUBLIC.encrypt(b"", device=pool)
        with pytest.raises(na.Unsupported, match="takes no bitstream"):
            pool.load("sparse-16", bitstream="a.bit")
        assert (pool.overlay.name, pool.supports(443)) == ("rotor-251-s4", False)
        operands = random_dense(rng, 251, 5), random_multiplier(rng, 251, (9,), 5), 128
        np.testing.assert_array_equal(
            pool.convolve(*operands), na.open("numpy").convolve(*operands)
        )
        with pytest.raises(na.Unsupported, match="q up to"):
            pool.convolve(*operands[:2], 2048)


def test_bad_arguments_are_refused(threads):
    with pytest.raises(na.InvalidInput, match=r"distributed\.Client"):
        na.dask_pool(None, "cpu")
    with pytest.raises(na.Unsupported, match="no target 'fpga'"):
        na.dask_pool(threads, "fpga")
    with pytest.raises(na.InvalidInput, match="allow_unencrypted"):
        na.dask_pool(threads, "cpu", allow_unencrypted="no")
