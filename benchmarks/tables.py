"""Tables whose rows are measured one after another."""

import contextlib

from ntru_accel.explore import Table


@contextlib.contextmanager
def table(*headings, title=""):
    """Give a function that adds a row. The rows so far are printed even after a failure."""
    rows = []
    try:
        yield lambda *cells: rows.append(cells)
    finally:
        report(title, headings, rows)


def report(title, headings, rows):
    print(f"\n{Table(title, headings, rows)}", flush=True)
