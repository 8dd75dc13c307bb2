"""`ntru-accel setup`."""

from __future__ import annotations

import argparse

from .._support.errors import BuildError
from .._tools.cache import cache_root
from .._tools.native import best_instructions, built, variants
from .options import Commands, add_command


def register(commands: Commands) -> None:
    parser = add_command(
        commands, "setup", "install tools or build code into the cache, without root"
    )
    parts = parser.add_subparsers(title="what to install", metavar="PART", required=True)
    summary = "nextpnr and Project X-Ray, for `build --flow open` and target bits"
    parts.add_parser("open-flow", help=summary, description=summary).set_defaults(run=_open_flow)
    summary = "the host's native code, compiled now so that no compiler is needed later"
    native = parts.add_parser("native", help=summary, description=summary)
    native.add_argument(
        "--this-processor",
        action="store_true",
        help="build only for this processor, and not for all that can run this system",
    )
    native.set_defaults(run=_native)


def _native(arguments: argparse.Namespace) -> None:
    for (name, flags), instructions in variants().items():
        if arguments.this_processor and flags != best_instructions()[1]:
            continue
        path, is_new = built(name, flags)
        if cache_root() not in path.parents:  # It would be gone when this process ends.
            raise BuildError(
                f"cannot keep libraries in {cache_root()}. Set NTRU_ACCEL_CACHE to a folder that "
                "is writable and not mounted noexec"
            )
        print(f"{name} ({instructions}): {'compiled' if is_new else 'up to date'}", flush=True)
    print(f"The native code is in {cache_root()}")


def _open_flow(_arguments: argparse.Namespace) -> None:
    from .._flows.xc7 import toolchain

    tools = toolchain.install()
    print(f"The open flow is installed in {tools.folder}")
    for name, package in tools.packages.items():
        print(f"  {name} {package['version']}")
