"""Matplotlib, which is optional. Import this module first, so that its absence is explained."""

from __future__ import annotations

import functools
import io
import os
from importlib import metadata
from typing import Any

from .._support.errors import MissingTool
from .._support.latex import escaped
from .outputs import whole_file

try:
    from matplotlib import rc_context, rcParams
    from matplotlib.figure import Figure
except ImportError:
    raise MissingTool("Matplotlib is not installed: pip install matplotlib") from None

# Matplotlib's default, Type 3, is one that publishers refuse.
_TRUETYPE: Any = {"pdf.fonttype": 42, "ps.fonttype": 42}
_MAKER_KEYS = {"png": "Software", "pdf": "Creator", "svg": "Creator", "eps": "Creator"}


def as_text(text: str) -> str:
    """What Matplotlib must be given to show this text, and not read it as TeX."""
    if rcParams["text.usetex"]:
        return "\n".join(map(escaped, text.split("\n")))
    return text.replace("$", r"\$")


def with_print_defaults(figure: Figure, made_with: str) -> None:
    """Make any figure's `savefig` embed TrueType fonts, and name the versions that drew it."""
    vars(figure)["savefig"] = functools.partial(_save, figure, made_with)


def _save(figure: Figure, made_with: str, fname: Any, *arguments: Any, **options: Any) -> None:
    suffix = os.path.splitext(fname)[1][1:] if isinstance(fname, str | os.PathLike) else ""
    kind = str(options.get("format") or suffix or rcParams["savefig.format"]).lower()
    if kind in _MAKER_KEYS:
        options["metadata"] = {_MAKER_KEYS[kind]: made_with, **(options.get("metadata") or {})}
    with rc_context(_TRUETYPE):
        type(figure).savefig(figure, fname, *arguments, **options)


class Picture(Figure):
    """A figure that pyplot does not hold, so Jupyter shows it once and then lets it go."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        with_print_defaults(self, f"ntru-accel {metadata.version('ntru-accel')}")

    def savefig(self, fname: Any, *arguments: Any, **options: Any) -> None:
        """As Matplotlib's, but a file appears whole or not at all."""
        if not isinstance(fname, str | os.PathLike):
            super().savefig(fname, *arguments, **options)
            return
        path = os.fsdecode(fname)
        options["format"] = options.get("format") or os.path.splitext(path)[1][1:]
        if not options["format"]:
            options["format"] = rcParams["savefig.format"]
            path = f"{path.rstrip('.')}.{options['format']}"
        image = io.BytesIO()  # Matplotlib's writers do not all survive a full disk.
        super().savefig(image, *arguments, **options)
        with whole_file(path, replace=True) as file:
            file.write(image.getbuffer())

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()
