"""Tables for a terminal, a notebook or a spreadsheet."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .display import html_grid, html_table

_NUMBER = re.compile(r"-?[\d,.]*[%x]?")
_FORMULA_START = re.compile(r"\s*[=+\-@]|[\t\r]")


@dataclass(frozen=True, repr=False)
class Table:
    """Rows of text. It prints as Markdown, and Jupyter shows it as HTML."""

    title: str
    headings: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    notes: tuple[str, ...] = ()  # Shown below it.

    def __post_init__(self) -> None:
        object.__setattr__(self, "headings", tuple(self.headings))
        object.__setattr__(self, "rows", tuple(tuple(map(str, row)) for row in self.rows))

    def __repr__(self) -> str:
        widths = [
            max(3, *map(len, column)) for column in zip(self.headings, *self.rows, strict=True)
        ]
        columns = list(zip(widths, self._numeric(), strict=True))
        rule = ["-" * (width - 1) + (":" if right else "-") for width, right in columns]

        def line(cells: Sequence[str]) -> str:
            pairs = zip(cells, columns, strict=True)
            padded = (cell.rjust(w) if right else cell.ljust(w) for cell, (w, right) in pairs)
            return f"| {' | '.join(padded)} |"

        grid = "\n".join(map(line, (self.headings, rule, *self.rows)))
        return "\n\n".join(filter(None, [self.title, grid, *self.notes]))

    def _repr_html_(self) -> str:
        grid = html_grid(self.title, self.headings, self.rows, self._numeric())
        return grid + "".join(html_table(note, {}) for note in self.notes)

    def _numeric(self) -> list[bool]:
        places = range(len(self.headings))
        return [all(_NUMBER.fullmatch(row[place]) for row in self.rows) for place in places]


def csv_text(rows: Sequence[Mapping[str, Any]]) -> str:
    """A column for every key. Text that a spreadsheet would run starts with an apostrophe."""

    def cell(value: Any) -> Any:
        if isinstance(value, bool):
            return str(value).lower()
        return f"'{value}" if isinstance(value, str) and _FORMULA_START.match(value) else value

    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(key for row in rows for key in row)))
    writer.writeheader()
    writer.writerows({key: cell(value) for key, value in row.items()} for row in rows)
    return text.getvalue()
