"""Bitstreams, xclbins and IP from AMD's tools."""

from __future__ import annotations

from pathlib import Path

from ..._support.errors import MissingTool
from . import flow
from .base import BaseProject
from .project import Project

__all__ = ["BaseProject", "Project", "build"]


def build(
    project: BaseProject, folder: Path, *, dry_run: bool = False, force: bool = False
) -> Path | None:
    """Write the project and, unless `dry_run`, do as its build.py does. Returns the main file."""
    try:
        project.write(folder, force=force)
        return None if dry_run else folder / flow.build(folder, force=force).name
    except MissingTool as error:
        raise MissingTool(f"{error}. The project is in {folder}") from None
