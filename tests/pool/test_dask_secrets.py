import logging

import numpy as np
import pytest

import ntru_accel as na
from ntru_accel import kem, sves
from ntru_accel._runtime import backend_of
from ntru_accel._targets.cpu import CpuBackend
from pools import loopback_client, wait_until

KEY = sves.PrivateKey.generate("EES443EP1", rng=np.random.default_rng(1))
PUBLIC = KEY.public_key()
SECRET = b"attack at dawn"


@pytest.fixture(scope="module")
def tls():
    with loopback_client(1, processes=False) as client:
        yield client


def test_loopback_without_tls_needs_consent():
    with loopback_client(1, processes=False, protocol="tcp") as client:
        with pytest.raises(na.Unsupported, match=r"tcp://127\.0\.0\.1:\d+ unencrypted"):
            na.dask_pool(client, "cpu")
        with na.dask_pool(client, "cpu", allow_unencrypted=True) as pool:
            assert KEY.decrypt(PUBLIC.encrypt(SECRET), device=pool) == SECRET


@pytest.mark.parametrize("direct", [False, True])
def test_a_cluster_within_this_process_needs_none(direct):
    with loopback_client(1, processes=False, protocol="inproc", direct=direct) as client:
        pool = na.dask_pool(client, "cpu")
        assert KEY.decrypt(PUBLIC.encrypt(SECRET), device=pool) == SECRET
    with pytest.raises(na.DeviceError, match="client is closed"):
        PUBLIC.encrypt(SECRET, device=pool)
    pool.close()


@pytest.mark.parametrize("exposed", ["scheduler", "worker"])
def test_each_address_must_be_private(tls, monkeypatch, exposed):
    address = tls.scheduler.address if exposed == "scheduler" else min(tls.nthreads())
    monkeypatch.setattr("ntru_accel._runtime.pool.cluster.is_private", address.__ne__)
    with pytest.raises(na.Unsupported, match=f"{address} unencrypted"):
        na.dask_pool(tls, "cpu")


def test_a_workers_link_to_the_scheduler_must_be_private_too(tls, monkeypatch):
    comm = tls.cluster.scheduler.stream_comms[min(tls.nthreads())].comm
    monkeypatch.setattr(comm, "_local_addr", "tcp://127.0.0.1:1")  # Only ever parsed.
    with pytest.raises(na.Unsupported, match=r"127\.0\.0\.1:1 unencrypted"):
        na.dask_pool(tls, "cpu")


def test_an_exposed_worker_that_joins_later_gets_nothing(monkeypatch, recwarn):
    from ntru_accel._runtime.pool import cluster, worker

    def is_refused():
        PUBLIC.encrypt_batch([SECRET] * 8, device=pool)
        return any("does not use TLS" in str(warning.message) for warning in recwarn)

    with loopback_client(1, processes=False) as client, na.dask_pool(client, "cpu") as pool:
        known = set(client.nthreads())
        monkeypatch.setattr(cluster, "is_private", {client.scheduler.address, *known}.__contains__)
        client.cluster.scale(2)
        wait_until(is_refused)
        is_refused()
        pool.close()  # It waits for all that it has sent.
        workers = client.cluster.workers.values()
        assert {each.address for each in workers if worker.HANDLER in each.handlers} == known


@pytest.mark.parametrize("direct", [False, True])
def test_a_worker_that_spills_all_it_has_spills_no_secret(direct, tmp_path):
    import dask

    # Every result is then too large to stay in memory.
    spilling = {"distributed.worker.memory.target": 1e-12, "distributed.worker.memory.spill": False}
    sealed = PUBLIC.encrypt_batch([SECRET] * 400)
    options = {"memory_limit": "1TB", "local_directory": str(tmp_path)}

    def on_disk():
        return b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())

    with (
        dask.config.set(spilling),
        loopback_client(1, processes=False, direct=direct, **options) as client,
        na.dask_pool(client, "cpu") as pool,
    ):
        backend_of(pool)._share = backend_of(pool).chunk = 50
        stream = KEY.decrypt_stream(sealed, device=pool)
        assert next(stream) == SECRET
        control = client.submit(bytes.upper, SECRET)
        control.result(120)
        assert SECRET.upper() in on_disk()
        assert SECRET not in on_disk()
        assert set(client.cluster.scheduler.tasks) == {control.key}
        assert list(stream) == [SECRET] * 399


def test_neither_errors_nor_dasks_logs_hold_a_secret(caplog, monkeypatch):
    def fail(*_):
        raise KeyError(SECRET)

    with loopback_client(1, processes=False, direct=False, silence_logs=False) as client:
        monkeypatch.setattr(logging.getLogger("distributed"), "propagate", True)
        with (
            caplog.at_level(logging.DEBUG, "distributed"),
            na.dask_pool(client, "cpu", deadline=0.5) as pool,
        ):
            assert KEY.decrypt(PUBLIC.encrypt(SECRET, device=pool), device=pool) == SECRET
            monkeypatch.setattr(CpuBackend, "execute", fail)
            dropped = pytest.warns(RuntimeWarning, match=r"KeyError at .*test_dask_secrets")
            with dropped, pytest.raises(na.DeviceError, match="no device left") as caught:
                pool.convolve(np.frombuffer(SECRET, np.uint16), na.Sparse([1], []), 65536)
    assert "Parcel object" in caplog.text
    assert SECRET.decode() not in caplog.text + str(caught.value)


def test_the_kem_runs_over_tls(tls):
    with na.dask_pool(tls, "cpu") as pool:
        key = kem.PrivateKey.generate(kem.PARAMETER_SETS[0], device=pool)
        sent = key.public_key().encapsulate_batch(20, device=pool)
        assert key.decapsulate_batch(sent.ciphertexts, device=pool) == sent.secrets
    assert key.decapsulate_batch(sent.ciphertexts) == sent.secrets
