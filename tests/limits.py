"""Running as users do: under limits, and without root's right to ignore permissions."""

import contextlib
import os
import resource
import subprocess
import sys

COMMAND = [sys.executable, "-m", "ntru_accel"]
AS_A_USER = (
    ["setpriv", "--bounding-set=-dac_override,-dac_read_search,-fowner"]
    if os.geteuid() == 0
    else []
)
# What a refusal may take. BLAS reserves address space for each thread, so it gets one.
CAPPED = ["env", "OPENBLAS_NUM_THREADS=1", "prlimit", "--cpu=2", "--as=1000000000"]


def run(*command, **options):
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, **options}
    return subprocess.run(command, stderr=subprocess.PIPE, text=True, timeout=300, **options)


def complaint(*command, **options):
    """Return the one line with which a command fails."""
    result = run(*command, **options)
    assert result.returncode in (1, 2), result.stderr
    (line,) = result.stderr.splitlines()
    assert line.startswith("ntru-accel: ")
    return line


@contextlib.contextmanager
def full_disk(free_bytes):
    """No file may grow past that size."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (free_bytes, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def snapshot(folder):
    """Every name under it, with each file's contents."""
    return {
        str(path.relative_to(folder)): path.read_bytes() if path.is_file() else None
        for path in folder.rglob("*")
    }
