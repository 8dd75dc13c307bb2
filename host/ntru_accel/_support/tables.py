"""Tables for a terminal, a notebook or a spreadsheet."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

_NUMBER = re.compile(r"-?[\d,.]*[%x]?")
_FORMULA_START = re.compile(r"\s*[=+\-@]|[\t\r]")
# Notebook themes centre or right-align cells, and supply the colours.
_LEFT = 'style="text-align: left"'
_RIGHT = 'style="text-align: right"'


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
        styles = [_RIGHT if right else _LEFT for right in self._numeric()]

        def line(tag: str, cells: Sequence[str]) -> str:
            pairs = zip(styles, map(_text, cells), strict=True)
            return f"<tr>{''.join(f'<{tag} {style}>{text}</{tag}>' for style, text in pairs)}</tr>"

        body = "".join(line("td", row) for row in self.rows)
        grid = _titled(self.title, len(self.headings), line("th", self.headings), body)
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


def html_table(title: str, rows: Mapping[str, object]) -> str:
    """A titled table of names and values, less those that are None or empty. All stays text."""
    body = "".join(
        f"<tr><th {_LEFT}>{_text(name)}</th><td {_LEFT}>{_text(value)}</td></tr>"
        for name, value in rows.items()
        if value not in (None, "")
    )
    return _titled(title, 2, "", body)


def _titled(title: str, columns: int, headings: str, body: str) -> str:
    # The classes keep MathJax 2 and 3 from reading text between dollar signs as TeX.
    return (
        '<table class="tex2jax_ignore mathjax_ignore">'
        f'<thead><tr><th colspan="{columns}" {_LEFT}>{_text(title)}</th></tr>{headings}</thead>'
        f"<tbody>{body}</tbody></table>"
    )


def _text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    # A file name that is not UTF-8 holds surrogates, which a notebook cannot be saved with.
    return escape(str(value).encode(errors="replace").decode())
