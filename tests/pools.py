"""Dask clusters on loopback, for tests and benchmarks."""

import contextlib
import logging
import os
import subprocess
import time

from support import ROOT, unavailable


@contextlib.contextmanager
def loopback_client(workers, *, processes=True, protocol="tls", direct=True, **options):
    try:
        import dask
        import distributed
    except ImportError:
        unavailable("Dask is missing: pip install -e '.[dask]'")
    # Without these, the status pages listen on every interface.
    no_pages = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    cluster = distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        processes=processes,
        protocol=protocol,
        security=protocol == "tls" or None,
        host=None if protocol == "inproc" else "127.0.0.1",
        dashboard_address=None,
        worker_dashboard_address=no_pages["dashboard_address"],
        scheduler_kwargs=no_pages,
        **{"silence_logs": logging.CRITICAL, **options},
    )
    with (
        # On a busy machine a killed worker restarts after the cluster would have given it up.
        dask.config.set({"distributed.deploy.lost-worker-timeout": "10m"}),
        cluster,
        distributed.Client(cluster, set_as_default=False, direct_to_workers=direct) as client,
    ):
        yield client


def environment_with(**variables):
    """For another Python, which is to run this checkout."""
    return {**os.environ, "PYTHONPATH": str(ROOT / "host"), **variables}


@contextlib.contextmanager
def outside_worker(client, python, **variables):
    """A worker from the command line, for a cluster without TLS."""
    command = [python, "-m", "distributed.cli.dask_worker", client.scheduler.address]
    options = "--host 127.0.0.1 --no-nanny --no-dashboard --dashboard-address 127.0.0.1:0"
    before = len(client.nthreads())
    with subprocess.Popen(
        [*command, *options.split()], env=environment_with(**variables)
    ) as worker:
        try:
            client.wait_for_workers(before + 1, timeout=300)
            yield
        finally:
            worker.kill()
    wait_until(lambda: len(client.nthreads()) == before)


def wait_until(condition, seconds=120):
    give_up = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < give_up, f"still false after {seconds} s"
        time.sleep(0.05)
