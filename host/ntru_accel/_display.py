"""The HTML that Jupyter shows for our objects."""

from __future__ import annotations

from collections.abc import Mapping
from html import escape

# Notebook themes centre or right-align cells, and supply the colours.
_LEFT = 'style="text-align: left"'


def html_table(title: str, rows: Mapping[str, object]) -> str:
    """A titled table of names and values, less those that are None or empty. All stays text."""
    body = "".join(
        f"<tr><th {_LEFT}>{_text(name)}</th><td {_LEFT}>{_text(value)}</td></tr>"
        for name, value in rows.items()
        if value not in (None, "")
    )
    # The classes keep MathJax 2 and 3 from reading text between dollar signs as TeX.
    return (
        '<table class="tex2jax_ignore mathjax_ignore">'
        f'<thead><tr><th colspan="2" {_LEFT}>{_text(title)}</th></tr></thead>'
        f"<tbody>{body}</tbody></table>"
    )


def _text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    # A file name that is not UTF-8 holds surrogates, which a notebook cannot be saved with.
    return escape(str(value).encode(errors="replace").decode())
