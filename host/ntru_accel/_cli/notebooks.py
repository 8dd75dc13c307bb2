"""`ntru-accel notebooks`."""

from __future__ import annotations

import argparse
import os
import shlex
from pathlib import Path

from .._files import user_path, write_tree
from .._support.errors import InvalidInput
from .._support.paths import NOTEBOOKS
from .options import Commands, add_command

_SUFFIXES = (".ipynb", ".py", ".json")


def register(commands: Commands) -> None:
    parser = add_command(commands, "notebooks", "copy the Jupyter notebooks into a folder")
    parser.add_argument(
        "folder",
        metavar="DIR",
        nargs="?",
        default="ntru-accel-notebooks",
        help="where to put them (default: %(default)s)",
    )
    parser.add_argument("--force", action="store_true", help="replace copies that were changed")
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> None:
    folder = user_path(arguments.folder)
    if os.path.lexists(folder) and not folder.is_dir():
        raise InvalidInput(f"{folder} is not a folder")
    sources = sorted(path for path in NOTEBOOKS.iterdir() if path.suffix in _SUFFIXES)
    contents = {folder / source.name: source.read_bytes() for source in sources}
    wanted = {path: data for path, data in contents.items() if not _holds(path, data)}
    changed = [path.name for path in wanted if os.path.lexists(path)]
    if changed and not arguments.force:
        raise InvalidInput(
            f"{folder} has its own {', '.join(changed)}: name another folder, or use --force"
        )
    for path in wanted:
        if path.exists() and not path.is_file():
            raise InvalidInput(f"{path} is not a regular file")
    write_tree(wanted, replace=arguments.force)
    print(*(path for path in contents if path.suffix == ".ipynb"), sep="\n")
    print(f"Open them with: jupyter lab {shlex.quote(str(folder))}")


def _holds(path: Path, data: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data
