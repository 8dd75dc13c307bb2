"""Plants one fault at a time in a copy of the checkout, and checks that the tests notice.

Each fault names the part of `make test` that should catch it, so that a run takes minutes.
Words on the command line choose the faults whose names hold any of them.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from tables import stored

ROOT = Path(__file__).parents[1]
TESTS_FAILED = 1  # pytest's status; any other means that they did not run.


class Fault(NamedTuple):
    """In `file`, `wrong` replaces `right`. Then `pytest TESTS -k KEYWORD` must fail."""

    name: str
    file: str
    right: str
    wrong: str
    tests: str
    keyword: str = ""
    refusal: str = ""
    """What the build must say, for a fault that it should refuse."""


FAULTS = [Fault(**keys) for keys in stored(Path(__file__).with_suffix(".toml"))["faults"]]


def run_tests(fault, copy):
    return subprocess.run(
        [sys.executable, "-B", "-m", "pytest", "-xq", fault.tests, "-k", fault.keyword],
        cwd=copy,
        env={**os.environ, "PYTHONPATH": str(copy / "host"), "CI": "true"},
        capture_output=True,
        text=True,
        timeout=1800,
    )


def is_caught(fault, copy):
    path = copy / fault.file
    source = path.read_text()
    if source.count(fault.right) != 1:
        sys.exit(f"{fault.file} no longer holds {fault.right!r} exactly once")
    if (sound := run_tests(fault, copy)).returncode:
        sys.exit(f"{sound.stdout}\n{fault.tests} fails even without a fault")
    path.write_text(source.replace(fault.right, fault.wrong))
    outcome = run_tests(fault, copy)
    path.write_text(source)
    if outcome.returncode != TESTS_FAILED:
        return False
    # A fault that merely does not compile proves nothing.
    return fault.refusal in outcome.stdout if fault.refusal else "BuildError" not in outcome.stdout


def main():
    listing = subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, text=True, timeout=60)
    missed = 0
    with tempfile.TemporaryDirectory() as folder:
        for name in filter(None, listing.split("\0")):
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, Path(folder, name))
        for fault in (f for f in FAULTS if any(word in f.name for word in sys.argv[1:] or [""])):
            caught = is_caught(fault, Path(folder))
            print(f"{'caught' if caught else 'MISSED'}: {fault.name}", flush=True)
            missed += not caught
    sys.exit(f"{missed} faults were missed" if missed else 0)


if __name__ == "__main__":
    main()
