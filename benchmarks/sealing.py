"""`seal` and `unseal` on a large file, against the bare cipher with the same copying."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tables import table

COMMAND = [sys.executable, "-m", "ntru_accel"]
BARE = """
import os, sys
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
cipher, nonce = ChaCha20Poly1305(bytes(32)), bytes(12)
with open(sys.argv[1], "rb") as source, open(sys.argv[2], "wb") as file:
    while chunk := source.read(1 << 16):
        file.write(cipher.encrypt(nonce, chunk, None))
    file.flush()
    os.fsync(file.fileno())
"""


def measured(command, folder):
    """The wall and CPU seconds of a whole process, and its peak memory in MB."""
    start = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024e-6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000)
    megabytes = parser.parse_args().megabytes
    headings = "Program", "Wall seconds", "CPU seconds", "CPU, against bare", "Peak MB"
    with tempfile.TemporaryDirectory() as folder, table(*headings, figure="A large file") as row:
        measured([*COMMAND, "kem", "keygen", "a"], folder)
        with open(Path(folder, "plain"), "wb") as file:
            file.writelines([os.urandom(10**6)] * megabytes)
            os.fsync(file.fileno())
        bare = None
        for name, command, spent in (
            ("The bare cipher", [sys.executable, "-c", BARE, "plain", "bare"], "bare"),
            ("`seal`", [*COMMAND, "seal", "a.pub", "-i", "plain", "-o", "sealed"], "plain"),
            ("`unseal`", [*COMMAND, "unseal", "a.key", "-i", "sealed", "-o", "opened"], "sealed"),
        ):
            wall, cpu, memory = measured(command, folder)
            bare = bare or cpu
            row(name, f"{wall:.2f}", f"{cpu:.2f}", f"{cpu / bare:.2f}", f"{memory:.0f}")
            Path(folder, spent).unlink()
        assert Path(folder, "opened").stat().st_size == megabytes * 10**6


if __name__ == "__main__":
    main()
