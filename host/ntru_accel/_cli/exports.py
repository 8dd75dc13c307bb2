"""The files that a study writes, checked before anything is measured."""

from __future__ import annotations

import importlib
from collections.abc import Iterable, Mapping
from pathlib import Path

from .._files import Output, check_outputs
from .._files.paths import PathLike, identity
from .._support.errors import InvalidInput


def check_exports(outputs: Mapping[str, Output], inputs: Iterable[tuple[str, PathLike]]) -> None:
    """Each comes with the name of its option. That of a picture is "plot"."""
    used = {identity(path): option for option, path in inputs}
    for option, output in outputs.items():
        if (other := used.setdefault(identity(output.path), option)) != option:
            raise InvalidInput(f"--{option} and --{other} both name {output.name}")
    check_outputs(list(outputs.values()))
    if plot := outputs.get("plot"):
        if picture_format(plot.path) not in ("png", "svg", "pdf"):
            raise InvalidInput(f"--plot must end in .png, .svg or .pdf, unlike {plot.name}")
        importlib.import_module(".._files.pictures", __package__)  # Matplotlib may be missing.


def picture_format(path: PathLike) -> str:
    return Path(path).suffix[1:].lower()
