"""`ntru-accel export`."""

from __future__ import annotations

import argparse

from .._files import user_path
from .._hardware import Overlay
from .options import Commands, add_command


def register(commands: Commands) -> None:
    parser = add_command(commands, "export", "write an overlay's Verilog, with a shell and a bench")
    add = parser.add_argument
    add("overlay", metavar="OVERLAY", help="a shipped overlay's name, or a TOML file")
    add("--out", metavar="DIR", required=True, help="the folder")
    add("--prefix", default="ntru", help="how each module's name begins (default: %(default)s)")
    add("--force", action="store_true", help="replace files that you made or edited")
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> None:
    from .._flows.verilog_export import export  # The lowering would slow every command's start.

    overlay, folder = Overlay.load(arguments.overlay), user_path(arguments.out)
    description = export(overlay, folder, prefix=arguments.prefix, force=arguments.force)
    print(f"Wrote the Verilog. {description} describes its ports and its bench.")
