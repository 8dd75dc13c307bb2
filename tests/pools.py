"""Dask clusters on loopback, for tests and benchmarks."""

import contextlib
import logging

from support import unavailable


@contextlib.contextmanager
def loopback_client(workers, *, processes=True, **options):
    try:
        import distributed
    except ImportError:
        unavailable("Dask is missing: pip install 'ntru-accel[dask]'")
    cluster = distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        processes=processes,
        host="127.0.0.1",
        dashboard_address=None,
        # Without this, the scheduler's status pages listen on every interface.
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.CRITICAL,
        **{"protocol": "tcp", **options},
    )
    with (
        cluster,
        distributed.Client(cluster, set_as_default=False, direct_to_workers=True) as client,
    ):
        yield client
