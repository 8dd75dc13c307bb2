"""What the commands share."""

from __future__ import annotations

import argparse
from typing import Any, TypeAlias

from .. import _devices
from .._devices.base import Device
from .._errors import InvalidInput

Commands: TypeAlias = "argparse._SubParsersAction[Any]"


def add_command(commands: Commands, name: str, summary: str) -> argparse.ArgumentParser:
    # Abbreviated options would break whenever a later option shared their prefix.
    parser: argparse.ArgumentParser = commands.add_parser(
        name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.", allow_abbrev=False
    )
    return parser


def add_device_options(parser: argparse.ArgumentParser, target: str | None = None) -> None:
    """Add --target and --overlay. With no `target`, the default is that of the schemes."""
    parser.add_argument(
        "--target",
        default=target,
        help=f"where products run: numpy, emu, rtl, ... (default: {target or 'on the host'})",
    )
    parser.add_argument("--overlay", help="a shipped overlay's name, or a TOML file")


def open_device(arguments: argparse.Namespace) -> Device:
    if arguments.target is not None:
        return _devices.open(arguments.target, overlay=arguments.overlay)
    if arguments.overlay is not None:
        raise InvalidInput("--overlay needs a --target that runs overlays, such as emu")
    return _devices.default_device()
