"""A table for a paper. It needs no package, and all that it holds stays text."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence

from .tables import Table

_COMMANDS = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    # A row that began with one of these would give an argument to the line break before it.
    **{character: f"{{{character}}}" for character in "[]*"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "\N{MICRO SIGN}": r"$\mu$",
    "\N{MULTIPLICATION SIGN}": r"$\times$",
    "\N{DAGGER}": r"\dag{}",
    "\N{DOUBLE DAGGER}": r"\ddag{}",
}
_LETTERS = re.compile("[ -~À-ÏÑ-ÖØ-Ýß-ïñ-öø-ýÿ]")  # LaTeX's default fonts have these.
_NUMBER = re.compile(r"[\d,.]*[%*]?")


def latex_table(table: Table, names: int) -> str:
    """A float that spans a page's columns, with the title as its caption.

    The first `names` cells of a row get a line of their own if the page is too narrow for all.
    """

    def line(cells: Sequence[str]) -> str:
        arguments = "".join(f"{{{escaped(cell)}}}" for cell in cells[:names])
        return rf"    \names{arguments} & {' & '.join(map(_cell, cells[names:]))} \\"

    columns = range(len(table.headings))
    is_number = [all(_NUMBER.fullmatch(row[column]) for row in table.rows) for column in columns]
    marks = [f"#{number + 1}" for number in range(names)]
    define = rf"\def\names{''.join(marks)}"
    apart = rf"\multicolumn{{{len(columns)}}}{{l}}{{{', '.join(marks)}}} \\{' &' * (names - 1)}"
    lines = [
        r"\begin{table*}",
        r"  \centering",
        rf"  \caption{{{escaped(table.title)}}}",
        r"  \smallskip\scriptsize\setlength{\tabcolsep}{4pt}",
        rf"  {define}{{{' & '.join(marks)}}}",
        rf"  \def\body{{\begin{{tabular}}{{{''.join('r' if n else 'l' for n in is_number)}}}",
        r"    \hline",
        line(table.headings),
        r"    \hline",
        *map(line, table.rows),
        r"    \hline",
        r"  \end{tabular}}",
        r"  \sbox0{\body}",
        r"  \ifdim\wd0>\linewidth % Too wide: the names go above their figures.",
        rf"    \setlength{{\tabcolsep}}{{2.5pt}}{define}{{{apart}}}",
        r"  \fi",
        r"  \body",
        r"  \par\smallskip\raggedright",
        *(f"  {escaped(note)}" for note in table.notes),
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def escaped(text: str) -> str:
    """A character that the default fonts lack appears as its number, such as U+4E2D."""

    def one(character: str) -> str:
        if character in _COMMANDS:
            return _COMMANDS[character]
        return character if _LETTERS.match(character) else f"U+{ord(character):04X}"

    spelled = "".join(map(one, unicodedata.normalize("NFC", text)))
    return re.sub(r"([-',])(?=\1)", r"\1{}", spelled)  # Two of these would merge into one sign.


def _cell(text: str) -> str:
    """A number's mark hangs into the gap, so that the digits stay in line."""
    if text.endswith("*") and _NUMBER.fullmatch(text):
        return rf"{escaped(text[:-1])}\rlap{{*}}"
    return escaped(text)
