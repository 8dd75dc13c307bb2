"""The HTML that Jupyter shows for our objects."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from html import escape

# Notebook themes centre or right-align cells, and supply the colours.
_LEFT = 'style="text-align: left"'
_RIGHT = 'style="text-align: right"'


def html_table(title: str, rows: Mapping[str, object]) -> str:
    """A titled table of names and values, less those that are None or empty. All stays text."""
    body = "".join(
        f"<tr><th {_LEFT}>{_text(name)}</th><td {_LEFT}>{_text(value)}</td></tr>"
        for name, value in rows.items()
        if value not in (None, "")
    )
    return _titled(title, 2, "", body)


def html_grid(
    title: str, headings: Sequence[str], rows: Iterable[Sequence[str]], numeric: Sequence[bool]
) -> str:
    """A titled table with a row of headings. Numeric columns align to the right."""
    styles = [_RIGHT if is_numeric else _LEFT for is_numeric in numeric]

    def line(tag: str, cells: Sequence[str]) -> str:
        pairs = zip(styles, map(_text, cells), strict=True)
        return f"<tr>{''.join(f'<{tag} {style}>{text}</{tag}>' for style, text in pairs)}</tr>"

    body = "".join(line("td", row) for row in rows)
    return _titled(title, len(headings), line("th", headings), body)


def _titled(title: str, columns: int, headings: str, body: str) -> str:
    if title:
        headings = f'<tr><th colspan="{columns}" {_LEFT}>{_text(title)}</th></tr>{headings}'
    # The classes keep MathJax 2 and 3 from reading text between dollar signs as TeX.
    return (
        '<table class="tex2jax_ignore mathjax_ignore">'
        f"<thead>{headings}</thead><tbody>{body}</tbody></table>"
    )


def _text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    # A file name that is not UTF-8 holds surrogates, which a notebook cannot be saved with.
    return escape(str(value).encode(errors="replace").decode())
