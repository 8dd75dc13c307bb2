import asyncio
import os
import signal
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import ntru_accel as na
from ntru_accel import kem, sves
from pools import loopback_client
from support import random_dense, random_multiplier

KEY = sves.PrivateKey.generate("EES443EP1", rng=np.random.default_rng(1))
PUBLIC = KEY.public_key()
MESSAGES = [b"%d" % number for number in range(200)]


@pytest.fixture(scope="module")
def processes():
    with loopback_client(3) as client:
        yield client


@pytest.fixture(scope="module")
def threads():
    with loopback_client(2, processes=False) as client:
        yield client


def test_a_worker_that_hangs_or_freezes_is_dropped_and_its_work_redone(processes):
    def hang():
        from ntru_accel._devices.cpu import CpuDevice

        CpuDevice._sound, CpuDevice._execute = CpuDevice._execute, lambda *_: time.sleep(600)

    def heal():
        from ntru_accel._devices.cpu import CpuDevice

        CpuDevice._execute = CpuDevice._sound

    (hanging, _), (frozen, pid), _ = processes.run(os.getpid).items()
    h = np.arange(30_000 * 5).reshape(-1, 5) % 2048
    with na.dask_pool(processes, "cpu", deadline=1.5) as pool:
        processes.run(hang, workers=[hanging])
        os.kill(pid, signal.SIGSTOP)
        try:
            with pytest.warns(RuntimeWarning) as caught:
                results = pool.convolve(h, na.Sparse([1], []), 2048)
        finally:
            os.kill(pid, signal.SIGCONT)
            processes.run(heal, workers=[hanging])
    np.testing.assert_array_equal(results, np.roll(h, 1, axis=1))
    warned = "\n".join(str(warning.message) for warning in caught)
    assert f"{hanging} from the pool: no answer within the deadline of 1.5 s" in warned
    assert f"{frozen} from the pool: no answer" in warned


@pytest.mark.filterwarnings("ignore:dropped worker")
def test_killing_a_worker_loses_repeats_and_reorders_nothing(processes):
    victim, pid = next(iter(processes.run(os.getpid).items()))
    # Odd rows show the order. Even rows are alike, so reused randomness would repeat a ciphertext.
    messages = [b"%d" % number if number % 2 else b"" for number in range(100_000)]
    ciphertexts = []
    with na.dask_pool(processes, "cpu", threads=1) as pool:
        pool._share, pool._chunk = 1000, 3000  # So that work is in flight at the kill.
        for ciphertext in PUBLIC.encrypt_stream(messages, device=pool):
            ciphertexts.append(ciphertext)
            if len(ciphertexts) == 30_000:
                os.kill(pid, signal.SIGKILL)
        assert victim not in processes.nthreads()
    assert KEY.decrypt_batch(ciphertexts) == messages
    assert len(set(ciphertexts)) == len(messages)


def test_workers_that_are_only_busy_stay_in_the_pool(threads):
    with na.dask_pool(threads, "cpu", deadline=0.3) as pool, warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        other_work = [
            threads.submit(time.sleep, 3, workers=[at], pure=False) for at in pool._workers
        ]
        with ThreadPoolExecutor(2) as callers:
            sent = callers.map(lambda _: PUBLIC.encrypt_batch(MESSAGES, device=pool), range(2))
            assert [KEY.decrypt_batch(each) for each in sent] == [MESSAGES] * 2
        assert all(job.done() for job in other_work)


def test_a_frozen_scheduler_meets_a_deadline(threads):
    with na.dask_pool(threads, "cpu", deadline=0.3) as pool:
        handlers = threads.cluster.scheduler.handlers
        sound, handlers["run_function"] = handlers["run_function"], lambda **_: asyncio.sleep(5)
        try:
            with pytest.raises(na.DeviceError, match="scheduler gave no answer"):
                PUBLIC.encrypt(b"", device=pool)
        finally:
            handlers["run_function"] = sound


def test_a_workers_link_to_the_scheduler_must_be_private_too(threads, monkeypatch):
    comm = threads.cluster.scheduler.stream_comms[min(threads.nthreads())].comm
    monkeypatch.setattr(comm, "_local_addr", "tcp://192.0.2.1:1")  # Only ever parsed.
    with pytest.raises(na.Unsupported, match=r"192\.0\.2\.1:1 unencrypted"):
        na.dask_pool(threads, "cpu")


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


@pytest.mark.parametrize(
    ("address", "private"),
    [
        ("tcp://127.0.0.1:1", True),
        ("tcp://[::1]:1", True),
        ("tls://192.0.2.1:1", True),
        ("tcp://192.0.2.1:1", False),
        ("ws://board.example:1", False),
        ("tcp://127.0.0.1.example:1", False),
        ("tcp://0.0.0.0:1", False),
    ],
)
def test_only_tls_and_loopback_count_as_private(threads, address, private):
    from ntru_accel._devices.pool.cluster import is_private

    assert is_private(address) == private  # It only parses the text.


@pytest.mark.parametrize("exposed", ["scheduler", "worker"])
def test_secrets_go_unencrypted_only_by_consent(threads, monkeypatch, exposed):
    address = threads.scheduler.address if exposed == "scheduler" else min(threads.nthreads())
    monkeypatch.setattr("ntru_accel._devices.pool.cluster.is_private", address.__ne__)
    with pytest.raises(na.Unsupported, match=f"{address} unencrypted"):
        na.dask_pool(threads, "cpu")
    with na.dask_pool(threads, "cpu", allow_unencrypted=True) as pool:
        assert KEY.decrypt(PUBLIC.encrypt(b"open"), device=pool) == b"open"


def test_an_exposed_worker_that_joins_later_gets_nothing(threads, monkeypatch):
    from ntru_accel._devices.pool import cluster, worker

    known = set(threads.nthreads())
    monkeypatch.setattr(cluster, "is_private", {threads.scheduler.address, *known}.__contains__)
    monkeypatch.setattr(cluster, "_ROSTER_SECONDS", 0)
    with na.dask_pool(threads, "cpu") as pool:
        threads.cluster.scale(3)
        threads.wait_for_workers(3, timeout=60)
        pool._share = 10
        with pytest.warns(RuntimeWarning, match="does not use TLS"):
            PUBLIC.encrypt_batch(MESSAGES, device=pool)
    assert {address for address, _ in worker._slots} == known


def test_the_kem_runs_over_tls():
    with loopback_client(1, processes=False, protocol="tls", security=True) as client:
        assert client.scheduler.address.startswith("tls://127.0.0.1:")
        pool = na.dask_pool(client, "cpu")
        key = kem.PrivateKey.generate(kem.PARAMETER_SETS[0], device=pool)
        sent = key.public_key().encapsulate_batch(20, device=pool)
        assert key.decapsulate_batch(sent.ciphertexts, device=pool) == sent.secrets
        assert key.decapsulate_batch(sent.ciphertexts) == sent.secrets
    with pytest.raises(na.DeviceError, match="client is closed"):
        key.decapsulate_batch(sent.ciphertexts, device=pool)
    pool.close()
