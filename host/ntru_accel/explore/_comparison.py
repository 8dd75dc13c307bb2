"""Sweeps of one workload on several boards, in one table and one picture."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from .._support.errors import InvalidInput
from .._support.tables import Table
from . import _reports
from ._findings import Findings
from ._sweep import Sweep, findings_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def compare(sweeps: Iterable[Sweep]) -> Comparison:
    """Put sweeps side by side. They must be for one workload and one operation."""
    listed = tuple(sweeps) if isinstance(sweeps, Iterable) else ()
    if not listed or not all(isinstance(each, Sweep) for each in listed):
        raise InvalidInput("compare takes a list of sweeps, from `explore.sweep`")
    for other in listed:
        if (other.workload, other.operation) != (listed[0].workload, listed[0].operation):
            raise InvalidInput(f"{other!r} does not count what {listed[0]!r} counts")
    return Comparison(listed)


class Comparison:
    """Get one from `compare`. It follows its sweeps as they confirm points."""

    def __init__(self, sweeps: tuple[Sweep, ...]) -> None:
        self._sweeps = sweeps

    @property
    def sweeps(self) -> tuple[Sweep, ...]:
        return self._sweeps

    def table(self) -> Table:
        """The best point of each sweep."""
        return _reports.table_of_best(self._findings())

    def plot(self, ax: Axes | None = None, *, area: str = "lut") -> Figure:
        """Draw each board's front, as far as it fits. `area` is as for `Sweep.plot`."""
        from ._plot import draw_boards  # It needs Matplotlib.

        return draw_boards(self._findings(), ax, area)

    def save_json(self, path: str | os.PathLike[str]) -> None:
        _reports.save_json(path, self._findings())

    def save_csv(self, path: str | os.PathLike[str]) -> None:
        _reports.save_csv(path, self._findings())

    def save_latex(self, path: str | os.PathLike[str]) -> None:
        findings = self._findings()
        _reports.save_latex(path, findings, [each.best for each in findings if each.best])

    def __repr__(self) -> str:
        return f"<Comparison of {', '.join(each.board for each in self._sweeps)}>"

    def _repr_html_(self) -> str:
        return self.table()._repr_html_()

    def _findings(self) -> list[Findings]:
        return list(map(findings_of, self._sweeps))
