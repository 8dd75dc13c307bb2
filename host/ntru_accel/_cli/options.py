"""What the commands share."""

from __future__ import annotations

import argparse
from typing import Any, TypeAlias

from .. import _runtime
from .._hardware.boards import boards
from .._runtime.device import Device
from .._support.errors import InvalidInput
from .._targets.by_name import default_backend
from .reading import STANDARD_STREAM

Commands: TypeAlias = "argparse._SubParsersAction[Any]"  # noqa: SLF001

SWEEP_FILE = "sweep.jsonl"
KEY_FILE = "a key file: raw bytes, hex, base64, DER or PEM"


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
    parser.add_argument("--bitstream", help="a built .bit or .xclbin, for target bits, pynq or xrt")
    parser.add_argument(
        "--allow-variable-time",
        action="store_true",
        help="accept timing that depends on secrets: faster on cpu, and needed by some overlays",
    )


def add_stream_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-i", "--input", metavar="FILE", default=STANDARD_STREAM, help="default: standard input")
    add("-o", "--output", metavar="FILE", default=STANDARD_STREAM, help="default: standard output")


def open_device(arguments: argparse.Namespace) -> Device:
    if arguments.target is not None:
        return _runtime.open(
            arguments.target,
            overlay=arguments.overlay,
            bitstream=arguments.bitstream,
            allow_variable_time=arguments.allow_variable_time,
        )
    if arguments.overlay is not None:
        raise InvalidInput("--overlay needs a --target that runs overlays, such as emu")
    if arguments.bitstream is not None:
        raise InvalidInput("--bitstream needs --target pynq, xrt or bits")
    return Device(default_backend(allow_variable_time=arguments.allow_variable_time))


def board_choices() -> str:
    return f"{', '.join(boards())}, or a TOML file"


def add_workload(parser: argparse.ArgumentParser, sets: str) -> None:
    parser.add_argument(
        "workload",
        metavar="WORKLOAD",
        nargs="?",
        default="EES743EP1",
        help=f"{sets}, or N:WEIGHTS[:Q] as in 509:254 or 743:22,22,30, where a weight counts "
        "both signs (default: %(default)s)",
    )
