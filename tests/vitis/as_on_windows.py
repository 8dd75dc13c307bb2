"""as_on_windows.py SCRIPT: runs it without what Windows lacks, and with its .bat launchers."""

import os
import runpy
import shutil
import signal
import subprocess  # Before msvcrt, whose presence it takes for Windows.
import sys
import types
from fcntl import LOCK_EX, LOCK_NB, flock


def locking(descriptor, mode, size):
    try:
        flock(descriptor, LOCK_EX | LOCK_NB)
    except BlockingIOError:
        raise PermissionError from None


for module in ("fcntl", "pwd", "grp", "resource", "termios"):
    sys.modules[module] = None
sys.modules["msvcrt"] = types.SimpleNamespace(locking=locking, LK_NBLCK=2)
for name in (
    "killpg",
    "setsid",
    "getpgid",
    "fork",
    "getuid",
    "geteuid",
    "chown",
    "fchmod",
    "uname",
):
    delattr(os, name)
del signal.SIGHUP, signal.SIGKILL
shutil.which = lambda program, which=shutil.which: which(f"{program}.bat")
subprocess.Popen.kill = lambda process: os.kill(process.pid, 9)

del sys.argv[0]
sys.path[0] = os.path.dirname(sys.argv[0])
runpy.run_path(sys.argv[0], run_name="__main__")
