"""Tables whose rows are measured one after another.

With SAVE_FIGURES=1, a table that names a `figure` also replaces the one of that name in
results/SCRIPT.toml, with its command and machine. Its other keys there stay.
"""

import contextlib
import os
import platform
import re
import shlex
import sys
from pathlib import Path

import tomli_w

from ntru_accel._files import write_text
from ntru_accel._hardware.toml_files import tomllib
from ntru_accel._tools.native import usable_cores
from ntru_accel.explore import Table

RESULTS = Path(__file__).with_name("results")


@contextlib.contextmanager
def table(*headings, title="", figure=None, machine=None):
    """Give a function that adds a row. The rows so far are printed even after a failure."""
    rows = []
    try:
        yield lambda *cells: rows.append(cells)
    except BaseException:
        report(title, headings, rows)
        raise
    report(title, headings, rows, figure=figure, machine=machine)


def report(title, headings, rows, *, figure=None, machine=None):
    measured = Table(title, headings, rows)
    print(f"\n{measured}", flush=True)
    if figure and os.environ.get("SAVE_FIGURES") == "1":
        save(figure, Table("", headings, measured.rows), machine or processor())


def processor():
    name = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{name[1] if name else platform.machine()}, {usable_cores()} cores"


def stored(path):
    return tomllib.loads(path.read_text("utf-8")) if path.exists() else {}


def save(figure, measured, machine):
    script = Path(sys.argv[0])
    path = RESULTS / f"{script.stem}.toml"
    # Where a peer's library lay on this machine is of no use to a reader.
    arguments = [Path(argument).name if os.sep in argument else argument for argument in sys.argv]
    results = stored(path)
    results.setdefault(figure, {"origin": "", "method": ""}).update(
        command=f"benchmarks/{shlex.join(arguments)}", machine=machine, table=f"{measured}\n"
    )
    write_text(path, tomli_w.dumps(results, multiline_strings=True))
