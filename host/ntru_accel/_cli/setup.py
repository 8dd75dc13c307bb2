"""`ntru-accel setup`."""

from __future__ import annotations

import argparse

from .options import Commands, add_command


def register(commands: Commands) -> None:
    parser = add_command(commands, "setup", "install optional tools into the cache, without root")
    parts = parser.add_subparsers(title="what to install", metavar="PART", required=True)
    summary = "nextpnr and Project X-Ray, for `build --flow open` and target bits"
    parts.add_parser("open-flow", help=summary, description=summary).set_defaults(run=_open_flow)


def _open_flow(_arguments: argparse.Namespace) -> None:
    from .._flows.xc7 import toolchain

    tools = toolchain.install()
    print(f"The open flow is installed in {tools.folder}")
    for name, package in tools.packages.items():
        print(f"  {name} {package['version']}")
