"""Target `cpu` across copies, forks and the end of the main thread."""

import copy
import os
import pickle
import signal
import subprocess
import sys
import threading

import pytest

import ntru_accel as na
from ntru_accel import kem, sves
from ntru_accel._runtime import backend_of
from ntru_accel._tools import native

LATE = """
import threading, ntru_accel as na, numpy as np
from ntru_accel import sves

def work():
    threading.main_thread().join()
    key, device = sves.PrivateKey.generate("EES443EP1"), na.open("cpu", threads=2)
    sent = key.public_key().encrypt_batch([b"late"] * 1100, device=device)
    products = device.convolve(np.ones((300, 999), int), np.ones(999, int), 2048)
    print(key.decrypt_batch(sent, device=device).count(b"late"), products[-1, -1])

threading.Thread(target=work).start()
"""


def test_batches_run_after_the_main_thread_has_returned():
    assert subprocess.check_output([sys.executable, "-c", LATE], timeout=600) == b"1100 999\n"


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda r: pickle.loads(pickle.dumps(r))])
def test_a_copys_indices_are_frozen_too(copied):
    r = copied(na.Sparse([1], [2]))
    with pytest.raises(ValueError, match="read-only"):
        r.plus[0] = 65000
    assert na.open("cpu").convolve([1, 0, 0], r, 4).tolist() == [0, 1, 3]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize(("target", "status"), [("cpu", 0), ("emu", 3)])
def test_a_device_that_was_busy_at_a_fork_works_or_says_it_is_closed(target, status):
    device = na.open(target)
    holder = threading.Thread(target=backend_of(device).turn.acquire)
    holder.start()
    holder.join()
    if (child := os.fork()) == 0:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(20)
        try:
            os._exit(int(device.convolve([1, 0, 0], na.Sparse([1], []), 4)[0]))
        except na.DeviceError:
            os._exit(3)
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == status


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize(
    ("scheme", "name", "use"),
    [
        (kem, "ntruhps2048509", lambda key: key.public_key().encapsulate_batch(2)),
        (kem, "ntruhps2048509", lambda key: key.decapsulate(bytes(699))),
        (sves, "EES443EP1", lambda key: key.public_key().encrypt(b"")),
    ],
)
def test_a_fork_during_one_keys_first_use_holds_up_no_other_key(scheme, name, use, monkeypatch):
    busy, idle = (scheme.PrivateKey.generate(name) for _ in range(2))
    inside, forked, rows = threading.Event(), threading.Event(), native.Rows

    def paused(*fields):
        if not inside.is_set():
            inside.set()
            forked.wait(600)
        return rows(*fields)

    monkeypatch.setattr(native, "Rows", paused)
    user = threading.Thread(target=use, args=(busy,))
    user.start()
    assert inside.wait(600)
    if (child := os.fork()) == 0:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(20)
        try:
            use(idle)
            os._exit(0)
        finally:
            os._exit(1)
    forked.set()
    user.join()
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 0
