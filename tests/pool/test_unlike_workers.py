"""Callers and workers in environments that differ, as a laptop and a board do."""

import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import ntru_accel as na
from ntru_accel import sves
from pools import environment_with, loopback_client, outside_worker
from support import ROOT, unavailable

EVERY_OPERATION = Path(__file__).with_name("every_operation.py")

pytestmark = pytest.mark.filterwarnings("ignore:Mismatched versions")


@pytest.fixture
def python_with_numpy_1():
    folder = ROOT / ".venv-pynq-3.0.1"
    if not list(folder.glob("lib/*/site-packages/distributed")):
        unavailable(f"no Dask beside NumPy 1: make {folder.name}/installed.stamp")
    return folder / "bin" / "python"


def test_a_worker_may_have_numpy_1(python_with_numpy_1):
    with loopback_client(0, protocol="tcp") as client, outside_worker(client, python_with_numpy_1):
        (version,) = client.run(eval, "__import__('numpy').__version__").values()
        assert version.startswith("1.")
        runpy.run_path(EVERY_OPERATION)["check"](client)


def test_a_caller_may_have_numpy_1(python_with_numpy_1):
    with loopback_client(1, processes=False, protocol="tcp") as client:
        command = [python_with_numpy_1, EVERY_OPERATION, client.scheduler.address]
        subprocess.run(command, env=environment_with(), check=True, timeout=600)


def test_a_worker_without_native_code_gets_secrets_to_work_on_only_by_consent():
    key, messages = sves.PrivateKey.generate("EES401EP2"), [b"a", b"b", b"c", b"d"]
    sealed = key.public_key().encrypt_batch(messages)
    with (
        loopback_client(0, processes=False, protocol="tcp") as client,
        outside_worker(client, sys.executable, NTRU_ACCEL_NATIVE="off"),
    ):
        with na.dask_pool(client, "emu", allow_unencrypted=True, allow_variable_time=True) as pool:
            assert key.decrypt_batch(sealed, device=pool) == messages
        with na.dask_pool(client, "emu", allow_unencrypted=True) as pool:
            with pytest.raises(na.Unsupported, match="native code is unavailable"):
                key.decrypt_batch(sealed, device=pool)
            assert pool.convolve([1, 2], np.array([0, 1]), 8).tolist() == [2, 1]

        client.cluster.scale(1)
        client.wait_for_workers(2, timeout=120)
        with na.dask_pool(client, "emu", allow_unencrypted=True) as pool:
            for _ in range(4):  # Whichever is asked first, the one that can does it.
                assert key.decrypt(sealed[0], device=pool) == messages[0]
        client.cluster.scale(0)
