"""Matplotlib, which is optional. Import this module first, so that its absence is explained."""

from __future__ import annotations

import io
import os
from typing import Any

from .._support.errors import MissingTool
from .outputs import whole_file

try:
    from matplotlib import rcParams
    from matplotlib.figure import Figure
except ImportError:
    raise MissingTool("Matplotlib is not installed: pip install matplotlib") from None


class Picture(Figure):
    """A figure that pyplot does not hold, so Jupyter shows it once and then lets it go."""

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
